"""What every command needs: the engine, the client, and the task or root that it is about."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.lsp import pages
from assay.lsp.client import Client
from assay.lsp.state import State
from assay.lsp.uris import file_of


class CommandContext:
    def __init__(self, client: Client, engine: Engine, state: State) -> None:
        self._client, self._engine, self._state = client, engine, state
        self._documents, self.pages = client.documents, pages.Pages(client)

    def root_of(self, arguments: Sequence[Any]) -> Path | None:
        """The root that a command was about, as far as its arguments tell."""
        uri = arguments[0].get("uri") if arguments and isinstance(arguments[0], dict) else None
        try:
            return self._root(uri if isinstance(uri, str) else None)
        except AssayError:
            return None

    def _task(self, task: str | None, uri: str | None) -> TaskHandle:
        return self._engine.find(task, self._root(uri) if uri and not task else None)

    def _root_and_id(self, task: str | None, uri: str | None) -> tuple[Path, str | None]:
        """The root and id of a task, which may be in memory or only in its journal."""
        try:
            handle = self._task(task, uri)
        except AssayError:
            return self._root(uri), task
        return handle.root, handle.id

    def _root(self, uri: str | None) -> Path:
        file = file_of(uri) if uri else None
        if file is not None and not self.pages.holds(file):
            document = self._documents.at(file)
            return document.root if document else self._documents.uris.root_of(file)
        if uri and file is None:
            raise AssayError(f"{uri} is not a file on disk. Save it in your project first.")
        roots = [question.root for question in self._engine.questions.open]
        roots += [handle.root for handle in reversed(self._engine.handles)]
        roots += self._documents.uris.folders
        roots += [document.root for document in reversed(self._documents.by_uri.values())]
        if not roots:
            raise AssayError("No folder or file is open. Open your project first.")
        return roots[0]
