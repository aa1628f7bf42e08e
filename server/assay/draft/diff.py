"""A line diff whose time grows with the text, not with its square.

difflib alone needs many seconds for 20,000 lines. Lines that occur once on each side anchor the
comparison first (patience diff), and difflib only sees the small gaps that are left.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_SMALL_GAP = 40_000
_MAX_DEPTH = 8
_LOOKAHEAD = 40


class LineChange(NamedTuple):
    """Lines `start:end` of the old text became lines `new_start:new_end` of the new."""

    start: int
    end: int
    new_start: int
    new_end: int

    @property
    def growth(self) -> int:
        return (self.new_end - self.new_start) - (self.end - self.start)

    @property
    def size(self) -> int:
        return (self.new_end - self.new_start) + (self.end - self.start)


def diff(
    old: Sequence[str], new: Sequence[str], within: LineChange | None = None
) -> list[LineChange]:
    """The changes from `old` to `new`, in order. All of them lie `within`, if that is given."""
    changes: list[LineChange] = []
    for change in _changes(old, new, within or LineChange(0, len(old), 0, len(new)), depth=0):
        if changes and changes[-1].end == change.start:
            changes[-1] = changes[-1]._replace(end=change.end, new_end=change.new_end)
        else:
            changes.append(change)
    return changes


def _changes(
    old: Sequence[str], new: Sequence[str], gap: LineChange, depth: int
) -> Iterator[LineChange]:
    gap = a, b, c, d = _trimmed(old, new, gap)
    if a == b or c == d:
        if a < b or c < d:
            yield gap
    elif depth < _MAX_DEPTH and (anchors := _anchors(old, new, gap)):
        for i, j in [*anchors, (b, d)]:
            if i > a or j > c:
                yield from _changes(old, new, LineChange(a, i, c, j), depth + 1)
            a, c = i + 1, j + 1
    elif (b - a) * (d - c) <= _SMALL_GAP:
        matcher = SequenceMatcher(None, old[a:b], new[c:d], autojunk=False)
        for tag, i1, i2, j1, j2 in matcher.get_opcodes():
            if tag != "equal":
                yield LineChange(a + i1, a + i2, c + j1, c + j2)
    else:
        yield from _walk(old, new, gap)


def _trimmed(old: Sequence[str], new: Sequence[str], gap: LineChange) -> LineChange:
    a, b, c, d = gap
    while a < b and c < d and old[a] == new[c]:
        a, c = a + 1, c + 1
    while a < b and c < d and old[b - 1] == new[d - 1]:
        b, d = b - 1, d - 1
    return LineChange(a, b, c, d)


def _anchors(old: Sequence[str], new: Sequence[str], gap: LineChange) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of lines that occur once on each."""
    a, b, c, d = gap
    in_old, in_new = Counter(old[a:b]), Counter(new[c:d])
    place = {new[j]: j for j in range(c, d) if in_new[new[j]] == 1}
    pairs = [(i, place[old[i]]) for i in range(a, b) if in_old[old[i]] == 1 and old[i] in place]
    tops: list[int] = []
    top_pairs: list[int] = []
    previous: list[int] = []
    for index, (_, j) in enumerate(pairs):
        pile = bisect_left(tops, j)
        previous.append(top_pairs[pile - 1] if pile else -1)
        tops[pile : pile + 1] = [j]
        top_pairs[pile : pile + 1] = [index]
    run = []
    index = top_pairs[-1] if top_pairs else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]


def _walk(old: Sequence[str], new: Sequence[str], gap: LineChange) -> Iterator[LineChange]:
    """For long stretches of repeated lines: after each difference, rejoin at the nearest match."""
    a, b, c, d = gap
    while a < b and c < d:
        if old[a] == new[c]:
            a, c = a + 1, c + 1
            continue
        i, j = next(
            (
                (a + skip, c + total - skip)
                for total in range(1, _LOOKAHEAD)
                for skip in range(total + 1)
                if a + skip < b and c + total - skip < d and old[a + skip] == new[c + total - skip]
            ),
            (min(a + _LOOKAHEAD, b), min(c + _LOOKAHEAD, d)),
        )
        yield LineChange(a, i, c, j)
        a, c = i, j
    if a < b or c < d:
        yield LineChange(a, b, c, d)
