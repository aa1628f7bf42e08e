"""The connected editor: its documents, options and capabilities, and sending messages to it."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from assay.core.remedies import Remedy, without_advice
from assay.core.text import one_line, printable
from assay.lsp.documents import Documents
from assay.lsp.notebooks import OpenNotebook
from assay.lsp.positions import Json
from assay.lsp.problems import remedies_json
from assay.lsp.pygls_internals import converter_of, send_json
from assay.system.background import BackgroundTasks

_log = logging.getLogger(__name__)
_MESSAGE_CHARS = 600


class Client:
    def __init__(self, server: LanguageServer, start: types.InitializeParams) -> None:
        self.server = server
        self.structure = converter_of(server.protocol).structure
        self.name = start.client_info.name if start.client_info else ""
        encoding = types.PositionEncodingKind(server.server_capabilities.position_encoding)
        self.notebooks: dict[Path, OpenNotebook] = {}
        self.documents = Documents(encoding.value, self.notebooks)
        root = start.root_uri or (start.root_path and Path(start.root_path).absolute().as_uri())
        folders = [folder.uri for folder in start.workspace_folders or ()]
        self.documents.uris.change_folders(folders or [root or ""])

        options = start.initialization_options
        self.options: dict[str, Any] = dict(options) if isinstance(options, dict) else {}
        state = self.options.pop("state", False)
        self.wants_changes = state == "changes"
        self.wants_removed_state = state is True
        self.wants_restore = self.options.pop("restore", False) is True
        self.wants_events = self.options.pop("events", False) is True
        self.is_quiet = self.options.pop("quiet", False) is True
        """A plugin shows questions, attempts and outcomes itself, and wants no messages."""
        self.shows_remedies = self.options.pop("messages", False) is True
        """A plugin takes `assay/message`, and shows a button in place of each remedy's advice."""
        self.draws_hunks = self.options.pop("draws_hunks", False) is True
        """A plugin draws hunks from the state, and wants no diagnostics or lenses for them."""

        workspace = start.capabilities.workspace or types.WorkspaceClientCapabilities()
        edits = workspace.workspace_edit or types.WorkspaceEditClientCapabilities()
        window = start.capabilities.window or types.WindowClientCapabilities()
        watching = workspace.did_change_watched_files
        self.applies_edits = workspace.apply_edit is not False
        self.says_it_applies_edits = workspace.apply_edit is True
        # Neovim takes versioned edits without saying so.
        self.versions_edits = edits.document_changes is not False
        self.file_operations = frozenset(edits.resource_operations or ())
        self.confirms_edits = edits.change_annotation_support is not None
        self.states_line_endings = edits.normalizes_line_endings is not None
        self.shows_progress = bool(window.work_done_progress)
        self.refreshes_lenses = bool(workspace.code_lens and workspace.code_lens.refresh_support)
        self.watches_files = bool(watching and watching.dynamic_registration)
        hover = start.capabilities.text_document and start.capabilities.text_document.hover
        formats = (hover and hover.content_format) or [types.MarkupKind.Markdown]
        self.hover_format = types.MarkupKind(formats[0])
        self._background = BackgroundTasks()

    def say(
        self,
        text: str,
        kind: types.MessageType = types.MessageType.Info,
        remedies: Sequence[Remedy] = (),
        root: Path | None = None,
        task: str | None = None,
    ) -> None:
        if not self.shows_remedies:
            self.server.window_show_message(types.ShowMessageParams(kind, as_message(text)))
            return
        about = {"root": root and self.documents.uri_of(root), "task": task}
        said = self.problem(printable(text), remedies, root)
        self.notify("assay/message", said | about | {"level": kind.name.lower()})

    def problem(self, text: str, remedies: Sequence[Remedy], root: Path | None) -> Json:
        """A message and its remedies, as a plugin is sent them."""
        found = remedies_json(remedies, root, self.documents)
        return {"text": self.worded(text, remedies), "remedies": found}

    def worded(self, text: str, remedies: Sequence[Remedy]) -> str:
        return without_advice(text, remedies) if self.shows_remedies else text

    def notify(self, method: str, params: object) -> None:
        """Send plain data, which pygls would insist on having as lsprotocol's classes."""
        send_json(self.server.protocol, {"method": method, "params": params})

    def log(self, text: str) -> None:
        line = one_line(text, _MESSAGE_CHARS)
        self.server.window_log_message(types.LogMessageParams(types.MessageType.Log, line))

    def later(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run `work` in the background. Errors are only logged, since a client may refuse."""

        async def run() -> None:
            try:
                await work
            except Exception:
                _log.warning("A request to the editor failed", exc_info=True)

        return self._background.start(run())


def as_message(text: str) -> str:
    """`text` as a one-line message, with Markdown links broken so that they cannot be clicked."""
    return f"Assay: {one_line(text, _MESSAGE_CHARS)}".replace("](", "] (")
