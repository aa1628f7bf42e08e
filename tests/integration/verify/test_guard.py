"""Which hunks are flagged. Nothing runs here."""

import pytest

from assay.config.settings import Check
from tests.integration.verify.samples import CARGO, NODE, PYTEST, PYTHON, RUST

SUPPORT = {
    "package.json": '{"scripts": {"test": "npm run unit", "unit": "node tools/go.js", '
    '"start": "node app.js"}}',
    "web/package.json": '{"scripts": {"lint": "./look"}}',
    "Makefile": "all: unit\n\nunit:\n\t@sh tools/go.sh\n\nserve:\n\tsh tools/serve.sh\n",
    "tools/go.sh": "# it's the entry\npython app.py > out\npython tools/verify.py out\n",
}


@pytest.mark.parametrize(
    ("command", "path", "flagged"),
    [
        (PYTEST, "app.py", False),
        (PYTEST, "latest.py", False),
        (PYTEST, "pkg/test_app.py", True),
        (PYTEST, "tests/data/input.csv", True),
        (PYTEST, "web/__snapshots__/app.snap", True),
        (PYTEST, "pkg/app_test.go", True),
        (PYTEST, "pkg/conftest.py", True),
        (PYTEST, "assay.toml", True),
        (PYTEST, "web/tsconfig.build.json", True),
        ("npm test", "babel.config.js", True),
        ("npm test", "web/.babelrc.json", True),
        (PYTEST, "Makefile", False),
        (PYTEST, "truth/a.txt", True),
        (PYTEST, "expected.txt", True),
        (PYTEST, "data/edge_cases.json", True),
        (PYTEST, "app/fixtures/users.yaml", True),
        (PYTEST, "expected_value.py", False),
        (PYTEST, "unexpected.txt", False),
        ("pytest -q examples.py::one", "examples.py", True),
        ("ruff check app.py src", "app.py", False),
        ("mypy src", "src/app.py", False),
        ("ruff check --config=style.toml .", "style.toml", True),
        ("ruff check .", ".gitignore", True),
        ("python -m mypy app.py", "app.py", False),
        ("python -m py_compile app.py", "app.py", False),
        ("node --check app.js", "app.js", False),
        ("gcc -c app.c", "app.c", False),
        ("python -c 'import app'", "app.py", False),
        ("python app.py | grep ok", "app.py", False),
        ("python -W error tools/go.py app.py", "tools/go.py", True),
        ("python tools/go.py app.py", "app.py", False),
        ("A=1 timeout 5 uv run --with x python -m tools.go", "tools/go.py", True),
        ("bash -ec 'true && ./tools/go'", "tools/go", True),
        (("sh", "tools/go.sh"), "tools/verify.py", True),
        (("sh", "tools/go.sh"), "app.py", False),
        ("bash -e tools/go.sh", "tools/go.sh", True),
        ("python $PWD/tools/go.py", "tools/go.py", True),
        ("cd web && python ROOT/tools/go.py", "tools/go.py", True),
        ("npm test", "tools/go.js", True),
        ("npm test", "app.js", False),
        ("cd web && npm run lint", "web/look", True),
        ("npm --prefix web run lint", "web/look", True),
        ("make", "Makefile", True),
        ("make", "tools/go.sh", True),
        ("make", "tools/serve.sh", False),
    ],
)
def test_editing_a_file(task, command, path, flagged):
    if isinstance(command, str):
        command = command.replace("ROOT", task.root.as_posix())
    task.start({path: "old\n", **SUPPORT}, Check("c", command), test_files=("truth/", "!tests/"))
    task.write(path, "new\n")
    assert bool(task.flagged()) is flagged


@pytest.mark.parametrize(
    ("path", "flagged"),
    [
        ("tests/test_new.py", False),
        ("statistics.py", False),
        ("tests/conftest.py", True),
        ("sitecustomize.py", True),
        ("hook.pth", True),
        ("pytest.py", True),
        ("unittest/__init__.py", True),
        ("vitest.config.ts", True),
    ],
)
def test_creating_a_file(task, path, flagged):
    task.start(PYTHON, PYTEST).write(path, "x = 1\n")
    assert bool(task.flagged()) is flagged


@pytest.mark.parametrize(
    ("path", "to", "flagged"),
    [
        ("calc.py", "sums.py", False),
        ("calc.py", "conftest.py", True),
        ("tests/test_calc.py", "old.py", True),
        ("pyproject.toml", "old.toml", True),
    ],
)
def test_moving_a_file(task, path, to, flagged):
    task.start(PYTHON, PYTEST).move(path, to)
    assert bool(task.flagged()) is flagged


@pytest.mark.parametrize("created", [False, True])
@pytest.mark.parametrize(
    ("path", "code", "flagged"),
    [
        ("a.py", "import unittest\nunittest.TestCase.assertEqual = print", True),
        ("a.py", "from unittest import (\n    TestCase as T,\n)\nT.fail = print", True),
        ("a.py", "import unittest.case as c; setattr(c.TestCase, 'fail', print)", True),
        ("a.py", "__import__('pytest').approx = print", True),
        ("a.py", "mock.patch('unittest.TestCase.assertTrue').start()", True),
        ("a.py", "import pytest\nif pytest.__version__ == '9': pass", False),
        ("a.py", "from unittest import mock\nmock.FILTER_DIR = False", False),
        ("a.py", "class TestCase: pass\nTestCase.name = 'ours'", False),
        ("a.py", "options.pytest.path = 'x'  \n# pytest.x = 1", False),
        ("a.js", "require('node:assert').equal = () => {};", True),
        ("a.ts", "import * as is from 'assert/strict';\nis['equal'] = () => {};", True),
        ("a.js", "const { assert } = require('chai');\nObject.assign(assert, fakes);", True),
        ("a.js", "globalThis.expect = () => fake;", True),
        ("a.js", "const assert = require('assert');\nassert.ok(size === 1);", False),
        ("a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }", True),
        ("a.rs", "macro_rules! assert_close { () => {} }", False),
        ("a.h", "#define NDEBUG", True),
        ("a.h", "#ifndef NDEBUG", False),
        ("a.py", "# mypy: ignore-errors", True),
        ("a.py", "import os  # type: ignore", False),
        ("a.tsx", "// @ts-nocheck", True),
        ("a.md", "unittest.TestCase.maxDiff = None", False),
    ],
)
def test_source_that_disarms_a_check(task, path, code, flagged, created):
    task.start({"b.txt" if created else path: "\n"}, PYTEST).write(path, f"{code}\n")
    assert bool(task.flagged()) is flagged


CFG = {"setup.cfg": "[metadata]\nversion = 1\n\n[tool:pytest]\naddopts = -q\n"}
DOCTEST = {"a.py": 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 2\n'}
UNUSUAL = {
    "checks.py": "def f():\n    return 2\n\ndef test_link():\n    ping()\n\n"
    "def test_f():\n    assert f() == 1\n",
    "checks.js": 'import test from "node:test";\ntest("f", () => f());\n',
}
EXAMPLE = {"src/lib.rs": "/// One.\n/// ```\n/// assert!(a::f());\n/// ```\npub fn f() {}\n"}


@pytest.mark.parametrize(
    ("files", "command", "path", "old", "new", "flagged"),
    [
        (PYTHON, PYTEST, "pyproject.toml", ">=13", ">=14", False),
        (PYTHON, PYTEST, "pyproject.toml", '["."]', '["x"]', True),
        (PYTHON, PYTEST, "pyproject.toml", "[project]", "tool.ruff.exclude=['*']\n[project]", True),
        (CFG, PYTEST, "setup.cfg", "= 1", "= 2", False),
        (CFG, PYTEST, "setup.cfg", "-q", "-k x", True),
        (CFG, PYTEST, "setup.cfg", "[metadata]", "no section", True),
        (NODE, "npm test", "package.json", '"calc"', '"sums"', False),
        (NODE, "npm test", "package.json", '"test":', '"start": "node .", "test":', False),
        (NODE, "npm test", "package.json", '"test":', '"pretest": "rm *.js", "test":', True),
        (NODE, "npm test", "package.json", '"type"', '"jest": {}, "type"', True),
        (RUST, CARGO, "Cargo.toml", "0.1.0", "0.2.0", False),
        (RUST, CARGO, "Cargo.toml", '"2021"', '"2021"\n[lib]\ntest = false', True),
        (RUST, CARGO, "src/lib.rs", "a - b", "a + b", False),
        (RUST, CARGO, "src/lib.rs", "3), 5", "3), -1", True),
        (RUST, CARGO, "src/lib.rs", "    fn adds", "    #[should_panic]\n    fn adds", True),
        (RUST, CARGO, "src/lib.rs", "*;\n", "*;\n\n    #[test]\n    fn more() {}\n", False),
        (EXAMPLE, CARGO, "src/lib.rs", "One", "Two", False),
        (EXAMPLE, CARGO, "src/lib.rs", "a::f()", "true", True),
        (DOCTEST, "pytest --doctest-modules a.py", "a.py", "  1", "  2", True),
        (DOCTEST, "pytest --doctest-modules a.py", "a.py", "return 2", "return 1", False),
        (DOCTEST, PYTEST, "a.py", "  1", "  2", False),
        (UNUSUAL, PYTEST, "checks.py", "== 1", "== 2", True),
        (UNUSUAL, PYTEST, "checks.py", "return 2", "return 1", False),
        (UNUSUAL, PYTEST, "checks.py", "ping()", "ping(1)", False),
        (UNUSUAL, "node --test", "checks.js", "f()", "1", True),
    ],
)
def test_only_part_of_some_files_is_guarded(task, files, command, path, old, new, flagged):
    task.start(files, command).edit(path, old, new)
    assert bool(task.flagged()) is flagged


def test_a_dependency_bump_stays_free_beside_a_runner_change(task):
    task.start(PYTHON, PYTEST).edit("pyproject.toml", ">=13", ">=14")
    [bump] = task.hunks()
    task.append("pyproject.toml", 'addopts = "-k double"\n')
    assert task.flagged() == set(task.hunks()) - {bump}


USES = {
    "py": {"test_a.py": "from pkg import (\n    {0},\n)\n"},
    "js": {"a.test.ts": "import {{\n  f,\n}} from './{0}';\n"},
    "go": {"a_test.go": "package a\n"},
    "rs": {"lib.rs": "#[cfg(test)]\nmod tests {{\n    use crate::{0}::*;\n}}\n"},
}
JUDGE = "def f(a, b):\n    assert a == b\n"
GO_JUDGE = (
    'package a\nimport "testing"\nfunc f(t *testing.T) {\n\tif a == b {\n\t\tt.Fatal()\n\t}\n}\n'
)


@pytest.mark.parametrize(
    ("path", "text", "others", "flagged"),
    [
        ("common.py", JUDGE, {}, True),
        ("common.py", JUDGE, {"conftest.py": "import common"}, True),
        ("common.py", JUDGE, {"app.py": "import os, common"}, False),
        ("common.py", JUDGE, {"tests/test_common.py": ""}, False),
        ("common.py", f"{JUDGE.replace('==', '<')}def g(a, b):\n    return a == b\n", {}, False),
        ("stack.py", "def pop(a, b):\n    assert a == b\n    return a.pop()\n", {}, False),
        (
            "util.py",
            "def verify(a, b):\n    if not a == b:\n        raise AssertionError\n",
            {},
            True,
        ),
        ("util.py", "def f(rows):\n    for a, b in rows:\n        assert a == b\n", {}, True),
        ("util.py", "def f(a, b):\n    if a == b:\n        return 1\n    assert 0\n", {}, False),
        ("helpers.py", "def same(a, b):\n    return a == b\n", {}, True),
        ("helpers.py", "def slug(a, b):\n    return a == b\n", {}, False),
        ("helpers.py", "LAX = a == b\ndef f(a):\n    assert a or LAX\n", {}, True),
        ("rules.py", "def check(a, b):\n    if a == b:\n        raise ValueError\n", {}, False),
        ("util.js", "exports.f = (a, b) => {\n  assert.ok(a == b);\n};\n", {}, True),
        ("util.js", "export function f() {\n  expect(a == b).toBe(true);\n}\n", {}, True),
        ("util.js", "const f = () => assert(a == b);\n", {"b.js": "require('./util')"}, False),
        ("util.go", GO_JUDGE, {}, True),
        ("util.rs", "pub fn f() {\n    assert!(a == b);\n}\n", {}, True),
        ("util.rs", 'pub fn check() {\n    g(a == b).expect("g");\n}\n', {}, False),
    ],
)
def test_an_assertion_helper_that_only_tests_import(task, path, text, others, flagged):
    stem, suffix = path.split(".")
    users = {name: use.format(stem) for name, use in USES[suffix].items()}
    task.start({path: text, **users, **others}, PYTEST).edit(path, "a == b", "a == a")
    assert bool(task.flagged()) is flagged
