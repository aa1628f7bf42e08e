"""Putting the probes where a check's Python loads them, and reading what they write.

They are loaded through a `sitecustomize` on PYTHONPATH, which works with pytest's autoloading off.
ASSAY_WATCHED is set inside a watched runner, so that the runners which its tests start are not
counted.
"""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import RunnerLaunch
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.languages.python.tracebacks import python_cause
from assay.sandbox.python_startup import install_startup

_PACKAGE = "_assay_probes"
_STOPPED = (
    "The runner stopped at a failure, so later tests never ran. Remove the option that stops it, "
    "such as --stepwise."
)
_OWN_PATH = re.compile(r"(?:env )?(?:\w+=[^\s'\"]* +)*PYTHONPATH=[\w./:${}-]+(?= )")
_PYTEST_FRAME = re.compile(
    r'^  File ".*[/\\](?:_pytest|pluggy)[/\\].*\n(?:    .*\n)*', re.MULTILINE
)


def attach_python(launch: RunnerLaunch) -> None:
    if "PYTHONPATH" in launch.env_additions:
        return
    folder = launch.env_additions["PYTHONPATH"] = str(_installed(launch.scratch))
    if launch.traced is not None:
        Path(folder, _PACKAGE, "traced").touch()
    # Keep the probes on a PYTHONPATH that the command begins by setting.
    if isinstance(launch.run, str) and (found := _OWN_PATH.match(launch.run)):
        launch.run = f"{found[0]}:{shlex.quote(folder)}{launch.run[found.end() :]}"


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
    install_startup(folder)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: assay-probes\nVersion: 1\n")
    # Under the name that `startup.py` gives it, or pytest would register it twice.
    entry = f"{_PACKAGE}.pytest_plugin = {_PACKAGE}.pytest_plugin"
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{entry}\n")
    return folder


def read_report(file: Path, tally: Tally) -> bool:
    finished = False
    with file.open("rb") as lines:
        for record in map(json.loads, lines):
            if "finished" in record:
                finished = bool(record["finished"])
            elif "stopped" in record:
                tally.left_unrun = _STOPPED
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
    if subtest := record.get("subtest"):
        tally.failed_subtest(record["id"], subtest)
