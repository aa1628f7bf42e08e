"""Which failures of a second opinion's tests are disagreements."""

import pytest

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.verdicts.opinion.causes import Cause, cause_of

IN_TEST = 'File "/p/tests/test_new.py", line 4, in test_it'
IN_CODE = f'{IN_TEST}\n  File "/p/src/calc.py", line 2, in add'
REAL, GUESSED, OWN = Cause.BEHAVIOUR, Cause.GUESSED_NAME, Cause.OWN_ERROR


@pytest.mark.parametrize(
    ("message", "detail", "cause"),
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
        ("AssertionError: False is not true", "self.assertTrue(hasattr(calc, 'half'))", GUESSED),
        ("NameError: name 'halve' is not defined", IN_TEST, OWN),
        ("calc.half is not a function", "", GUESSED),
        ("calk is not defined", "ReferenceError: calk is not defined\n at new.test.js:3:1", OWN),
        ("5 == 1", "AssertionError [ERR_ASSERTION]: 5 == 1\n at new.test.js:3:1", REAL),
        ("calk is not defined", "error: 'calk is not defined'\nname: 'ReferenceError'", OWN),
        ("FileNotFoundError: data.json", IN_TEST, OWN),
        ("failed on setup", "E fixture 'db' not found", OWN),
    ],
)
def test_the_cause(message, detail, cause):
    failure = Failure(TestId("test_it"), message, detail=detail)

    assert cause_of(failure, "Add `halve` to calc.", ["src/calc.py"]) is cause
