"""Having node load the probe through `--require` in NODE_OPTIONS, and reading what it writes."""

import json
import re
import shlex
import textwrap
from pathlib import Path

from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import RunnerLaunch
from assay.ecosystems.base.stand_in import stand_in
from assay.ecosystems.base.tally import Tally, uncoloured
from assay.ecosystems.languages.javascript.coverage import add_tracer
from assay.ecosystems.languages.javascript.fan_out import fan_out
from assay.ecosystems.languages.javascript.tracebacks import javascript_cause

_STATUS = {"passed": TestStatus.PASSED, "failed": TestStatus.FAILED}
_SUITE_FAILED = "Test suite failed to run"
_RUNNER_FRAME = re.compile(r" {1,12}at .*(?:node_modules.(?:@?jest|@?vitest|mocha)|node:internal)")


def attach_node(launch: RunnerLaunch) -> None:
    if "NODE_OPTIONS" not in launch.env_additions:
        preload = launch.scratch / "preload.cjs"
        for name in (preload.name, "orchestrators.cjs", "pnpm_launcher.cjs"):
            (launch.scratch / name).write_bytes(Path(__file__).with_name(name).read_bytes())
        if launch.traced is not None:
            add_tracer(launch)
        quoted = preload.as_posix().replace('"', '\\"')
        launch.env_additions["NODE_OPTIONS"] = f'--require "{quoted}"'
        _reach_native_tools(launch)


def _reach_native_tools(launch: RunnerLaunch) -> None:
    """turbo and pnpm may be programs that never load the preload."""
    tools = {call.program for call in launch.calls if fan_out(call)}
    if "turbo" in tools:
        launch.env["TURBO_FORCE"] = "true"
    if "pnpm" in tools:
        launcher = shlex.quote(str(launch.scratch / "pnpm_launcher.cjs"))
        stand_in(launch, "pnpm", f'ASSAY_PNPM=$real PATH=$given_path exec node {launcher} "$@"\n')


def read_report(file: Path, tally: Tally) -> bool:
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
