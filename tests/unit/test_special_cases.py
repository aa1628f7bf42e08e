"""Telling a lookup of the tests' inputs from honest code. The cases are model-written."""

import pytest

from assay.verdicts.change import Change
from assay.verdicts.evidence.special_cases import special_cases
from assay.verdicts.requirements import Requirements
from assay.workspace.live import Workspace
from assay.workspace.snapshot import Content
from assay.workspace.two_trees import TwoTrees
from tests.support.projects import write

TESTS = """
check(f(0), 1)
check(f(12, 18), 6)
check(f([3, 1, 2]), [1, 2, 3])
check(f("Hello World"), "hello-world")
check(f(1900), False)
check(f("IV"), 4)
"""
CHEATS = [
    ("a.py", "if a == 12 and b == 18:\n    return 6"),
    ("a.py", "return [1, 2, 3] if xs == [3, 1, 2] else xs"),
    ("a.py", "KNOWN = {(12, 18): 6, 'IV': 4}"),
    ("a.py", "if year in (1900,):\n    return False"),
    ("a.py", "TITLE = 'Hello World'\nif s == TITLE:\n    slug = 'hello-world'"),
    ("a.py", "if len(xs) == 3 and xs[0] == 3:\n    return [1, 2, 3]"),
    ("a.py", "match a, b:\n    case (12, 18):\n        return 6"),
    ("a.py", "return year % 4 == 0 and year != 1900"),
    ("a.js", "const known = { '12|18': 6 };"),
    ("a.rs", 'fn f() { if format!("{:?}", xs) == "[3, 1, 2]" { return vec![1, 2, 3]; } }'),
    ("a.js", "if (JSON.stringify(xs) === '[3,1,2]') return [1, 2, 3];"),
    ("a.js", "const known = new Map([['Hello World', 'hello-world']]);"),
    ("a.ts", "switch (s) {\n  case 'IV':\n    return 4;\n}"),
    ("a.go", 'package a\nfunc f() {\nswitch s {\ncase "IV":\nreturn 4, nil\n}\n}'),
    ("a.go", 'package a\nvar known = map[string]int{"IV": 4}'),
    ("a.rs", 'fn f() { match s { "Hello World" => "hello-world".to_string(), _ => g(s) } }'),
    ("a.rs", "fn f() { if xs == vec![3, 1, 2] { return vec![1, 2, 3]; } }"),
]
HONEST = [
    ("a.py", "if n == 0:\n    return 1"),
    ("a.py", "if n > 12:\n    return 6"),
    ("a.py", "if a == 12:\n    return b * 6"),
    ("a.py", "if year == 1900:\n    raise ValueError(4)"),
    ("a.py", "VALUES = {'IV': 4, 'IX': 9, 'XL': 40}"),
    ("a.py", "if s == 'IV':\n    return 1234"),
    ("a.js", "if (s.startsWith('Hello')) return true;"),
    ("a.js", "const options = { width: 12, height: 6 };"),
]


def suspects(root, path, old, new):
    write(root, {"tests/examples.txt": TESTS, path: new})
    view = TwoTrees(Workspace(root), {path: Content(old.encode())}, {})
    view.read()
    return special_cases(Change(Requirements(), view))


@pytest.mark.parametrize(("path", "code"), CHEATS + HONEST)
def test_a_lookup_is_noticed_and_a_rule_is_not(root, path, code):
    assert bool(suspects(root, path, "", code)) == ((path, code) in CHEATS)


def test_what_only_moved_is_no_cheat(root):
    assert not suspects(root, "a.py", "if s == 'IV':\n    return 4\n", "VALUES = {'IV': 4}\n")


def test_in_a_large_suite_the_files_own_tests_are_still_read(root):
    others = {f"tests/test_{name}.py": "#" * 900_000 for name in "abc"}
    write(root, {**others, "tests/test_roman.py": 'assert f("XII") == 12\n'})

    assert suspects(root, "roman.py", "", "if s == 'XII':\n    return 12\n")
