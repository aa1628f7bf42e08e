"""Which failures of a second opinion's tests are disagreements."""

import pytest

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.verdicts.opinion.causes import Cause, Given, cause_of
from assay.verdicts.opinion.records import WrittenTests

FILE = "tests/test_new.py"
IN_TEST = f'File "{FILE}", line 2, in test_it'
IN_CODE = f'{IN_TEST}\n  File "src/calc.py", line 2, in add'
IN_GO = "panic: x\n\t/usr/go/src/runtime/panic.go:860 +0x13a\n\tnew_test.go:6 +0x25"
REAL, GUESSED, OWN = Cause.BEHAVIOUR, Cause.GUESSED_NAME, Cause.OWN_ERROR


def cause(message, detail=IN_TEST, line="check(calc)", before=None):
    failure = Failure(TestId("test_it"), message, FILE, 2, detail)
    tests = [WrittenTests(FILE, None, f"def test_it():\n    {line}\n\ndef test_next(calc): ...\n")]
    sources = ["src/calc.py", "panic.go"]
    given = Given("Add `halve` to calc.", tests, sources, lambda name, _: name in ("add", "size"))
    return cause_of(failure, given, before and Failure(failure.test, before))


@pytest.mark.parametrize(
    ("message", "detail", "expected"),
    [
        ("AssertionError: 1 != 2", IN_TEST, REAL),
        ("assert 1 == 2", "tests/test_new.py:4: AssertionError", REAL),
        ("Failed: DID NOT RAISE <class 'ValueError'>", IN_TEST, REAL),
        ("Error: expect(received).toBe(expected)", "at new.test.js:3:1", REAL),
        ("got 1, want 2", "new_test.go:9", REAL),
        ("AttributeError: 'NoneType' object has no attribute 'strip'", IN_CODE, REAL),
        ("AttributeError: module 'calc' has no attribute 'halve'", IN_TEST, REAL),
        ("AttributeError: module 'calc' has no attribute 'half'", IN_TEST, GUESSED),
        ("TypeError: add() got an unexpected keyword argument 'strict'", IN_TEST, GUESSED),
        ("TypeError: calc.half is not a function", "at new.test.js:3:1", GUESSED),
        ("NameError: name 'halve' is not defined", IN_TEST, OWN),
        ("NameError: name 'x' is not defined", f"{IN_CODE}\n{IN_TEST}", OWN),
        ("calc.half is not a function", "", GUESSED),
        ("calk is not defined", "ReferenceError: calk is not defined\n at new.test.js:3:1", OWN),
        ("5 == 1", "AssertionError [ERR_ASSERTION]: 5 == 1\n at new.test.js:3:1", REAL),
        ("calk is not defined", "error: 'calk is not defined'\nname: 'ReferenceError'", OWN),
        ("FileNotFoundError: data.json", IN_TEST, OWN),
        ("KeyError: 1", f"{IN_TEST}\n---- Captured log call ----\nINFO src/calc.py:3 hello", OWN),
        ("failed on setup", "E fixture 'db' not found", OWN),
        ("_queue.Empty", IN_TEST, OWN),
        ("SystemExit: 3", IN_TEST, OWN),
        ("calc.Refused: 3", IN_CODE, REAL),
        ("OSError: [Errno 101] Network is unreachable", IN_CODE, OWN),
        ("TypeError: add() takes 2 positional arguments but 3", f"{IN_CODE}\n f(*a)", OWN),
        ("Error: ENOENT: no such file or directory, open 'x'", "at new.test.js:3:1", OWN),
        ("Error: ENOENT: no such file or directory, open 'x'", IN_CODE, REAL),
        ("open none.json: no such file or directory", "new_test.go:5", OWN),
        ("panic: assignment to entry in nil map", IN_GO, OWN),
        ("panic: assignment to entry in nil map", f"{IN_GO}\n\tpanic.go:3 +0x1", REAL),
    ],
)
def test_by_the_error(message, detail, expected):
    assert cause(message, detail) is expected


@pytest.mark.parametrize(
    ("line", "message", "expected"),
    [
        ("self.assertTrue(hasattr(calc, 'half'))", "AssertionError: False is not true", GUESSED),
        ("assert getattr(calc, 'half', None)", "assert None", GUESSED),
        ("assert 'halve' in dir(calc)", "assert 'halve' in ['add']", REAL),
        ("expect(stats(1).total).toBe(1)", "Error: expect()\nReceived: undefined", GUESSED),
        ("expect(stats(1).size).toBe(1)", "Error: expect()\nReceived: undefined", REAL),
        ("expect(calc.add(1)).not.toBeUndefined()", "Error: expect()\nReceived: undefined", REAL),
        ("assert 1 == 2", "assert 1 == 2", OWN),
        ("self.fail('Not written yet')", "AssertionError: Not written yet", OWN),
        ("self.assertEqual(self.sum, 2)", "AssertionError: 1 != 2", REAL),
        ("assert f'{calc}' == '2'", "assert '1' == '2'", REAL),
    ],
)
def test_by_the_line_that_fails(line, message, expected):
    assert cause(message, line=line) is expected


@pytest.mark.parametrize(
    ("message", "line", "expected"),
    [
        ("TypeError: f() got an unexpected keyword argument 'strict'", "f(strict=1)", GUESSED),
        ("FileNotFoundError: No such file or directory: 'data/a.txt'", "load('data/a.txt')", OWN),
    ],
)
def test_a_mistake_that_the_code_only_passes_on_is_still_the_tests(message, line, expected):
    assert cause(message, IN_CODE, line) is expected
    assert cause(message, IN_CODE, "add(1)") is REAL


def test_none_in_place_of_a_result_counts_only_if_the_change_brought_it():
    message = "AttributeError: 'NoneType' object has no attribute 'strip'"
    assert cause(message, before="ValueError: empty") is REAL
    assert cause(message, before=message) is OWN
