"""What a plugin shows of each workspace root: its model, its problem, and what is in focus."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from assay.config.load import load_settings
from assay.config.settings import Settings, format_command
from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.lsp.client import Client
from assay.lsp.positions import Json


class Roots:
    def __init__(self, client: Client, engine: Engine, on_change: Callable[[], None]) -> None:
        self._client, self._engine, self._on_change = client, engine, on_change
        self._settings: dict[Path, Settings | AssayError | None] = {}
        """What reading each root's settings last gave. None while that is under way."""
        self._in_order = asyncio.Lock()

    def as_json(self) -> list[Json]:
        roots = self._roots()
        if unread := [root for root in roots if root not in self._settings]:
            self._settings |= dict.fromkeys(unread)
            self.read_soon()
        return [self._root(root) for root in roots]

    def read_soon(self) -> None:
        if self._client.wants_changes:
            self._client.later(self.read())

    async def read(self) -> None:
        """Read each root's settings again."""
        async with self._in_order:
            for root in self._roots():
                try:
                    editor = self._engine.editor_settings
                    loaded = await asyncio.to_thread(load_settings, root, editor)
                    self._settings[root] = loaded.settings
                except AssayError as error:
                    self._settings[root] = error.with_traceback(None)
        self._on_change()

    def _roots(self) -> list[Path]:
        documents = self._client.documents
        opened = (document.root for document in documents.by_uri.values())
        return list(dict.fromkeys([*documents.uris.folders, *self._engine.live_checks, *opened]))

    def _root(self, root: Path) -> Json:
        read = self._settings.get(root)
        settings = read if isinstance(read, Settings) else None
        error = read if isinstance(read, AssayError) else None
        return {
            "root": self._client.documents.uri_of(root),
            "name": root.name,
            "model": settings and settings.model,
            "provider": settings and settings.provider,
            "agent": format_command(settings.agent) if settings and settings.agent else None,
            "focus": self._engine.focus(root),
            "problem": error and self._client.problem(str(error), error.remedies, root),
            "more_tasks": [
                {key: getattr(past, key) for key in ("task", "objective", "standing", "pending")}
                for its_root, past in self._engine.closed.values()
                if its_root == root
            ],
        }
