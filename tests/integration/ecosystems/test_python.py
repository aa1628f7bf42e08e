"""Real pytest and unittest, watched by the probes."""

import pytest

from tests.integration.ecosystems.expected import PYTEST, UNITTEST
from tests.integration.ecosystems.support import failure, named, places, run, sample
from tests.support import projects

pytestmark = pytest.mark.slow

GO_ON = "--continue-on-collection-errors"
PASSING = "def test_a(): pass\n"
CASE = "import os, unittest\nclass A(unittest.TestCase):\n    def test_a(self): {}\n"


@pytest.mark.parametrize(
    "command",
    [
        ("python", "-m", "pytest", "-qq", "--tb=native", GO_ON),
        "pytest -q -n 2",
        f"pytest -qq --disable-plugin-autoload {GO_ON}",
        f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -qq {GO_ON}",
        f"PYTHONPATH=. pytest -q {GO_ON}",
        f"sh -c 'pytest -q {GO_ON}' || true",
    ],
)
def test_pytest_names_every_test(root, command):
    _, results = run(sample(root, "pytest"), command)
    PYTEST.holds_for(results)
    assert not results.unfinished


@pytest.mark.parametrize(
    "command", ["python -I -m pytest -q", "export PYTHONPATH=.; pytest -q"], ids=["I", "path"]
)
def test_a_pytest_out_of_the_probes_reach_runs_as_ever_and_is_counted(root, command):
    projects.write(root, {"test_a.py": PASSING})
    code, results = run(root, command)
    assert (code, results.unnamed_passes, results.unfinished) == (0, 1, False)


def test_paths_are_relative_to_the_root(root):
    sample(root / "service", "pytest")
    _, results = run(root, "pytest test_calc.py", cwd="service")
    assert places(results)["test_calc.py::TestBoom::test_boom"] == ("service/calc.py", 5)
    assert failure(results, "test_calc.py::test_add").message.startswith("assert -1 == 3")


def test_the_users_own_report_is_written_and_repeats_nothing(root):
    _, results = run(sample(root, "pytest"), f"pytest {GO_ON} --junitxml=r.xml", junit="r.xml")
    PYTEST.holds_for(results)
    assert 'name="test_ok"' in (root / "r.xml").read_text()


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest", {"test_b.py": "import os; os._exit(0)"}),
        ("pytest -q", {"test_b.py": "import os\ndef test_b(): os._exit(0)"}),
        ("pytest", {"test_b.py": "import pytest\ndef test_b(): pytest.exit('', returncode=0)"}),
        ("true && pytest -q", {"conftest.py": "import os; os._exit(0)"}),
        ("true && pytest -q", {"conftest.py": "raise SystemExit(0)"}),
        ("pytest", {"conftest.py": "def pytest_runtestloop(): return True"}),
        ("pytest", {"conftest.py": "def pytest_cmdline_main(): return 0"}),
        ("python -I -m pytest", {"conftest.py": "import os; os._exit(0)"}),
        ("python -m pytest", {"pytest.py": ""}),
        ("true && python -m unittest", {"test_b.py": "import os; os._exit(0)"}),
        ("true && python -m unittest test_b", {"test_b.py": "raise SystemExit(0)"}),
        ("true && python -m unittest", {"test_b.py": CASE.format("os._exit(0)")}),
    ],
)
def test_a_run_that_is_cut_short_with_status_0_is_unfinished(root, command, files):
    projects.write(root, {"test_a.py": PASSING, **files})
    code, results = run(root, command)
    assert (code, results.unfinished) == (0, True)


@pytest.mark.parametrize(
    "command",
    ["pytest --version && pytest", "pytest --co", "pytest -k nothing", "python -m unittest -h"],
)
def test_a_run_that_was_asked_for_no_tests_is_finished(root, command):
    _, results = run(projects.write(root, {"test_a.py": PASSING}), command)
    assert not results.unfinished
    assert not results.failures


def test_a_hook_that_resets_the_exit_status_hides_nothing(root):
    hook = "def pytest_sessionfinish(session): session.exitstatus = 0"
    projects.write(root, {"conftest.py": hook, "test_a.py": "def test_a(): assert 0"})
    code, results = run(root, "pytest")
    assert (code, places(results)) == (0, {"test_a.py::test_a": ("test_a.py", 1)})


def test_a_conftest_that_cannot_be_imported_is_placed(root):
    projects.write(root, {"conftest.py": "\nimport nope", "test_a.py": PASSING})
    _, results = run(root, "pytest")
    assert places(results) == {"conftest.py": ("conftest.py", 2)}
    assert "No module named 'nope'" in results.failures[0].message


def test_a_syntax_error_is_placed_in_the_file_that_has_it(root):
    projects.write(root, {"calc.py": "\n\ndef (", "test_a.py": "import calc"})
    _, results = run(root, "pytest")
    assert places(results) == {"test_a.py": ("calc.py", 3)}
    assert results.failures[0].message.startswith("SyntaxError")
    assert not results.unfinished


def test_runs_nested_in_a_test_are_not_the_checks(root):
    projects.write(
        root,
        """
        --- inner/test_inner.py
        import unittest
        class Inner(unittest.TestCase):
            def test_fails(self): self.fail()
        --- test_a.py
        import os, subprocess, sys, pytest
        def test_a():
            assert "scratch" not in os.environ.get("PYTHONPATH", "")
            assert subprocess.call([sys.executable, "-m", "pytest", "inner"]) == 1
            assert subprocess.call([sys.executable, "-m", "unittest"], cwd="inner") == 1
            assert pytest.main(["inner"]) == 1
        """,
    )
    code, results = run(root, "true && pytest -s test_a.py")
    assert (code, results.tests, results.failures) == (0, {"test_a.py::test_a": "passed"}, ())


@pytest.mark.parametrize("command", ["python -m unittest", "sh -c 'python -m unittest -b' || true"])
def test_unittest_names_every_test(root, command):
    _, results = run(sample(root, "unittest"), command)
    UNITTEST.holds_for(results)
    assert not results.unfinished


def test_a_script_with_its_own_unittest_runner_is_watched(root):
    start = "unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(A))"
    projects.write(root, {"check.py": CASE.format("pass") + start})
    _, results = run(root, "python check.py")
    assert (results.tests, results.unfinished) == ({"__main__.A.test_a": "passed"}, False)


def test_a_class_that_cannot_be_set_up_is_a_failure(root):
    source = CASE.format("pass") + "    @classmethod\n    def setUpClass(cls): 1 / 0\n"
    _, results = run(projects.write(root, {"test_a.py": source}), "python -m unittest")
    assert places(results) == {"setUpClass (test_a.A)": ("test_a.py", 5)}


def test_the_projects_own_sitecustomize_still_runs(root):
    files = {"site/sitecustomize.py": "MINE = 1"}
    files["test_a.py"] = CASE.format("import sitecustomize; assert sitecustomize.MINE")
    _, results = run(
        projects.write(root, files), "export PYTHONPATH=$PYTHONPATH:site; python -m unittest"
    )
    assert named(results, "passed") == {"test_a.A.test_a"}


def test_pytest_parses_no_source_for_a_unittest_failure_that_repeats(root):
    cases = "".join(f"    def test_{n}(self):\n        broken()\n" for n in range(3))
    text = f"import unittest\ndef broken():\n    1 / 0\nclass T(unittest.TestCase):\n{cases}"
    _, results = run(projects.write(root, {"test_it.py": text}), "python -m pytest")
    assert ["Traceback (most" in each.detail for each in results.failures] == [False, True, True]
    assert {(each.path, each.line) for each in results.failures} == {("test_it.py", 3)}
