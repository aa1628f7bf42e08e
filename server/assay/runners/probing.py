"""Putting the probes where a check's Python and node load them, and reading what they write.

Python loads them through a `sitecustomize` on PYTHONPATH, which works with pytest's autoloading
off, and node through `--require` in NODE_OPTIONS. ASSAY_WATCHED is set inside a watched runner, so
that the runners which its tests start are not counted.
"""

import json
import re
import shlex
import textwrap
from pathlib import Path
from typing import Any

from assay.runners.adapter import RunnerLaunch
from assay.runners.results import TestStatus
from assay.runners.tally import Tally, uncoloured
from assay.runners.tracebacks import javascript_cause, python_cause

_PACKAGE = "_assay_probes"
_OWN_PATH = re.compile(r"(?:env )?(?:\w+=[^\s'\"]* +)*PYTHONPATH=[\w./:${}-]+(?= )")
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OSError)
_STATUS = {"passed": TestStatus.PASSED, "failed": TestStatus.FAILED}
_SUITE_FAILED = "Test suite failed to run"
_PYTEST_FRAME = re.compile(
    r'^  File ".*[/\\](?:_pytest|pluggy)[/\\].*\n(?:    .*\n)*', re.MULTILINE
)
_RUNNER_FRAME = re.compile(r" {1,12}at .*(?:node_modules.(?:@?jest|@?vitest|mocha)|node:internal)")


def attach_python(launch: RunnerLaunch) -> None:
    if "PYTHONPATH" in launch.env_additions:
        return
    folder = launch.env_additions["PYTHONPATH"] = str(_installed(launch.scratch))
    # Keep the probes on a PYTHONPATH that the command begins by setting.
    if isinstance(launch.run, str) and (found := _OWN_PATH.match(launch.run)):
        launch.run = f"{found[0]}:{shlex.quote(folder)}{launch.run[found.end() :]}"


def attach_node(launch: RunnerLaunch) -> None:
    preload = (_installed(launch.scratch) / _PACKAGE / "preload.cjs").as_posix()
    launch.env_additions["NODE_OPTIONS"] = '--require "{}"'.format(preload.replace('"', '\\"'))


def _installed(scratch: Path) -> Path:
    folder = scratch / "python"
    if folder.exists():
        return folder
    package, metadata = folder / _PACKAGE, folder / "assay_probes-1.dist-info"
    package.mkdir(parents=True)
    metadata.mkdir()
    for source in Path(__file__).with_name("probes").iterdir():
        if source.is_file():
            (package / source.name).write_bytes(source.read_bytes())
    (package / "startup.py").rename(folder / "sitecustomize.py")
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: assay-probes\nVersion: 1\n")
    # Under the name that `startup.py` gives it, or pytest would register it twice.
    entry = f"{_PACKAGE}.pytest_plugin = {_PACKAGE}.pytest_plugin"
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{entry}\n")
    return folder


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
    message, place = python_cause(record["detail"], tally.places, record.get("cwd"))
    place = place if place[0] else tally.places.first(record["frames"])
    detail = "\n".join([_PYTEST_FRAME.sub("", record["detail"]), *record.get("captured", ())])
    tally.failed_test(record["id"], record.get("message") or message, place, detail)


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
    message, (path, line) = javascript_cause(text, tally.places)
    detail = "\n".join(row for row in text.split("\n") if not _RUNNER_FRAME.match(row))
    tally.failed_test(name, message, (path or file, line), detail)
