"""Editing a file of which the model was shown a redacted copy.

A mark is only ever turned back into a value that the same edit takes out of the same file. A mark
that could stand for several values is left as it is, and the edit is then refused.
"""

import re
from collections import Counter, defaultdict

from assay.draft.lines import split_lines
from assay.redaction.redactor import MARK, Redactor


def find_original(redactor: Redactor, text: str, quoted: str) -> str:
    """The part of `text` that the model quotes with marks in it, or else `quoted` itself."""
    if MARK not in quoted or MARK in text:
        return quoted
    values = sorted({text[slice(*span)] for span in redactor.spans(text)}, key=len, reverse=True)
    value = f"(?:{'|'.join(map(re.escape, values))})"
    # The model's indentation and line endings may differ from the file's.
    literal = (r"\s+".join(map(re.escape, re.split(r"\s+", part))) for part in quoted.split(MARK))
    matches = re.finditer(f"({value})".join(literal), text) if values else ()
    meanings = {found.groups() for found in matches}
    return _filled(quoted, meanings.pop()) if len(meanings) == 1 else quoted


def restore_marks(redactor: Redactor, before: str, after: str) -> str:
    """`after`, with the values of `before` in the place of the marks that stand for them."""
    if MARK not in after or MARK in before:
        return after
    redactor.note_private_keys(before)
    lines = list(split_lines(after))
    removed = _removed_values(redactor, before, lines)
    marked: dict[str, list[int]] = defaultdict(list)
    for row, line in enumerate(lines):
        if MARK in line:
            marked[redactor.redact(line).strip()].append(row)
    # First the lines that the model wrote again as it saw them.
    for shown, rows in list(marked.items()):
        if len(removed.get(shown, ())) == len(rows):
            for row, values in zip(marked.pop(shown), removed.pop(shown), strict=True):
                lines[row] = _filled(lines[row], values)
    # Then lines that it changed, if only one value can be meant.
    left = [value for each in removed.values() for values in each for value in values]
    text = "".join(lines)
    if len(set(left)) == 1 and text.count(MARK) <= len(left):
        return text.replace(MARK, left[0])
    return text


def _removed_values(
    redactor: Redactor, before: str, after: list[str]
) -> dict[str, list[tuple[str, ...]]]:
    """The values in each line that the edit takes out, by how that line was shown."""
    kept, removed = Counter(after), defaultdict(list)
    for line in split_lines(before):
        if kept[line]:
            kept[line] -= 1
        elif spans := redactor.spans(line):
            removed[redactor.redact(line).strip()].append(tuple(line[a:b] for a, b in spans))
    return removed


def _filled(text: str, values: tuple[str, ...]) -> str:
    first, *rest = text.split(MARK)
    if len(rest) != len(values):
        return text
    return first + "".join(value + part for value, part in zip(values, rest, strict=True))
