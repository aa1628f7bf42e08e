"""The few stretches of text that a task most likely needs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from typing import NamedTuple

from assay.context.likely_test import likeliest_test_file
from assay.context.paths import Paths, is_source, worth_reading
from assay.context.ranking import Ranking, bm25
from assay.context.sources import Sources
from assay.draft.lines import Lines, split_lines

_MAX_FILES = 8
_MAX_EXCERPTS = 10
_TEST_SHARE = 0.2
_IMPORT_LINES = 20
_READ_CHARS = 400_000
_CHUNK_LINES = 60
_LEAST_LINES = 10
_SHORT_DEFINITION_LINES = 200
# The task's words give the best chunk 1. A chunk that holds one of these lines gets more.
_POINTED_AT = 2.0
_DEFINES_NAMED = 1.0
_INSIDE_NAMED = 0.7
_DEFINES_USED = 0.5
_TOP_OF_NAMED_FILE = 0.3
_DEFINITION = re.compile(
    r"\s{0,4}(?:\w+ ){0,3}?(?:def|class|func(?: \(.*?\))?|fu?n|function|struct|interface) (\w+)"
)
"""Finds definitions in a file that has no grammar, or that there was no time to parse."""
_MIN_SCORE_SHARE = 0.2
"""The minimum score of an excerpt, as a fraction of the best score."""
_GOOD_SCORE = 1.5
"""Caps that best score. A line named by a failure scores far more, and would exclude the rest."""


class Excerpt(NamedTuple):
    path: str
    start_line: int
    """Counted from 1."""
    text: str
    whole: bool
    """Whether this is all of the file."""


class _Chunk(NamedTuple):
    path: str
    rows: range
    bonus: float


def excerpts(ranking: Ranking, paths: Paths, sources: Sources, chars: int) -> tuple[Excerpt, ...]:
    """The best code, and then a sample of its tests, unless tests are among the best."""
    test_chars = int(chars * _TEST_SHARE)
    found = _best(ranking, sources, chars - test_chars)
    code = list(dict.fromkeys(each.path for each in found if is_source(each.path)))
    test = likeliest_test_file(code[:2], ranking, paths)
    if test is None or any(each.path == test for each in found):
        return _best(ranking, sources, chars)
    left = chars - sum(len(each.text) for each in found)
    return (*found, *_sample(test, ranking, sources, left))


def _sample(path: str, ranking: Ranking, sources: Sources, chars: int) -> Iterator[Excerpt]:
    """All of a test file, or else its imports and the tests nearest to the task."""
    lines = split_lines(sources.text(path))
    scores = _scores({path: lines}, ranking, sources) if lines else {}
    if not scores or sum(map(len, lines)) <= chars:
        yield from _joined(path, lines, set(range(len(lines))))
        return
    top = next(iter(scores)).rows
    best = sorted(scores, key=lambda chunk: (-scores[chunk], -chunk.rows.start))
    rows: set[int] = set()
    for row in chain(top[:_IMPORT_LINES], *(chunk.rows for chunk in best[:2])):
        chars -= 0 if row in rows else len(lines[row])
        if chars < 0:
            break
        rows.add(row)
    yield from _joined(path, lines, rows)


def _best(ranking: Ranking, sources: Sources, chars: int) -> tuple[Excerpt, ...]:
    """By file, best file first. A short file comes whole, as does the best source if it fits."""
    files = dict(islice(_files(ranking, sources), _MAX_FILES))
    main = next(filter(is_source, files), None)
    scores = _scores(files, ranking, sources)
    least = _MIN_SCORE_SHARE * min(max(scores.values(), default=0), _GOOD_SCORE)
    shown: dict[str, set[int]] = {path: set() for path in files}
    left = chars

    def show(path: str, rows: range, most: int) -> bool:
        nonlocal left
        cost = sum(len(files[path][row]) for row in rows if row not in shown[path])
        if fits := 0 < cost <= min(most, left):
            shown[path].update(rows)
            left -= cost
        return fits

    for _ in range(_MAX_EXCERPTS):
        worthy = sorted((each for each in scores if scores[each] > least), key=lambda c: -scores[c])
        path = next((each.path for each in worthy if show(each.path, each.rows, chars)), None)
        if path is None:
            break
        show(path, range(len(files[path])), chars * 2 // 3 if path == main else chars // 4)
        # Lower this file's other scores: it may be the wrong file, and one test is enough to show.
        again = 0.7 if is_source(path) else 0.3
        scores |= {each: scores[each] * again for each in scores if each.path == path}
    if main:
        show(main, range(len(files[main])), chars)
    return tuple(each for path in files for each in _joined(path, files[path], shown[path]))


def _files(ranking: Ranking, sources: Sources) -> Iterator[tuple[str, Lines]]:
    allowance = _READ_CHARS
    for path in ranking.files:
        if path in ranking.relevant and worth_reading(path) and allowance > 0:
            text = sources.text(path)
            allowance -= len(text)
            if text.strip():
                yield path, split_lines(text)


def _scores(files: Mapping[str, Lines], ranking: Ranking, sources: Sources) -> dict[_Chunk, float]:
    chunks = [each for path in files for each in _chunks(path, files[path], ranking, sources)]
    texts = ["".join(files[each.path][each.rows.start : each.rows.stop]) for each in chunks]
    words, _ = bm25([text.lower() for text in texts], ranking.rarity, ranking.rarity)
    top = max(words, default=0) or 1
    return {
        chunk: ranking.files.get(chunk.path, 1) * (score / top + chunk.bonus)
        for chunk, score in zip(chunks, words, strict=True)
    }


def _chunks(path: str, lines: Lines, ranking: Ranking, sources: Sources) -> Iterator[_Chunk]:
    symbols = sources.symbols(path)
    defined = {symbol.line - 1: symbol.name for symbol in symbols} or {
        row: found[1] for row, line in enumerate(lines) if (found := _DEFINITION.match(line))
    }
    bonuses = {0: _TOP_OF_NAMED_FILE} if path in ranking.lines else {}
    bonuses |= {row: _DEFINES_USED for row, name in defined.items() if name in ranking.used}
    for symbol in symbols:
        rows = range(symbol.line, symbol.last_line)
        if symbol.name in ranking.names and len(rows) < _SHORT_DEFINITION_LINES:
            bonuses |= dict.fromkeys(rows, _INSIDE_NAMED)
    bonuses |= {row: _DEFINES_NAMED for row, name in defined.items() if name in ranking.names}
    bonuses |= {line - 1: _POINTED_AT for line in ranking.lines.get(path, ())}
    for start, end in pairwise(_borders(lines, defined)):
        rows = range(start, end)
        yield _Chunk(path, rows, max(bonuses.get(row, 0) for row in rows))


def _borders(lines: Lines, definitions: Iterable[int]) -> list[int]:
    """Cut where definitions start, and cut long ones into equal parts."""
    starts = [0]
    for first in definitions:
        row = first
        while 0 < row <= len(lines) and lines[row - 1].lstrip().startswith(("@", "#", "/", "*")):
            row -= 1
        if starts[-1] + _LEAST_LINES <= row < len(lines):
            starts.append(row)
    borders = []
    for start, end in pairwise([*starts, len(lines)]):
        parts = -(-(end - start) // _CHUNK_LINES)
        borders += [start + (end - start) * part // parts for part in range(parts)]
    return [*borders, len(lines)]


def _joined(path: str, lines: Lines, rows: set[int]) -> Iterator[Excerpt]:
    edges = sorted(rows ^ {row + 1 for row in rows})
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        yield Excerpt(path, start + 1, "".join(lines[start:end]), whole=end - start == len(lines))
