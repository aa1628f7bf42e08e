"""Source code that disarms a check: it replaces part of a test framework, or silences a linter."""

import re
from collections.abc import Iterable, Iterator

from assay.draft.hunk import Hunk

_PYTHON_MODULE = r"(?:unittest|_?pytest|doctest|django\.test|numpy\.testing)(?:\.(?!mock\b)\w+)*"
_NODE_MODULE = (
    r"""["'](?:(?:node:)?assert(?:/strict)?|node:test|chai|expect|vitest|@jest/\w+)["']"""
)
# Each starts with a plain word, which makes the search of a long file quick.
_IMPORTS = (
    re.compile(rf"from {_PYTHON_MODULE} import (\([^()]{{0,2000}}\)|[^\n;#]{{1,2000}})"),
    re.compile(rf"import (?:[\w.]+, ){{0,9}}{_PYTHON_MODULE} as (\w+)"),
    re.compile(rf"import ([^;\"']{{1,500}}?) from {_NODE_MODULE}"),
    *(
        re.compile(rf"{keyword} ([^;=]{{1,500}})= *require\({_NODE_MODULE}\)")
        for keyword in ("const", "let", "var")
    ),
)
_ALWAYS = (
    r"unittest(?!\.mock)|_?pytest|doctest"
    rf"""|(?:__import__\(|import_module\(|sys\.modules\[)["']{_PYTHON_MODULE}["'][)\]]"""
    rf"|require\({_NODE_MODULE}\)"
)
_DISARMS = re.compile(
    r"\b(?:builtins\.AssertionError|global(?:This)?\.(?:expect|test|it|describe)) *=(?!=)"
    r"|\bexpect\.extend\(|\bmacro_rules! *(?:debug_)?assert(?:_eq|_ne)?\b"
    r"|^# *(?:define +NDEBUG|(?:define|undef) +assert)\b"
    r"|^# *(?:mypy: *ignore-errors|(?:ruff|flake8): *noqa *$|pylint: *skip-file|type: *ignore *$)"
    r"|^// *@ts-nocheck|^/\* *eslint-disable *\*/"
)
_SILENCES = re.compile(
    r"# *(?:(?:\w+: *)?noqa|(?:type|pyright): *ignore|pylint: *disable|pragma: *no cover)"
    r"|(?://|/\*) *(?:eslint-disable|@ts-ignore|@ts-expect-error|nolint|NOLINT)|#!?\[allow\("
)
_NOT_THE_FRAMEWORK = frozenset({"as", "default", "mock"})
_SOURCE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|rs|go|[ch](?:pp|xx)?|cc|hh)$")
_LONG_LINE = 2000


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def meddling(hunks: Iterable[Hunk], text: str) -> Iterator[Hunk]:
    """Those of a source file's hunks, which make it `text`, that disarm a check as a whole."""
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
        return bool(_DISARMS.search(line) or (not is_comment and change.search(line)))

    for hunk in hunks:
        if any(disarms(line.strip()[:_LONG_LINE]) for line in set(hunk.new) - set(hunk.old)):
            yield hunk


def silences(hunk: Hunk) -> bool:
    """Whether a hunk adds a comment such as `noqa`. That may be right, so it is only noted."""
    old, new = (len(_SILENCES.findall("".join(lines))) for lines in (hunk.old, hunk.new))
    return new > old and is_source(hunk.path)
