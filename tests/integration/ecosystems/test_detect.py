import pytest

from assay.ecosystems.detect import detect
from tests.integration.ecosystems.support import named, run
from tests.support import projects
from tests.support.programs import need

PYTEST = "python -m pytest --continue-on-collection-errors"
TEST = "from calc import ONE\ndef test_a(): assert ONE"
CASE = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self): pass"
NPM = '{"scripts": {"test": "jest"}}'


def commands(root, files):
    return [check.run for check in detect(projects.write(root, files))]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"calc.py": "", "pyproject.toml": "[project]"}, []),
        ({"node_modules/a/test_a.py": TEST, "e/pyvenv.cfg": "", "e/test_a.py": TEST}, []),
        ({"pyproject.toml": "[tool.pytest.ini_options\nbroken"}, [PYTEST]),
        ({"requirements-dev.txt": "pytest".encode("utf-16"), "test_a.py": CASE}, [PYTEST]),
        ({"test_a.py": CASE}, ["python -m unittest"]),
        ({"runtests.py": "", "app/tests/cache.py": CASE}, ["python runtests.py"]),
        ({"runtests.py": "import django", "test_a.py": CASE}, ["python runtests.py"]),
        ({"runtests.py": "", "test_a.py": CASE}, ["python -m unittest"]),
        ({"manage.py": "", "app/tests.py": CASE}, ["python manage.py test"]),
        ({"package.json": "\ufeff" + NPM}, ["npm test"]),
        ({"package.json": NPM, "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": NPM, "bun.lock": ""}, ["bun run test"]),
        ({"package.json": NPM[:-1] + ', "packageManager": "yarn@4.1.0"}'}, ["yarn test"]),
        ({"package.json": NPM.replace("jest", "echo Error: no test specified && exit 1")}, []),
        ({"package.json": "{"}, []),
        ({"package.json": '{"scripts": [1]}'}, []),
        ({"Cargo.toml": b"\xff["}, ["cargo test --no-fail-fast"]),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace --no-fail-fast"]),
        ({"go.mod": ""}, ["go test ./..."]),
        ({"go.work": "use (\n\t./a\n\t./b\n)"}, ["go test ./a/... ./b/..."]),
        ({"Makefile": "all:\n\tcc a.c\ncheck: all\r\n\t./a.out"}, ["make check"]),
        ({"Makefile": ".PHONY: test\ntest := 1\nall:\n\tcc a.c"}, []),
        ({"go.mod": "", "Makefile": "test:\n\t./smoke.sh"}, ["go test ./...", "make test"]),
        ({"go.mod": "", "Makefile": "test: unit\nunit:\n\t$(GO) test ./..."}, ["go test ./..."]),
        ({"go.mod": "", "Makefile": "T = a\ntest: $(T)\na:\n\tgo test"}, ["go test ./..."]),
        ({"go.mod": "", "Makefile": "test:\n\t$(MAKE) a\na:\n\tgo test"}, ["go test ./..."]),
        ({"test_a.py": TEST, "Makefile": "RUN := pytest\ntest:\n\t$(RUN) -q"}, [PYTEST]),
    ],
)
def test_the_files_decide_the_checks(root, files, expected):
    assert commands(root, files) == expected


def test_a_uv_project_runs_through_uv_and_leaves_its_virtualenv_as_it_is(root):
    need("uv")
    assert commands(root, {"uv.lock": "", "test_a.py": TEST}) == [f"uv run {PYTEST}"]
    assert commands(root, {".venv/pyvenv.cfg": ""}) == [f"uv run --no-sync {PYTEST}"]


def test_a_project_in_many_languages_gets_a_check_for_each(root):
    files = {"test_a.py": TEST, "package.json": NPM, "Cargo.toml": "", "go.mod": ""}
    checks = detect(projects.write(root, {**files, "Makefile": "test:\n\t./smoke.sh"}))
    assert [check.name for check in checks] == ["pytest", "node", "cargo", "go", "make"]


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_a.py": TEST},
        {"tests/test_a.py": CASE},
        {"tests/test_a.py": CASE, "tests/__init__.py": ""},
        {"a_test.py": CASE},
        {"tests/unit/test_a.py": CASE, "tests/slow/test_b.py": CASE},
    ],
)
def test_the_detected_command_runs_every_test_of_a_flat_project(root, files):
    (check,) = detect(projects.write(root, {"calc.py": "ONE = 1", **files}))
    code, results = run(root, check.run)
    assert (code, len(named(results, "passed"))) == (0, sum(map(bool, files.values())))
