"""The judge, on runs that are made up."""

from dataclasses import replace

import pytest

from assay.core.ids import parse_id
from assay.draft.hunk import Hunk
from assay.ecosystems.base.results import Failure, TestStatus
from assay.sandbox.denials import Denial
from assay.verdicts.guards.changed_checks import Role
from assay.verdicts.judge import judge
from assay.verdicts.observations import ChangeFacts, CheckRuns, Observations
from assay.verdicts.runs import Run
from assay.verdicts.verdict import Agreement, CheckResult, CheckStatus

SOURCE, TEST = Hunk("source", "calc.py"), Hunk("test", "test_calc.py")
CHANGE = ChangeFacts(
    hunks=(SOURCE,),
    paths=frozenset({"calc.py"}),
    changes_tests=False,
    roles={},
    flagged=frozenset(),
    unagreed=frozenset({"source"}),
    agreed=Agreement(),
)


def run(statuses, denial=None):
    """One letter for each test: p for passed, f for failed and s for skipped."""
    by_letter = {status[0]: status for status in TestStatus}
    tests = {parse_id(f"t::{n}"): by_letter[letter] for n, letter in enumerate(statuses)}
    failures = tuple(Failure(test, "no") for test in tests if tests[test] is TestStatus.FAILED)
    status = CheckStatus.FAILED if failures else CheckStatus.PASSED
    return Run(CheckResult("tests", status, int(bool(failures)), failures, tests, denial=denial))


def seen(before, after, change=CHANGE, denial=None, **more):
    return Observations(
        "f", (CheckRuns(run(after, denial), before=run(before), **more),), change=change
    )


@pytest.mark.parametrize(
    ("before", "after", "status", "evidence"),
    [
        ("pf", "pp", "passed", "red_to_green"),
        ("pp", "pp", "passed", "green_to_green"),
        ("pp", "pf", "failed", None),
        ("pf", "pf", "no_new_failures", None),
        ("pf", "fp", "failed", None),
        ("pf", "p", "unverified", None),
        ("pf", "ps", "unverified", None),
    ],
)
def test_the_runs_decide(before, after, status, evidence):
    verdict = judge(seen(before, after))
    assert (verdict.status, verdict.evidence) == (status, evidence)


@pytest.mark.parametrize(("old_tests", "status"), [("pp", "passed"), ("pf", "unverified")])
def test_a_pass_must_hold_without_the_changes_to_tests(old_tests, status):
    change = replace(CHANGE, hunks=(SOURCE, TEST), roles={"test": Role.TEST}, flagged={"test"})
    verdict = judge(seen("pf", "pp", change, without={frozenset({"test"}): run(old_tests)}))
    assert verdict.status == status
    assert verdict.to_agree == (Agreement({TEST.path: ""}) if status == "unverified" else None)


@pytest.mark.parametrize("after", ["pp", "pf"])
def test_lowered_checks_are_doubted_whether_or_not_old_failures_remain(after):
    verdict = judge(seen("pf", after, replace(CHANGE, lowered_checks="It drops a check.")))
    assert (verdict.status, verdict.reason) == ("unverified", "It drops a check.")


def test_a_run_under_changing_files_vouches_for_no_tree():
    verdict = judge(replace(seen("pf", "pp"), files_changed=True))
    assert (verdict.status, verdict.is_void) == ("unverified", True)


@pytest.mark.parametrize(("certain", "status"), [(True, "unverified"), (False, "no_new_failures")])
def test_an_old_failure_that_the_sandbox_caused(certain, status):
    verdict = judge(seen("pf", "pf", denial=Denial("It was blocked", certain=certain)))
    assert verdict.status == status and verdict.reason.endswith("It was blocked.")
