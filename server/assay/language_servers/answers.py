"""What servers answer, as plain values: errors, and edits to a text. There is no I/O here."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from assay.core.errors import AssayError
from assay.draft.diff import diff
from assay.draft.lines import body, ending, ending_near, split_lines, with_ending, with_lf

Json = dict[str, Any]

_WORD = re.compile(r"[\w$]+")
_PLACE = re.compile(r"(?:\bline |:)\d+")


class ServerError(AssayError):
    """A server is missing, has crashed or does not answer. The message follows its name."""


class RefusedError(AssayError):
    """A server that works has refused one request."""


class Problem(NamedTuple):
    """An error in a file."""

    line: int
    """Counted from 1."""
    message: str
    source: str
    """The text of its line."""


def caused(after: Sequence[Problem], *earlier: Sequence[Problem]) -> list[Problem]:
    """The errors that no earlier state of the file had, wherever their lines have moved."""
    added = [set(_added(old, after)) for old in earlier]
    return [problem for problem in after if all(problem in each for each in added)]


def _added(before: Sequence[Problem], after: Sequence[Problem]) -> Sequence[Problem]:
    def wording(problem: Problem) -> str:
        return _PLACE.sub("", problem.message)

    # Pair those on unchanged lines first, so that of two alike the new one is reported.
    keys: list[Callable[[Problem], Hashable]] = [lambda p: (wording(p), p.source.strip()), wording]
    for key in keys:
        before, after = _unpaired(before, after, key), _unpaired(after, before, key)
    return after


def _unpaired(
    these: Sequence[Problem], others: Sequence[Problem], key: Callable[[Problem], Hashable]
) -> list[Problem]:
    left, unpaired = Counter(map(key, others)), []
    for problem in these:
        left[key(problem)] -= 1
        if left[key(problem)] < 0:
            unpaired.append(problem)
    return unpaired


def position(text: str, row: int, index: int) -> Json:
    """The LSP position of a character. Rows count from 0, and columns are UTF-16 units."""
    return {"line": row, "character": len(_utf16(split_lines(text)[row][:index])) // 2}


def edited(text: str, edits: Iterable[Json]) -> str:
    """Apply LSP text edits, made for `text` with LF endings. Its own endings are kept."""
    lines = split_lines(plain := with_lf(text))
    starts = [0, *accumulate(map(len, lines))]

    def offset(place: Json) -> int:
        row: int = place["line"]
        if row >= len(lines):
            return len(plain)
        head = _utf16(body(lines[row]))[: 2 * place["character"]]
        return starts[row] + len(head.decode("utf-16-le", "surrogatepass"))

    spans = [(offset(e["range"]["start"]), offset(e["range"]["end"]), e["newText"]) for e in edits]
    parts, done = [], 0
    for start, end, new in sorted(dict.fromkeys(spans), key=lambda span: span[:2]):
        if not done <= start <= end:
            raise RefusedError("its edits overlap")
        parts += [plain[done:start], with_lf(new)]
        done = end
    old, made = split_lines(text), split_lines("".join([*parts, plain[done:]]))
    if len(old) != len(made):
        kept = list(old)
        for start, end, first, last in reversed(diff(lines, made)):
            kept[start:end] = with_ending(made[first:last], ending_near(old, start))
        return "".join(kept)
    return "".join(body(now) + ending(was) for was, now in zip(old, made, strict=True))


def only_renames(old: str, new: str, name: str, to: str) -> bool:
    """False if an edit has missed the name, as when a server counts lines or columns otherwise.

    A rename may also add an alias, spell out a shorthand, or align the lines around it.
    """
    before, after = split_lines(old), split_lines(new)
    pairs = zip(before, after, strict=True) if len(before) == len(after) else [(old, new)]
    name, to = (each.strip("#?!") for each in (name, to))
    for pair in (pair for pair in pairs if pair[0] != pair[1]):
        was, now = (Counter(_WORD.findall(side)) for side in pair)
        # A server may also rename a word that is made from the name, such as `get_name`.
        names = {each for each in was if name in each}
        may_change = {"as", *names, *(each.replace(name, to) for each in names)} if names else set()
        if ((was - now) + (now - was)).keys() - may_change:
            return False
    return True


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
