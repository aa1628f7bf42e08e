"""What a project's suite says when it is simply run. Nothing here comes from Assay."""

import os
import re
import shlex
import time
from dataclasses import asdict, dataclass

from tests.evals.workshop import TIMEOUT, run_directly

_FAILING = re.compile(
    r"^(?:(?:FAILED|ERROR) ([^\s(].*?)(?: - .*)?"  # pytest
    r"|(?:FAIL|ERROR): (\w+ \(.*)"  # unittest
    r"| *--- FAIL: (\S+).*|FAIL\t(\S+) \[\w+ failed\]"  # go
    r"|test (.*?)(?: \(line \d+\))? \.\.\. FAILED"  # cargo
    r"| FAIL  (.*)"  # vitest
    r"| *not ok \d+ (.*)| +\d+\) (.*))$",  # TAP, mocha
    re.MULTILINE,
)


@dataclass(frozen=True)
class Run:
    passed: bool
    """A run that hangs has not."""
    seconds: float
    failing: list[str]
    last_words: str


def run_suite(root, commands, timeout=TIMEOUT) -> Run:
    tools = [root / ".venv" / "bin", root / "node_modules" / ".bin", os.environ["PATH"]]
    env = {
        "PATH": os.pathsep.join(map(str, tools)),
        "CI": "1",
        # Bytecode is stale unnoticed if its source changes within a second and keeps its size.
        "PYTHONDONTWRITEBYTECODE": "1",
        "GOFLAGS": f"{os.environ.get('GOFLAGS', '')} -count=1".strip(),
    }
    started = time.monotonic()
    lines = (each if isinstance(each, str) else shlex.join(each) for each in commands)
    ends = [run_directly(line, root, env, timeout) for line in lines]
    output = "\n".join(text for _, text in ends)
    failing = sorted({"".join(groups) for groups in _FAILING.findall(output)})
    passed = all(status == 0 for status, _ in ends)
    seconds = round(time.monotonic() - started, 3)
    return Run(passed, seconds, failing, "" if passed else output.strip()[-400:])


class ByHand:
    """Runs each tree of a checkout once, whichever measure asks."""

    def __init__(self, checkout, ledger):
        self._checkout, self._ledger = checkout, ledger

    def at(self, commit: str) -> Run:
        self._checkout.go_to(commit)
        return self.now()

    def now(self, timeout=TIMEOUT) -> Run:
        checkout = self._checkout
        key = checkout.root.name, f"{checkout.tree()} {checkout.checks}"
        if not (known := self._ledger.get(*key)):
            run = run_suite(checkout.root, checkout.checks, timeout)
            known = self._ledger.add(*key, run=asdict(run))
        return Run(**known["run"])
