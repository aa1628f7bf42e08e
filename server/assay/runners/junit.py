"""JUnit XML, from any runner."""

from junitparser import Attr, Error, Failure, JUnitXml, JUnitXmlError, TestCase, TestSuite

from assay.runners.results import TestStatus
from assay.runners.tally import Tally, headline
from assay.runners.tracebacks import java_place, javascript_place, python_message, python_place


class _Case(TestCase):
    status, file, line = Attr(), Attr(), Attr()


class _Suite(TestSuite):
    file, failures, errors = Attr(), Attr(), Attr()


def read_junit(name: str, report: bytes, tally: Tally) -> None:
    """Add the tests in `report` to `tally`. A report that cannot be read is a failure."""
    known = len(tally.failures)
    try:
        counted = _read(_Suite.fromelem(JUnitXml.fromstring(report.lstrip())), tally)
    except (JUnitXmlError, SyntaxError, ValueError, LookupError, RecursionError) as error:
        tally.unfinished = True
        remedy = "Make the check's `junit` match only the reports that its command writes."
        tally.failure(name, f"{name} cannot be read as JUnit XML: {error}. {remedy}")
        return
    tally.unnamed_failures("the JUnit report", counted if len(tally.failures) == known else 0)


def _read(suite: _Suite, tally: Tally) -> int:
    """Record the tests at every depth, and give the most failures that any suite counts."""
    for case in suite.iterchildren(_Case):
        # node's runner gives every test the same class, and nests suites instead.
        owner = suite.name if case.classname in (None, "", "test") else case.classname
        name = case.name or "unnamed"
        name = tally.distinct(f"{owner}::{name}" if owner and owner != name else name)
        faults = [each for each in case.result if isinstance(each, Failure | Error)]
        skipped = case.is_skipped or case.status in ("skipped", "notrun", "disabled")
        tally.test(name, TestStatus.SKIPPED if skipped else TestStatus.PASSED)
        _fail(name, faults, case.file or suite.file, case.line, tally)
    # A suite that could not start holds its error itself.
    if faults := [*suite.iterchildren(Failure), *suite.iterchildren(Error)]:
        _fail(tally.distinct(suite.name or "unnamed"), faults, suite.file, None, tally)
    counts = [_read(inner, tally) for inner in suite.iterchildren(_Suite)]
    return max([_number(suite.failures) + _number(suite.errors), *counts])


def _fail(
    name: str, faults: list[Failure | Error], file: str | None, line: str | None, tally: Tally
) -> None:
    if not faults:
        return
    text, message = "".join(fault.text or "" for fault in faults), faults[0].message or ""
    if message in ("", "collection failure", "Failed"):
        message = python_message(text) or headline(text)
    places = (find(text, tally.places) for find in (javascript_place, python_place, java_place))
    stated = (tally.places.path(file or ""), _number(line) or None)
    tally.failed_test(name, message, next((place for place in places if place[0]), stated), text)


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0
