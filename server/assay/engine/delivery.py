"""Getting hunks into the editor, and seeing that they arrived."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.draft.draft import Draft
from assay.draft.hunk import Hunk, Kind, Status, applied
from assay.draft.lines import Lines, ending, unified
from assay.engine import applying
from assay.engine.report import label
from assay.engine.worker import Runner
from assay.engine.tracker import Watch
from assay.errors import AssayError
from assay.lsp.client import Client
from assay.lsp.documents import Documents
from assay.lsp.edits import OPERATIONS, Edits
from assay.plain import one_line
from assay.workspace.content import Form, form_of
from assay.workspace.live_draft import LiveDraft

_GRACE_SECONDS = 3
"""How long after its reply an editor may take to report an edit that it says it made."""

# What restores text goes before what removes it, and a file moves before it is edited.
_ORDER = (Kind.CREATE, Kind.MOVE, Kind.EDIT, Kind.DELETE)


class Accepting:
    def __init__(self, client: Client, documents: Documents, edits: Edits) -> None:
        self._client = client
        self._documents = documents
        self._edits = edits
        self._confirming: dict[Path, asyncio.Event] = {}
        """The files for which an edit of any task has been sent, and is yet to be seen."""
        self._one_at_a_time = asyncio.Lock()

    async def accept(self, runner: Runner, ids: Collection[str]) -> None:
        await self._deliver(runner, lambda: runner.task.live.draft, ids)

    async def undo(self, runner: Runner) -> None:
        undo = await applying.undoable(runner)
        await self._deliver(runner, lambda: runner.task.live.undo, [h.id for h in undo.hunks])
        if undo.stale:
            raise AssayError(f"{applying.conflicts(undo)} That part was not undone.")

    async def offer(self, watch: Watch, hunk_id: str) -> None:
        """Push a new hunk to the editor's own approval dialog."""
        live = watch.runner.task.live
        async with self._one_at_a_time:
            hunks = _next_batch(live.draft, [hunk_id])
            if not hunks or not await self._is_known(live, hunks[0].path):
                return
            # Neovim asks only about text edits. It creates, moves and deletes files unasked.
            if hunks[0].kind is not Kind.EDIT and self._client.name == "Neovim":
                return
            if not await self._editor_can(live, hunks[0]):
                return
            await live.sync()
            if not (hunks := _next_batch(live.draft, [hunk_id])):
                return
            path = hunks[0].path
            before = live.workspace.buffer(path)
            title = f"Assay: change {one_line(path)} ({label(watch.runner.task)})"
            await self._send(watch.runner, hunks, confirm=title)
            # The reply says nothing of what the user chose. Only the document does.
            await live.sync()
            with suppress(TimeoutError):
                await asyncio.wait_for(live.decided(hunk_id), _GRACE_SECONDS)
            declined = _next_batch(live.draft, [hunk_id])
            if declined and before is not None and live.workspace.buffer(path) == before:
                applying.reject(watch, declined, "")

    async def _deliver(
        self, runner: Runner, side: Callable[[], Draft], ids: Collection[str]
    ) -> None:
        live, left = runner.task.live, set(ids)
        async with self._one_at_a_time:
            while hunks := _next_batch(side(), left):
                await live.quiet(hunks[0].path)
                if not await self._is_known(live, hunks[0].path):
                    raise AssayError(
                        f"The editor has not shown Assay its last change to {hunks[0].path}. Open "
                        "or save that file, then accept again."
                    )
                by_editor = await self._editor_can(live, hunks[0])
                await live.sync()
                _refuse_stale(side(), left)
                if hunks != _next_batch(side(), left):
                    continue
                batch = {hunk.id for hunk in hunks}
                if by_editor:
                    await self._through_editor(runner, side(), hunks)
                else:
                    await applying.write(runner, side().only(batch))
                if hunks[0].kind is Kind.MOVE:
                    await self._is_known(live, hunks[0].path)
                left -= batch
            _refuse_stale(side(), left)
            if gone := sorted(left - live.arrived):
                raise AssayError(
                    f"Hunk {', '.join(gone)} is no longer on offer: it was rejected or replaced by "
                    "a newer edit before its turn came. Look at the current hunks."
                )

    async def _is_known(self, live: LiveDraft, path: str) -> bool:
        """Whether the editor's text of a file is the live text, once edits on their way are in."""
        file, unseen = live.workspace.root / path, self._documents.unseen
        if file in self._confirming:
            await self._confirming[file].wait()
        if file in unseen:
            saved = (await live.workspace.read_all([path]))[path]
            if unified(saved or ()) == unified(unseen.get(file, ())):
                unseen.pop(file, None)
        if live.applying(path):
            await live.sync()
        return file not in unseen and not live.applying(path)

    async def _through_editor(self, runner: Runner, draft: Draft, hunks: Sequence[Hunk]) -> None:
        live, path, ids = runner.task.live, hunks[0].path, [hunk.id for hunk in hunks]
        file, held = live.workspace.root / path, live.workspace.held([path])
        goes = hunks[0].kind in (Kind.MOVE, Kind.DELETE) and file.exists()
        seen = live.take_off(path, ids)
        live.unanswered |= {path} if hunks[0].kind is Kind.EDIT else set()
        try:
            refusal = await self._send(runner, hunks)
        finally:
            live.unanswered.discard(path)
        if goes and refusal is None and not file.exists():
            live.workspace.forget_buffers(held)
        await live.sync()
        if refusal is None:
            self._confirming[file] = asyncio.Event()
            expected = applied(draft.files[path].live, hunks) or ()
            self._client.later(self._confirm(runner, hunks, seen, expected))
        elif not seen.is_set():
            live.land(path, ids, Status.PENDING)
            await live.sync()
            raise AssayError(f"The editor did not change {path}: {refusal}. Accept it again.")

    async def _send(
        self, runner: Runner, hunks: Sequence[Hunk], confirm: str | None = None
    ) -> str | None:
        """Returns the editor's reason if it says that it did not apply the edit."""
        edit = self._edits.workspace_edit(runner.project.root, hunks, confirm)
        try:
            reply = await self._client.server.workspace_apply_edit_async(
                types.ApplyWorkspaceEditParams(edit, label="Assay")
            )
        except JsonRpcException as error:
            return str(error.message)
        return None if reply.applied else reply.failure_reason or "it gave no reason"

    async def _confirm(
        self, runner: Runner, hunks: Sequence[Hunk], seen: asyncio.Event, expected: Lines
    ) -> None:
        live = runner.task.live
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(seen.wait(), _GRACE_SECONDS)
            await live.sync()
            if not seen.is_set():
                await self._stop_waiting(live, hunks, expected)
        finally:
            self._confirming.pop(live.workspace.root / hunks[0].path).set()
        await runner.save()

    async def _stop_waiting(self, live: LiveDraft, hunks: Sequence[Hunk], expected: Lines) -> None:
        path, ids = hunks[0].path, [hunk.id for hunk in hunks]
        file = live.workspace.root / path
        # An editor may hold the change in a buffer that it has not told us about.
        in_text = hunks[0].kind in (Kind.EDIT, Kind.CREATE) and file.exists()
        if hidden := in_text and self._documents.at(file) is None:
            self._documents.unseen[file] = expected
        live.land(path, ids, Status.APPLYING if hidden else Status.PENDING)
        await live.sync()
        if live.arrived.issuperset(ids):
            return
        if hidden:
            self._client.say(f"Open or save {path} to complete the accept.")
        else:
            self._client.say(
                f"The editor said that it changed {path}, but the change is not there, so it "
                "is not marked as accepted.",
                types.MessageType.Warning,
            )

    async def _editor_can(self, live: LiveDraft, hunk: Hunk) -> bool:
        """Whether the editor can make this change and leave every other byte alone."""
        client, workspace = self._client, live.workspace
        if not client.applies_edits:
            return False
        file = workspace.root / hunk.path
        if self._documents.at(file) and file not in self._documents.buffers:
            # The file was written behind its buffer, which the editor has not reloaded.
            return False
        if hunk.kind is Kind.CREATE and self._edits.is_made(file):
            return True
        if hunk.kind is not Kind.EDIT:
            plain = live.forms.get(hunk.path, Form()) == Form() and "\r" not in "".join(hunk.new)
            return OPERATIONS[hunk.kind] in client.file_operations and (
                plain or hunk.kind is not Kind.CREATE
            )
        if workspace.buffer(hunk.path) is not None:
            return True
        earlier = live.forms.get(hunk.path)
        form = await asyncio.to_thread(form_of, file, hunk.path, earlier) or Form()
        endings = {ending(line) for line in await workspace.read(hunk.path) or ()} - {""}
        safe = endings <= {"\n"} or (endings == {"\r\n"} and client.states_line_endings)
        return safe and form.encoding.name == "utf-8"


def _next_batch(draft: Draft, ids: Collection[str]) -> list[Hunk]:
    """The hunks among `ids` that go in the next workspace edit."""
    wanted = [hunk for hunk in draft.hunks if hunk.id in ids]
    first = min(wanted, key=lambda hunk: _ORDER.index(hunk.kind), default=None)
    return [h for h in wanted if first and (h.path, h.kind) == (first.path, first.kind)]


def _refuse_stale(draft: Draft, ids: Collection[str]) -> None:
    for hunk in draft.stale:
        if hunk.id in ids:
            raise AssayError(
                f"The hunk at {hunk.path}:{hunk.start + 1} is stale, because those lines have "
                "changed. Reject it, with a reason if the agent should try again."
            )
