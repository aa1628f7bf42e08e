"""Finding the one place that an edit means, and changing only what the edit changes.

A match may overlook line endings, look-alike punctuation, how an accent is encoded, and white space
at either end of a line. It never overlooks a word.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from assay.draft.diff import diff
from assay.draft.indentation import Indentation, in_style, indent, is_relative, width
from assay.draft.lines import body, ending, ending_near, split_lines, with_lf
from assay.draft.lookalikes import MARKS, folded, restored, unfolded_column
from assay.draft.mismatch import MAX_PLACES, MatchError, absent, ambiguous
from assay.draft.placeholders import refuse_placeholders
from assay.draft.rewriting import BOM, spliced

_AROUND = 50
_MAX_CANDIDATES = 1_000
_INSIDE_WORD = re.compile(rf"(?<=[\w{MARKS}])[\w{MARKS}]")
_INSIDE_LETTER = re.compile(f"[{MARKS}\u1160-\u11ff]")


class _Place(NamedTuple):
    """A match that starts in line `row`, with the text of its first and last lines around it."""

    row: int
    head: str
    tail: str


def replace(text: str, old: str, new: str) -> str:
    """`text` with `new` in place of the one occurrence of `old`. Raises MatchError."""
    if BOM not in text:
        old, new = old.removeprefix(BOM), new.removeprefix(BOM)
    if not old:
        raise MatchError(
            "`old` is empty. Nothing was changed. To insert text, put a neighbouring line in both "
            "`old` and `new`. To fill an empty file, use write_file."
        )
    flat, old, new = with_lf(text), with_lf(old), with_lf(new)
    lines = split_lines(text)
    # Every line is followed by a line break here, so the last row is always an empty one.
    rows = [*(body(line) for line in lines), ""]
    old_rows, new_rows = old.split("\n"), new.split("\n")
    place = _find(flat, rows, old)
    if place is None:
        raise absent(flat, old, new)
    refuse_placeholders(old_rows, new_rows)
    end = place.row + len(old_rows)
    _refuse_second_copy(rows[max(end - len(new_rows), 0) : place.row + len(new_rows)], old, new)
    edited = _edited(rows, place, old_rows, new_rows)
    if end == len(rows) and not edited[-1]:
        edited.pop()
    result = spliced(lines, place.row, min(end, len(lines)), edited)
    if flat.endswith(old) and new == f"{old}\n" and not ending(text):
        # Adding the final newline is all that this edit is for.
        return text + ending_near(lines, len(lines))
    return result if ending(text) else body(result)


def replace_all(text: str, old: str, new: str) -> str:
    """Replace every exact occurrence of `old`. If there is none, fall back to `replace`."""
    sought = r"(?:\r\n|\r|\n)".join(map(re.escape, with_lf(old).split("\n")))
    if not old.strip() or not re.search(sought, text):
        return replace(text, old, new)
    lines = split_lines(text)
    old_rows, new_rows = with_lf(old).split("\n"), with_lf(new).split("\n")
    refuse_placeholders(old_rows, new_rows)
    new_rows = in_style(new_rows, old_rows, lines)

    def written(found: re.Match[str]) -> str:
        head = found["head"] or ""
        shifts = head and len(old_rows) == 1 and is_relative(old, new_rows, head + old, head + old)
        rows = [new_rows[0], *(row and (head if shifts else "") + row for row in new_rows[1:])]
        return head + ending_near(lines, 0).join(rows)

    return re.sub(rf"(?P<head>(?<![^\r\n])[ \t]+(?=\S))?{sought}", written, text)


def _refuse_second_copy(around: Sequence[str], old: str, new: str) -> None:
    """Refuse an insertion that was already made.

    Its `old` still matches afterwards, and models often repeat an edit.
    """
    was, now = " ".join(old.split()), " ".join(new.split())
    if was in now and any(map(str.isalnum, now.replace(was, "", 1))):
        words = " ".join(" ".join(around).split())
        at = words.find(now)
        if at >= 0 and not any(_INSIDE_WORD.match(words, end) for end in (at, at + len(now))):
            raise MatchError(
                "The file already has `new` there. Nothing was changed. If you do want a second "
                "copy, put the first one in `old` too."
            )


def _find(flat: str, rows: Sequence[str], old: str) -> _Place | None:
    """Try matching from strictest to loosest, and use the first way that finds anything."""
    attempts = [_exact(flat, rows, old)]
    if old.strip():
        attempts.append(_alike(rows, folded(old)))
        attempts += (_trimmed(rows, old.split("\n"), trim) for trim in (str.rstrip, str.strip))
    for places in attempts:
        found = list(islice(places, MAX_PLACES + 1))
        if len(found) > 1:
            raise ambiguous([place.row for place in found])
        if found:
            return found[0]
    return None


def _occurrences(text: str, sought: str) -> Iterator[tuple[int, int, int]]:
    """The row, first column and last column of each occurrence, overlapping ones included."""
    row = before = margin = 0
    _, broken, last_line = sought.rpartition("\n")
    at = text.find(sought)
    while at >= 0:
        row += text.count("\n", before, at)
        margin = text.rfind("\n", before, at) + 1 or margin
        yield row, at - margin, len(last_line) + (0 if broken else at - margin)
        before, at = at, text.find(sought, at + 1)


def _exact(flat: str, rows: Sequence[str], old: str) -> Iterator[_Place]:
    for row, start, end in _occurrences(flat, old):
        yield _Place(row, rows[row][:start], rows[row + old.count("\n")][end:])


def _alike(rows: Sequence[str], old: str) -> Iterator[_Place]:
    text = folded("\n".join(rows))
    keys = text.split("\n")
    for row, start, end in _occurrences(text, old):
        last = row + old.count("\n")
        if not _INSIDE_LETTER.match(keys[last], end):
            head = rows[row][: unfolded_column(rows[row], start)]
            yield _Place(row, head, rows[last][unfolded_column(rows[last], end) :])


def _trimmed(
    rows: Sequence[str], old: Sequence[str], trim: Callable[[str], str]
) -> Iterator[_Place]:
    """Matches with each line trimmed. White space at an end of `old` ties it to a line's end."""
    keys = [trim(folded(line)) for line in rows]
    wanted = [trim(folded(line)) for line in old]
    from_start = bool(indent(old[0]) and wanted[0])
    to_end = bool(old[-1][-1:].isspace() and wanted[-1])
    text = "\n".join(["", *keys, ""])
    sought = "\n" * from_start + "\n".join(wanted) + "\n" * to_end
    for count, (row, start, end) in enumerate(_occurrences(text, sought)):
        if count == _MAX_CANDIDATES:
            raise MatchError(
                "`old` is too repetitive to place. Nothing was changed. Copy it from the file "
                "exactly."
            )
        row, start = (row, 0) if from_start else (row - 1, start)
        last = row + len(old) - 1
        if row < 0 or last >= len(rows):
            continue
        end = len(keys[last]) if to_end else end
        if not (_INSIDE_WORD.match(keys[row], start) or _INSIDE_WORD.match(keys[last], end)):
            head = rows[row][: _column(rows[row], keys[row], start)] if start else ""
            tail = rows[last][_column(rows[last], keys[last], end) :]
            if not old[-1]:
                tail = rows[last]
            yield _Place(row, head, tail if tail.strip() or not old[-1] else "")


def _column(line: str, key: str, column: int) -> int:
    return unfolded_column(line, folded(line).find(key) + column)


def _edited(rows: Sequence[str], place: _Place, old: list[str], new: list[str]) -> list[str]:
    """The whole lines that take the place of those that `old` touches."""
    end = place.row + len(old)
    real = rows[place.row : end]
    around = rows[max(place.row - _AROUND, 0) : end + _AROUND]
    head = _head(place, real, old, new, next((row for row in rows[end:] if row.strip()), ""))
    # The line after a final line break is the file's own, and says nothing of the model's style.
    beyond = (
        [place.tail]
        if len(old) > 1 and not old[-1] and not new[-1] and not (head and len(new) == 1)
        else []
    )
    if beyond:
        real, old, new = real[:-1], old[:-1], new[:-1]
    tail = "" if beyond else place.tail
    old, new = _between(head, old, tail), _between(head, new, tail)
    # Text from the file, before or after the match, is already indented as it should be.
    taught = ["", *old[1:]] if head and len(old) > 1 else old
    indentation = Indentation(real, taught, new, around)
    if indentation.faithful:
        new = in_style(new, old, around)
    result: list[str] = []
    at = 0
    for start, stop, new_start, new_stop in diff(old, new):
        result += real[at:start]
        added = new[new_start:new_stop]
        contents = restored(_bare(real[start:stop]), _bare(old[start:stop]), _bare(added))
        for offset, (line, content) in enumerate(zip(added, contents, strict=True)):
            kept = head and new_start + offset == 0
            near = min(start + offset, max(stop - 1, start - 1))
            result.append((indent(line) if kept else indentation.of(line, near)) + content)
        at = stop
    return [*result, *real[at:], *beyond]


def _head(
    place: _Place, real: Sequence[str], old: Sequence[str], new: Sequence[str], following: str
) -> str:
    """The text that stays before the match. Without it, the first line is re-indented too."""
    if place.head.strip() or not old[0].strip():
        return place.head
    if len(old) > 1 and not old[-1] and new == [""]:
        return ""
    later = [(a, b) for a, b in zip(real[1:], old[1:], strict=True) if b.strip()]
    if later:
        # A model that starts `old` at the first word has left out only that line's indentation.
        aligned = all(width(a) == width(b) for a, b in later)
        return (
            indent(real[0]).removesuffix(indent(old[0]))
            if aligned and (place.head or not indent(old[0]))
            else ""
        )
    if indent(old[0]):
        return ""
    following = real[-1] if len(old) > 1 and real[-1].strip() else following
    return "" if is_relative(old[0], new, real[0], following) else indent(real[0])


def _between(head: str, lines: Sequence[str], tail: str) -> list[str]:
    return (head + "\n".join(lines) + tail).split("\n") if lines else []


def _bare(lines: Sequence[str]) -> list[str]:
    return [line.lstrip(" \t") for line in lines]
