"""Getting hunks into the editor, and seeing that they arrived."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.draft.draft import Draft
from assay.draft.hunk import Hunk, Kind, Status
from assay.draft.lines import ending
from assay.errors import AssayError
from assay.lsp.client import Client
from assay.lsp.edits import OPERATIONS, Edits
from assay.plain import one_line
from assay.session import review
from assay.session.report import label
from assay.session.runner import Runner
from assay.session.watch import Watch
from assay.workspace.content import Form, form_of
from assay.workspace.live_draft import LiveDraft

_GRACE_SECONDS = 3
"""How long after its reply an editor may take to report an edit that it says it made."""

# What restores text goes before what removes it, and a file moves before it is edited.
_ORDER = (Kind.CREATE, Kind.MOVE, Kind.EDIT, Kind.DELETE)


class Accepting:
    def __init__(self, client: Client, edits: Edits) -> None:
        self._client = client
        self._edits = edits
        self._one_at_a_time = asyncio.Lock()

    async def accept(self, runner: Runner, ids: Collection[str]) -> None:
        await self._deliver(runner, lambda: runner.task.live.draft, ids)

    async def undo(self, runner: Runner) -> None:
        undo = await review.undoable(runner)
        await self._deliver(runner, lambda: runner.task.live.undo, [h.id for h in undo.hunks])
        if undo.stale:
            raise AssayError(f"{review.conflicts(undo)} That part was not undone.")

    async def offer(self, watch: Watch, hunk_id: str) -> None:
        """Push a new hunk to the editor's own approval dialog."""
        live = watch.runner.task.live
        async with self._one_at_a_time:
            await live.sync()
            hunks = _next_batch(live.draft, [hunk_id])
            if not hunks or not await self._editor_can(live, hunks[0]):
                return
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
                review.reject(watch, declined, "")

    async def _deliver(
        self, runner: Runner, side: Callable[[], Draft], ids: Collection[str]
    ) -> None:
        live, left = runner.task.live, set(ids)
        async with self._one_at_a_time:
            while hunks := _next_batch(side(), left):
                await live.quiet(hunks[0].path)
                by_editor = await self._editor_can(live, hunks[0])
                await live.sync()
                _refuse_stale(side(), left)
                if hunks != _next_batch(side(), left):
                    continue
                _refuse_unseen(side(), hunks[0].path)
                batch = {hunk.id for hunk in hunks}
                if by_editor:
                    await self._through_editor(runner, hunks)
                else:
                    await review.write(runner, side().only(batch))
                if hunks[0].kind is Kind.MOVE:
                    await live.quiet(hunks[0].path)
                left -= batch
            _refuse_stale(side(), left)

    async def _through_editor(self, runner: Runner, hunks: Sequence[Hunk]) -> None:
        live, path, ids = runner.task.live, hunks[0].path, [hunk.id for hunk in hunks]
        seen = live.take_off(path, ids)
        refusal = await self._send(runner, hunks)
        if hunks[0].kind in (Kind.MOVE, Kind.DELETE) and not (live.workspace.root / path).exists():
            live.workspace.forget_buffers([path])
        await live.sync()
        if refusal is None:
            self._client.later(self._confirm(runner, hunks, seen))
        elif not seen.is_set():
            live.land(path, ids, Status.PENDING)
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

    async def _confirm(self, runner: Runner, hunks: Sequence[Hunk], seen: asyncio.Event) -> None:
        live, path, ids = runner.task.live, hunks[0].path, [hunk.id for hunk in hunks]
        with suppress(TimeoutError):
            await asyncio.wait_for(seen.wait(), _GRACE_SECONDS)
        await live.sync()
        if not seen.is_set():
            # An editor may hold the change in a buffer that it has not told us about.
            hidden = live.workspace.buffer(path) is None and hunks[0].kind in (
                Kind.EDIT,
                Kind.CREATE,
            )
            if hunks[0].kind is Kind.CREATE and not (live.workspace.root / path).exists():
                hidden = False
            live.land(path, ids, Status.APPLYING if hidden else Status.PENDING)
            if hidden:
                self._client.say(f"Open or save {path} to complete the accept.")
            else:
                self._client.say(
                    f"The editor said that it changed {path}, but the change is not there, so it "
                    "is not marked as accepted.",
                    types.MessageType.Warning,
                )
        await runner.save()

    async def _editor_can(self, live: LiveDraft, hunk: Hunk) -> bool:
        """Whether the editor can make this change and leave every other byte alone."""
        client, workspace = self._client, live.workspace
        if not client.applies_edits:
            return False
        if hunk.kind is not Kind.EDIT:
            plain = live.forms.get(hunk.path, Form()) == Form() and "\r" not in "".join(hunk.new)
            return OPERATIONS[hunk.kind] in client.file_operations and (
                plain or hunk.kind is not Kind.CREATE
            )
        if workspace.buffer(hunk.path) is not None:
            return True
        form = await asyncio.to_thread(form_of, workspace.root / hunk.path, hunk.path) or Form()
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


def _refuse_unseen(draft: Draft, path: str) -> None:
    if any(hunk.status is Status.APPLYING for hunk in draft.files[path].hunks):
        raise AssayError(
            f"The editor has not shown Assay its last change to {path}. Open or save that file, "
            "then accept again."
        )
