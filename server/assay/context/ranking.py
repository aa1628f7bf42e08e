"""Which files a task is about."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from assay.context.paths import Paths, prior, worth_reading
from assay.context.sources import Sources
from assay.context.terms import IDENTIFIER, Query, terms_of

SMALL_PROJECT_FILES = 200
_SCANNED_FILES = 200
_SCANNED_CHARS = 12_000_000
"""Characters times terms, for files that the index does not have yet."""
_CANDIDATES = 200
_OUTLINED = 30
_MAX_FOCUS = 20
_USED_NAMES = 200
# BM25 gives the best file 1. The others are weighed against that.
_NAMED_FILE = 1.5
_FOCUS = 0.9
_DEFINES_NAMED = 0.8
_DEFINES_USED = 0.35
_CALLED_SO = 0.08
_ANY_FILE = 0.02


@dataclass(frozen=True)
class Ranking:
    files: Mapping[str, float]
    """Best first. These have been looked at, and are worth a place in the outline."""
    others: Sequence[str]
    relevant: frozenset[str]
    """The files that have something to do with the task."""
    rarity: Mapping[str, float]
    names: frozenset[str]
    lines: Mapping[str, Sequence[int]]
    """The lines that the task or its failures point at."""


def rank(query: Query, focus: Sequence[str], paths: Paths, sources: Sources) -> Ranking:
    focus = [path for path in dict.fromkeys(focus) if path in paths][:_MAX_FOCUS]
    pointed = {path: _FOCUS / (1 + place / 4) for place, path in enumerate(focus)}
    lines: dict[str, list[int]] = defaultdict(list)
    for path, line, certainty in paths.named(query.places):
        lines[path] += [line] if line else []
        pointed[path] = max(pointed.get(path, 0), _NAMED_FILE * certainty)
    scores, rarity = _by_words(query, list(pointed), paths, sources)
    _add(scores, {path: _CALLED_SO * rarity.get(_title(path), 0) for path in scores})
    if sources.index:
        _add_definers(scores, sources.index.defining(query.names), _DEFINES_NAMED)
        used = _scaled(_definers_of_used(list(pointed)[:3], sources))
        _add(scores, {path: score * _DEFINES_USED for path, score in used.items()})
    weighed = {path: score * prior(path) for path, score in scores.items() if path in paths}
    _add(weighed, pointed)
    relevant = frozenset(weighed)
    is_small = len(paths.sorted) <= SMALL_PROJECT_FILES
    if is_small:
        _add(weighed, {path: _ANY_FILE * prior(path) for path in paths.sorted})
    order = _best_first(weighed)
    outlined = order if is_small else order[:_OUTLINED]
    for path in outlined:
        defined = query.names.intersection(symbol.name for symbol in sources.symbols(path))
        if defined and not sources.index:
            weighed[path] += _DEFINES_NAMED * prior(path)
    files = {path: weighed[path] for path in _best_first({p: weighed[p] for p in outlined})}
    return Ranking(files, order[len(outlined) :], relevant, rarity, query.names, lines)


def bm25(texts: Sequence[str], rarity: Mapping[str, float]) -> list[float]:
    """Scores of lower-case `texts`. A term counts wherever it is part of a word."""
    return _bm25(texts, {term: [text.count(term) for text in texts] for term in rarity}, rarity)


def _bm25(
    texts: Sequence[str], counts: Mapping[str, Sequence[int]], rarity: Mapping[str, float]
) -> list[float]:
    mean = sum(map(len, texts)) / (len(texts) or 1) or 1
    damping = [1.2 * (0.4 + 0.6 * len(text) / mean) for text in texts]
    scores = [0.0] * len(texts)
    for term, weight in rarity.items():
        for index, count in enumerate(counts[term]):
            if count:
                scores[index] += weight * count / (count + damping[index])
    return scores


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
        by_path = paths.scores(query.terms)
        unindexed += _best_first({path: score * prior(path) for path, score in by_path.items()})
        unindexed += sorted(paths.sorted[: 5 * _SCANNED_FILES], key=prior, reverse=True)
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
    counts = {term: [text.count(term) for text in texts.values()] for term in terms}
    rarity = dict(known)
    for term, row in counts.items():
        if term not in known and any(row):
            rarity[term] = math.log(1 + len(row) / (len(row) - row.count(0)))
    scores = _bm25(list(texts.values()), counts, rarity)
    return _scaled(dict(zip(texts, scores, strict=True))), rarity


def _definers_of_used(files: Sequence[str], sources: Sources) -> dict[str, float]:
    """The files that define what `files` use."""
    names = Counter(
        name for path in files for name in IDENTIFIER.findall(sources.text(path)[:30_000])
    )
    compound = [name for name, _ in names.most_common() if "_" in name or not name.islower()]
    scores: dict[str, float] = {}
    if sources.index:
        definers = sources.index.defining(compound[:_USED_NAMES])
        elsewhere = {
            name: found for name, found in definers.items() if set(found).isdisjoint(files)
        }
        _add_definers(scores, elsewhere, 1)
    return scores


def _add_definers(
    scores: dict[str, float], definers: Mapping[str, Sequence[str]], weight: float
) -> None:
    for found in definers.values():
        _add(scores, dict.fromkeys(found, weight / len(found)))


def _add(scores: dict[str, float], more: Mapping[str, float]) -> None:
    for path, score in more.items():
        scores[path] = scores.get(path, 0) + score


def _title(path: str) -> str:
    """The term that a file is called by."""
    return next(iter(terms_of(path.rpartition("/")[2].partition(".")[0])), "")


def _scaled(scores: Mapping[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0)
    return {path: score / best for path, score in scores.items() if score > 0}


def _best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))
