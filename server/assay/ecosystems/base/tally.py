"""Gathering what the runners of one check reported."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from assay.core.ids import TestId
from assay.ecosystems.base.frames import own_frames
from assay.ecosystems.base.project_paths import NOWHERE, Place, Places
from assay.ecosystems.base.results import Failure, Results, TestStatus

MESSAGE_CHARACTERS = 1000
DETAIL_CHARACTERS = 8000
DETAILED_FAILURES = 1000
"""Later failures keep their message and place only, which bounds memory."""

_MAX_SUBTESTS = 2000
_ADDRESS = re.compile(r" at 0x\w+")
_POSITION = re.compile(r"\b(lines? )\d+|(\.\w{1,10}):\d+(?::\d+)?")
_WEIGHT = {TestStatus.SKIPPED: 0, TestStatus.PASSED: 1, TestStatus.FAILED: 2}
_ESCAPE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")


def _shorten(text: str, limit: int) -> str:
    if len(text) > limit:
        text = f"{text[: limit // 2]}\n[...]\n{text[-limit // 2 :]}"
    return text


def uncoloured(text: str) -> str:
    return _ESCAPE.sub("", text)


def headline(text: str) -> str:
    """The first line of `text` that says something."""
    return text.strip().partition("\n")[0].strip()


class Tally:
    def __init__(self, places: Places, command: str = "") -> None:
        self.places = places
        self.command = command
        self.tests: dict[str, TestStatus] = {}
        self.failures: dict[str, Failure] = {}
        self.unnamed_passes = 0
        self.unfinished = False
        self.reported: set[str] = set()
        """The runners whose tests a probe has named."""
        self.runs: Counter[str] = Counter()
        """How often each runner is known to have run."""
        self.counted: Counter[str] = Counter()
        """How many failures each runner has said there are, apart from its reports."""
        self.left_unrun: str | None = None
        self.closed: set[str] = set()
        """The runners whose printed summary was seen."""
        self.verbose: set[str] = set()
        """The runners that have been seen to name each test that they start."""
        self.dotted_passes = 0
        """Those of `unnamed_passes` that a runner showed as dots, and that its summary repeats."""
        self.dots_stopped = False
        """Whether the dots ended short of the last test, with no summary after them."""
        self.complaints: list[str] = []
        self.parse_id: Callable[[str], TestId] = TestId
        """The id parser of the runner whose report is being read."""
        self.failed_to_load = "(?!)"
        """That runner's pattern for the start of an error about a file that failed to load."""
        self._ids: dict[str, TestId] = {}
        self._uses: Counter[str] = Counter()
        self._findings: set[tuple[str, str]] = set()

    def unless_reported(self, runner: str) -> "Tally":
        """The tally for `runner`'s printed output: a throwaway one if a probe already reported."""
        return Tally(self.places) if runner in self.reported else self

    def distinct(self, name: str) -> str:
        """An id for one more thing called `name`."""
        name = self._clean(name)
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name} #{self._uses[name]}"

    def test(self, name: str, status: TestStatus) -> None:
        """Record a test. Of several reports on one test, a failure outweighs the rest."""
        name = self._id(name).text
        self.tests[name] = max(status, self.tests.get(name, status), key=_WEIGHT.__getitem__)

    def failed_test(self, name: str, message: str, place: Place, detail: str) -> None:
        self.test(name, TestStatus.FAILED)
        self.failure(name, message, place, detail)

    def failure(self, name: str, message: str, place: Place = NOWHERE, detail: str = "") -> None:
        """Record a failure that need not be a test's. The first account of each is kept."""
        test = self._id(name)
        if test.text in self.failures:
            return
        message = _shorten(self._clean(message).strip(), MESSAGE_CHARACTERS) or "failed"
        if len(self.failures) >= DETAILED_FAILURES:
            detail = ""
        detail = self._detail(detail)
        did_not_load = test.is_file or bool(re.search(self.failed_to_load, detail[:100]))
        self.failures[test.text] = Failure(test, message, *place, detail, did_not_load=did_not_load)

    def finding(self, path: str | None, line: int, message: str, text: str) -> None:
        """Record what a compiler or a linter says of a line. `path` starts from the root."""
        # A file that is compiled twice is reported twice, to the very column.
        if path and (path, text) not in self._findings:
            self._findings.add((path, text))
            stable = _POSITION.sub(lambda at: f"{at[1]}N" if at[1] else at[2], message)
            self.failure(self.distinct(f"{path}: {stable}"), message, (path, line or None), text)

    def failed_subtest(self, name: str, subtest: str) -> None:
        """Add to a failure that has been recorded."""
        known = self.failures[name := self._id(name).text]
        if len(known.subtests) < _MAX_SUBTESTS:
            subtest = _ADDRESS.sub("", self._clean(subtest))[:MESSAGE_CHARACTERS]
            self.failures[name] = replace(known, subtests=(*known.subtests, subtest))

    def explain(self, name: str, place: Place, detail: str) -> None:
        """Put a fuller account in the place of a failure's own."""
        known = self.failures[name]
        detail = self._detail(detail)
        path, line = (known.path, known.line) if known.line or not place[0] else place
        self.failures[name] = replace(known, path=path, line=line, detail=detail or known.detail)

    def unnamed_failures(self, runner: str, count: int) -> None:
        """Record failures that a summary counted and nothing named."""
        if count > 0:
            message = f"{runner} counted {count} more failed than it named; see the output"
            self.failure(self.distinct(f"{runner}: {count} unnamed"), message)

    def reconcile(self) -> None:
        """Set what was printed against what was reported, once both have been read."""
        failed = sum(status is TestStatus.FAILED for status in self.tests.values())
        for runner, number in self.counted.items():
            if number > failed:
                self.unnamed_failures(runner, number - failed)
                self.left_unrun = f"{runner} has failures that are in no report. Set `junit`."
        if self.reported and self.complaints:
            details = (f"{each.message}\n{each.detail}" for each in self.failures.values())
            told = {line.strip() for text in details for line in text.split("\n")}
            told.update(part for name in self.tests for part in self._ids[name].path)
            self.complaints = [line for line in self.complaints if self._clean(line) not in told]

    def results(self) -> Results:
        failures = tuple(self.failures.values())
        complaints = tuple(map(self._clean, self.complaints))
        tests = {self._ids[name]: status for name, status in self.tests.items()}
        return Results(
            tests, failures, self.unnamed_passes, self.unfinished, complaints, self.left_unrun
        )

    def _id(self, name: str) -> TestId:
        name = self._clean(name)
        if name not in self._ids:
            self._ids[name] = self.parse_id(name)
        return self._ids[name]

    def _detail(self, text: str) -> str:
        return _shorten(own_frames(self._clean(text)).strip("\n"), DETAIL_CHARACTERS)

    def _clean(self, text: str) -> str:
        # JSON can carry lone surrogates, which nothing downstream could encode.
        text = text.encode(errors="replace").decode()
        return self.places.portable(uncoloured(text))
