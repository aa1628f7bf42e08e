"""Reading JUnit XML, and merging it with the runner's own results, whose ids may differ."""

import re
from collections.abc import Mapping
from dataclasses import replace

from junitparser import Attr, Error, Failure, JUnitXml, JUnitXmlError, TestCase, TestSuite

from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.results import Results, TestStatus
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.registry import ECOSYSTEMS, SUFFIXES

_PARTS_COMPARED = 12


class _Case(TestCase):
    status, file, line = Attr(), Attr(), Attr()


class _Suite(TestSuite):
    file, failures, errors = Attr(), Attr(), Attr()


def with_junit(told: Tally, reports: Mapping[str, bytes]) -> Results:
    junit = Tally(told.places)
    junit.unfinished, junit.parse_id = not reports, _parse_id
    for name, report in sorted(reports.items()):
        _read_report(name, report, junit)
    return _merge(told.results(), junit.results(), probed=bool(told.reported))


def _parse_id(text: str) -> TestId:
    """A report's classes are dotted names, or else files."""
    test = parse_id(text, files=rf"[^:>]*(?:{'|'.join(map(re.escape, SUFFIXES))})")
    first, *rest = test.path
    return test if test.file else replace(test, path=(*first.split("."), *rest))


def _read_report(name: str, report: bytes, tally: Tally) -> None:
    """A report that cannot be read is a failure."""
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
        skipped = case.is_skipped or case.status in ("skipped", "notrun", "disabled")
        tally.test(name, TestStatus.SKIPPED if skipped else TestStatus.PASSED)
        if faults := [each for each in case.result if isinstance(each, Failure | Error)]:
            _fail(name, faults, case.file or suite.file, case.line, tally)
    # A suite that could not start holds its error itself.
    if faults := [*suite.iterchildren(Failure), *suite.iterchildren(Error)]:
        _fail(tally.distinct(suite.name or "unnamed"), faults, suite.file, None, tally)
    counts = [_read(inner, tally) for inner in suite.iterchildren(_Suite)]
    return max([_number(suite.failures) + _number(suite.errors), *counts])


def _fail(
    name: str, faults: list[Failure | Error], file: str | None, line: str | None, tally: Tally
) -> None:
    text, message = "".join(fault.text or "" for fault in faults), faults[0].message or ""
    causes = [each.cause(text, tally.places) for each in ECOSYSTEMS]
    if message in ("", "collection failure", "Failed"):
        message = causes[0][0] or headline(text)
    places = (place for _, place in causes)
    stated = (tally.places.path(file or ""), _number(line) or None)
    tally.failed_test(name, message, next((place for place in places if place[0]), stated), text)


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0


def _merge(told: Results, junit: Results, probed: bool) -> Results:
    """Everything in either, once.

    A probe's ids and places are better than a report's, and a report's better than printed ones.
    """
    names = {name: _key(name.text.split("::", 1)[-1], junit, name) for name in junit.tests}
    endings = {name: _endings(name, told) for name in told.tests}
    if probed:
        known = set().union(*endings.values())
        first, second = told, junit
        repeated = {name for name, key in names.items() if key in known}
    else:
        known = set(names.values())
        first, second = junit, told
        repeated = {name for name, keys in endings.items() if keys & known}
    tests = {name: status for name, status in second.tests.items() if name not in repeated}
    failures = {
        failure.test: failure for failure in second.failures if failure.test not in repeated
    }
    failures.update((failure.test, failure) for failure in first.failures)
    tests.update(item for item in first.tests.items() if tests.get(item[0]) != TestStatus.FAILED)
    return Results(
        tests=tests,
        failures=tuple(failures.values()),
        unnamed_passes=0 if junit.tests else told.unnamed_passes,
        unfinished=told.unfinished or junit.unfinished,
        complaints=told.complaints,
        left_unrun=told.left_unrun,
    )


def _key(text: str, results: Results, name: TestId) -> tuple[str, bool]:
    """A key for finding duplicates.

    It includes whether the test failed, so that a failure is never dropped as a duplicate of a
    passing test with the same name.
    """
    words = re.sub(r"\.py$| #\d+$|\W", "", text)
    return words, results.tests[name] is TestStatus.FAILED


def _endings(name: TestId, results: Results) -> set[tuple[str, bool]]:
    starts = [0, *(found.end() for found in re.finditer(r"::| > |\.", name.text))]
    return {_key(name.text[start:], results, name) for start in starts[:_PARTS_COMPARED]}
