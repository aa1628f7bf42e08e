"""Which files a task is about."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from assay.context.paths import Paths, is_source, prior, worth_reading
from assay.context.sources import Sources
from assay.context.terms import Query, plain_words, read_query
from assay.draft.lines import split_lines

SMALL_PROJECT_FILES = 200
_SCANNED_FILES = 200
_SCANNED_CHARS = 12_000_000
"""The budget, in characters times search terms, for reading files that are not yet indexed."""
_CANDIDATES = 200
_OUTLINED = 30
_MAX_FOCUS = 20
_FEW_SOURCES = 3
_NEAR_LINES = 15
# BM25 gives the best file 1. The others are weighed against that.
_NAMED_FILE = 1.5
_FOCUS = 0.9
_DEFINES_NAMED = 0.5
_DEFINES_USED = 0.8
_TERM_IN_FILE_NAME = 0.12
_SPELT_OUT = 0.5
_ANY_FILE = 0.02


class Ranking(NamedTuple):
    files: Mapping[str, float]
    """Best first. These have been looked at, and are worth a place in the outline."""
    others: Sequence[str]
    weights: Mapping[str, float]
    """Of every file that the task's words point to."""
    relevant: Collection[str]
    """The files that have something to do with the task."""
    rarity: Mapping[str, float]
    names: frozenset[str]
    used: frozenset[str]
    """The names in the code that the task points at, such as what a failing test calls."""
    lines: Mapping[str, Sequence[int]]
    """The lines that the task or its failures point at."""


def rank(query: Query, focus: Sequence[str], paths: Paths, sources: Sources) -> Ranking:
    focus = [path for path in dict.fromkeys(focus) if path in paths][:_MAX_FOCUS]
    pointed = {path: _FOCUS / (1 + place / 4) for place, path in enumerate(focus)}
    lines: dict[str, list[int]] = defaultdict(list)
    for path, line, certainty in [*paths.named(query.places), *paths.titled(query.names)]:
        lines[path] += [line] if line else []
        pointed[path] = max(pointed.get(path, 0), _NAMED_FILE * certainty)
    scores, rarity = _by_words(query, list(pointed), paths, sources)
    _add(scores, {path: _TERM_IN_FILE_NAME * _in_name(path, rarity) for path in scores})
    _add(scores, {path: 1 for path in scores if _is_spelt_out(path, query)}, _SPELT_OUT)
    used = frozenset(
        name
        for path in _best_first(pointed)[:3]
        for name in _used(path, lines.get(path, ()), query.names, sources)
    )
    is_small = len(paths.sorted) <= SMALL_PROJECT_FILES
    code = list(filter(is_source, paths.sorted)) if is_small else []
    likely = dict.fromkeys([*_best_first(_weighted_by_prior(scores))[:_OUTLINED], *code])
    _add(scores, _definers(query.names, likely, sources), _DEFINES_NAMED)
    definers = _definers(used - query.names, likely, sources)
    _add(scores, _scaled({p: definers[p] for p in definers if p not in pointed}), _DEFINES_USED)
    weighed = {
        path: score for path, score in _weighted_by_prior(scores).items() if score and path in paths
    }
    _add(weighed, pointed)
    weights = dict(weighed)
    relevant = {*weighed, *(code if len(code) <= _FEW_SOURCES else ())}
    if is_small:
        _add(weighed, {path: prior(path) for path in paths.sorted}, _ANY_FILE)
    order = _best_first(weighed)
    files = {path: weighed[path] for path in (order if is_small else order[:_OUTLINED])}
    others = order[len(files) :]
    return Ranking(files, others, weights, relevant, rarity, query.names, used, lines)


def bm25(
    texts: Sequence[str], terms: Iterable[str], known: Mapping[str, float]
) -> tuple[list[float], dict[str, float]]:
    """The BM25 scores of lower-case `texts`, and each term's inverse document frequency.

    A frequency comes from `known` if it is there, else from `texts`. Terms match inside words too.
    """
    mean = sum(map(len, texts)) / (len(texts) or 1) or 1
    scores, rarity = [0.0] * len(texts), dict(known)
    for term in terms:
        hits = {index: count for index, text in enumerate(texts) if (count := text.count(term))}
        for index, count in hits.items():
            weight = rarity.setdefault(term, math.log(1 + len(texts) / len(hits)))
            scores[index] += weight * count / (count + 0.48 + 0.72 * len(texts[index]) / mean)
    return scores, rarity


def _by_words(
    query: Query, pointed: Sequence[str], paths: Paths, sources: Sources
) -> tuple[dict[str, float], dict[str, float]]:
    """Scores from the index, and from reading the likeliest of the files that it may lack."""
    scores: dict[str, float] = {}
    rarity: dict[str, float] = {}
    unindexed = [*pointed, *(path for path in sources.overlay if path in paths)]
    if sources.index:
        rarity = sources.index.rarity(query.terms)
        scores = _scaled(sources.index.best(list(rarity), _CANDIDATES))
    if sources.index and sources.index.is_complete() and scores:
        # Scores from reading can be compared with the index's only by way of its best file.
        unindexed = [*_best_first(scores)[:1], *unindexed]
    else:
        others = [*_best_first(paths.scores(query.terms)), *paths.sorted[: 5 * _SCANNED_FILES]]
        unindexed += sorted(others, key=prior, reverse=True)
    read, rarity_read = _by_reading(unindexed, query.terms, rarity, sources)
    return read | scores, rarity_read


def _by_reading(
    paths: Iterable[str], terms: Sequence[str], known: Mapping[str, float], sources: Sources
) -> tuple[dict[str, float], dict[str, float]]:
    texts: dict[str, str] = {}
    allowance = _SCANNED_CHARS // (len(terms) + 10)
    for path in filter(worth_reading, dict.fromkeys(paths)):
        if allowance < 0 or len(texts) == _SCANNED_FILES:
            sources.is_behind = True
            break
        texts[path] = f"{path} {path} {path} {sources.text(path)}".lower()
        allowance -= len(texts[path])
    scores, rarity = bm25(list(texts.values()), terms, known)
    return _scaled(dict(zip(texts, scores, strict=True))), rarity


def _used(
    path: str, lines: Sequence[int], names: Collection[str], sources: Sources
) -> frozenset[str]:
    """The identifiers used in the named definitions, else near `lines`, else in the whole file."""
    text = split_lines(sources.text(path))
    spans = [(each.line, each.last_line) for each in sources.symbols(path) if each.name in names]
    spans = spans or [(max(line - _NEAR_LINES, 0), line + 1) for line in lines] or [(0, len(text))]
    return read_query("".join("".join(text[start:end]) for start, end in spans[:10])).names


def _definers(names: frozenset[str], likely: Iterable[str], sources: Sources) -> dict[str, float]:
    """Each name is worth 1, shared among the files that define it."""
    found = defaultdict(list, sources.index.defining(names) if sources.index else {})
    for path in likely if names and not sources.index else ():
        for name in names.intersection(symbol.name for symbol in sources.symbols(path)):
            found[name].append(path)
    scores: dict[str, float] = {}
    for files in found.values():
        _add(scores, dict.fromkeys(files, 1 / len(files)))
    return scores


def _in_name(path: str, rarity: Mapping[str, float]) -> float:
    name = path.rpartition("/")[2].lower()
    return sum(weight for term, weight in rarity.items() if term in name)


def _is_spelt_out(path: str, query: Query) -> bool:
    """Whether the task has all the words of the file's name in a row, as in "multi select"."""
    return f" {plain_words(path.rpartition('/')[2].partition('.')[0])} " in query.words


def _add(scores: dict[str, float], more: Mapping[str, float], weight: float = 1) -> None:
    for path, score in more.items():
        scores[path] = scores.get(path, 0) + weight * score


def _weighted_by_prior(scores: Mapping[str, float]) -> dict[str, float]:
    return {path: score * prior(path) for path, score in scores.items()}


def _scaled(scores: Mapping[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0)
    return {path: score / best for path, score in scores.items() if score > 0}


def _best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))
