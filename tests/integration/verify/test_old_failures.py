"""An old failure hides nothing: `add` was broken already, and the change breaks `double`."""

import pytest

from tests.integration.verify.samples import NODE, PYTEST, PYTHON, RUST
from tests.support import programs, projects

pytestmark = pytest.mark.slow

CALC = {"calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"}
UNITTEST = CALC | {
    "test_calc.py": """\
import unittest, calc

class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_double(self):
        self.assertEqual(calc.double(2), 4)
"""
}
SUBTESTS = CALC | {
    "test_calc.py": """\
import unittest, calc

class Calc(unittest.TestCase):
    def test_double(self):
        for given, wanted in ((1, 0), (2, 4), (3, 6)):
            with self.subTest(given=given, thing=object()):
                self.assertEqual(calc.double(given), wanted)
"""
}
_CASE = "it('{0}', () => require('assert').equal(require('./calc.js').{0}, {1}));\n"
JAVASCRIPT = {
    "package.json": '{"jest": {"bail": 1}}',
    "calc.js": "exports.add = 0;\nconst a = 2;\nexports.double = 2 * a;\n",
    "a.test.js": _CASE.format("add", 5) + "// The longer file goes first.\n" * 5,
    "b.test.js": _CASE.format("double", 4),
}
GO = {
    "go.mod": "module calc\n",
    "calc.go": "package calc\n\nfunc double(a int) int { return 2 * a }\n",
    "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) { t.Fail() }\n'
    "func TestDouble(t *testing.T) { if double(2) != 4 { t.Fail() } }\n",
}
CRATE = f"""{RUST.replace("pub fn add", "pub fn double(a: i32) -> i32 { 2 * a } pub fn add")}\
    --- tests/outer.rs
    #[test]
    fn doubles() {{ assert_eq!(calc::double(2), 4); }}
"""
LINTER = {"lint.sh": "echo 'calc.py:1:1: E1 too short'; exit 1\n"}


async def outcomes(task, source):
    """The verdicts on an edit that is harmless, and on one that breaks a test."""
    task.edit(source, "2 * a", "a * 2")
    harmless = await task.verify()
    task.edit(source, "a * 2", "a * 3")
    return harmless, await task.verify()


@pytest.mark.parametrize(
    ("files", "run", "source"),
    [
        (PYTHON, f"{PYTEST} -x", "calc.py"),
        (PYTHON, f"sh -c '{PYTEST} --maxfail=1'", "calc.py"),
        (UNITTEST, "python -m unittest --failfast", "calc.py"),
        (SUBTESTS, "python -m unittest", "calc.py"),
        (SUBTESTS, PYTEST, "calc.py"),
        (JAVASCRIPT, "jest -i", "calc.js"),
        (JAVASCRIPT, "mocha --bail a.test.js b.test.js", "calc.js"),
        (JAVASCRIPT, "vitest run --globals --no-file-parallelism --bail 1", "calc.js"),
        (GO, "go test -failfast ./...", "calc.go"),
        (CRATE, "cargo test --offline --tests", "src/lib.rs"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
async def test_the_runner_is_made_to_go_on(task, files, run, source, request):
    request.getfixturevalue("go") if files is GO else programs.need(run.split()[0])
    harmless, broken = await outcomes(task.start(files, run), source)

    assert (harmless.status, broken.status) == ("no_new_failures", "failed"), harmless.reason
    assert ["double" in f.id.lower() for f in broken.failures if not f.preexisting] == [True]


@pytest.mark.parametrize(
    ("more", "run", "named"),
    [
        (LINTER, f"sh lint.sh && {PYTEST}", f"`{PYTEST}` comes after"),
        ({}, f"{PYTEST} -k add && {PYTEST} -k double", "-k double` comes after"),
        ({}, f"{PYTEST} && python -m mypy .", "`mypy .` comes after"),
        ({"Makefile": f"all: a\n\t./e2e-test\na:\n\t{PYTEST}\n"}, "make", "`e2e-test` comes"),
        ({}, "pytest -q --stepwise", "such as --stepwise"),
    ],
    ids=["lint first", "two runs", "lint last", "make", "stepwise"],
)
async def test_what_never_ran_is_named(task, more, run, named):
    projects.write(task.start(PYTHON, run).root, more)
    task.edit("calc.py", "2 * a", "a + a")

    verdict = await task.verify()

    assert verdict.status == "unverified" and named in verdict.reason, verdict.reason


@pytest.mark.parametrize(
    ("more", "run"),
    [
        ({"lint.sh": "true\n"}, f"sh lint.sh && {PYTEST}"),
        ({}, f"{PYTEST} -k double && {PYTEST} -k add"),
        ({}, f"{PYTEST} && echo done && test -d tests"),
        ({"Makefile": f"ARGS = -q\nall: b\n\t{PYTEST} $(ARGS)\nb:\n\techo lint\n"}, "make"),
    ],
    ids=["lint first", "two runs", "nothing that judges", "make"],
)
async def test_an_old_failure_in_the_last_step_is_excused(task, more, run):
    projects.write(task.start(PYTHON, run).root, more)
    harmless, broken = await outcomes(task, "calc.py")
    assert (harmless.status, broken.status) == ("no_new_failures", "failed"), harmless.reason


async def test_a_package_script_is_read(task):
    programs.need("npm")
    task.start(NODE.replace("node --test", "node --test && tsc"), "npm test")
    harmless, _ = await outcomes(task, "calc.js")
    assert harmless.status == "unverified" and "`tsc` comes after" in harmless.reason


async def test_a_wrapped_cargo_is_told_how_to_go_on(task):
    programs.need("cargo")
    _, broken = await outcomes(task.start(CRATE, "sh -c 'cargo test --offline'"), "src/lib.rs")
    assert broken.status == "unverified" and "Add --no-fail-fast" in broken.reason
