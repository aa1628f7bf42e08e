"""Whether a test's failure says something about the change, or only about the test. It is pure."""

import re
from collections.abc import Collection
from enum import StrEnum

from assay.ecosystems.base.results import Failure

_NAME = r"""[`'"‘]?([\w.$:/@-]*\w)"""
_MISSING = re.compile(
    rf"(?:cannot import name|has no attribute|does not have the attribute|No module named"
    rf"|unexpected keyword argument|Cannot find (?:module|package)|an export named|undefined:"
    rf"|has no (?:exported member|field or method)|unknown field|unresolved import|no method named"
    rf"|cannot find (?:function|value|type|struct)|undefined (?:method|function)"
    rf"|uninitialized constant|symbol: +(?:method|class|variable)) {_NAME}"
    rf"|([\w$]+)\)? is not a (?:function|constructor)"
)
_LOOKS_FOR = re.compile(r"""hasattr\([^,()]+, *['"](\w+)""")
_EXCEPTION = re.compile(r"\b(?:\w+(?:\.|::|\\)){0,9}(\w*(?:Error|Exception)|StopIteration)\b")
_IN_TAP = re.compile(rf"^ *name: ['\"]{_EXCEPTION.pattern}", re.MULTILINE)
_ASSERTION = re.compile(r"Assert|Expectation|Comparison|^Error$")
_FRAME = re.compile(r"""([\w./\\@-]+\.\w+)(?:", line |:)\d+""")
_MAX_DETAIL = 20_000
_FIXTURE = re.compile(r"fixture '\w+' not found")


class Cause(StrEnum):
    """Why a test fails. The values finish a sentence that begins with the test's name."""

    BEHAVIOUR = "fails"
    GUESSED_NAME = "assumes a name that the task does not give"
    OWN_ERROR = "fails for a reason of its own"
    FLAKY = "is flaky"


def exception_of(failure: Failure) -> str | None:
    """The class of the exception that ended a test, unless that was a failed assertion."""
    message = failure.message.strip()
    # Some runners name the class only in the traceback, before the same message.
    in_traceback = rf"{_EXCEPTION.pattern}(?: \[\w+\])?:\s+{re.escape(message[:40])}"
    detail = failure.detail[:_MAX_DETAIL]
    found = _EXCEPTION.match(message) or re.search(in_traceback, detail) or _IN_TAP.search(detail)
    return found[1] if found and not _ASSERTION.search(found[1]) else None


def is_named_in(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def cause_of(failure: Failure, task: str, sources: Collection[str]) -> Cause:
    """`sources` are the paths of the project's files that are not tests."""
    said = f"{failure.message}\n{failure.detail}"
    if _FIXTURE.search(said):
        return Cause.OWN_ERROR
    raised = exception_of(failure)
    if raised and _passes_through(failure.detail, sources):
        return Cause.BEHAVIOUR
    if failure.did_not_load:
        names = [first or second for first, second in _MISSING.findall(said)]
    else:
        names = [first or second for first, second in _MISSING.findall(failure.message)]
        names += [] if raised else _LOOKS_FOR.findall(said)
    if not all(is_named_in(task, re.split(r"[.:/]", name)[-1]) for name in names):
        return Cause.GUESSED_NAME
    return Cause.OWN_ERROR if (raised or failure.did_not_load) and not names else Cause.BEHAVIOUR


def _passes_through(traceback: str, sources: Collection[str]) -> bool:
    """A frame's path may be absolute, or only a file's name."""
    frames = {"/" + path.replace("\\", "/") for path in _FRAME.findall(traceback)}
    paths = [f"/{path}" for path in sources]
    return any(frame.endswith(path) or path.endswith(frame) for frame in frames for path in paths)
