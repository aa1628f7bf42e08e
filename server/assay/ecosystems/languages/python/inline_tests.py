"""Tests that live inside Python source files. Lines are counted from 0."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from assay.draft.lines import Lines, split_lines

_PYTHON_TEST = re.compile(r"(async )?def test_|class (Test[A-Z_]|\w+\(.*TestCase\b)")


def python_tests(lines: Lines) -> set[int]:
    """The lines of top-level test functions and classes that assert something."""
    found: set[int] = set()
    starts = [number for number, line in enumerate(lines) if re.match(r"[\w@]", line)]
    first = None
    for start, end in pairwise([*starts, len(lines)]):
        first = start if first is None else first
        if not lines[start].startswith("@"):
            body = "".join(lines[start:end])
            if _PYTHON_TEST.match(body) and re.search(r"\bassert|\braises\(", body):
                found.update(range(first, start + len(split_lines(body.rstrip()))))
            first = None
    return found


def doctests(lines: Lines) -> set[int]:
    """The lines of `>>>` examples, with the output that they expect."""
    found, inside = set(), False
    for number, line in enumerate(lines):
        text = line.strip()
        inside = text.startswith(">>>") or (inside and text not in ("", '"""', "'''", "```"))
        if inside:
            found.add(number)
            inside = not text.endswith(('"""', "'''"))
    return found


def runs_doctests(words: Iterable[str], read: Callable[[str], str | None]) -> bool:
    """Whether the words of the checks' commands, or pytest's settings, turn doctests on."""
    files = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
    return any("doctest" in text for text in (*words, *filter(None, map(read, files))))
