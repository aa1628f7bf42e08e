"""The undo draft: the hunks that would take the accepted ones back out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from assay.draft.diff import LineChange
from assay.draft.draft import Draft, FileDraft, Modes, net_mode
from assay.draft.hunk import Hunk, Kind, Status
from assay.draft.lines import Lines, is_blank, unified


class FollowedUndo(NamedTuple):
    before: Draft
    """The undo draft that `undone` were hunks of."""
    after: Draft
    undone: tuple[Hunk, ...] = ()
    fitted: FileDraft | None = None
    """The file's undo hunks from before a conflict, while that lasts."""


def follow_undo(
    undo: Draft,
    fitted: FileDraft | None,
    path: str,
    now: Lines | None,
    within: LineChange | None,
    modes: Modes,
    steps: Sequence[FileDraft] = (),
) -> FollowedUndo:
    """Rebase a file's undo hunks. `fitted` is what the last call for that file returned.

    `steps` are the file's undo hunks as they were before each of its latest accepts.
    """
    if fitted and fitted.live == now:
        return FollowedUndo(undo, undo.restored(path, fitted))
    step = next((each for each in reversed(steps) if each.live == now), None)
    if fitted and (step or _is_undone_whole(fitted, now)):
        undo, fitted = undo.restored(path, fitted), None
    if (file := undo.files.get(path)) is None:
        return FollowedUndo(undo, undo, fitted=fitted)
    if _removes(file) and now is not None and is_blank(now) and not is_blank(file.live or ()):
        # An editor undoes a creation in two steps: it empties the file, and then deletes it.
        emptying = undo.cleared(path).write(path, file.live, now)
        deleting = emptying.cleared(path).write(path, now, None)
        return FollowedUndo(emptying, deleting, emptying.files[path].hunks)
    after, fates = undo.follow(path, {path: now}, within, modes)
    # Among repeated lines, going back to a step can look like typing beside the undo hunks.
    is_unexplained = fates.stale or (step and file.live != now and not fates.accepted)
    if not is_unexplained or any(hunk.status is not Status.PENDING for hunk in file.hunks):
        return FollowedUndo(undo, after, fates.accepted, fitted)
    if step:
        # Accepts on the same lines have one undo hunk, and the editor undid only the later.
        return back_to(undo, path, file.live, step)
    return FollowedUndo(undo, after, fates.accepted, fitted or file)


def back_to(undo: Draft, path: str, text: Lines | None, step: FileDraft) -> FollowedUndo:
    """A file has gone from `text` back to how it was when its undo hunks were `step`."""
    later = undo.cleared(path).write(path, text, step.live)
    return FollowedUndo(later, later.restored(path, step), later.files[path].hunks)


def _is_undone_whole(file: FileDraft, now: Lines | None) -> bool:
    """Whether a new file is now empty or gone, or a deleted one back, by whatever steps."""
    if file.hunks[0].kind is Kind.CREATE:
        return now is not None and unified(now) == unified(file.hunks[0].new)
    return _removes(file) and is_blank(now or ())


def _removes(file: FileDraft) -> bool:
    return (file.hunks[0].kind, file.hunks[0].status) == (Kind.DELETE, Status.PENDING)


def in_conflict(undo: Draft, path: str) -> Draft:
    """`undo`, with all of a file's hunks stale."""
    stale = tuple(replace(hunk, status=Status.STALE) for hunk in undo.files[path].hunks)
    return replace(undo.cleared(path), stale=undo.stale + stale)


def with_reverse(undo: Draft, accepted: Draft) -> Draft:
    """`undo`, extended to take `accepted` back out. A move is undone by creating and deleting."""
    conflicts = undo.stale
    for path, now in accepted.texts.items():
        file, earlier = accepted.files.get(path), undo.files.get(path, FileDraft(None))
        original = earlier.text if earlier.hunks else file.live if file else None
        undo = undo.cleared(path).write(path, now, original)
        made = net_mode(file, earlier)
        undo = undo.chmod(path, now, None if made is None else not made)
    return replace(undo, stale=conflicts)
