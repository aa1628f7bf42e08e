"""Reading the files that the probes wrote."""

import json
from pathlib import Path
from typing import Any

from assay.checks.results.tally import Tally
from assay.checks.results.tracebacks import python_message, python_place
from assay.checks.verdict import TestStatus

_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OSError)


def read_reports(folder: Path, tally: Tally) -> set[str]:
    """Add every report in `folder` to `tally`, and name the runners that wrote them."""
    runners = set()
    for file in sorted(folder.glob("*-*")):
        runners.add(file.name.partition("-")[0])
        try:
            finished = _python(file, tally)
        except _DAMAGED:
            finished = False
        tally.unfinished |= not finished
    return runners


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
    tally.failed_test(record["id"], record.get("message") or python_message(detail), place, detail)
