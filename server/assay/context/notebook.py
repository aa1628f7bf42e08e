"""A Jupyter notebook as plain cells, and edits of that view as edits of the JSON."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from assay.draft.lines import split_lines
from assay.draft.mismatch import MatchError
from assay.workspace.content import UnreadableError

_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_ANY_HEADER = re.compile(r"^# %% \[cell \d+: \w+\]$", re.MULTILINE)


def is_notebook(path: str, text: str) -> bool:
    """A broken one, such as one with a merge conflict, is plain text until it is mended."""
    with suppress(UnreadableError):
        return path.endswith(".ipynb") and _cells(text) is not None
    return False


def as_cells(text: str) -> str:
    """Each cell's source under a header line, with no outputs."""
    return "".join(f"{header}\n{source}\n" for header, source in _cells(text))


def edit_cells(text: str, change: Callable[[str], str]) -> str:
    """The notebook after `change` to its `as_cells` view. Only changed sources are rewritten."""
    cells = _cells(text)
    sources = _sources(change(as_cells(text)), cells)
    parts, at = [], 0
    for (_, old), new, (start, end) in zip(cells, sources, _source_spans(text), strict=True):
        if new != old:
            parts += [text[at:start], _as_json(new, text, start, end)]
            at = end
    return "".join(parts) + text[at:]


def _cells(text: str) -> list[tuple[str, str]]:
    try:
        if not isinstance(cells := json.loads(text)["cells"], list):
            raise TypeError
        return [
            (f"# %% [cell {number}: {cell['cell_type']}]", "".join(cell["source"]))
            for number, cell in enumerate(cells, 1)
        ]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnreadableError(
            "This is not a Jupyter notebook in format 4: it needs valid JSON with a list of "
            "`cells`, each with a `cell_type` and a `source`."
        ) from error


def _sources(view: str, cells: list[tuple[str, str]]) -> list[str]:
    """The source of each cell in a changed view."""
    # A cell's own text may hold a line that looks like a header.
    expected: list[str] = []
    real = []
    for header, source in cells:
        real.append(len(expected))
        expected += [header, *_ANY_HEADER.findall(source)]
    found = list(_ANY_HEADER.finditer(view))
    if [line[0] for line in found] != expected or view[: found[0].start() if found else None]:
        raise MatchError(
            "Only the text inside a notebook's cells can be edited: the `# %% [cell N: kind]` "
            "lines must stay as they are, with nothing above the first. Nothing was changed. "
            "Put new code in an existing cell."
        )
    headers = [found[index] for index in real]
    ends = [*(header.start() for header in headers[1:]), len(view)]
    spans = zip(headers, ends, strict=False)
    return [view[header.end() + 1 : end].removesuffix("\n") for header, end in spans]


def _source_spans(text: str) -> Iterator[tuple[int, int]]:
    cells, _ = _members(text, text.index("{"))["cells"]
    for start, _ in _values(text, cells):
        yield _members(text, start)["source"]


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


def _as_json(source: str, text: str, start: int, end: int) -> str:
    """`source` laid out like the value at `start:end`."""
    old, escaped = text[start:end], text.isascii() and "\\u" in text
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=escaped)
    items = [json.dumps(line, ensure_ascii=escaped) for line in split_lines(source)]
    key = re.search(r'(\r?\n[ \t]*)"source"\s*:\s*$', text[max(start - 200, 0) : start])
    if not items or not key:
        return f"[{', '.join(items)}]"
    first = re.match(r'\[(\s+)"', old)
    before = first[1] if first else f"{key[1]} "
    return f"[{before}{f',{before}'.join(items)}{key[1]}]"
