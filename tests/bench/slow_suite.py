"""What a user waits for where the suite is slow, and the model takes three seconds a turn."""

import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from tests.bench.server import ended, serving, settle
from tests.bench.stage import HOME, PYGMENTS, environment
from tests.support import calc

_TURN_SECONDS = 3
_WRONG = PYGMENTS.fix.replace("'no'", "'No'")
_TESTS, _OLD_TEST = "tests/test_util.py", "def test_docstring_headline():"
_NEW_TEST = "def test_upper_case():\n    assert not util.get_bool_opt({}, 'a', 'NO')\n\n\n"


@dataclass(frozen=True)
class Waits:
    suite: float
    first_failure: float
    verdict: float
    verdict_with_new_test: float
    baselines: tuple[int, int]
    """The suites that ran unasked, up to a first task's `finish` and a second task's edit."""


def waits():
    """A first task with a wrong fix and then the right one, and a second that adds a test too."""
    read, plan = calc.read(PYGMENTS.file), calc.plan()
    wrong, mend = _edit(PYGMENTS.bug, _WRONG), _edit(_WRONG, PYGMENTS.fix)
    fix = _edit(PYGMENTS.bug, PYGMENTS.fix)
    add = calc.edit(_OLD_TEST, _NEW_TEST + _OLD_TEST, _TESTS)
    before = _suite()
    # The first task must not find the baseline of an earlier round.
    shutil.rmtree(HOME / "user/.cache/assay/baselines", ignore_errors=True)
    with serving(PYGMENTS) as (client, endpoint):
        first = _Task(client, endpoint, read, [plan, wrong], calc.finish(), mend, calc.finish())
        second = _Task(client, endpoint, read, calc.read(_TESTS), [plan, fix, add], calc.finish())
    return Waits(
        (before + _suite()) / 2,
        first.asked[3] - first.answered[2],
        first.end - first.answered[-1],
        second.end - second.answered[-1],
        (first.suites[2], max(second.suites[:3])),
    )


class _Task:
    def __init__(self, client, endpoint, *turns):
        self._server = psutil.Process(client.process.pid)
        self.asked, self.answered, self.suites = [], [], []
        endpoint.script(*map(self._slowly, turns))
        task = ended(client, client.do("assay.start", "get_bool_opt refuses 'no'"))
        self.end = time.monotonic()
        client.do("assay.reject", {"hunks": [hunk["id"] for hunk in task["hunks"]]})
        client.until(lambda task: task["outcome"] != "passed")
        settle(client)

    def _slowly(self, turn):
        def answer(_):
            self.asked.append(time.monotonic())
            time.sleep(_TURN_SECONDS)
            self.suites.append(sum(map(_is_suite, self._server.children(recursive=True))))
            self.answered.append(time.monotonic())
            return turn

        return answer


def _edit(old, new):
    return calc.edit(old, new, PYGMENTS.file)


def _is_suite(process):
    with suppress(psutil.Error):
        return process.cmdline()[1:3] == ["-m", "pytest"]
    return False


def _suite():
    """The bare command's seconds. Only a first run compiles, so that one is made twice."""
    is_cold = not (PYGMENTS.root / ".pytest_cache").exists()
    started = time.monotonic()
    done = subprocess.run(
        PYGMENTS.check, shell=True, cwd=PYGMENTS.root, env=environment(), capture_output=True
    )
    if b"\n1 failed" not in done.stdout:
        raise RuntimeError(done.stdout.decode()[-2000:])
    return _suite() if is_cold else time.monotonic() - started
