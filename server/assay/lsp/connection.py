"""One editor's connection to the engine."""

import asyncio
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from assay.config.load import EditorSettings
from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.lsp import decorations, messages
from assay.lsp.actions import code_actions
from assay.lsp.buffers import Buffers
from assay.lsp.client import Client, as_message
from assay.lsp.commands.dispatch import Commands
from assay.lsp.installing import InstallOffers
from assay.lsp.notebooks import OpenNotebook
from assay.lsp.progress import Progress
from assay.lsp.publishing import Publisher
from assay.lsp.roots import Roots
from assay.lsp.state import State, event_json
from assay.lsp.uris import file_of
from assay.system.storage import diagnose
from assay.task.events import STREAMED, EventKind, QuestionKind, TaskEvent

_log = logging.getLogger(__name__)
_PROGRESS = set(map(EventKind, ("phase", "action", "hunk", "attempt", "question")))
_STATE_REMOVED = (
    'The option `"state": true` has been removed, with `assay/state`. Update your plugin, or send '
    '`"state": "changes"` and handle `assay/changes`.'
)


class Connection:
    def __init__(self, server: LanguageServer, start: types.InitializeParams) -> None:
        self._client = client = Client(server, start)
        self.documents = client.documents
        askable = set(QuestionKind) - (set() if client.wants_events else {QuestionKind.ASK})
        self._engine = engine = Engine(self._on_event, askable=askable, editor=Buffers(client))
        engine.editor_settings = EditorSettings(client.options)
        self._roots = Roots(client, engine, lambda: self._publisher.soon())
        state = State(client, engine, self._roots)
        self._commands = Commands(client, engine, state)
        self._publisher = Publisher(client, engine, state)
        self.progress = Progress(client)
        self._installs = InstallOffers(client)
        self._watching_disk = False
        self._restoring: dict[Path, asyncio.Task[None]] = {}

    def initialized(self) -> None:
        if self._client.wants_removed_state:
            self._client.say(_STATE_REMOVED, types.MessageType.Warning)
        # Switch threads often, so that an import in the background does not delay replies.
        sys.setswitchinterval(0.001)
        self._client.later(self._engine.warm(self.documents.uris.folders))
        for folder in self.documents.uris.folders:
            self._restore(folder)
        self._publisher.soon()

    def opened(self, item: types.TextDocumentItem) -> None:
        if document := self.documents.blank(item.uri, item.version):
            self.documents.add(document, item.text)
            self._restore(document.root)
            self._engine.files.touched(document.file)
            self._publisher.opened(document.uri)

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if document := self.documents.find(params.text_document.uri):
            version = params.text_document.version
            within = self.documents.change(document, version, params.content_changes)
            if document.file not in self._client.notebooks:
                self._engine.files.typed(document.file, document.lines, within)

    def notebook_opened(self, params: types.DidOpenNotebookDocumentParams) -> None:
        document = self.documents.blank(params.notebook_document.uri)
        if document and document.file.suffix == ".ipynb":
            file, encoding = document.file, self.documents.encoding
            self._client.notebooks[file] = OpenNotebook(file, encoding, params)
            self.documents.buffers[file] = self._client.notebooks[file].lines()
            self._restore(document.root)
            self._engine.files.touched(file)

    def notebook_changed(self, uri: str, cells: types.NotebookDocumentCellChanges | None) -> None:
        if (file := file_of(uri)) and (notebook := self._client.notebooks.get(file)):
            notebook.change(cells or types.NotebookDocumentCellChanges())
            if (lines := notebook.lines()) != self.documents.buffers.get(file):
                self.documents.buffers[file] = lines
                self._engine.files.typed(file, lines, None)

    def notebook_saved(self, uri: str) -> None:
        self.notebook_changed(uri, None)
        if document := self.documents.blank(uri):
            self._engine.files.saved(document.file, document.root)

    def notebook_closed(self, uri: str) -> None:
        if (file := file_of(uri)) and self._client.notebooks.pop(file, None):
            self.documents.release(file)
            self._engine.files.touched(file)

    def closed(self, uri: str) -> None:
        if document := self.documents.close(uri):
            self._engine.files.touched(document.file)
            self._publisher.soon()

    def saved(self, uri: str) -> None:
        self._installs.saved()
        document = self.documents.find(uri)
        if document and not self._commands.pages.holds(document.file):
            self._engine.files.saved(document.file, document.root)
            self._follow_settings(document.file)

    def files_changed(self, changes: Sequence[types.FileEvent]) -> None:
        for change in changes:
            if file := file_of(change.uri):
                # A notebook that Assay wrote to disk is read from there until its cells reload.
                if file in self.documents.buffers:
                    self.notebook_changed(change.uri, None)
                self._engine.files.touched(file)
                self._follow_settings(file)

    def folders_changed(self, folders: types.WorkspaceFoldersChangeEvent) -> None:
        added, removed = ([each.uri for each in some] for some in (folders.added, folders.removed))
        self.documents.uris.change_folders(added, removed)
        for folder in self.documents.uris.folders:
            self._restore(folder)
        self._publisher.soon()

    def configured(self, settings: object) -> None:
        ours = settings.get("assay") if isinstance(settings, dict) else None
        if not isinstance(ours, dict):
            return
        # Eglot takes these from a project's .dir-locals.el without asking.
        if self._client.name.lower() == "eglot":
            self._engine.editor_settings = EditorSettings(self._client.options, ours)
        else:
            self._engine.editor_settings = EditorSettings(ours)
        self._roots.read_soon()

    def code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        uri = params.text_document.uri
        if (document := self.documents.find(uri) or self.documents.blank(uri)) is None:
            return []
        is_page = self._commands.pages.holds(document.file)
        return code_actions(self._engine, document, params, is_page=is_page)

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        file = file_of(params.text_document.uri)
        line, kind = params.position.line, self._client.hover_format
        return None if file is None else decorations.hover(self._engine, file, line, kind)

    def lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        file = file_of(params.text_document.uri)
        hunks = not self._client.draws_hunks
        return [] if file is None else list(decorations.lenses(self._engine, file, hunks=hunks))

    async def execute(self, command: str, arguments: Sequence[Any]) -> Any:
        if restoring := [each for each in self._restoring.values() if not each.done()]:
            await asyncio.wait(restoring)
        try:
            # The editor may cancel its request, but an accept must not be left half done.
            return await asyncio.shield(self._commands.execute(command, arguments))
        except AssayError as error:
            raise self._refusal(error, arguments) from error
        except Exception as error:
            if cause := diagnose(error):
                raise self._refusal(cause, arguments) from error
            _log.exception("%s failed", command)
            raise
        finally:
            self._publisher.now()

    async def close(self) -> None:
        await self._engine.close()
        self._commands.pages.close()

    def _refusal(self, error: AssayError, arguments: Sequence[Any]) -> JsonRpcInvalidParams:
        problem = self._client.problem(
            str(error), error.remedies, self._commands.root_of(arguments)
        )
        if error.remedies:
            self._roots.read_soon()
        return JsonRpcInvalidParams(as_message(problem["text"]), data=problem)

    def _follow_settings(self, file: Path) -> None:
        if file.name in ("assay.toml", "pyproject.toml", "config.toml"):
            self._roots.read_soon()

    def _restore(self, root: Path) -> None:
        if self._client.wants_restore and root not in self._restoring:
            self._restoring[root] = self._client.later(self._engine.restore_pending(root))

    def _on_event(self, event: TaskEvent) -> None:
        # Streamed text arrives many times a second, and changes nothing in the state.
        if event.kind not in STREAMED:
            self._publisher.soon()
        handle = next((each for each in self._engine.handles if each.id == event.task), None)
        unwatched = self._client.watches_files and not self._watching_disk
        if unwatched and handle and handle.state.draft.files:
            self._watching_disk = True
            self._watch_disk()
        if handle and event.kind in (EventKind.CHANGED, EventKind.ENDED):
            self._installs.changed(handle)
        if event.kind is EventKind.CHANGED:
            return
        if handle and event.seq and self._client.wants_events:
            self._client.notify("assay/event", event_json(event, handle.root, self._client))
        if event.kind is EventKind.ENDED:
            self._publisher.now()
            self._roots.read_soon()
        messages.tell(self._client, event, handle.state if handle else None)
        if event.kind is EventKind.QUESTION and not self._client.is_quiet:
            question = self._engine.questions.open[-1]
            self._client.later(messages.ask(self._client, self._commands, question))
        if handle is not None and event.kind in _PROGRESS:
            self.progress.report(handle, event.text)
        elif event.kind is EventKind.ACTION:
            self.progress.report_background(event.text)

    def _watch_disk(self) -> None:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        watching = types.Registration("assay", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        params = types.RegistrationParams([watching])
        self._client.later(self._client.server.client_register_capability_async(params))
