"""What the model reads of a failing check."""

import pytest

from assay.agent.failures import account
from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.verdicts.verdict import CheckResult, CheckStatus
from tests.integration.ecosystems.support import failure, named, run
from tests.support import projects
from tests.support.programs import need

ROOM = 10_000
LONG = "https://cdn.example.com/files/report.final.version."


def told(failures, output=""):
    check = CheckResult("tests", CheckStatus.FAILED, 1, tuple(failures), output=output)
    return account(check, ROOM)


def test_a_broad_break_is_one_cause_and_one_rich_traceback(root):
    files = """
        --- calc.py
        def add(a): return operator.add(a, a)
        def neg(a): return operator.neg(a)
        --- test_calc.py
        import calc, pytest
        @pytest.mark.parametrize("n", range(30))
        @pytest.mark.parametrize("name", ["add", "neg"])
        def test_many(name, n): getattr(calc, name)(n)
        def test_other():
            print("the cart is empty")
            assert [1, 2] == [1, 3]
        def test_ok(): pass
    """
    _, results = run(projects.write(root, files), "pytest")
    assert (len(named(results, "failed")), len(named(results, "passed"))) == (61, 1)
    assert sum(f.detail.startswith("Traceback") for f in results.failures) == 58
    assert "pluggy" not in "".join(f.detail for f in results.failures)
    text = told(results.failures)
    assert text.count("FAILED") == 2
    for part in (
        "operator.add(a, a)",
        "59 more tests",
        "the cart is empty",
        "index 1 diff: 2 != 3",
    ):
        assert part in text


def test_vitests_diff_and_log_are_whole(root):
    need("vitest")
    test = f"it('a ', () => {{ console.log('seen'); expect('{LONG}pdf').toBe('{LONG}txt') }})\n"
    config = "export default {test: {projects: [{test: {name: 'unit web', globals: true}}]}}"
    files = {"a.test.mjs": test + test.replace("pdf", "doc"), "vitest.config.mjs": config}
    _, results = run(projects.write(root, files), "vitest run --globals")
    text = told(results.failures)
    assert all(f'"{LONG}{end}"' in text for end in ("pdf", "doc", "txt"))
    assert "Logged:\nseen" in text


def test_jests_diff_and_log_are_whole(root):
    need("jest")
    test = f"it('a', () => {{ console.log(6 * 7); expect(['{LONG}pdf']).toEqual([]) }})"
    _, results = run(projects.write(root, {"package.json": "{}", "a.test.js": test}), "jest")
    detail = failure(results, "a.test.js > a").detail
    assert f'+   "{LONG}pdf"' in detail
    assert "42" in detail.partition("Logged:")[2]


def test_an_error_that_a_test_only_quotes_has_the_same_cause():
    quoted = """assert 1 == 0\n + where 1 = <Result NameError("name 'x' is not defined")>.code"""
    raised = Failure(TestId("b"), "NameError: name 'x' is not defined", "a.py", 3, "the traceback")
    text = told([Failure(TestId("a"), quoted, "test_a.py", 9, "no help"), raised])
    assert (text.count("FAILED"), "the traceback" in text, "no help" in text) == (1, True, False)


def test_the_echoes_of_a_broad_break_are_only_counted():
    broad = [
        Failure(TestId(f"a{n}"), "NameError: no", "a.py", n + 1, "the traceback") for n in range(90)
    ]
    echoes = [
        Failure(TestId(f"b{n}"), "assert '' == 'b'", "b.py", n + 1, "no help") for n in range(40)
    ]
    text = told(echoes + broad)
    assert all(part in text for part in ("the traceback", "89 more tests", "the other 40"))
    assert "no help" not in text


def test_new_failures_come_first_and_everything_fits_or_is_counted():
    old = [Failure(TestId(f"old{n}"), "no", "a.py", 1, "d", preexisting=True) for n in range(50)]
    new = [Failure(TestId(f"new{n}"), f"no {n}", "b.py", n + 1, "line\n" * 900) for n in range(500)]
    text = told(old + new)
    assert text.startswith("FAILED new0")
    assert len(text) <= ROOM
    assert text.endswith(f"… and {550 - text.count('FAILED')} more.")


def test_output_that_nothing_was_read_from_keeps_both_ends():
    text = told([Failure(TestId("tests"), "exited with status 2")], f"first\n{'x' * 50_000}\nlast")
    assert "first" in text
    assert text.endswith("last")
    assert len(text) <= ROOM


@pytest.mark.parametrize(("received", "is_explained"), [("* note", True), ("* nose", False)])
def test_a_diff_that_shows_no_difference_is_explained(received, is_explained):
    failure = Failure(TestId("note"), "Snapshot mismatched", detail=f"- * note\n+ {received}")
    assert ("colour codes" in told([failure])) is is_explained
