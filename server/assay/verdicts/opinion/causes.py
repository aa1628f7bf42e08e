"""Whether a test's failure says something about the change, or only about the test."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from assay.ecosystems.base.results import Failure
from assay.verdicts.opinion.records import WrittenTests
from assay.verdicts.opinion.written import (
    body_of,
    failing_lines,
    frames_in,
    is_named_in,
    traceback_of,
)

_NAME = r"""[`'"‘]?([\w.$:/@-]*\w)"""
_MISSING = re.compile(
    rf"(?:cannot import name|(?<!'NoneType' object )has no attribute|does not have the attribute"
    rf"|No module named|unexpected keyword argument|Cannot find (?:module|package)|an export named"
    rf"|undefined:|has no (?:exported member|field or method)|unknown field|unresolved import"
    rf"|no method named|cannot find (?:function|value|type|struct)|undefined (?:method|function)"
    rf"|uninitialized constant|symbol: +(?:method|class|variable)) {_NAME}"
    rf"|([\w$]+)\)? is not a (?:function|constructor)"
)
_LOOKS_FOR = re.compile(r"""(?:has|get)attr\([^,()]+, *['"](\w+)|['"](\w+)['"] in dir\(""")
_NOTHING = re.compile(r"\b(?:undefined|None)\b")
_MEMBER = re.compile(r"""\.(?!length\b)([A-Za-z_$][\w$]*)\s*[,)]|\.get\(['"](\w+)['"]\)""")
"""A property or a key, which gives `undefined` or None and no error if it does not exist."""

_EXCEPTION = re.compile(r"\b(?:\w+(?:\.|::|\\)){0,9}(\w*(?:Error|Exception)|panic(?=: ))\b")
_IN_PYTHON = re.compile(r"(?:(?:[\w<>]+\.){1,9}|(?=[A-Z]))(\w+)(?:: |\n|$)")
_IN_TAP = re.compile(rf"^ *name: ['\"]{_EXCEPTION.pattern}", re.MULTILINE)
_ASSERTION = re.compile(r"Assert|Expectation|Comparison|^Error$|^Failed$|^FAILURE$")
_SYSTEM_CODE = re.compile(r"(?:Error: )?(?:\w+ )?(E(?:NOENT|ACCES|PERM|ISDIR|NOTDIR|EXIST|ROFS))\b")
_SYSTEM_TEXT = re.compile(r"\w+ \S+: (?:no such file or directory|permission denied)$")
_NO_NETWORK = re.compile(
    r"\bE(?:CONNREFUSED|NETUNREACH|AI_AGAIN|NOTFOUND)\b|(?i:network is unreachable|no such host"
    r"|connection refused|in name resolution|name or service not known|nodename nor servname)"
)
_NO_FILE = re.compile(r"(?i)no such file or directory[^'\n]{0,20}'(?:[^'\n]*[/\\])?([^'\n/\\]+)'")
_ABOUT_ABSENCE = re.compile(r"(?i)missing|absent|exist|not ?found|no such|ENOENT|creat")
_FIXTURE = re.compile(r"fixture '\w+' not found")
_ARITY = re.compile(r"\(\) (?:takes .{1,40} positional argument|missing \d+ required)")
_FORWARDS = re.compile(r"[(,] ?\*\w+")
_LITERAL = re.compile(r"""(?m)#.*|^\s*//.*|"[^"\n{]*"|'[^'\n{]*'""")
_CONSTANT_CHECK = re.compile(
    r"\b(?:self\.(?:assert(?:Equal|True|False)|fail)|pytest\.fail|assert\.\w+|t\.(?:Fatal|Error)f?"
    r"|expect|assert|new Error|raise AssertionError|testing\.T"
    r"|def|func|function|async|self|it|t|test|throw|if|is|not|None|null|[Tt]rue|[Ff]alse)\b"
    r"|\)\.to[A-Z]\w*"
)


class Cause(StrEnum):
    """Why a test fails. The values finish a sentence that begins with the test's name."""

    BEHAVIOUR = "fails"
    GUESSED_NAME = "assumes a name that the task does not give"
    OWN_ERROR = "fails for a reason of its own"
    FLAKY = "is flaky"
    UNFINISHED = "did not run to its end on the change"


@dataclass(frozen=True)
class Given:
    """What the tests were written from, and the tests."""

    task: str
    tests: Sequence[WrittenTests]
    sources: Collection[str]
    """The paths of the project's files that are not tests."""
    base_has: Callable[[str, Collection[str]], bool]
    """Whether a name is in any of those files, as they were before the change."""


def exception_of(failure: Failure) -> str | None:
    """The class or code of the error that ended a test, unless that was a failed assertion."""
    message, detail = failure.message.strip(), traceback_of(failure)
    # Some runners name the class only in the traceback, before the same message.
    in_traceback = rf"{_EXCEPTION.pattern}(?: \[\w+\])?:\s+{re.escape(message[:40])}"
    found = (
        _SYSTEM_CODE.match(message)
        or _EXCEPTION.match(message)
        or re.search(in_traceback, detail)
        or _IN_TAP.search(detail)
        or (_IN_PYTHON.match(message) if (failure.path or "").endswith(".py") else None)
    )
    return found[1] if found and not _ASSERTION.search(found[1]) else None


def cause_of(failure: Failure, given: Given, before: Failure | None = None) -> Cause:
    """`before` is how the same test failed on the base."""
    message, traceback = failure.message.strip(), traceback_of(failure)
    raised = exception_of(failure)
    if _FIXTURE.search(f"{message}\n{traceback}") or _NO_NETWORK.search(message):
        return Cause.OWN_ERROR
    said = f"{message}\n{traceback}" if failure.did_not_load else message
    missing = [re.split(r"[.:/]", name)[-1] for name in _found(_MISSING, said)]
    guessed = [name for name in missing if not is_named_in(given.task, name)]
    if raised and (through := {path for path, _ in frames_in(failure, given.sources)}):
        return _of_error_in_code(failure, given, guessed, through)
    if guessed or (not raised and _looks_for_a_guess(failure, given)):
        return Cause.GUESSED_NAME
    # The change now gives None where the test needs a value.
    if missing or ("'NoneType' object" in message and before and before.message != failure.message):
        return Cause.BEHAVIOUR
    is_error = raised or failure.did_not_load or _SYSTEM_TEXT.search(message[-500:])
    return Cause.OWN_ERROR if is_error or _uses_no_code(failure, given) else Cause.BEHAVIOUR


def _of_error_in_code(
    failure: Failure, given: Given, guessed: Sequence[str], through: Collection[str]
) -> Cause:
    """The code may only have passed on the test's mistake, as a decorator or a callback does."""
    if any(_is_the_tests(name, given, through) for name in guessed):
        return Cause.GUESSED_NAME
    # The test names a data file that it never made, and the task is not about missing files.
    file = None if _ABOUT_ABSENCE.search(given.task) else _NO_FILE.search(failure.message)
    if file and _is_the_tests(file[1], given, through):
        return Cause.OWN_ERROR
    is_typo = exception_of(failure) in ("NameError", "ReferenceError")
    if is_typo and any(each.path == failure.path for each in given.tests):
        return Cause.OWN_ERROR
    last_frame = traceback_of(failure).rpartition(failure.path or "\0")[2]
    is_bad_call = _ARITY.search(failure.message) and _FORWARDS.search(last_frame)
    return Cause.OWN_ERROR if is_bad_call else Cause.BEHAVIOUR


def _is_the_tests(name: str, given: Given, sources: Collection[str]) -> bool:
    is_written = any(is_named_in(each.added, name) for each in given.tests)
    return is_written and not (is_named_in(given.task, name) or given.base_has(name, sources))


def _looks_for_a_guess(failure: Failure, given: Given) -> bool:
    """Whether an assertion failed for want of a name that the test made up."""
    lines = failing_lines(failure, given.tests)
    names = _found(_LOOKS_FOR, f"{failure.message}\n{lines}")
    if _NOTHING.search(failure.message):
        names += [
            name for name in _found(_MEMBER, lines) if not given.base_has(name, given.sources)
        ]
    return not all(is_named_in(given.task, name) for name in names)


def _uses_no_code(failure: Failure, given: Given) -> bool:
    """Whether the whole test is like `assert False`, which no change could make pass."""
    body = _LITERAL.sub("", body_of(failure, given.tests))
    names = set(re.findall(r"\b[^\W\d]\w*", _CONSTANT_CHECK.sub("", body)))
    return bool(body) and names <= {failure.test.name}


def _found(pattern: re.Pattern[str], text: str) -> list[str]:
    return [first or second for first, second in pattern.findall(text)]
