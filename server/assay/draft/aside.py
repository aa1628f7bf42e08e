"""Hunks that have left a draft and may come back, each with the last text that it applied to."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from assay.draft.draft import Draft, FileDraft, Texts
from assay.draft.hunk import Hunk, Kind, Status
from assay.draft.lines import Lines

_KEPT_REJECTIONS = _KEPT_STEPS = 20


@dataclass
class SetAside:
    stale: dict[str, tuple[FileDraft, ...]] = field(default_factory=dict)
    """Each file's stale hunks, in the groups in which they went stale."""
    conflicts: dict[str, FileDraft] = field(default_factory=dict)
    """Each file's undo hunks from before a conflict. They are restored if that text returns."""
    rejected: dict[int, tuple[FileDraft, ...]] = field(default_factory=dict)
    """The latest rejections, numbered in order."""
    undo_steps: dict[str, tuple[FileDraft, ...]] = field(default_factory=dict)
    """Each file's undo hunks from before its latest accepts. They are not stored."""
    cancelled: dict[str, FileDraft] = field(default_factory=dict)
    """Each file's undo edits that its last accept cancelled out. They are not stored."""
    _draft_steps: dict[str, tuple[FileDraft, ...]] = field(default_factory=dict)
    _previous: dict[str, FileDraft] = field(default_factory=dict)
    """Each file's hunks from before its last change."""

    def copy(self) -> "SetAside":
        return SetAside(dict(self.stale), dict(self.conflicts), dict(self.rejected))

    @property
    def paths(self) -> set[str]:
        """The files on which it depends whether what is set aside comes back."""
        moved = (file.destination for files in self.stale.values() for file in files)
        return {*self.stale, *self.conflicts, *self.cancelled, *filter(None, moved)}

    def keep_stale(self, before: Draft, hunks: Iterable[Hunk]) -> None:
        """Remember `hunks`, which last applied in the draft `before`."""
        for file in _parts(before.files.values(), {hunk.id for hunk in hunks}):
            path = file.hunks[0].path
            self.stale[path] = (*self.stale.get(path, ()), file)

    def keep_step(self, draft: Draft, undo: Draft, path: str) -> None:
        """Remember a file's hunks on both sides, as they are just before an accept."""
        for steps, side in ((self._draft_steps, draft), (self.undo_steps, undo)):
            if file := side.files.get(path):
                steps[path] = (*steps.get(path, ()), file)[-_KEPT_STEPS:]

    def keep_cancelled(self, before: Draft, after: Draft, path: str) -> None:
        """Given the undo draft around an accept, note if that took the file back to the start."""
        file = before.files.get(path)
        if file and file.edits == file.hunks and path not in after.files:
            self.cancelled[path] = file
        else:
            self.cancelled.pop(path, None)

    def as_before_accept(self, draft: Draft, path: str) -> Draft:
        """`draft`, with an undone change as the hunks that it was, so that a redo matches them."""
        file = draft.files.get(path)
        for step in reversed(self._draft_steps.get(path, ())):
            only_edits = file and file.edits == file.hunks and step.edits == step.hunks
            if file and only_edits and (step.live, step.text) == (file.live, file.text):
                return draft.restored(path, *_parts([step], {hunk.id for hunk in step.hunks}))
        return draft

    def put_back(self, draft: Draft, path: str, now: Lines | None) -> Draft:
        """`draft`, with a file's hunks where they were if its last change has been reversed.

        A hunk that lasts through a checkout may have moved to lines that the way back rewrites.
        """
        file, previous = draft.files.get(path), self._previous.get(path)
        if file is None:
            self._previous.pop(path, None)
        elif file.live != now:
            self._previous[path] = file
            if previous and previous.live == now:
                # Those that went stale on the way come back through `revive`.
                stale = {hunk.id for hunk in draft.stale}
                lasted = FileDraft(now, tuple(h for h in previous.hunks if h.id not in stale))
                if _marks(lasted) == _marks(file):
                    return draft.restored(path, lasted)
        return draft

    def keep_rejected(self, before: Draft, ids: Collection[str]) -> None:
        stale = (file for files in self.stale.values() for file in files)
        waiting = {hunk.id for hunk in before.stale}.intersection(ids)
        if files := _parts(before.files.values(), set(ids)) + _parts(stale, waiting):
            self.rejected[max(self.rejected, default=0) + 1] = files
        for number in sorted(self.rejected)[:-_KEPT_REJECTIONS]:
            del self.rejected[number]

    def unreject(self, draft: Draft) -> tuple[Draft, list[Hunk]]:
        """`draft` with the last rejection's hunks, which are stale until `revive` places them."""
        hunks: list[Hunk] = []
        for file in self.rejected.pop(max(self.rejected)):
            path = file.hunks[0].path
            others = {h.id for h in draft.stale}
            self.stale[path] = (*_parts(self.stale.get(path, ()), others), file)
            hunks += file.hunks
        stale = tuple(replace(hunk, status=Status.STALE) for hunk in hunks)
        return replace(draft, stale=draft.stale + stale), hunks

    def revive(self, draft: Draft, path: str, live: Texts) -> tuple[Draft, list[Hunk]]:
        """`draft`, with each stale hunk of a file whose lines are back as they were."""
        revived: list[Hunk] = []
        for file in self._waiting(draft, path):
            if draft.source(path) != path:
                break
            if (to := file.destination) and (to not in live or to in draft.texts):
                file = FileDraft(file.live, file.hunks[:-1])
            if file.hunks:
                kept = Draft(files={path: file}).follow(path, live)[1].kept
                draft, back = _with_hunks(draft, path, live, [h for h in kept if h.path == path])
                revived += back
        return draft, revived

    def arriving(self, draft: Draft, path: str, live: Texts) -> Draft:
        """`draft`, with a stale creation or deletion pending again if it has now taken place.

        An editor redoes a creation in two steps, and the empty file between makes it stale.
        """
        for file in self._waiting(draft, path):
            is_whole = file.hunks[0].kind in (Kind.CREATE, Kind.DELETE) and path not in draft.texts
            if is_whole and Draft(files={path: file}).follow(path, live)[1].accepted:
                return draft.restored(path, file)
        return draft

    def _waiting(self, draft: Draft, path: str) -> tuple[FileDraft, ...]:
        """A file's groups, less the hunks that the draft has since dropped or taken back."""
        if files := _parts(self.stale.pop(path, ()), {hunk.id for hunk in draft.stale}):
            self.stale[path] = files
        return files


def _marks(file: FileDraft) -> list[tuple[str, Status]]:
    return [(hunk.id, hunk.status) for hunk in file.hunks]


def _parts(files: Iterable[FileDraft], ids: Collection[str]) -> tuple[FileDraft, ...]:
    """The hunks with these ids, as pending hunks of their files."""
    parts = []
    for file in files:
        kept = (hunk for hunk in file.hunks if hunk.id in ids)
        hunks = tuple(
            h if h.status is Status.PENDING else replace(h, status=Status.PENDING) for h in kept
        )
        parts += [FileDraft(file.live, hunks)] if hunks else []
    return tuple(parts)


def _with_hunks(
    draft: Draft, path: str, live: Texts, hunks: Sequence[Hunk]
) -> tuple[Draft, list[Hunk]]:
    """Add those of `hunks` that conflict with none of the file's pending ones."""
    file = draft.files.get(path, FileDraft(live[path]))
    fitting = [hunk for hunk in hunks if _fits(hunk, file)] if file.live == live[path] else []
    if not fitting:
        return draft, []
    last = {Kind.MODE: 1, Kind.MOVE: 2}
    ordered = sorted([*file.hunks, *fitting], key=lambda h: (last.get(h.kind, 0), h.start))
    return draft.restored(path, FileDraft(file.live, tuple(ordered))), fitting


def _fits(hunk: Hunk, file: FileDraft) -> bool:
    if not file.hunks:
        return True
    if {hunk.kind, file.hunks[0].kind} & {Kind.CREATE, Kind.DELETE}:
        return False
    if hunk.kind is Kind.EDIT:
        return not any(each.start <= hunk.end and hunk.start <= each.end for each in file.edits)
    return all(each.kind is not hunk.kind for each in file.hunks[-2:])
