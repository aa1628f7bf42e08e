"""Sending accepted hunks to the editor, and confirming that they arrived."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.draft.binary import is_binary
from assay.draft.draft import Draft
from assay.draft.hunk import Hunk, Kind, Status, applied
from assay.draft.lines import Lines, unified
from assay.engine.review.applying import write
from assay.engine.running.worker import Worker
from assay.workspace.content import Form, form_of
from assay.workspace.live_draft import LiveDraft

_GRACE_SECONDS = 3
"""How long after its reply an editor may take to report an edit that it says it made."""

# What restores text goes before what removes it, and a file moves before it is edited.
_ORDER = (Kind.CREATE, Kind.MOVE, Kind.EDIT, Kind.MODE, Kind.DELETE)


class CannotApplyError(Exception):
    """The editor applies no edits at all."""


class EditTarget(Protocol):
    """What the engine needs of the door that speaks to an editor."""

    buffers: dict[Path, Lines]
    """Live text by real path."""
    unseen: dict[Path, Lines]
    """What closed files should now hold, in buffers that the editor has not reported."""

    def is_open(self, file: Path) -> bool: ...

    def can_apply(self, file: Path, hunks: Sequence[Hunk], text: Lines | None, form: Form) -> bool:
        """Whether it can make this change and leave every other byte alone.

        `text` is that of a closed file which is to be edited.
        """

    def can_confirm(self, hunk: Hunk) -> bool:
        """Whether it would ask the user before it made this change."""

    async def send(self, root: Path, hunks: Sequence[Hunk], confirm: str | None) -> str | None:
        """Returns the editor's reason if it says that it did not apply the edit.

        Raises CannotApplyError.
        """

    def say(self, text: str, *, warning: bool = False) -> None: ...

    def later(self, work: Coroutine[Any, Any, None]) -> None: ...


class Delivery:
    """Sends the edits of all tasks to one editor, one edit at a time."""

    def __init__(self, editor: EditTarget) -> None:
        self._editor = editor
        self._confirming: dict[Path, asyncio.Event] = {}
        """The files for which an edit of any task has been sent, and is yet to be seen."""
        self._one_at_a_time = asyncio.Lock()

    async def offer(self, worker: Worker, hunk_id: str, label: str) -> list[Hunk]:
        """Push a hunk to the editor's own approval dialog. Returns it if the user declined."""
        live = worker.task.live
        async with self._one_at_a_time:
            hunks = _next_batch(live.draft, [hunk_id])
            if not hunks or not self._editor.can_confirm(hunks[0]):
                return []
            path = hunks[0].path
            if not (await self._is_known(live, path) and await self._editor_can(live, hunks)):
                return []
            await live.sync()
            if not (hunks := _next_batch(live.draft, [hunk_id])):
                return []
            before = live.workspace.buffer(path)
            title = f"Assay: change {one_line(path)} ({label})"
            await self._editor.send(live.workspace.root, hunks, title)
            # The reply says nothing of what the user chose. Only the document does.
            await live.sync()
            with suppress(TimeoutError):
                await asyncio.wait_for(live.decided(hunk_id), _GRACE_SECONDS)
            untouched = before is not None and live.workspace.buffer(path) == before
            return _next_batch(live.draft, [hunk_id]) if untouched else []

    async def deliver(
        self, worker: Worker, side: Callable[[], Draft], ids: Collection[str]
    ) -> None:
        live, left = worker.task.live, set(ids)
        async with self._one_at_a_time:
            while hunks := _next_batch(side(), left):
                await live.quiet(hunks[0].path)
                if not await self._is_known(live, hunks[0].path):
                    raise AssayError(
                        f"The editor has not shown Assay its last change to {hunks[0].path}. Open "
                        "or save that file, then accept again."
                    )
                by_editor = await self._editor_can(live, hunks)
                await live.sync()
                _refuse_stale(side(), left)
                if hunks != _next_batch(side(), left):
                    continue
                batch = {hunk.id for hunk in hunks}
                if by_editor:
                    await self._through_editor(worker, side(), hunks)
                else:
                    await write(worker, side().only(batch))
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
        """Wait for edits in flight, and return whether Assay has the editor's text of the file."""
        file, unseen = live.workspace.root / path, self._editor.unseen
        if file in self._confirming:
            await self._confirming[file].wait()
        if file in unseen:
            saved = (await live.workspace.read_all([path]))[path]
            if unified(saved or ()) == unified(unseen.get(file, ())):
                unseen.pop(file, None)
        if live.applying(path):
            await live.sync()
        return file not in unseen and not live.applying(path)

    async def _through_editor(self, worker: Worker, draft: Draft, hunks: Sequence[Hunk]) -> None:
        live, path, ids = worker.task.live, hunks[0].path, [hunk.id for hunk in hunks]
        file, held = live.workspace.root / path, live.workspace.held([path])
        goes = hunks[0].kind in (Kind.MOVE, Kind.DELETE) and file.exists()
        seen = live.take_off(path, ids)
        live.unanswered |= {path} if hunks[0].kind is Kind.EDIT else set()
        try:
            refusal = await self._editor.send(live.workspace.root, hunks, None)
        except CannotApplyError:
            live.land(path, ids, Status.PENDING)
            raise AssayError(
                "This editor cannot apply edits (workspace/applyEdit). Save your files, then run "
                f"`assay apply {worker.task.id}` in a terminal."
            ) from None
        finally:
            live.unanswered.discard(path)
        if goes and refusal is None and not file.exists():
            live.workspace.forget_buffers(held)
        await live.sync()
        if refusal is None:
            self._confirming[file] = asyncio.Event()
            expected = applied(draft.files[path].live, hunks) or ()
            self._editor.later(self._confirm(worker, hunks, seen, expected))
        elif not seen.is_set():
            live.land(path, ids, Status.PENDING)
            await live.sync()
            raise AssayError(f"The editor did not change {path}: {refusal}. Accept it again.")

    async def _confirm(
        self, worker: Worker, hunks: Sequence[Hunk], seen: asyncio.Event, expected: Lines
    ) -> None:
        live = worker.task.live
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(seen.wait(), _GRACE_SECONDS)
            await live.sync()
            if not seen.is_set():
                await self._stop_waiting(live, hunks, expected)
        finally:
            self._confirming.pop(live.workspace.root / hunks[0].path).set()
        await worker.store.save()

    async def _stop_waiting(self, live: LiveDraft, hunks: Sequence[Hunk], expected: Lines) -> None:
        path, ids = hunks[0].path, [hunk.id for hunk in hunks]
        file = live.workspace.root / path
        # An editor may hold the change in a buffer that it has not told us about.
        in_text = hunks[0].kind in (Kind.EDIT, Kind.CREATE) and file.exists()
        if hidden := in_text and not self._editor.is_open(file):
            self._editor.unseen[file] = expected
        live.land(path, ids, Status.APPLYING if hidden else Status.PENDING)
        await live.sync()
        if live.arrived.issuperset(ids):
            return
        if hidden:
            self._editor.say(f"Open or save {path} to complete the accept.")
        else:
            self._editor.say(
                f"The editor said that it changed {path}, but the change is not there, so it "
                "is not marked as accepted.",
                warning=True,
            )

    async def _editor_can(self, live: LiveDraft, hunks: Sequence[Hunk]) -> bool:
        if not is_for_editors(hunk := hunks[0]):
            return False
        file, text, form = live.workspace.root / hunk.path, None, live.forms.get(hunk.path)
        if hunk.kind is Kind.EDIT and live.workspace.buffer(hunk.path) is None:
            form = await asyncio.to_thread(form_of, file, hunk.path, form)
            text = await live.workspace.read(hunk.path)
        return self._editor.can_apply(file, hunks, text, form or Form())


def is_for_editors(hunk: Hunk) -> bool:
    """Whether a workspace edit can carry this hunk. It cannot carry a mode or binary data."""
    return hunk.executable is None and not is_binary(hunk.old, hunk.new)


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
