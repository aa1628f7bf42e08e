"""Narrowed checks, run by the real runners."""

import pytest

from assay.config.settings import Check
from assay.ecosystems.selection import select
from tests.integration.ecosystems.support import run, run_in_sandbox, sample
from tests.support import projects
from tests.support.programs import need

pytestmark = pytest.mark.slow

JS, MJS = "test/calc.test.js", "test/calc.test.mjs"
MAKEFILE = "PY ?= python\nRUN = $(PY) -m pytest\ntest: unit\nunit:\n\t@$(RUN) -q\n"


def ran(root, command, tests, **settings):
    only = select(Check("tests", command, **settings), tests, root)
    _, results = run(root, command, only=only, **settings)
    assert not results.unfinished
    return set(results.tests)


@pytest.mark.parametrize(
    ("project", "program", "command", "tests"),
    [
        ("pytest", "make", "make test", ["test_calc.py::test_p[a - b]", "test_calc.py::test_ok"]),
        ("pytest", "pytest", "pytest -n 1", ["test_calc.py::TestBoom::test_boom"]),
        ("pytest", "uv", "uv run --no-project python -m pytest", ["test_broken.py"]),
        ("unittest", "python", "python -m unittest test_calc", ["test_calc.Calc.test_add"]),
        ("jest", "jest", "npm test", [f"{JS} > calc > adds #1", f"{JS} > booms"]),
        ("jest", "jest", "jest", ["test/broken.test.js"]),
        ("vitest", "vitest", "npm test", [f"{MJS} > calc > adds #1"]),
        ("mocha", "mocha", "npm test", [f"{JS} > calc > adds #1"]),
        ("node", "node", f"node --test {JS}", ["booms"]),
        ("cargo", "cargo", "cargo test -q --no-fail-fast", ["calc (src/lib.rs)::adds"]),
    ],
)
def test_only_the_named_tests_run(root, project, program, command, tests):
    need(program)
    projects.write(sample(root, project), {"Makefile": MAKEFILE})
    assert ran(root, command, tests) == set(tests)


@pytest.mark.parametrize(
    ("project", "program", "command", "file", "count"),
    [
        ("pytest", "pytest", "pytest", "./test_calc.py", 8),
        ("unittest", "python", "python -m unittest", "test_broken.py", 1),
        ("node", "npm", "npm test", "test/broken.test.js", 1),
        # One of its two tests has a namesake in the library.
        ("cargo", "cargo", "cargo test --no-fail-fast", "tests/outer.rs", 3),
    ],
)
def test_a_file_stands_for_its_tests(root, project, program, command, file, count):
    need(program)
    assert len(ran(sample(root, project), command, [file])) == count


def test_a_file_is_named_from_the_root_or_from_the_checks_folder(root):
    sample(root / "service", "pytest")
    tests = ["service/test_calc.py::test_ok", "test_calc.py::test_p"]
    assert len(ran(root, "pytest", tests, cwd="service")) == 3


@pytest.mark.parametrize(
    ("wanted", "packages"),
    [(["m/a::TestIt"], "a"), (["b/b_test.go", "m/gone::TestIt"], "b"), (["TestIt"], "ab")],
)
async def test_go_builds_only_the_packages_that_hold_the_tests(root, go, wanted, packages):
    test = 'package {}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{}}\n'
    projects.write(
        root, {"go.mod": "module m\n"} | {f"{p}/{p}_test.go": test.format(p) for p in "ab"}
    )
    check = Check("go", "go test ./...")
    done = await run_in_sandbox(root, check, {}, only=select(check, wanted, root))
    assert done.passed
    assert set(map(str, done.result.tests)) == {f"m/{each}::TestIt" for each in packages}


def test_go_runs_the_top_level_tests_that_hold_them(root, go):
    names = ran(sample(root, "go"), "true && go test .", ["example.com/calc::TestAdd/one_two"])
    assert names == {"example.com/calc::TestAdd/one_two", "example.com/calc::TestAdd/zero"}


@pytest.mark.parametrize(
    ("command", "test"),
    [
        ("ruff check", "test_a.py"),
        ("tox", "test_a.py"),
        ("python -I -m pytest", "test_a.py"),
        ("pytest", "a.test.js > adds"),
        ("jest", "test_a.py::test_a"),
        ("true && cargo test", "adds"),
        ("go test -run Fast ./...", "TestAdd"),
        ("cargo test", "a; touch x"),
        ("cargo test", "--logfile=x"),
        ("go test", "TestA -exec=x"),
    ],
)
def test_what_cannot_be_narrowed_is_not(root, command, test):
    assert not select(Check("tests", command), [test], root)


@pytest.mark.parametrize(("project", "program"), [("pytest", "pytest"), ("jest", "jest")])
def test_a_name_is_never_an_option_or_shell_syntax(root, project, program):
    need(program)
    names = ["--version", "$(touch x)", "'; touch x; '", "--outputFile=x", ".*", "("]
    only = select(Check("tests", program), names, sample(root, project))
    _, results = run(root, program, only=only)
    assert "passed" not in results.tests.values()
    assert not results.unfinished
    assert not (root / "x").exists()
