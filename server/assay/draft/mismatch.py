"""What the model is told when an edit is refused: where to look, and what to do next."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from assay.core.errors import AssayError
from assay.draft.lookalikes import folded

MAX_PLACES = 10
_SHOWN_LINES = 40
_SHOWN_CHARS = 300
_VOTES_PER_LINE = 20
_WORD = re.compile(r"\w+")


class MatchError(AssayError):
    """An edit was refused and nothing changed. The message is written for the model."""


def ambiguous(rows: Sequence[int]) -> MatchError:
    count = f"more than {MAX_PLACES}" if len(rows) > MAX_PLACES else len(rows)
    numbers = list(dict.fromkeys(str(row + 1) for row in rows[:MAX_PLACES]))
    where = f"line {numbers[0]}" if len(numbers) == 1 else f"lines {', '.join(numbers)}"
    return MatchError(
        f"`old` matches {count} places, at {where}. Nothing was changed. "
        "Add the lines around the one that you mean to `old` and `new`, so that only it matches. "
        "To change them all, set `all`."
    )


def absent(text: str, old: str, new: str) -> MatchError:
    """The error for an `old` that was not found. All arguments must have LF line endings."""
    lines, wanted = text.removesuffix("\n").split("\n"), old.strip("\n").split("\n")
    parts = ["`old` was not found in the file. Nothing was changed."]
    if len(new.strip()) > 10 and new not in old and (place := text.find(new)) >= 0:
        line = text.count("\n", 0, place) + 1
        parts.append(f"The file already has `new` at line {line}: this edit may have been made.")
    keys, wanted_keys = _keys(lines), _keys(wanted)
    start = _by_lines(keys, wanted_keys)
    if start is None:
        start = _by_words(keys, wanted_keys)
    if start is None:
        parts.append("Nothing in it is close. Check the path, and read the file again.")
    else:
        parts.append(_closest(lines, start, keys, wanted_keys))
        parts.append("Copy `old` from the file exactly, without line numbers, and try again.")
    return MatchError("\n".join(parts))


def _keys(lines: Sequence[str]) -> list[str]:
    return [folded(line).strip() for line in lines]


def _by_lines(keys: Sequence[str], wanted: Sequence[str]) -> int | None:
    """Each line that the file has votes for where `old` would start. Rare lines count most."""
    rows = defaultdict(list)
    sought = {key for key in wanted if _WORD.search(key)}
    for row, key in enumerate(keys):
        if key in sought:
            rows[key].append(row)
    votes: dict[int, float] = defaultdict(float)
    for offset, key in enumerate(wanted):
        for row in rows[key][:_VOTES_PER_LINE]:
            votes[max(row - offset, 0)] += len(key) / len(rows[key])
    return max(votes, key=votes.__getitem__, default=None)


def _by_words(keys: Sequence[str], wanted: Sequence[str]) -> int | None:
    """Where the longest line of `old` shares the most, and the rarest, words."""
    longest = max(wanted, key=len)
    words = set(_WORD.findall(longest.lower()))
    shared = [words.intersection(_WORD.findall(key.lower())) for key in keys]
    counts = Counter(word for found in shared for word in found)
    if not counts:
        return None
    scores = [sum(len(word) / counts[word] ** 0.5 for word in sorted(found)) for found in shared]
    return max(scores.index(max(scores)) - wanted.index(longest), 0)


def _closest(lines: Sequence[str], start: int, keys: Sequence[str], wanted: Sequence[str]) -> str:
    end = min(start + len(wanted), len(lines))
    # An invented middle is often shorter than the real one, so go on to the last line of `old`.
    if len(wanted) > 1 and wanted[-1] in keys[end - 1 : start + _SHOWN_LINES]:
        end = keys.index(wanted[-1], end - 1) + 1
    pairs = enumerate(zip(keys[start:end], wanted, strict=False), start)
    differs = next((row for row, (key, sought) in pairs if key != sought), start)
    first = start if differs < start + _SHOWN_LINES else differs - 5
    shown = (_numbered(lines, row) for row in range(first, min(end, first + _SHOWN_LINES)))
    return "\n".join([f"The closest text first differs from it at line {differs + 1}:", *shown])


def _numbered(lines: Sequence[str], row: int) -> str:
    cut = " [line cut]" if len(lines[row]) > _SHOWN_CHARS else ""
    return f"{row + 1}\t{lines[row][:_SHOWN_CHARS]}{cut}"
