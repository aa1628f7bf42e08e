"""Narrowed checks, run by the real runners."""

from assay.config.settings import Check
from assay.runners.selection import narrowed
from tests.results.support import run, sample


def test_pytest_runs_only_what_is_named(root):
    check = narrowed(Check("t", "pytest test_calc.py"), ["test_calc.py::test_p"], root)
    _, results = run(sample(root, "pytest"), check.run, env=check.env)
    assert set(results.tests) == {"test_calc.py::test_p[c]", "test_calc.py::test_p[a - b]"}
