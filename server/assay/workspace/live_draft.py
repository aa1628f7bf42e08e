"""A task's draft, kept in step with live text."""

import asyncio
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from assay.draft.aside import SetAside
from assay.draft.binary import is_binary
from assay.draft.diff import LineChange, diff
from assay.draft.draft import Draft, FileDraft, Modes, Texts, net_mode
from assay.draft.hunk import Hunk, Kind, Status
from assay.draft.lines import Lines, is_blank, unified
from assay.draft.undo import FollowedUndo, back_to, follow_undo, in_conflict, with_reverse
from assay.workspace.branches import head_has_moved, left_in_a_commit
from assay.workspace.content import BINARY, Form, UnreadableError, mode_of
from assay.workspace.installed import Installed
from assay.workspace.live import Workspace
from assay.workspace.view import View

_REWRITE_SECONDS = 0.05
"""How long a file may be missing or empty while git or a formatter writes it anew."""


class Followed(NamedTuple):
    accepted: Sequence[Hunk] = ()
    stale: Sequence[Hunk] = ()
    undone: Sequence[Hunk] = ()
    """The undo hunks (reverses of accepted hunks) that have now been applied."""
    revived: Sequence[Hunk] = ()


class LiveDraft:
    def __init__(self, workspace: Workspace, tag: str) -> None:
        self.workspace = workspace
        self.draft = Draft(f"-{tag}")
        self.undo = Draft(f"-{tag}-undo")
        """The hunks that would take the accepted ones back out. They follow live too."""
        self.forms: dict[str, Form] = {}
        """How to write a file that is not on disk: one that was deleted, or is a copy."""
        self.moves: dict[str, str] = {}
        """Where each file whose move was accepted is now, by the path that it first had."""
        self.installed: Installed | None = None
        """The packages that were installed for this draft alone."""
        self.on_follow: Callable[[Followed], None] = lambda _: None
        """Called whenever following the live text has changed the draft."""
        self.takes_back = True
        """Whether an accepted change that the user undoes by hand becomes a pending hunk again."""
        self.arrived: set[str] = set()
        """The ids of the hunks that have been seen in live."""
        self.unanswered: set[str] = set()
        """Files with an accept that the editor has not answered yet, so it may be half applied."""
        self.aside = SetAside()
        self.created = time.time()
        self.unsure: dict[str, tuple[Lines | None, Lines | None]] = {}
        """Files that lost accepted text, before and after. `sync` asks git if that was an undo."""
        self._in_a_commit: dict[str, tuple[Lines | None, bool]] = {}
        """git's last answer for each file: the text that left it, and whether a commit has that."""
        self._in_flight: dict[str, tuple[frozenset[str], asyncio.Event]] = {}
        self._followed = asyncio.Event()

    async def read(self, path: str) -> Lines | None:
        """A file's text in the draft. Raises UnreadableError."""
        if path not in self.draft.texts:
            live = await self.workspace.read(path)
            if path not in self.draft.texts:
                return live
        if is_binary(self.draft.texts[path]):
            raise UnreadableError(BINARY.format(name=path))
        return self.draft.texts[path]

    async def sync(self, only: str | None = None) -> None:
        """Catch up with the disk and opened or closed buffers. `only` limits it to one file."""
        waited = False
        while True:
            draft, undo = self.draft, self.undo
            whole = draft, undo
            if only is not None:
                draft, undo = draft.of([draft.source(only)]), undo.of([only])
            paths = draft.texts.keys() | undo.texts.keys() | self.aside.paths
            live = await self.workspace.read_all(paths)
            if self.workspace.is_gone:
                # The workspace may only have moved, so do not treat its files as deleted.
                return
            if not waited and (_has_vanished(draft, live) or _has_vanished(undo, live)):
                waited = True
                await asyncio.sleep(_REWRITE_SECONDS)
            # If another sync got in first, what this one read from disk may be older.
            elif whole[0] is self.draft and whole[1] is self.undo:
                break
        for path in draft.files:
            self._follow(path, live)
        others = self.undo.files.keys() | self.aside.stale.keys() | self.aside.conflicts.keys()
        others |= self.aside.cancelled.keys()
        for path in sorted(others & live.keys()):
            self._follow(path, live)
        if unsure := list(self.unsure.items()):
            root = self.workspace.root
            for path, texts in unsure:
                found = await asyncio.to_thread(left_in_a_commit, root, path, *texts, self.created)
                self._in_a_commit[path] = texts[0], found
                self.unsure.pop(path, None)
            await self.sync()

    def typed(self, path: str, lines: Lines, within: LineChange | None) -> bool:
        """Follow a change to a buffer. Returns whether the draft's text may have changed.

        An accept does not change that text: it only moves a hunk into the live text.
        """
        if self.draft.source(path) != path:
            return self.draft.source(path) not in self._in_flight
        file, undo = self.draft.files.get(path), self.undo.files.get(path)
        aside = self.aside
        remembered = any(path in each for each in (aside.conflicts, aside.stale, aside.cancelled))
        if file is None and undo is None and not remembered:
            return True
        before = self.draft.texts.get(path)
        self._follow(path, {path: self.workspace.buffer(path)}, within)
        if path in self._in_flight:
            return file is None or _changed_elsewhere(file, lines)
        return file is None or self.draft.texts.get(path, lines) != before

    def opened(self, path: str) -> None:
        """Follow a buffer that has just been opened, before any change to it is reported."""
        if (lines := self.workspace.buffer(path)) is None:
            return
        # A client that applies a creation itself makes an empty file, and only then opens it.
        for hunk in self.draft.stale:
            is_free = hunk.path == path and path not in self.draft.texts
            if is_free and hunk.kind is Kind.CREATE and self.workspace.awaits_text(path):
                pending = replace(hunk, status=Status.PENDING)
                self.draft = self.draft.restored(path, FileDraft(None, (pending,)))
                self.on_follow(Followed())
        self.typed(path, lines, None)
        # The editor may have reported applying hunks while the file was closed. Any that are not in
        # the buffer now were never applied, so they are pending again.
        if (missing := self.applying(path)) and path not in self._in_flight:
            self._mark(path, missing, Status.PENDING)

    def applying(self, path: str) -> list[str]:
        """The ids of a file's hunks that have been sent to the editor, and not seen."""
        hunks = self.draft.of([path]).hunks + self.undo.of([path]).hunks
        return [hunk.id for hunk in hunks if hunk.status is Status.APPLYING]

    async def view(self) -> View:
        await self.sync()
        layer = self.installed
        is_outdated = layer and not await asyncio.to_thread(layer.fits, self.workspace.root)
        if is_outdated and self.installed is layer and not self.workspace.is_gone:
            await self.set_installed(None)
        return View(self.workspace, self.draft, self.undo, self.forms, installed=self.installed)

    async def set_installed(self, layer: Installed | None) -> None:
        old, self.installed = self.installed, layer
        self.on_follow(Followed())
        if old is not None:
            await asyncio.to_thread(old.discard)

    async def quiet(self, path: str | None = None) -> None:
        """Wait until no accept is in flight for `path`, or for any file."""
        while flights := [f for name, (_, f) in self._in_flight.items() if path in (name, None)]:
            await flights[0].wait()

    def concerns(self, path: str) -> bool:
        stale = any(hunk.path == path for hunk in self.draft.stale)
        return stale or any(
            path in each for each in (self.draft.texts, self.undo.texts, self.aside.paths)
        )

    def in_flight(self, path: str) -> bool:
        return path in self._in_flight

    async def decided(self, hunk_id: str) -> None:
        """Wait until following live has taken a hunk out of the draft."""
        while any(hunk.id == hunk_id for hunk in self.draft.hunks):
            self._followed.clear()
            await self._followed.wait()

    def take_off(self, path: str, ids: Collection[str]) -> asyncio.Event:
        """Mark a file's hunks as applying. The event is set once they are seen, or at `land`."""
        self._mark(path, ids, Status.APPLYING)
        self._in_flight[path] = (frozenset(ids), seen := asyncio.Event())
        return seen

    def land(self, path: str, ids: Collection[str], status: Status) -> None:
        """Stop waiting for hunks that have not been seen, and give them `status`."""
        if path in self._in_flight and self._in_flight[path][0] == frozenset(ids):
            self._in_flight.pop(path)[1].set()
            if (lines := self.workspace.buffer(path)) is not None:
                self._follow(path, {path: lines})
            self._mark(path, ids, status)

    def _mark(self, path: str, ids: Collection[str], status: Status) -> None:
        self.draft = self.draft.marked(path, ids, status)
        self.undo = self.undo.marked(path, ids, status)
        self.on_follow(Followed())

    def _follow(self, path: str, live: Texts, within: LineChange | None = None) -> None:
        if self._is_half_way(path, live):
            return
        draft = self.aside.put_back(self.draft, path, live[path])
        before = draft = self.aside.arriving(draft, path, live)
        undo = self.undo
        accepted: tuple[Hunk, ...] = ()
        stale: tuple[Hunk, ...] = ()
        modes = self._modes(path)
        if path in draft.files:
            draft, fates = draft.follow(path, live, within, modes)
            accepted, stale = fates.accepted, fates.stale
        if accepted:
            undo = with_reverse(undo, before.of([path]).only([hunk.id for hunk in accepted]))
        undoable, undo, undone, fitted = self._follow_undo(
            undo, path, live[path], within, modes, is_accept=bool(accepted)
        )
        if undone and not any(hunk.status is Status.APPLYING for hunk in undone):
            if (switched := self._was_switched(path, undoable.files[path], live[path])) is None:
                return
            if switched:
                fitted, undone = undoable.files[path], ()
                undo = in_conflict(undoable, path)
        if not self._has_landed(path, accepted + undone, live[path]):
            return
        if accepted:
            self.aside.keep_step(before, self.undo, path)
            self.aside.keep_cancelled(self.undo, undo, path)
        self.aside.conflicts.pop(path, None)
        self.aside.conflicts |= {path: fitted} if fitted else {}
        if not fitted:
            self._in_a_commit.pop(path, None)
        if undone and (self.takes_back or any(h.status is Status.APPLYING for h in undone)):
            self.aside.cancelled.pop(path, None)
            again = self._offered_again(draft, undoable, undone, live[path])
            # Writing a file drops its stale hunks. Only creating it again supersedes any here.
            kept = (before if live[path] is None else draft).stale
            draft = replace(self._with_moves(again, path), stale=kept)
            draft = self.aside.as_before_accept(draft, path)
            self.arrived -= {hunk.id for hunk in draft.of([path]).hunks}
        draft, revived = self.aside.revive(draft, path, live)
        self.aside.keep_stale(before, stale)
        if draft is not self.draft or (undo is not self.undo and undo != self.undo):
            self.draft, self.undo = draft, undo
            self.arrived.update(hunk.id for hunk in accepted + undone)
            made = {h.path: h.executable for h in accepted + undone if h.executable is not None}
            self.forms |= {p: self.forms.get(p, Form()).made(made[p]) for p in made}
            self._note_moves(accepted)
            self._followed.set()
            self.on_follow(Followed(accepted, stale, undone, revived))

    def _follow_undo(
        self,
        undo: Draft,
        path: str,
        now: Lines | None,
        within: LineChange | None,
        modes: Modes,
        *,
        is_accept: bool,
    ) -> FollowedUndo:
        steps = self.aside.undo_steps.get(path, ())
        if is_accept:
            return follow_undo(undo, None, path, now, None, modes, steps)
        step, fitted = self.aside.cancelled.get(path), self.aside.conflicts.get(path)
        if step and step.live == now and not (fitted or path in undo.files):
            return back_to(undo, path, step.text, step)
        return follow_undo(undo, fitted, path, now, within, modes, steps)

    def _has_landed(self, path: str, arrived: Sequence[Hunk], now: Lines | None) -> bool:
        """End a file's accept in flight if all of it is there. Editors may report it in steps."""
        if path not in self._in_flight:
            return True
        ids, seen = self._in_flight[path]
        if not ids <= {hunk.id for hunk in arrived}:
            return False
        if path in self.unanswered and not self._is_exactly_sent(path, now):
            return False
        del self._in_flight[path]
        seen.set()
        return True

    def _modes(self, path: str) -> Modes:
        """Read the executable bit from disk (buffers have none), only where a hunk changes it."""
        files = (side.files.get(path) for side in (self.draft, self.undo))
        changing = [file for file in files if file and file.executable is not None]
        paths = {each for file in changing for each in (path, file.destination or path)}
        return {each: Form(mode=mode_of(self.workspace.root / each)).executable for each in paths}

    def _was_switched(self, path: str, undo: FileDraft, now: Lines | None) -> bool | None:
        """Whether accepted text left a file because of a checkout. None until git has said."""
        if not head_has_moved(self.workspace.root, self.created):
            return False
        if (known := self._in_a_commit.get(path)) and known[0] == undo.live:
            return known[1]
        self.unsure[path] = undo.live, now
        return None

    def _offered_again(
        self, draft: Draft, undo: Draft, undone: Sequence[Hunk], now: Lines | None
    ) -> Draft:
        """Add the changes that were just undone back to `draft`, so that undoing loses no work.

        `undo` holds them. One edit can both accept and undo, so it may be newer than `self.undo`.
        """
        path = undone[0].path
        before, file = undo.files[path].live, self.draft.files.get(path)
        if draft.source(path) != path:
            return draft
        reverted = undo.of([path]).only([hunk.id for hunk in undone]).files[path]
        again = Draft().write(path, reverted.text, file.text if file else before)
        if path in again.files:
            again = again.follow(path, {path: now})[0]
        at = path in draft.files and draft.files[path].destination
        draft = draft.write(at or path, now, again.texts.get(path, now))
        return draft.chmod(at or path, now, net_mode(file, reverted))

    def _note_moves(self, accepted: Sequence[Hunk]) -> None:
        for hunk in accepted:
            if hunk.to:
                first = next((at for at, to in self.moves.items() if to == hunk.path), hunk.path)
                self.moves[first] = hunk.to

    def _with_moves(self, draft: Draft, undone: str) -> Draft:
        """Turn the deletion and the creation left by an undone move back into one move.

        Otherwise the deletion would stay pending if the creation went stale.
        """
        for path, to in self.moves.items():
            old, new = draft.files.get(path), draft.files.get(to)
            if undone not in (path, to) or not (old and new):
                continue
            halves = [(hunk.kind, hunk.status) for hunk in old.hunks + new.hunks]
            was, now = self.forms.get(path, Form()), self.forms.get(to, Form()).made(new.executable)
            alike = was.made(now.executable) == now
            if alike and halves == [(Kind.DELETE, Status.PENDING), (Kind.CREATE, Status.PENDING)]:
                moved = draft.cleared(path).cleared(to).move(path, to, {path: old.live, to: None})
                mode = None if was == now else now.executable
                draft = moved.write(to, None, new.text).chmod(to, None, mode)
        return draft

    def _is_exactly_sent(self, path: str, now: Lines | None) -> bool:
        ids = self._in_flight[path][0]
        sent = {**self.draft.only(ids).files, **self.undo.only(ids).files}
        return unified(sent[path].text or ()) == unified(now or ())

    def _is_half_way(self, path: str, live: Texts) -> bool:
        """Whether the editor has made or moved a file, and has yet to give it its text."""
        file = self.draft.files.get(path)
        if file is None:
            return False
        if file.hunks[0].kind is Kind.CREATE:
            return self.workspace.awaits_text(path) and not is_blank(file.hunks[0].new)
        # A move takes the saved text along, and unsaved text follows in the new buffer.
        moved = live.get(file.destination) if file.destination else None
        in_flight = path in self._in_flight and live[path] is None
        return in_flight and moved is not None and unified(moved) != unified(file.live or ())


def _has_vanished(draft: Draft, live: Texts) -> bool:
    return any(file.live and not live[path] for path, file in draft.files.items())


def _changed_elsewhere(file: FileDraft, now: Lines) -> bool:
    """Whether `now` has a change that is no step of an accept in flight."""
    sent = [hunk for hunk in file.hunks if hunk.status is Status.APPLYING]
    return not all(
        any(change.start <= hunk.end and hunk.start <= change.end for hunk in sent)
        for change in diff(unified(file.live or ()), unified(now))
    )
