"""A fake editor with real buffers, and the capabilities and quirks of four real ones."""

import asyncio
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.protocol import JsonRPCNotification, JsonRPCResponseMessage
from pytest_lsp import LanguageClient, client_capabilities

import tests.support.capabilities  # noqa: F401 (it registers checks with pytest-lsp)
from tests.support.changes import whole_state
from tests.support.offsets import offset_at, position_at

CLIENTS = ("vscode", "neovim", "helix", "eglot")
PATIENCE = float(os.environ.get("ASSAY_TEST_PATIENCE", 90))
_PLUGIN = {"state": "changes", "quiet": True}
_convert = converters.get_converter()


@dataclass
class Buffer:
    text: str
    version: int
    encoding: str = "utf-8"
    reported: bool = True
    """Eglot tells the server nothing of a buffer that the user has not visited."""


class Editor(LanguageClient):
    def __init__(self, root, client="vscode"):
        super().__init__()
        self.root, self.client = root, client
        self.buffers = {}
        self.state = {"tasks": [], "checks": [], "questions": []}
        self.states = []
        self.changes = []
        self.events = []
        self.applied = []
        """Every workspace edit that the server sent."""
        self.asked = []
        self.choose = lambda message, titles: None
        self.on_edit = "apply"
        """Or `lie` (say applied and do nothing), `refuse`, or a function of the edit to those."""
        self.progress_values = []
        self._changed = asyncio.Event()
        self._listen()

    async def start(
        self,
        env=None,
        *,
        plugin=True,
        profile=None,
        options=None,
        folders=None,
        encoding=None,
        command=None,
        process_id=None,
    ):
        """With a `profile` of pytest-lsp's, it advertises that client's capabilities instead."""
        description = json.loads(
            (Path(__file__).parents[1] / "data" / "clients" / f"{self.client}.json").read_text()
        )
        if profile:
            description["capabilities"] = _convert.unstructure(client_capabilities(profile))
        if encoding:
            description["capabilities"]["general"]["positionEncodings"] = [encoding]
        folders = [self.root] if folders is None else folders
        description |= {
            "processId": process_id or os.getpid(),
            "rootUri": folders[0].as_uri() if folders else None,
            "workspaceFolders": [{"uri": each.as_uri(), "name": each.name} for each in folders],
            "initializationOptions": (_PLUGIN if plugin else {}) | (options or {}),
        }
        command = command or (sys.executable, "-P", "-m", "assay", "serve")
        await self.start_io(*command, env={**os.environ, **(env or {})}, cwd=self.root)
        reply = await self.initialize_session(
            _convert.structure(description, types.InitializeParams)
        )
        self.encoding = types.PositionEncodingKind(reply.capabilities.position_encoding).value
        return self

    async def quit(self):
        if self._server.returncode is None:
            await asyncio.wait_for(self.shutdown_session(), PATIENCE)
        await self.stop()

    @property
    def process(self):
        return self._server

    # What the user does

    def uri(self, name):
        return (self.root / name).as_uri()

    def open(self, name):
        buffer = self._load(name)
        if not buffer.reported:
            buffer.reported = True
            item = types.TextDocumentItem(self.uri(name), "text", buffer.version, buffer.text)
            self.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def text(self, name):
        return self.buffers[name].text

    def type(self, name, old, new):
        """Replace the first `old`, sending only the characters that differ."""
        start = self.text(name).index(old)
        same = len(os.path.commonprefix([old, new]))
        tail = len(os.path.commonprefix([old[same:][::-1], new[same:][::-1]]))
        self.splice(name, start + same, start + len(old) - tail, new[same : len(new) - tail])

    def splice(self, name, start, end, text):
        self._report(name, [self._splice(name, start, end, text)])

    def replace_all(self, name, text):
        self.buffers[name].text = text
        self._report(name, [types.TextDocumentContentChangeWholeDocument(text)])

    def save(self, name):
        buffer = self.buffers[name]
        (self.root / name).write_bytes(buffer.text.encode(buffer.encoding))
        if buffer.reported:
            self.text_document_did_save(types.DidSaveTextDocumentParams(self._identify(name)))

    def close(self, name):
        if self.buffers.pop(name).reported:
            self.text_document_did_close(types.DidCloseTextDocumentParams(self._identify(name)))

    async def do(self, command, *arguments, **fields):
        """Run `assay.COMMAND`."""
        params = types.ExecuteCommandParams(
            f"assay.{command}", [fields] if fields else [*arguments]
        )
        return await asyncio.wait_for(self.workspace_execute_command_async(params), PATIENCE)

    async def refusal(self, command, *arguments, **fields):
        """The message with which a command is refused."""
        try:
            await self.do(command, *arguments, **fields)
        except JsonRpcException as error:
            return error.message
        raise AssertionError(f"assay.{command} was not refused")

    async def actions(self, name, line=0, end=None, diagnostics=(), **context):
        """The code action menu, by title."""
        place = types.Range(types.Position(line, 0), types.Position(end or line, 0))
        params = types.CodeActionParams(
            self._identify(name), place, types.CodeActionContext(list(diagnostics), **context)
        )
        return {each.title: each for each in await self.text_document_code_action_async(params)}

    async def pick(self, name, words, line=0, **options):
        """Choose the code action whose title holds `words`."""
        menu = await self.actions(name, line, **options)
        titles = [title for title in menu if words in title]
        assert len(titles) == 1, f"{words!r} in {list(menu)}"
        command = menu[titles[0]].command
        return await self.do(command.command.removeprefix("assay."), *command.arguments)

    async def accept(self, *hunks):
        """Accept `hunks`, or all, and wait until the server has seen them arrive."""
        ids = [hunk["id"] for hunk in hunks or self.hunks]
        await self.do("accept", hunks=ids)
        await self.until(lambda: not {hunk["id"] for hunk in self.hunks} & set(ids))

    def apply_itself(self, hunk):
        """Make a hunk's change from its fields in the state, and send no command."""
        uri, kind = hunk["uri"], hunk["kind"]
        changes = [types.RenameFile(uri, hunk["to"])] if kind == "move" else []
        if operation := {"create": types.CreateFile, "delete": types.DeleteFile}.get(kind):
            changes.append(operation(uri))
        if kind in ("create", "edit"):
            edit = types.TextEdit(_convert.structure(hunk["range"], types.Range), hunk["new"])
            document = types.OptionalVersionedTextDocumentIdentifier(uri=uri)
            changes.append(types.TextDocumentEdit(document, [edit]))
        self._make(types.WorkspaceEdit(document_changes=changes))

    # What the user sees

    @property
    def task(self):
        return self.state["tasks"][-1] if self.state["tasks"] else {"hunks": [], "outcome": None}

    @property
    def hunks(self):
        return self.task["hunks"]

    @property
    def said(self):
        return [each.message for each in self.messages]

    async def status(self):
        # A notification that was sent after the reply may be handled before it.
        states = await self.do("status"), self.state
        self.state = max(states, key=lambda state: state.get("revision", -1))
        return self.state

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE):
                while not (found := condition()):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            raise AssertionError(f"Gave up. State: {self.state}. Messages: {self.said}") from None
        return found

    async def ended(self):
        await self.until(lambda: self.task["outcome"])
        return self.task

    async def fresh_verdict(self):
        """Wait for a verdict that belongs to the draft as it is now."""
        await self.status()
        await self.until(lambda: self.task["verdict"] and not self.task["verdict"]["stale"])
        return self.task["verdict"]

    # The editor's side of the protocol

    def take_state(self, state):
        self.state = state
        self.states.append(state)
        self._changed.set()

    def _listen(self):
        def on(method, handler):
            def handle(params):
                self._changed.set()
                return handler(params)

            self.feature(method)(handle)

        def changes(params):
            self.changes.append(params)
            self.take_state(whole_state(self.states[-1] if self.states else self.state, params))

        on("assay/changes", changes)
        on("assay/event", self.events.append)
        on(types.WORKSPACE_APPLY_EDIT, self._apply)
        on(types.WINDOW_SHOW_MESSAGE_REQUEST, self._ask)
        on(types.WINDOW_SHOW_MESSAGE, self.messages.append)
        on(types.WINDOW_LOG_MESSAGE, self.log_messages.append)
        on(types.PROGRESS, self.progress_values.append)
        on(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, self._diagnose)
        on(types.WINDOW_SHOW_DOCUMENT, self._show)
        on(types.WINDOW_WORK_DONE_PROGRESS_CREATE, lambda _: None)
        on(types.WORKSPACE_CODE_LENS_REFRESH, lambda _: None)
        on(types.CLIENT_REGISTER_CAPABILITY, lambda _: None)
        # pygls would turn the state into named tuples, and a code action's command into a string.
        self.protocol._converter.register_structure_hook(
            types.Command | types.CodeAction,
            lambda data, _: _convert.structure(data, types.CodeAction),
        )
        for kind in (JsonRPCNotification, JsonRPCResponseMessage):
            self.protocol._converter.register_structure_hook(kind, lambda data, to: to(**data))

    def _diagnose(self, params):
        self.diagnostics[params.uri] = list(params.diagnostics)

    def _show(self, params):
        self.shown_documents.append(params)
        return types.ShowDocumentResult(success=True)

    def _ask(self, params):
        if self.client == "helix":
            raise JsonRpcMethodNotFound.of(types.WINDOW_SHOW_MESSAGE_REQUEST)
        self.asked.append(params.message)
        title = self.choose(params.message, [action.title for action in params.actions])
        return title and types.MessageActionItem(title)

    def _apply(self, params):
        self.applied.append(params.edit)
        manner = self.on_edit(params.edit) if callable(self.on_edit) else self.on_edit
        if manner != "apply":
            return types.ApplyWorkspaceEditResult(applied=manner == "lie")
        return self._make(params.edit)

    def _make(self, edit):
        for change in edit.document_changes:
            if not isinstance(change, types.TextDocumentEdit):
                assert self.client != "eglot", "Eglot cannot create, move or delete a file"
                self._operate(change)
            elif not self._edit(change):
                # Neovim skips an edit for an older version, and says that it applied it.
                return types.ApplyWorkspaceEditResult(applied=self.client == "neovim")
        return types.ApplyWorkspaceEditResult(applied=True)

    def _edit(self, change):
        name = self._name(change.text_document.uri)
        buffer = self._load(name)
        if self.client != "eglot":
            self.open(name)
        if change.text_document.version not in (None, buffer.version):
            return False
        spans = [
            (
                self._offset(buffer.text, e.range.start),
                self._offset(buffer.text, e.range.end),
                e.new_text,
            )
            for e in change.edits
        ]
        changes = [self._splice(name, *span) for span in reversed(spans)]
        # VS Code and Eglot report the change only after their reply.
        self._report(name, changes, late=self.client in ("vscode", "eglot"))
        return True

    def _operate(self, change):
        name = self._name(change.old_uri if isinstance(change, types.RenameFile) else change.uri)
        file, buffer = self.root / name, self.buffers.get(name)
        if isinstance(change, types.CreateFile):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b"")
            return
        if buffer:
            self.close(name)
        if isinstance(change, types.DeleteFile):
            file.unlink()
            return
        to = self._name(change.new_uri)
        (self.root / to).parent.mkdir(parents=True, exist_ok=True)
        file.rename(self.root / to)
        if buffer:
            self.buffers[to] = Buffer(buffer.text, 1, buffer.encoding, reported=False)
            self.open(to)

    def _load(self, name):
        if name not in self.buffers:
            file = self.root / name
            text, encoding = _decoded(file.read_bytes() if file.exists() else b"")
            self.buffers[name] = Buffer(
                text, int(self.client != "neovim"), encoding, reported=False
            )
        return self.buffers[name]

    def _splice(self, name, start, end, text):
        buffer = self.buffers[name]
        place = types.Range(self._position(buffer.text, start), self._position(buffer.text, end))
        buffer.text = buffer.text[:start] + text + buffer.text[end:]
        return types.TextDocumentContentChangePartial(place, text)

    def _report(self, name, changes, *, late=False):
        buffer = self.buffers[name]
        buffer.version += 1
        document = types.VersionedTextDocumentIdentifier(buffer.version, self.uri(name))
        params = types.DidChangeTextDocumentParams(document, changes)
        if buffer.reported and late:
            asyncio.get_running_loop().call_soon(self.text_document_did_change, params)
        elif buffer.reported:
            self.text_document_did_change(params)

    def _position(self, text, offset):
        return position_at(text, offset, self.encoding)

    def _offset(self, text, position):
        return offset_at(text, position, self.encoding)

    def _identify(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def _name(self, uri):
        return Path(unquote(urlsplit(uri).path)).relative_to(self.root).as_posix()


def _decoded(data):
    if data.startswith(b"\xef\xbb\xbf"):
        return data.decode("utf-8-sig"), "utf-8-sig"
    encoding = "utf-16" if data.startswith(b"\xff\xfe") else "utf-8"
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"
