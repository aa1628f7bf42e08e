"""The user's side of the simulation: an editor and a disk, sharing no code with the server."""

import asyncio
import os
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException

from assay.lsp.connection import Connection
from tests.simulation.clock import Wire
from tests.simulation.texts import PATHS, cuts, marks, with_lf
from tests.support.changes import whole_state
from tests.support.offsets import ENCODINGS, offset_at, position_at

_CONVERTER = converters.get_converter()
_RACE_SECONDS = 0.15
_BLANK = ("", "\n", "\r", "\r\n")
_MANNERS = ("prompt", "late", "late", "split", "merged", "denied", "refused", "error", "false")


@dataclass
class Buffer:
    text: str
    saved: str | None
    version: int = 0
    reported: bool = False
    history: list = field(default_factory=list)
    unsent: list = field(default_factory=list)

    @property
    def dirty(self):
        return self.text not in _BLANK if self.saved is None else self.text != self.saved


class Desk:
    def __init__(self, root, random, tally):
        self.root, self.buffers, self.disk = root, {}, {}
        self.encoding = random.choice(ENCODINGS)
        self.plain = random.random() < 0.3
        """Like Eglot: no file operations, and silent about buffers that nobody has visited."""
        self.honest = False
        """The user's hands are off the keyboard, and the editor applies what it is sent."""
        self.expendable = set()
        """The user's marks that an accepted hunk was shown to remove."""
        self.state, self.messages = {"tasks": []}, []
        self._random, self._tally = random, tally
        self._up, self._down = Wire(random), Wire(random)
        self._versions, self._touched = count(1), {}
        self._paths = {(root / path).as_uri(): path for path in PATHS}
        self.uris = {path: uri for uri, path in self._paths.items()}
        self.server = Connection(self._transport(), self._greeting())

    def live(self):
        """What the user has. An empty buffer with no file behind it is only a visit."""
        shown = {path: buffer.text for path, buffer in self.buffers.items()}
        return self.disk | {p: t for p, t in shown.items() if p in self.disk or t not in _BLANK}

    def open(self, path):
        buffer = self._load(path)
        if not buffer.reported:
            buffer.reported, buffer.version = True, next(self._versions)
            buffer.unsent = []
            item = types.TextDocumentItem(self.uris[path], "text", buffer.version, buffer.text)
            self._up.send(self.server.opened, item)
        return buffer

    def type(self, path, start, end, text):
        self.touch(path)
        buffer = self.open(path)
        buffer.history.append(buffer.text)
        self._splice(buffer, start, end, text)
        self._report(path)

    def replace_all(self, path, text):
        self.touch(path)
        buffer = self.open(path)
        buffer.text = text
        buffer.unsent.append(types.TextDocumentContentChangeWholeDocument(text))
        self._report(path)

    def save(self, path):
        self._report(path)
        buffer = self.buffers[path]
        buffer.saved = buffer.text
        self.write(path, buffer.text)
        if buffer.reported:
            self._up.send(self.server.saved, self.uris[path])
        else:
            del self.buffers[path]

    def close(self, path):
        self.touch(path)
        self.open(path)
        self._report(path)
        del self.buffers[path]
        self._up.send(self.server.closed, self.uris[path])

    def write(self, path, text):
        """Change the disk. None deletes the file."""
        file = self.root / path
        if text is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(text.encode())
            # Simulated seconds pass between writes that the real clock cannot tell apart.
            os.utime(file, (stamp := next(self._versions), stamp))
        self._changed_on_disk(path, text)

    def check_out(self, files):
        """Make the disk hold exactly `files`, as a switch of branch does."""
        for path in PATHS:
            if files.get(path) != self.disk.get(path):
                self.write(path, files.get(path))

    def notice_disk(self):
        """See what the server has written."""
        found = read_disk(self.root)
        changed = [path for path in PATHS if found.get(path) != self.disk.get(path)]
        self._keeps_marks(self.disk.values(), found.values())
        for path in changed:
            self._tally["written by the server"] += 1
            self._changed_on_disk(path, found.get(path))

    def touch(self, path):
        self._touched[path] = asyncio.get_running_loop().time()

    def command(self, name, **argument):
        """A future of the result, or of the message with which the command is refused."""
        reply = asyncio.get_running_loop().create_future()

        async def run():
            try:
                result = await self.server.execute(f"assay.{name}", [argument])
            except JsonRpcException as error:
                result = error.message
            self._down.send(reply.set_result, result)

        self._up.send(lambda: asyncio.ensure_future(run()).add_done_callback(lambda t: t.result()))
        return reply

    def _changed_on_disk(self, path, text):
        self.touch(path)
        self.disk.pop(path, None)
        self.disk |= {} if text is None else {path: text}
        event = types.FileEvent(self.uris[path], types.FileChangeType.Changed)
        self._up.send(self.server.files_changed, [event])
        buffer = self.buffers.get(path)
        if buffer and text is None and with_lf(buffer.text) == with_lf(buffer.saved or ""):
            # The server cannot tell unsaved line endings from those that an editor only shows.
            buffer.saved = buffer.text
        if buffer and not buffer.dirty and buffer.saved != text:
            buffer.saved = text
            self.close(path) if text is None else self.replace_all(path, text)
        elif buffer:
            buffer.saved = text

    def _load(self, path):
        return self.buffers.setdefault(path, Buffer(self.disk.get(path, ""), self.disk.get(path)))

    def _splice(self, buffer, start, end, text):
        place = types.Range(*(position_at(buffer.text, at, self.encoding) for at in (start, end)))
        buffer.text = buffer.text[:start] + text + buffer.text[end:]
        buffer.version = next(self._versions)
        buffer.unsent.append(types.TextDocumentContentChangePartial(place, text))

    def _report(self, path):
        buffer = self.buffers.get(path)
        if buffer and buffer.unsent:
            changes, buffer.unsent, buffer.version = buffer.unsent, [], next(self._versions)
            document = types.VersionedTextDocumentIdentifier(buffer.version, self.uris[path])
            if buffer.reported:
                params = types.DidChangeTextDocumentParams(document, changes)
                self._up.send(self.server.changed, params)

    def _keeps_marks(self, before, after):
        lost = marks("u", *before) - marks("u", *after) - self.expendable
        assert not lost, f"Keystrokes were lost: {lost}"

    def _answer(self, edit, reply):
        self.notice_disk()
        manner = self._random.choice(_MANNERS[:4] if self.honest else _MANNERS)
        if not all(map(self._is_possible, edit.document_changes)):
            manner = self._random.choice(("refused", "false"))
        self._tally[f"reply {manner}"] += 1
        if manner == "error":
            self._up.send(reply.set_exception, JsonRpcException("No", -32603))
            return
        if manner not in ("refused", "false"):
            before = self.live().values()
            for change in edit.document_changes:
                self._apply(change, manner)
            self._keeps_marks(before, self.live().values())
        result = types.ApplyWorkspaceEditResult(applied=manner not in ("refused", "denied"))
        self._up.send(reply.set_result, result)

    def _is_possible(self, change):
        if isinstance(change, types.TextDocumentEdit):
            path, version = self._paths[change.text_document.uri], change.text_document.version
            if version is not None:
                return path in self.buffers and self.buffers[path].version == version
            paths = [path]
        elif isinstance(change, types.RenameFile):
            paths = [self._paths[change.old_uri], self._paths[change.new_uri]]
        else:
            paths = [self._paths[change.uri]]
        # LSP cannot guard a change that has no version against one that crosses it on the wire.
        now = asyncio.get_running_loop().time()
        crossed = any(now - self._touched.get(path, -1) < _RACE_SECONDS for path in paths)
        if crossed and not self.honest:
            return False
        return (
            isinstance(change, types.TextDocumentEdit | types.CreateFile) or paths[0] in self.disk
        )

    def _apply(self, change, manner):
        if isinstance(change, types.TextDocumentEdit):
            self._edit(self._paths[change.text_document.uri], change.edits, manner)
            return
        assert not self.plain, "This editor has no file operations"
        if isinstance(change, types.CreateFile):
            self.write(self._paths[change.uri], "")
            return
        moves = isinstance(change, types.RenameFile)
        path = self._paths[change.old_uri if moves else change.uri]
        buffer, text = self.buffers.get(path), self.disk[path]
        if buffer:
            self.close(path)
        self.write(path, None)
        if moves:
            to = self._paths[change.new_uri]
            if to in self.buffers:
                self.close(to)
            self.write(to, text)
            if buffer:
                self.buffers[to] = Buffer(buffer.text, text)
                self._soon(manner, lambda: to in self.buffers and self.open(to))

    def _edit(self, path, edits, manner):
        buffer = self._load(path) if self.plain and manner != "denied" else self.open(path)
        buffer.history.append(buffer.text)
        spans = [
            (*(offset_at(buffer.text, at, self.encoding) for at in (e.range.start, e.range.end)), e)
            for e in edits
        ]
        for start, end, edit in reversed(spans):
            text = edit.new_text
            half = text[: self._random.choice(cuts(text))]
            if manner == "split" and "\r" not in buffer.text + text:
                self._splice(buffer, start, end, half)
                self._report(path)
                start = end = start + len(half)
                text = text[len(half) :]
            self._splice(buffer, start, end, text)
        self._soon(manner, lambda: self._report(path))

    def _soon(self, manner, report):
        """A merged report waits so long that the user's next keystroke may go with it."""
        if manner in ("late", "merged"):
            asyncio.get_running_loop().call_later(0.02 if manner == "late" else 0.2, report)
        else:
            report()

    def _transport(self):
        async def apply_edit(params):
            reply = asyncio.get_running_loop().create_future()
            self._down.send(self._answer, params.edit, reply)
            return await reply

        def take_changes(changes):
            self.state = whole_state(self.state, changes)

        def notify(message):
            if message["method"] == "assay/changes":
                self._down.send(take_changes, message["params"])

        return SimpleNamespace(
            server_capabilities=types.ServerCapabilities(position_encoding=self.encoding),
            protocol=SimpleNamespace(_send_data=notify, _converter=_CONVERTER),
            workspace_apply_edit_async=apply_edit,
            window_show_message=lambda params: self.messages.append(params.message),
            window_log_message=lambda _: None,
        )

    def _greeting(self):
        edits = types.WorkspaceEditClientCapabilities(
            document_changes=True,
            resource_operations=[] if self.plain else list(types.ResourceOperationKind),
            normalizes_line_endings=None if self.plain else False,
        )
        workspace = types.WorkspaceClientCapabilities(workspace_edit=edits)
        return types.InitializeParams(
            types.ClientCapabilities(workspace),
            root_uri=self.root.as_uri(),
            initialization_options={"state": "changes"},
        )


def read_disk(root):
    files = ((path, f"{root}/{path}") for path in PATHS)
    return {path: _read(file) for path, file in files if os.access(file, os.F_OK)}


def _read(file):
    with open(file, "rb") as stream:  # noqa: PTH123 (pathlib doubles the time of a long run)
        return stream.read().decode()
