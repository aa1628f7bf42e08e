"""Reading the files that the probes wrote."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from assay.runners.results import TestStatus
from assay.runners.tally import Tally, uncoloured
from assay.runners.tracebacks import (
    javascript_message,
    javascript_place,
    python_message,
    python_place,
)

_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OSError)
_STATUS = {"passed": TestStatus.PASSED, "failed": TestStatus.FAILED}
_SUITE_FAILED = "Test suite failed to run"
_PYTEST_FRAME = re.compile(
    r'^  File ".*[/\\](?:_pytest|pluggy)[/\\].*\n(?:    .*\n)*', re.MULTILINE
)
_RUNNER_FRAME = re.compile(r" {1,12}at .*(?:node_modules.(?:@?jest|@?vitest|mocha)|node:internal)")


def read_reports(folder: Path, tally: Tally) -> None:
    """Add every report in `folder` to `tally`."""
    for file in sorted(folder.glob("*-*")):
        known = len(tally.tests)
        try:
            finished = _python(file, tally) if file.suffix == ".jsonl" else _javascript(file, tally)
        except _DAMAGED:
            finished = False
        tally.unfinished |= not finished
        if len(tally.tests) > known:
            tally.reported.add(file.name.partition("-")[0])


def _python(file: Path, tally: Tally) -> bool:
    finished = False
    with file.open("rb") as lines:
        for record in map(json.loads, lines):
            if "finished" in record:
                finished = bool(record["finished"])
            elif record["status"] == TestStatus.FAILED:
                _python_failure(record, tally)
            else:
                tally.test(record["id"], TestStatus(record["status"]))
    return finished


def _python_failure(record: dict[str, Any], tally: Tally) -> None:
    detail = record["detail"]
    place = python_place(detail, tally.places, record.get("cwd"))
    if place[0] is None:
        place = tally.places.first(record["frames"])
    message = record.get("message") or python_message(detail)
    detail = "\n".join([_PYTEST_FRAME.sub("", detail), *record.get("captured", ())])
    tally.failed_test(record["id"], message, place, detail)


def _javascript(file: Path, tally: Tally) -> bool:
    """Read the JSON that jest and vitest write. It is empty if they did not finish."""
    report = json.loads(file.read_bytes())
    for suite in sorted(report["testResults"], key=lambda suite: suite["name"]):
        path = tally.places.path(suite["name"])
        name = path or suite["name"]
        statuses = [_STATUS.get(test["status"]) for test in suite["assertionResults"]]
        for test, status in zip(suite["assertionResults"], statuses, strict=True):
            titles = [name, *filter(None, test["ancestorTitles"]), test["title"]]
            title = tally.distinct(" > ".join(titles))
            if status is TestStatus.FAILED:
                _javascript_failure(title, "\n".join(test["failureMessages"]), path, tally)
            else:
                tally.test(title, status or TestStatus.SKIPPED)
        message = suite.get("message") or ""
        unexplained = suite["status"] == "failed" and TestStatus.FAILED not in statuses
        if unexplained or _SUITE_FAILED in message:
            text = textwrap.dedent(message.rpartition(_SUITE_FAILED)[2])
            _javascript_failure(name, text or "failed outside its tests", path, tally)
    return not report.get("wasInterrupted")


def _javascript_failure(name: str, text: str, file: str | None, tally: Tally) -> None:
    text = uncoloured(text)
    path, line = javascript_place(text, tally.places)
    detail = "\n".join(row for row in text.split("\n") if not _RUNNER_FRAME.match(row))
    tally.failed_test(name, javascript_message(text), (path or file, line), detail)
