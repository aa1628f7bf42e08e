"""The few stretches of text that a task most likely needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from assay.context.paths import worth_reading
from assay.context.ranking import Ranking, bm25
from assay.context.sources import Sources
from assay.context.symbols import Symbol
from assay.draft.lines import Lines, split_lines

_MAX_FILES = 5
_MAX_EXCERPTS = 6
_READ_CHARS = 400_000
_CHUNK_LINES = 60
_LEAST_LINES = 6
_WORTH = 0.25
"""Of the best excerpt's score."""
_GOOD_SCORE = 2.0
"""A line that a failure points at scores far more, and must not crowd out all the rest."""


@dataclass(frozen=True)
class Excerpt:
    path: str
    start_line: int
    """Counted from 1."""
    text: str
    whole: bool
    """Whether this is all of the file."""


@dataclass(frozen=True)
class _Chunk:
    path: str
    start: int
    end: int
    text: str
    bonus: float


def excerpts(ranking: Ranking, sources: Sources, chars: int) -> tuple[Excerpt, ...]:
    """By file, best file first. A short file is given whole."""
    files = dict(islice(_files(ranking, sources), _MAX_FILES))
    chunks = [
        chunk
        for path, lines in files.items()
        for chunk in _chunks(path, lines, sources.symbols(path), ranking, chars // 2)
    ]
    words = bm25([chunk.text.lower() for chunk in chunks], ranking.rarity)
    top = max(words, default=0) or 1
    scores = [
        ranking.files[chunk.path] * (score / top + chunk.bonus)
        for chunk, score in zip(chunks, words, strict=True)
    ]
    least = _WORTH * min(max(scores, default=0), _GOOD_SCORE)
    chosen: list[_Chunk] = []
    for score, chunk in sorted(zip(scores, chunks, strict=True), key=lambda pair: -pair[0]):
        if score > least and len(chunk.text) <= chars and len(chosen) < _MAX_EXCERPTS:
            chosen.append(chunk)
            chars -= len(chunk.text)
    return tuple(
        Excerpt(path, start + 1, "".join(lines[start:end]), whole=end - start == len(lines))
        for path, lines in files.items()
        for start, end in _joined([chunk for chunk in chosen if chunk.path == path])
    )


def _files(ranking: Ranking, sources: Sources) -> Iterator[tuple[str, Lines]]:
    allowance = _READ_CHARS
    for path in ranking.files:
        if path in ranking.relevant and worth_reading(path) and allowance > 0:
            text = sources.text(path)
            allowance -= len(text)
            if text.strip():
                yield path, split_lines(text)


def _chunks(
    path: str, lines: Lines, symbols: Sequence[Symbol], ranking: Ranking, whole_chars: int
) -> Iterator[_Chunk]:
    pointed = [line - 1 for line in ranking.lines.get(path, ())]
    named = [symbol.line - 1 for symbol in symbols if symbol.name in ranking.names]
    is_short = sum(map(len, lines)) <= whole_chars
    for start, end in pairwise([0, len(lines)] if is_short else _borders(lines, symbols)):
        bonus = 2.0 * any(start <= row < end for row in pointed)
        bonus += 0.5 * any(start <= row < end for row in named) + 0.4 * is_short
        yield _Chunk(path, start, end, "".join(lines[start:end]), bonus)


def _borders(lines: Lines, symbols: Sequence[Symbol]) -> list[int]:
    """Cut where definitions start, and cut long ones into equal parts."""
    starts = [0]
    for symbol in symbols:
        row = symbol.line - 1
        while 0 < row <= len(lines) and lines[row - 1].lstrip().startswith(("@", "#", "/", "*")):
            row -= 1
        if starts[-1] + _LEAST_LINES <= row < len(lines):
            starts.append(row)
    borders = []
    for start, end in pairwise([*starts, len(lines)]):
        parts = -(-(end - start) // _CHUNK_LINES)
        borders += [start + (end - start) * part // parts for part in range(parts)]
    return [*borders, len(lines)]


def _joined(chunks: Sequence[_Chunk]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start, end in sorted((chunk.start, chunk.end) for chunk in chunks):
        if spans and spans[-1][1] == start:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans
