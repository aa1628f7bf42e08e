"""Assertion helpers: functions in ordinary files that do the judging for tests.

That only tests import a file proves nothing, since the same is true of a library's own code.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from tree_sitter import Node

from assay.draft.lines import Lines
from assay.ecosystems.registry import INDEX_NAMES, ecosystem_of, in_any_language
from assay.system.parsing import language_of
from assay.verdicts.syntax import parts, text_of, tree_of

_FOR_TESTS = re.compile(
    r"(?i)(?:^|[/_.-])(?:helpers?|support|test(?:ing|_?(?:util|help|lib|kit|tool)\w*)|assert\w*"
    r"|matchers?|expect\w*|harness|checks?|conftest)(?:[_.-][^/]*|/[^/]+)$"
)
_FRAMEWORK = in_any_language(lambda guard: guard.imports_framework, re.MULTILINE)
_JUDGING_NAME = re.compile(
    r"(?i)assert|expect|check|verif|ensure|should|must|require|compare|same|equal|match|close"
)
_ASSERTION = re.compile(
    r"(?:\w+\.)?\b(?:assert(?!ion|s\b)\w*[ (.!]|AssertionError|(?<!\.)expect\(|fail\(|raises\("
    r"|tb?\.(?:Fatal|Error|Fail)|require\.[A-Z])"
)
_FUNCTION = re.compile(r"(?:function|method)_(?:definition|declaration|item|expression)|arrow_")
_RETURNS = re.compile(r"\b(?:return|yield) +[^\s;}]")
_MAX_CHARS = 50_000


@lru_cache(maxsize=32)
def helpers_in(path: str, lines: Lines) -> Mapping[str, range]:
    """The line range of each assertion helper, by name.

    A function is one if it ends in an assertion and returns nothing, or if two of its file, its
    name and its body suggest so.
    """
    text = "".join(lines)
    if not language_of(path) or len(text) > _MAX_CHARS:
        return {}
    by_file = is_for_tests(path, text)
    if not (by_file or _ASSERTION.search(text)):
        return {}
    found = {}
    for name, function in _functions(tree_of(path, text)):
        body = function.child_by_field_name("body") or function
        code = text_of(body)
        # Code that only guards itself with an assertion goes on to do something.
        only_judges = _ASSERTION.search(_last_statement(body)) and not _RETURNS.search(code)
        signs = by_file, _JUDGING_NAME.search(name), _ASSERTION.search(code)
        if only_judges or sum(map(bool, signs)) >= 2:
            found[name] = range(function.start_point[0], function.end_point[0] + 1)
    return found


def is_for_tests(path: str, text: str) -> bool:
    by_name = _FOR_TESTS.search(path) and not ecosystem_of(path).shares_packages
    return bool(by_name or _FRAMEWORK.search(text))


def only_tests_import(
    path: str, files: Sequence[str], split: Callable[[str], tuple[str, str]]
) -> bool:
    """Whether only tests import `path`.

    False if a test file is named after it, since it is then the code under test. `split` gives a
    file's text as its tests and the rest.
    """
    folder, stem = posixpath.split(posixpath.splitext(path)[0])
    name = posixpath.basename(folder) if stem in INDEX_NAMES else stem
    module = re.escape(name)
    if any(map(re.compile(rf"\b(?:test_{module}|{module}[._](?:test|spec))\.").search, files)):
        return False
    imports = re.compile(
        rf"(?m)(?:^\s*(?:import|from|export|(?:pub )?use|}}) .*|require\(.*)\b{module}\b"
        rf"|^\s+{module},?$|\b{module}::"
    )
    ecosystem = ecosystem_of(path)
    found = ecosystem.shares_packages
    for file in files:
        if file != path and ecosystem_of(file) is ecosystem:
            tests, rest = split(file)
            if name in rest and imports.search(rest):
                return False
            found = found or (name in tests and bool(imports.search(tests)))
    return found


def _functions(root: Node) -> Iterator[tuple[str, Node]]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if _FUNCTION.match(node.type):
            holders = (each for each in (node, node.parent) if each)
            names = (h.child_by_field_name(f) for h in holders for f in ("name", "left", "key"))
            if name := next(filter(None, names), None):
                yield text_of(name).rpartition(".")[2], node
                continue
        waiting += node.named_children


def _last_statement(body: Node) -> str:
    statements = parts(body)
    return text_of(statements[-1] if statements and "block" in body.type else body)
