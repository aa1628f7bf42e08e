"""The language server: it validates each LSP message and routes it to the `Connection`."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cattrs import Converter
from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from assay.lsp.command_names import COMMANDS
from assay.lsp.pygls_internals import fail_request, replace_handlers, send_json
from assay.version import __version__

if TYPE_CHECKING:
    from assay.lsp.connection import Connection

_log = logging.getLogger(__name__)
_ACTION_KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.RefactorRewrite]
_JUPYTER = types.NotebookDocumentFilterNotebookType("jupyter-notebook", scheme="file")
_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    [types.NotebookDocumentFilterWithNotebook(_JUPYTER)], save=True
)


class Protocol(LanguageServerProtocol):
    """pygls's protocol, changed so that a malformed or untimely request gets an error reply."""

    def __init__(self, server: "Server", converter: Converter) -> None:
        super().__init__(server, converter)
        self._session = server

    def structure_message(self, data: dict[str, Any]) -> Any:
        """Leave parsing to `handle_message`: pygls sends no reply to a message that fails here."""
        return data

    def handle_message(self, message: Any) -> None:
        data = message if isinstance(message, dict) else {"id": None, "method": None}
        try:
            self._check_lifecycle(data)
            super().handle_message(self._parsed(data))
        except JsonRpcException as error:
            if "method" not in data:
                fail_request(self, data.get("id"), error)
            elif "id" in data:
                self.refuse(data["id"], error)
            else:
                _log.warning("Ignored %s: %s", data["method"], error.message)

    def refuse(self, request: object, error: JsonRpcException) -> None:
        problem = {"code": error.code, "message": error.message}
        send_json(self, {"id": request, "error": problem})

    def _check_lifecycle(self, data: dict[str, Any]) -> None:
        method = data.get("method", types.EXIT)
        if data.get("jsonrpc") != self.VERSION or not isinstance(method, str):
            raise JsonRpcInvalidRequest("This is not a JSON-RPC 2.0 message.")
        if method == types.EXIT:
            return
        if self._session.was_shut_down:
            raise JsonRpcInvalidRequest("The server has been shut down.")
        if self._session.initialize_params is None and method != types.INITIALIZE:
            raise JsonRpcServerNotInitialized("Send `initialize` first.")
        if self._session.initialize_params is not None and method == types.INITIALIZE:
            raise JsonRpcInvalidRequest("`initialize` has been sent already.")

    def _parsed(self, data: dict[str, Any]) -> Any:
        params = data.get("params")
        if data.get("method") == types.WORKSPACE_EXECUTE_COMMAND and isinstance(params, dict):
            # Left alone, a lone object would be read as the list of its keys.
            arguments = params.get("arguments")
            params["arguments"] = arguments if isinstance(arguments, list | None) else [arguments]
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            cause: BaseException | None = error.__cause__
            while isinstance(cause, ExceptionGroup):
                cause = cause.exceptions[0]
            raise JsonRpcInvalidParams(f"The message cannot be read: {cause!r}") from error


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "assay", __version__, protocol_cls=Protocol, notebook_document_sync=_NOTEBOOKS
        )
        self.exiting = asyncio.Event()
        self.was_shut_down = False
        self.initialize_params: types.InitializeParams | None = None
        for name in COMMANDS:
            # Only advertised here: `_execute` runs them.
            self.command(f"assay.{name}")(lambda: None)
        self.feature(types.INITIALIZE)(lambda params: self._initialize(params))
        self.feature(types.SHUTDOWN)(lambda _: setattr(self, "was_shut_down", True))
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(_ACTION_KINDS))(
            lambda params: self.editor.code_actions(params)
        )
        handlers: dict[str, Callable[[Any], Any]] = {
            types.INITIALIZED: lambda _: self.editor.initialized(),
            types.TEXT_DOCUMENT_DID_OPEN: lambda p: self.editor.opened(p.text_document),
            types.TEXT_DOCUMENT_DID_CHANGE: lambda p: self.editor.changed(p),
            types.TEXT_DOCUMENT_DID_SAVE: lambda p: self.editor.saved(p.text_document.uri),
            types.TEXT_DOCUMENT_DID_CLOSE: lambda p: self.editor.closed(p.text_document.uri),
            types.NOTEBOOK_DOCUMENT_DID_OPEN: lambda p: self.editor.notebook_opened(p),
            types.NOTEBOOK_DOCUMENT_DID_CHANGE: lambda p: self.editor.notebook_changed(
                p.notebook_document.uri, p.change.cells
            ),
            types.NOTEBOOK_DOCUMENT_DID_SAVE: lambda p: self.editor.notebook_saved(
                p.notebook_document.uri
            ),
            types.NOTEBOOK_DOCUMENT_DID_CLOSE: lambda p: self.editor.notebook_closed(
                p.notebook_document.uri
            ),
            types.TEXT_DOCUMENT_HOVER: lambda p: self.editor.hover(p),
            types.TEXT_DOCUMENT_CODE_LENS: lambda p: self.editor.lenses(p),
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: lambda p: self.editor.files_changed(
                p.changes
            ),
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: lambda p: self.editor.configured(p.settings),
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: lambda p: self.editor.folders_changed(
                p.event
            ),
            types.WINDOW_WORK_DONE_PROGRESS_CANCEL: lambda p: self.editor.progress.cancel(p.token),
            types.WORKSPACE_EXECUTE_COMMAND: self._execute,
            types.EXIT: lambda _: self.exiting.set(),
        }
        # These replace pygls's own handlers, whose copy of a document goes wrong on a form feed.
        replace_handlers(self.protocol, handlers)

    @cached_property
    def editor(self) -> "Connection":
        """Built after the reply to `initialize`, which should not wait for the engine's imports."""
        from assay.lsp.connection import Connection

        assert self.initialize_params is not None, "The client sent a message before `initialize`."
        return Connection(self, self.initialize_params)

    def report_server_error(self, error: Exception, source: Any) -> None:
        if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
            assert isinstance(self.protocol, Protocol)
            self.protocol.refuse(None, JsonRpcParseError(f"The message is not JSON: {error}"))
        else:
            super().report_server_error(error, source)

    async def close(self) -> None:
        if "editor" in vars(self):
            await self.editor.close()

    async def _execute(self, params: types.ExecuteCommandParams) -> Any:
        return await self.editor.execute(params.command, params.arguments or [])

    def _initialize(self, params: types.InitializeParams) -> None:
        self.initialize_params = params
        # The streams close when the editor dies, unless another of its children has inherited them.
        if params.process_id and (watch_process := getattr(os, "pidfd_open", None)):
            with suppress(OSError):
                handle = watch_process(params.process_id)
                asyncio.get_running_loop().add_reader(handle, self._editor_died, handle)

    def _editor_died(self, handle: int) -> None:
        asyncio.get_running_loop().remove_reader(handle)
        self.exiting.set()
