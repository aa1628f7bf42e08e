"""What becomes of a file's edit hunks when its live text changes.

Typing, a formatter, an undo, a change on disk and an accept all come through here. A hunk whose
new text has arrived is accepted, one whose lines were touched is stale, and the others move.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from assay.draft.diff import LineChange, diff
from assay.draft.hunk import Hunk, Status, applied
from assay.draft.lines import Lines, ending, ending_near, unified, with_ending


class Fates(NamedTuple):
    kept: tuple[Hunk, ...] = ()
    accepted: tuple[Hunk, ...] = ()
    """At their places in the old text."""
    stale: tuple[Hunk, ...] = ()


def follow(
    old: Lines, hunks: Sequence[Hunk], new: Lines, within: LineChange | None = None
) -> Fates:
    """`within` bounds the difference, when the editor has said where it is."""
    before, after = unified(old), unified(new)
    changes = diff(
        before, after, within if within and _covers_all_changes(within, old, new) else None
    )
    sent = [hunk for hunk in hunks if hunk.status is Status.APPLYING]
    if sent and "".join(applied(old, sent) or ()) == "".join(new):
        # As text, since a hunk's first LF may have joined the CR above it into one line ending.
        accepted = sent
    elif changes:
        accepted = _arrived(before, hunks, sent, after, changes)
    else:
        # A hunk may change nothing but line endings.
        accepted = [hunk for hunk in hunks if hunk.old != hunk.new == new[hunk.start : hunk.end]]
    if accepted:
        hunks = _shifted_past(hunks, accepted)
        old = applied(old, accepted) or ()
        # Line by line, so that the other hunks' line numbers hold even where a CR has met an LF.
        changes = diff(with_ending(old, "\n"), after)
    kept, stale = [], []
    ends = [change.end for change in changes]
    shifts = [0, *accumulate(change.growth for change in changes)]
    for hunk in hunks:
        above = bisect_right(ends, hunk.start)
        start = _new_start(hunk, changes[max(above - 1, 0) : above + 1], shifts[above], old, new)
        if start is None:
            stale.append(replace(hunk, start=min(hunk.start + shifts[above], len(new))))
        else:
            kept.append(_placed(hunk, start, old, new))
    return Fates(tuple(kept), tuple(accepted), tuple(stale))


def _covers_all_changes(within: LineChange, old: Lines, new: Lines) -> bool:
    """Whether all differences between `old` and `new` lie inside `within`.

    The editor's range refers to its previous text, and the hunks may be based on an older one.
    """
    start, end, new_start, new_end = within
    inside = end <= len(old) and new_end <= len(new)
    return inside and old[:start] == new[:new_start] and old[end:] == new[new_end:]


def _arrived(
    old: Lines, hunks: Sequence[Hunk], sent: list[Hunk], new: Lines, changes: list[LineChange]
) -> list[Hunk]:
    # An exact explanation comes first: among repeated lines, a diff may align them otherwise.
    if sent and unified(applied(old, sent) or ()) == new:
        return sent
    if exact := _explaining(old, hunks, new, 0):
        return exact
    if exact := _explaining_but_for_a_blank_end(old, hunks, new):
        return exact
    if sent and _is_edit_then_typing(unified(applied(old, sent) or ()), old, new, changes):
        return sent
    arrived = []
    for region, near in _regions(hunks, changes):
        was, now = old[region.start : region.end], new[region.new_start : region.new_end]
        arrived += _explaining(was, near, now, region.start) or [
            hunk
            for hunk in near
            if hunk.status is Status.APPLYING
            and _count(now, unified(hunk.new)) > _count(was, unified(hunk.new))
        ]
    return arrived


def _is_edit_then_typing(
    expected: Lines, old: Lines, new: Lines, changes: list[LineChange]
) -> bool:
    """Whether `new` is `expected` plus later typing: going through it makes the diff no longer."""
    steps = [*diff(old, expected), *diff(expected, new)]
    return sum(step.size for step in steps) <= sum(change.size for change in changes)


def _explaining(old: Lines, hunks: Sequence[Hunk], new: Lines, offset: int) -> list[Hunk]:
    """The hunks that turn `old`, which begins at line `offset`, into exactly `new`, if any do."""
    reached: dict[int, list[Hunk]] = {0: []}
    done = 0
    for hunk in hunks:
        start, end = hunk.start - offset, hunk.end - offset
        untouched, changed = old[done:end], old[done:start] + unified(hunk.new)
        following: dict[int, list[Hunk]] = {}
        for at, taken in reached.items():
            if new[at : at + len(untouched)] == untouched:
                following.setdefault(at + len(untouched), taken)
            if new[at : at + len(changed)] == changed:
                following.setdefault(at + len(changed), [*taken, hunk])
        if not following:
            return []
        reached, done = following, end
    rest = len(new) - (len(old) - done)
    return reached[rest] if rest in reached and new[rest:] == old[done:] else []


def _explaining_but_for_a_blank_end(old: Lines, hunks: Sequence[Hunk], new: Lines) -> list[Hunk]:
    """Neovim edits a file's end, and undoes that, in two steps with a blank last line between."""
    gained = new[-1:] == ("\n",) and _explaining(old, hunks, new[:-1], 0)
    had_one = old[-1:] == ("\n",) and all(hunk.end < len(old) for hunk in hunks)
    return gained or (_explaining(old[:-1], hunks, new, 0) if had_one else [])


def _regions(
    hunks: Sequence[Hunk], changes: list[LineChange]
) -> Iterator[tuple[LineChange, list[Hunk]]]:
    """Each stretch in which hunks and changes touch one another, with its hunks."""
    groups: list[list[Hunk | LineChange]] = []
    reach = -1
    spans: list[Hunk | LineChange] = [*hunks, *changes]
    for span in sorted(spans, key=lambda span: span.start):
        if span.start > reach:
            groups.append([])
        groups[-1].append(span)
        reach = max(reach, span.end)
    shift = 0
    for group in groups:
        start, end = group[0].start, max(span.end for span in group)
        growth = sum(span.growth for span in group if isinstance(span, LineChange))
        near = [span for span in group if isinstance(span, Hunk)]
        if 0 < len(near) < len(group):
            yield LineChange(start, end, start + shift, end + shift + growth), near
        shift += growth


def _count(lines: Lines, part: Lines) -> int:
    return f"\n{''.join(lines)}".count(f"\n{''.join(part)}") if part else 0


def _shifted_past(hunks: Sequence[Hunk], accepted: Sequence[Hunk]) -> list[Hunk]:
    gone = {hunk.id for hunk in accepted}
    rest, shift = [], 0
    for hunk in hunks:
        if hunk.id in gone:
            shift += hunk.growth
        else:
            rest.append(replace(hunk, start=hunk.start + shift))
    return rest


def _new_start(
    hunk: Hunk, near: list[LineChange], shift: int, old: Lines, new: Lines
) -> int | None:
    """Where the hunk now begins, or None if it is stale."""
    if any(change.start < hunk.end and change.end > hunk.start for change in near):
        return None
    start = hunk.start + shift
    if not hunk.old:
        if _lost_its_place(hunk, near, old, new):
            return None
        if start and not ending(new[start - 1]):
            # The user has begun a last line here, and the hunk must not be glued to its end.
            began_here = any(change.start == change.end == hunk.start for change in near)
            start = start - 1 if began_here else -1
    unended = hunk.new and not ending(hunk.new[-1])
    if start < 0 or (unended and start + len(hunk.old) < len(new)):
        return None
    return start


def _lost_its_place(insertion: Hunk, near: list[LineChange], old: Lines, new: Lines) -> bool:
    at = insertion.start
    wanted = {line.strip() for line in insertion.new} - {""}
    for change in near:
        if change.start <= at <= change.end:
            written = {line.strip() for line in new[change.new_start : change.new_end]}
            replaced = {line.strip() for line in old[change.start : change.end]}
            rewritten = change.start == 0 and change.end == len(old) > 1
            if rewritten or wanted & (written - replaced):
                return True
    return False


def _placed(hunk: Hunk, start: int, old: Lines, new: Lines) -> Hunk:
    lines = new[start : start + len(hunk.old)]
    local = ending_near(new, start)
    if lines != hunk.old or (not lines and local != ending_near(old, hunk.start)):
        return replace(hunk, start=start, old=lines, new=with_ending(hunk.new, local))
    return hunk if start == hunk.start else replace(hunk, start=start)
