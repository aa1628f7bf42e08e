"""Whether a rewrite of a file has lost the changes that were made to it since some base."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from assay.draft.diff import LineChange, diff

_WORD = re.compile(r"\w+")


class Written:
    """The new lines of a rewrite, in all of its files, and their words."""

    def __init__(self, files: Iterable[tuple[Sequence[str], Sequence[str]]]) -> None:
        """Each file is given as it was before and after."""
        self.lines = Counter[str]()
        for before, after in files:
            self.lines.update(Counter(_stripped(after)) - Counter(_stripped(before)))
        self.words = _words(self.lines)


def loses_work(
    base: Sequence[str],
    work: Sequence[str],
    before: Sequence[str],
    after: Sequence[str],
    written: Written,
) -> bool:
    """Whether going from `before` to `after` takes back or removes a change from `base` to `work`.

    Lines that were edited, reformatted or moved are not lost. That is told by most of their words
    being among those `written`, in this file or another. White space does not count.
    """
    base, work, before, after = map(_stripped, (base, work, before, after))
    earlier, later = diff(base, before), diff(base, after)
    removed = Counter(before) - Counter(after)
    for change in diff(base, work):
        added = Counter(work[change.new_start : change.new_end])
        lines = added & removed
        is_moved = bool(lines) and lines <= written.lines
        gone = _words(lines)
        if _meets(change, earlier) and not _meets(change, later) and not is_moved:
            return True
        if 2 * (gone & written.words).total() < gone.total():
            return True
    return False


def _words(lines: Counter[str]) -> Counter[str]:
    return Counter(word for line in lines.elements() for word in _WORD.findall(line))


def _stripped(lines: Sequence[str]) -> list[str]:
    return [" ".join(parts) for line in lines if (parts := line.split())]


def _meets(change: LineChange, others: Iterable[LineChange]) -> bool:
    """Whether one of `others` changes the same lines of the base, or adds at the same place."""
    if change.start == change.end:
        return any(other.start <= change.start <= other.end for other in others)
    return any(other.start < change.end and change.start < other.end for other in others)
