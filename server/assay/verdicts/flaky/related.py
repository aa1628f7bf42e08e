"""Whether a failure points to the changed code. That makes chance a less likely cause of it."""

import re
from collections.abc import Iterable, Iterator

from assay.draft.hunk import Hunk
from assay.draft.lines import split_lines
from assay.ecosystems.base.results import Failure
from assay.verdicts.change import Change

_DEFINITION = re.compile(
    r"\b(?:def|function|func|fn|class|struct)\s+(?:\([^)]*\)\s*)?(\w+)"
    r"|^(?:export )?(?:const |let |var )?(\w+)\s*=(?!=)"
)
_TEST_PREFIX = re.compile(r"(?i)^test_?")


class ChangedNames:
    """The files of some hunks of source, and the definitions that they change or lie in."""

    def __init__(self, change: Change, hunks: Iterable[Hunk]) -> None:
        """It blocks."""
        source = [hunk for hunk in hunks if hunk.id not in change.guard.roles]
        self._paths = {hunk.path for hunk in source}
        self._names: set[str] = set()
        texts = {path: split_lines(change.text_before(path)) for path in self._paths}
        searched: dict[str, int] = {}
        for hunk in sorted(source, key=lambda hunk: hunk.start):
            # A definition above the file's previous hunk has been found already.
            above = texts[hunk.path][searched.get(hunk.path, 0) : hunk.start]
            searched[hunk.path] = hunk.start
            self._names |= {next(defined(reversed(above)), ""), *defined(hunk.old + hunk.new)}
        self._names.discard("")

    def are_in(self, failure: Failure) -> bool:
        said = f"{_TEST_PREFIX.sub('', failure.test.name)} {failure.message} {failure.detail}"
        words = re.findall(r"\w+", said.lower())
        return failure.path in self._paths or not self._names.isdisjoint(words)

    def are_in_name(self, test: str) -> bool:
        plain = test.lower().replace("_", "")
        return any(name.replace("_", "") in plain for name in self._names if len(name) > 2)


def defined(lines: Iterable[str], *, fold: bool = True) -> Iterator[str]:
    """The names that lines define, in lower case unless `fold` is off."""
    found = (_DEFINITION.search(line[:300]) for line in lines)
    names = (each[1] or each[2] for each in found if each)
    return map(str.lower, names) if fold else names
