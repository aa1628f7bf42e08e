"""What can be told from a workspace's file names alone, quickly enough for 70,000 of them."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

_MAX_NAMESAKES = 5
_MAX_SCANS = 8
_MAX_HITS = 200
_SCAN_CHARS = 8_000_000
_SUPPORTING = re.compile(
    r"(^|/)(tests?|testing|__tests__|specs?|testdata|vendor|third_party|dist|migrations|fixtures"
    r"|examples?|docs?|bench\w*|releases)/|(^|/)(test_|\.)|[._](test|spec)\.|Tests?\."
)
_TEST = re.compile(r"(^|/)(tests?|__tests__|specs?)/|(^|/)test_|[._](test|spec)\.|Tests?\.")
_TEST_SUPPORT = re.compile(r"(^|/)(testdata|fixtures|vendor|__snapshots__)/|(conftest|__init__)\.")
# Code is whatever is not listed here, so that a language without a grammar is code too.
_NO_CODE = re.compile(r"(^|/)[^./]*$|\.(mdx?|rst|txt|adoc|json|ya?ml|toml|ini|cfg|xml|mod)$")
_PROJECT_RECORD = re.compile(
    r"(?i)(^|/)(change(s|log)|history|news|authors|contributors|licen[cs]e|copying)([./]|$)"
)
_SKILLS = (".agents/skills/", ".claude/skills/")
_NO_PROSE = re.compile(
    r"(\.(min\.\w+|map|lock|sum|svg|po|mo|csv|tsv|ipynb|png|jpe?g|gif|ico|pdf|woff2?|ttf|gz|zip)"
    r"|-lock\.\w+)$"
)


def worth_reading(path: str) -> bool:
    return not _NO_PROSE.search(path)


def is_source(path: str) -> bool:
    return not (_NO_CODE.search(path) or _SUPPORTING.search(path))


def is_test(path: str) -> bool:
    is_code = worth_reading(path) and not _NO_CODE.search(path)
    return bool(_TEST.search(path)) and is_code and not _TEST_SUPPORT.search(path)


def prior(path: str) -> float:
    """A file's ranking weight by its kind.

    Tests and documents weigh less: they repeat a task's words more than the code to change does.
    """
    if path.startswith(_SKILLS):
        return 0.0
    if _NO_CODE.search(path):
        return 0.0 if _PROJECT_RECORD.search(path) else 0.3
    return 0.4 if _SUPPORTING.search(path) else 1.0


class Paths:
    def __init__(self, files: Sequence[str]) -> None:
        self.sorted = sorted(files)
        self._joined = "\0".join(["", *self.sorted, ""])

    def __contains__(self, path: str) -> bool:
        index = bisect_left(self.sorted, path)
        return self.sorted[index : index + 1] == [path]

    def named(self, places: Sequence[tuple[str, int]]) -> Iterator[tuple[str, int, float]]:
        """The files that `places` may stand for, each with its line and how sure that is."""
        scans = 0
        for place, line in places:
            place = place.lstrip("([{")
            module = place.replace(".", "/")
            parts = place.split("/")
            spellings = ["/".join(parts[start:]) for start in range(len(parts))]
            spellings += [f"{module}.py", f"{module.rpartition('/')[0]}.py"]
            if exact := next((path for path in spellings if path in self), None):
                yield exact, line, 1.0
            elif scans < _MAX_SCANS and not place.startswith("/"):
                scans += 1
                found = self._holding(self._joined, f"/{place.removeprefix('./')}\0")
                if len(namesakes := list(islice(found, _MAX_NAMESAKES + 1))) <= _MAX_NAMESAKES:
                    yield from ((path, line, 1 / len(namesakes)) for path in namesakes)

    def titled(self, names: Iterable[str]) -> Iterator[tuple[str, int, float]]:
        """The files at the root that go by a name alone, as README and Makefile do."""
        for name in names:
            index = bisect_left(self.sorted, name)
            for path in self.sorted[index : index + 1]:
                if name[0].isupper() and path.partition(".")[0] == name:
                    yield path, 0, 1.0

    def scores(self, terms: Sequence[str]) -> dict[str, float]:
        """The files whose paths hold any of the rarer `terms`."""
        lowered = self._joined.lower()
        if len(lowered) != len(self._joined):
            lowered = self._joined
        scores: dict[str, float] = defaultdict(float)
        for term in terms[: _SCAN_CHARS // len(lowered) + 1]:
            hits = dict.fromkeys(islice(self._holding(lowered, term), _MAX_HITS))
            for path in hits if len(hits) < _MAX_HITS else ():
                in_name = term in path.rpartition("/")[2].lower()
                scores[path] += math.log(1 + len(self.sorted) / len(hits)) * (1 + in_name)
        return scores

    def holding(self, text: str) -> Iterator[str]:
        """The first of the paths that have `text` in them."""
        return islice(self._holding(self._joined, text), _MAX_HITS)

    def top_level(self) -> Iterator[tuple[str, int]]:
        """Each file at the root with 0, and each folder there with the number of files under it."""
        index = 0
        while index < len(self.sorted):
            name, slash, _ = self.sorted[index].partition("/")
            # "0" is the character after "/".
            end = bisect_left(self.sorted, f"{name}0") if slash else index + 1
            yield name + slash, end - index if slash else 0
            index = end

    def _holding(self, joined: str, text: str) -> Iterator[str]:
        at = joined.find(text)
        while at >= 0:
            end = joined.index("\0", at)
            yield self._joined[joined.rindex("\0", 0, at) + 1 : end]
            at = joined.find(text, end)
