"""Turning the indentation that a model wrote into the indentation that the file has."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from assay.draft.mismatch import MatchError

_TAB = 4
_OPENERS = (":", "{", "(", "[", "=>", " do", " then")
_CLOSERS = ("}", ")", "]", "</", "else", "elif ", "except", "finally")
_DEFINITION = re.compile(r"(async )?def |class |@|if __name__")
_INSIDE_A_FUNCTION = re.compile(r"(return|yield|raise|break|continue|await|self)\b")
_LONG_QUOTE = re.compile("`|\"\"\"|'''")


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def width(line: str) -> int:
    return len(indent(line).expandtabs(_TAB))


class Indentation:
    """Maps the model's indentation to the file's, by pairing `old` with the `real` lines."""

    def __init__(
        self, real: Sequence[str], old: Sequence[str], new: Sequence[str], around: Sequence[str]
    ) -> None:
        self._real = real
        rows = [row for row, line in enumerate(old) if line.strip()]
        self.faithful = all(indent(real[row]) == indent(old[row]) for row in rows)
        self._rows: dict[int, list[int]] = defaultdict(list)
        for row in rows:
            self._rows[width(old[row])].append(row)
        self._widths = sorted(self._rows)
        self._tabs = _uses_tabs(real if any(indent(real[row]) for row in rows) else around)
        self._scale = 1.0
        if len(self._widths) > 1:
            low, high = self._widths[0], self._widths[-1]
            span = width(real[self._rows[high][0]]) - width(real[self._rows[low][0]])
            if span / (high - low) in (0.25, 0.5, 2, 4):
                self._scale = span / (high - low)
        elif self._tabs != _uses_tabs([*old, *new]):
            self._scale = _TAB / _step(new) if self._tabs else _step(around) / _TAB

    def of(self, line: str, near: int) -> str:
        """The indentation for a `line` of `new` that goes at row `near` of `old`."""
        if self.faithful or not line.strip():
            return indent(line)
        known = self._widths[max(bisect_right(self._widths, width(line)) - 1, 0)]
        rows = self._rows[known]
        base = indent(self._real[rows[max(bisect_right(rows, near) - 1, 0)]])
        more = round((width(line) - known) * self._scale)
        if more < 0:
            base, more = "", max(width(base) + more, 0)
        if self._tabs and not base.endswith(" "):
            return base + "\t" * (more // _TAB) + " " * (more % _TAB)
        return base + " " * more


def is_relative(old: str, new: Sequence[str], line: str, following: str) -> bool:
    """Whether the later lines of `new` are indented relative to its first line, not to column 0.

    `old` is `line` without its indentation, so it gives no clue. `following` is the file's next
    non-blank line. Raises MatchError if the intended indentation is ambiguous.
    """
    later = next((text for text in new[1:] if text.strip()), None)
    if later is None:
        return False
    if new[0].rstrip().endswith(_OPENERS):
        return width(later) <= width(line)
    if indent(later) or later.startswith(_CLOSERS):
        return False
    goes_on = width(following) >= width(line) or following.lstrip().startswith(_CLOSERS)
    if new[1].strip() or old in new[1:] or any(map(_INSIDE_A_FUNCTION.match, new[1:])) or goes_on:
        return True
    # After a blank line at the end of a block, the margin is where a new definition belongs.
    if _DEFINITION.match(later) or (not new[2].strip() and later.endswith(_OPENERS)):
        return False
    raise MatchError(
        f"It is not clear how far `{later[:80]}` is to be indented. Nothing was changed. Send the "
        "edit again with the indentation of every line, the first too, in both `old` and `new`."
    )


def in_style(new: Sequence[str], old: Sequence[str], around: Sequence[str]) -> list[str]:
    """Convert the added lines of `new` to tabs or spaces, to match the lines around them."""
    known, starts = set(old), {line[0] for line in around if _is_indented(line)}
    added = {row for row, line in enumerate(new) if line not in known and _is_indented(line)}
    unit = 2 if any(width(new[row]) % _TAB for row in added) else _TAB
    result, above, quoted = list(new), "", False
    for row, line in enumerate(new):
        # Inside a string or after a line continuation, white space is not indentation.
        if row in added and not quoted and not above.endswith("\\"):
            usual = above[0] if _is_indented(above) else "\t" if starts == {"\t"} else None
            if usual == "\t" != line[0] and usual in starts:
                result[row] = "\t" * max(width(line) // unit, 1) + line.lstrip(" \t")
            elif usual == " " != line[0] and starts == {" "}:
                result[row] = indent(line).expandtabs(_step(around)) + line.lstrip(" \t")
        quoted ^= len(_LONG_QUOTE.findall(line)) % 2 == 1
        above = result[row] if line.strip() else above
    return result


def _is_indented(line: str) -> bool:
    return bool(indent(line) and line.strip()) and not line.startswith(" *")


def _uses_tabs(lines: Sequence[str]) -> bool:
    starts = Counter(line[0] for line in lines if line.strip() and not line.startswith(" *"))
    return starts["\t"] > 0 and starts["\t"] >= starts[" "]


def _step(lines: Sequence[str]) -> int:
    """The usual width of one level."""
    widths = [width(line) for line in lines if line.strip()]
    steps = Counter(abs(b - a) for a, b in pairwise(widths))
    return max((_TAB, 2, 3, 8), key=steps.__getitem__)
