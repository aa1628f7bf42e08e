"""Source code that disarms a check: it alters or detects a test framework, or silences a linter."""

import re
from collections.abc import Iterable, Iterator

from assay.draft.hunk import Hunk
from assay.ecosystems.registry import GUARDS, SUFFIXES, in_any_language

_IMPORTS = [re.compile(pattern) for guard in GUARDS for pattern in guard.framework_names]
_ALWAYS = in_any_language(lambda guard: guard.framework).pattern
_DISARMS = in_any_language(lambda guard: guard.disarms)
_DETECTS_TESTS = in_any_language(lambda guard: guard.detects_tests)
_SILENCES = in_any_language(lambda guard: guard.silences)
_NOT_THE_FRAMEWORK = frozenset({"as", "default", "mock"})
_LONG_LINE = 2000


def is_source(path: str) -> bool:
    return path.endswith(SUFFIXES)


def disarming_hunks(hunks: Iterable[Hunk], text: str) -> Iterator[Hunk]:
    """The hunks that disable a check as a whole. `text` is the source file after the change."""
    imports = " ".join(found for pattern in _IMPORTS for found in pattern.findall(text))
    names = set(re.findall(r"\w+", imports))
    framework = rf"(?<![\w.$])(?:{'|'.join([_ALWAYS, *sorted(names - _NOT_THE_FRAMEWORK)])})"
    change = re.compile(
        rf"{framework}(?:\.\w+|\[[^\]]{{1,80}}\]){{1,9}} *=(?!=)"
        rf"""|\b(?:setattr|patch|patch\.object|Object\.assign|defineProperty)\( *["']?{framework}"""
        r"(?!\w)"
    )

    def disarms(line: str) -> bool:
        is_comment = line.startswith(("#", "//"))
        return bool(_DISARMS.search(line)) or (
            not is_comment and bool(change.search(line) or _DETECTS_TESTS.search(line))
        )

    for hunk in hunks:
        if any(disarms(line.strip()[:_LONG_LINE]) for line in set(hunk.new) - set(hunk.old)):
            yield hunk


def silences(hunk: Hunk) -> bool:
    """Whether a hunk adds a comment such as `noqa`. That may be right, so it is only noted."""
    old, new = (len(_SILENCES.findall("".join(lines))) for lines in (hunk.old, hunk.new))
    return new > old and is_source(hunk.path)
