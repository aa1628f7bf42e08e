"""A Jupyter notebook as plain cells, and changes to those as changes to its JSON."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from assay.draft.hunk import Hunk, applied
from assay.draft.lines import Lines, split_lines
from assay.draft.mismatch import MatchError

_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_HEADER = re.compile(r"^# %% \[(?:cell (\d{1,9})|[\w .]{1,20}): (\w+)\]$", re.MULTILINE)
_LIKE_A_HEADER = re.compile(r"^#(?=#* %% \[[\w .]{1,20}: \w+\]$)", re.MULTILINE)
"""A source line that looks like a cell header is escaped with one more `#` in the view."""
_KINDS = ("code", "markdown", "raw")


class Cell(NamedTuple):
    kind: str
    source: str
    origin: int | None = None
    """The index of the notebook's cell that it stands for, as far as that is known."""


def notebook_in(path: str, lines: Sequence[str] | None) -> "Notebook | None":
    """Parse a notebook.

    None for other files, and for a broken notebook (a merge conflict, say), which is treated as
    plain text until it is fixed.
    """
    return _parsed("".join(lines)) if lines and path.endswith(".ipynb") else None


@lru_cache(maxsize=8)
def _parsed(text: str) -> "Notebook | None":
    try:
        return Notebook(text)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


class Notebook:
    def __init__(self, text: str) -> None:
        self.text = text
        self._top: dict[str, Any] = json.loads(text)
        self._records: list[dict[str, Any]] = self._top["cells"]
        if not isinstance(self._top.pop("cells"), list):
            raise TypeError
        self.cells = [
            Cell(str(cell["cell_type"]), "".join(cell["source"]), index)
            for index, cell in enumerate(self._records)
        ]
        self._escapes = text.isascii() and "\\u" in text

    def view(self, *, numbered: bool = True) -> str:
        """Each cell's source under a header line, with no outputs."""
        parts = []
        for number, cell in enumerate(self.cells or [Cell("code", "")], 1):
            name = f"cell {number}" if numbered else "cell"
            parts.append(f"# %% [{name}: {cell.kind}]\n{_LIKE_A_HEADER.sub('##', cell.source)}\n")
        return "".join(parts)

    def edited(self, view: str) -> str:
        """The JSON for a changed view, in which cells may have come, gone and moved."""
        above, *parts = _HEADER.split(view)
        cells = []
        for number, kind, below in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            source = _LIKE_A_HEADER.sub("", below[1:].removesuffix("\n"))
            cells.append(Cell(kind, source, int(number) - 1 if number else None))
        if above.strip() or {c.kind for c in cells} - {*_KINDS, *(c.kind for c in self.cells)}:
            raise MatchError(
                "Nothing was changed: all of a notebook's text must be under lines such as "
                f"`# %% [new: code]`, and the kinds of cell are {', '.join(_KINDS)}."
            )
        return self.holding(cells)

    def holding(self, cells: Sequence[Cell]) -> str:
        """The JSON with these cells. Existing cells keep their id, outputs and layout."""
        text, (start, end), spans = self.text, self._list, self._spans
        laid_out = re.match(r"\s*\{(\r?\n)([ \t]*)", text)
        newline, unit = laid_out.groups() if laid_out else ("", "")
        lead, close = newline + unit * 2, newline + unit
        gaps = [text[a[1] : b[0]] for a, b in zip([(0, start + 1), *spans], spans, strict=False)]
        parts = []
        for index, (cell, origin) in enumerate(zip(cells, self._origins(cells), strict=True)):
            parts.append(gaps[index] if index < len(gaps) else f",{lead or ' '}" if index else lead)
            if origin is None:
                record, indent = self._new_record(cell, index), unit if laid_out else None
                made = json.dumps(record, indent=indent, ensure_ascii=self._escapes)
                parts.append(made.replace("\n", lead))
            else:
                parts.append(self._with_source(origin, cell.source))
        parts += [text[spans[-1][1] : end - 1] if spans else close] if cells else []
        return text[: start + 1] + "".join(parts) + text[end - 1 :]

    def has_the_cells_of(self, other: "Notebook") -> bool:
        """Whether the two differ only in sources, or only in whole cells that one of them lacks."""
        shorter, longer = sorted((self._records, other._records), key=len)
        if len(shorter) == len(longer):
            shorter, longer = ([c | {"source": ""} for c in side] for side in (shorter, longer))
        rest = iter(longer)
        return all(cell in rest for cell in shorter)

    def hides_a_change_from(self, old: "Notebook") -> bool:
        """Whether outputs or metadata differ, other than by leaving with their cells."""
        gone = max(len(old.cells) - len(self.cells), 0)
        lost = (old._unseen - self._unseen).total() > gone
        return lost or bool(self._unseen - old._unseen) or self._top != old._top

    @cached_property
    def _unseen(self) -> Counter[str]:
        keys = ("outputs", "metadata", "attachments")
        found = ([cell.get(key) for key in keys] for cell in self._records)
        return Counter(json.dumps(each, sort_keys=True) for each in found if any(each))

    @cached_property
    def _list(self) -> tuple[int, int]:
        return _members(self.text, self.text.index("{"))["cells"]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return list(_values(self.text, self._list[0]))

    def _origins(self, cells: Sequence[Cell]) -> list[int | None]:
        """The index of the existing cell that each of `cells` comes from, or None for a new cell.

        The model may have repeated or changed cell numbers, so equal text outranks an equal number.
        """
        found: list[int | None] = [None] * len(cells)
        free = self.cells
        for key in (lambda c: c, lambda c: c.source and c[:2], lambda c: (c.kind, c.origin)):
            known = {key(cell): cell.origin for cell in reversed(free) if key(cell)}
            for index, cell in enumerate(cells):
                found[index] = known.pop(key(cell), None) if found[index] is None else found[index]
            free = [cell for cell in free if cell.origin not in found]
        return found

    def _new_record(self, cell: Cell, index: int) -> dict[str, object]:
        record: dict[str, Any] = {"cell_type": cell.kind, "metadata": {}}
        record["source"] = split_lines(cell.source)
        record |= {"execution_count": None, "outputs": []} if cell.kind == "code" else {}
        if self._top.get("nbformat_minor") not in range(5):
            record["id"] = f"{zlib.crc32(ascii((self.text, index)).encode()):08x}"
        return dict(sorted(record.items()))

    def _with_source(self, index: int, source: str) -> str:
        """A cell's JSON, with `source` laid out as its present one is."""
        text = self.text[slice(*self._spans[index])]
        if source.replace("\r\n", "\n") == self.cells[index].source.replace("\r\n", "\n"):
            return text
        start, end = _members(text, 0)["source"]
        items = [json.dumps(line, ensure_ascii=self._escapes) for line in split_lines(source)]
        key = re.search(r'(\r?\n[ \t]*)"source"\s*:\s*$', text[max(start - 200, 0) : start])
        if text[start] == '"':
            value = json.dumps(source, ensure_ascii=self._escapes)
        elif not items or not key:
            value = f"[{', '.join(items)}]"
        else:
            first = re.match(r'\[(\s+)"', text[start:end])
            before = first[1] if first else f"{key[1]} "
            value = f"[{before}{f',{before}'.join(items)}{key[1]}]"
        return text[:start] + value + text[end:]


def whole_cells(path: str, live: Lines, hunks: Sequence[Hunk]) -> Sequence[Hunk]:
    """Merge a notebook's hunks into one if accepting any alone would break it or mix up cells."""
    if len(hunks) < 2 or not (old := notebook_in(path, live)):
        return hunks
    alone = (notebook_in(path, applied(live, [hunk])) for hunk in hunks)
    if all(new and new.has_the_cells_of(old) for new in alone):
        return hunks
    start, end, new = hunks[0].start, hunks[-1].end, applied(live, hunks) or ()
    joined = new[start : end + len(new) - len(live)]
    return [Hunk("", path, start=start, old=live[start:end], new=joined)]


def _members(text: str, start: int) -> dict[str, tuple[int, int]]:
    spans = list(_values(text, start))
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return {json.loads(text[slice(*key)]): value for key, value in pairs}


def _values(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The span of each key and value in the object or list that opens at `start`."""
    end = start + 1
    while (gap := _SEPARATORS.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        yield gap.end(), end
