"""JUnit XML, from any runner."""

from dataclasses import dataclass, field
from xml.parsers import expat

from assay.runners.project_paths import Place
from assay.runners.results import TestStatus
from assay.runners.tally import DETAIL_CHARACTERS, Tally, headline
from assay.runners.tracebacks import (
    java_place,
    javascript_place,
    python_message,
    python_place,
)

_FAULTS = ("failure", "error")
_NOT_RUN = ("skipped", "notrun", "disabled")


@dataclass
class _Case:
    attributes: dict[str, str]
    status: TestStatus = TestStatus.PASSED
    message: str = ""
    text: list[str] = field(default_factory=list)
    room: int = 8 * DETAIL_CHARACTERS


def read_junit(name: str, report: bytes, tally: Tally) -> None:
    """Add the tests in `report` to `tally`. A report that cannot be read is a failure."""
    reading = _Reading(tally)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = reading.start
    parser.EndElementHandler = reading.end
    parser.CharacterDataHandler = reading.text
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(report.lstrip(), True)
        if not reading.suites_seen:
            raise ValueError("it has no testsuite element")
    except (expat.ExpatError, ValueError, LookupError) as error:
        tally.unfinished = True
        remedy = "Make the check's `junit` match only the reports that its command writes."
        tally.failure(name, f"{name} cannot be read as JUnit XML: {error}. {remedy}")


def _refuse_entity(*_: object) -> None:
    # No runner declares entities, and a few nested ones can expand to gigabytes.
    raise ValueError("it declares an entity")


class _Reading:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._suites: list[dict[str, str]] = []
        self._case: _Case | None = None
        self._in_fault = False
        self._own_case = False
        self._counted = self._named = 0
        self.suites_seen = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("testsuite", "testsuites"):
            self.suites_seen = True
            if not self._suites:
                self._counted = self._named = 0
            self._suites.append(attributes)
            counted = sum(_number(attributes.get(key)) or 0 for key in ("failures", "errors"))
            self._counted = max(self._counted, counted)
        elif tag == "testcase":
            skipped = attributes.get("status") in _NOT_RUN
            self._case = _Case(attributes, TestStatus.SKIPPED if skipped else TestStatus.PASSED)
        elif tag in _FAULTS:
            # A suite that could not start holds its error itself.
            self._own_case = self._case is None
            self._case = self._case or _Case(self._suites[-1] if self._suites else {})
            self._case.status, self._in_fault = TestStatus.FAILED, True
            self._case.message = self._case.message or attributes.get("message", "")
        elif tag == "skipped" and self._case and self._case.status is TestStatus.PASSED:
            self._case.status = TestStatus.SKIPPED

    def text(self, text: str) -> None:
        if self._case and self._in_fault and self._case.room > 0:
            self._case.text.append(text[: self._case.room])
            self._case.room -= len(text)

    def end(self, tag: str) -> None:
        if tag in _FAULTS:
            self._in_fault = False
        if self._case and (tag == "testcase" or (tag in _FAULTS and self._own_case)):
            self._record(self._case)
            self._case = None
        elif tag in ("testsuite", "testsuites"):
            self._suites.pop()
            if not self._suites and not self._named:
                self._tally.unnamed_failures("the JUnit report", self._counted)

    def _record(self, case: _Case) -> None:
        owner = case.attributes.get("classname", "")
        # node's runner gives every test the same class, and nests suites instead.
        if owner in ("", "test") and self._suites:
            owner = self._suites[-1].get("name", "")
        name = case.attributes.get("name", "unnamed")
        name = self._tally.distinct(f"{owner}::{name}" if owner not in ("", name) else name)
        if case.status is not TestStatus.FAILED:
            self._tally.test(name, case.status)
            return
        self._named += 1
        text = "".join(case.text)
        vague = case.message in ("", "collection failure", "Failed")
        message = (python_message(text) or headline(text)) if vague else case.message
        self._tally.failed_test(name, message, self._place(case, text), text)

    def _place(self, case: _Case, text: str) -> Place:
        places = self._tally.places
        for find in (javascript_place, python_place, java_place):
            if (place := find(text, places))[0]:
                return place
        suite = self._suites[-1] if self._suites else {}
        file = case.attributes.get("file") or suite.get("file", "")
        return places.path(file), _number(case.attributes.get("line"))


def _number(text: str | None) -> int | None:
    return int(text) or None if text and text.isdecimal() and len(text) < 10 else None
