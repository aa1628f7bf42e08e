"""Turning an edit of the draft's text into hunks of the live text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from assay.draft.diff import LineChange, diff
from assay.draft.hunk import Hunk, applied
from assay.draft.lines import Lines

_MAX_FILLER = 2


@dataclass
class _Stretch:
    """Lines `start:end` of the draft, with the edits and the earlier hunks that lie in them."""

    start: int
    end: int
    hunks: list[Hunk] = field(default_factory=list)
    edits: list[LineChange] = field(default_factory=list)


def carve(path: str, live: Lines, hunks: Sequence[Hunk], new: Lines) -> Iterator[Hunk]:
    """The hunks that turn `live` into `new`, in order. Those that are new have no id yet.

    Only where the edit runs into an earlier hunk is anything diffed again, so the hunks that the
    user is already looking at keep their ids and shapes.
    """
    current = applied(live, hunks) or ()
    to_live = to_new = 0
    for stretch in _stretches(hunks, _changes(current, new)):
        live_start, new_start = stretch.start + to_live, stretch.start + to_new
        to_live -= sum(hunk.growth for hunk in stretch.hunks)
        to_new += sum(edit.growth for edit in stretch.edits)
        if not stretch.edits:
            yield from stretch.hunks
            continue
        within = LineChange(live_start, stretch.end + to_live, new_start, stretch.end + to_new)
        for a, b, c, d in _changes(live, new, within):
            yield Hunk("", path, start=a, old=live[a:b], new=new[c:d])


def _stretches(hunks: Sequence[Hunk], edits: Sequence[LineChange]) -> list[_Stretch]:
    parts = [_Stretch(edit.start, edit.end, edits=[edit]) for edit in edits]
    shift = 0
    for hunk in hunks:
        parts.append(_Stretch(hunk.start + shift, hunk.start + shift + len(hunk.new), [hunk]))
        shift += hunk.growth
    stretches: list[_Stretch] = []
    for part in sorted(parts, key=lambda part: (part.start, part.end)):
        if stretches and _joins(stretches[-1], part):
            last = stretches[-1]
            last.end = max(last.end, part.end)
            last.hunks += part.hunks
            last.edits += part.edits
        else:
            stretches.append(part)
    return stretches


def _joins(first: _Stretch, second: _Stretch) -> bool:
    """An overlap joins two stretches. So does an insertion or a deletion right beside the other."""
    if second.start != first.end:
        return second.start < first.end
    return first.start == first.end or second.start == second.end


def _changes(old: Lines, new: Lines, within: LineChange | None = None) -> list[LineChange]:
    """A diff in which a shared blank line or bracket does not split one change in two."""
    changes: list[LineChange] = []
    for change in diff(old, new, within):
        gap = old[changes[-1].end : change.start] if changes else None
        if gap is not None and len(gap) <= _MAX_FILLER and not any(map(str.isalnum, "".join(gap))):
            changes[-1] = changes[-1]._replace(end=change.end, new_end=change.new_end)
        else:
            changes.append(change)
    return changes
