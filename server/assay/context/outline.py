"""The ranked files as signatures and names, within a number of characters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from assay.context.paths import Paths
from assay.context.ranking import SMALL_PROJECT_FILES, Ranking
from assay.context.sources import Sources
from assay.context.symbols import Symbol
from assay.core.text import count

_SIGNATURE_SHARE = 0.8
_MAX_OTHERS = 20
_MAX_TOP_LEVEL = 60
_FIRST_TOP_FILES = 15


def outline(ranking: Ranking, paths: Paths, sources: Sources, chars: int) -> str:
    chosen = _choose(ranking, sources, int(chars * _SIGNATURE_SHARE))
    lines = []
    for path in filter(chosen.__contains__, ranking.files):
        symbols = sources.symbols(path)
        lines += [f"{path}:", *(_line(symbols, index) for index in sorted(chosen[path]))]
    names = (name for name in _names(ranking, paths) if name not in chosen)
    chars -= sum(len(line) + 1 for line in lines)
    for name in dict.fromkeys(names):
        chars -= len(name) + 1
        if chars < 0:
            break
        lines.append(name)
    return "\n".join(lines)


def _choose(ranking: Ranking, sources: Sources, chars: int) -> dict[str, set[int]]:
    """The best symbols of all files, each with the symbols that enclose it."""
    candidates = []
    for path, weight in ranking.files.items():
        scores = [_score(symbol, ranking) for symbol in sources.symbols(path)]
        order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
        # Each further symbol of a file is worth less, so that no one file fills the outline.
        candidates += [
            (-(weight**2) * scores[index] / (4 + place), path, index)
            for place, index in enumerate(order)
        ]
    chosen: dict[str, set[int]] = defaultdict(set)
    for _, path, index in sorted(candidates):
        symbols = sources.symbols(path)
        added = set(_lineage(symbols, index)).difference(chosen.get(path, ()))
        chars -= sum(len(_line(symbols, each)) + 1 for each in added)
        chars -= 0 if path in chosen else len(path) + 2
        if chars < 0:
            break
        chosen[path] |= added
    return dict(chosen)


def _score(symbol: Symbol, ranking: Ranking) -> float:
    name = symbol.name.lower()
    score = 1.0 + sum(weight for term, weight in ranking.rarity.items() if term in name)
    score += 10 * (symbol.name in ranking.names) + (symbol.parent < 0)
    return score * (0.4 if symbol.is_value or name.startswith("_") else 1)


def _lineage(symbols: Sequence[Symbol], index: int) -> Iterator[int]:
    while index >= 0:
        yield index
        index = symbols[index].parent


def _line(symbols: Sequence[Symbol], index: int) -> str:
    depth = sum(1 for _ in _lineage(symbols, index))
    return f"{'  ' * depth}{symbols[index].line}: {symbols[index].signature}"


def _names(ranking: Ranking, paths: Paths) -> Iterator[str]:
    top = list(islice(paths.top_level(), _MAX_TOP_LEVEL))
    files = [name for name, size in top if not size]
    # The manifest, the README and the changelog are needed by many tasks, and rank for few.
    first = [name for name in files if not name.startswith(".")][:_FIRST_TOP_FILES]
    if len(paths.sorted) <= SMALL_PROJECT_FILES:
        return chain(first, ranking.files)
    folders = [f"{name} ({count(size, 'file')})" for name, size in top if size]
    return chain(folders[:10], first, ranking.files, folders, files, ranking.others[:_MAX_OTHERS])
