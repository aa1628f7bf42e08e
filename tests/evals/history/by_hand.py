"""What a project's suite says when it is simply run. Nothing here comes from Assay."""

import os
import re
import shlex
import time
from collections import Counter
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
_NAMING = {
    "vitest run": "--reporter=verbose",
    "unittest": "-v",
    "pytest": "-vv",
    "go test": "-v",
}
"""What makes each runner name its passing tests too."""
_STOPPING = {"pytest": "-x", "jest": "--bail", "vitest run": "--bail=1", "go test": "-failfast"}
"""What makes each runner stop at its first failure."""
_HANG_FACTOR, _HANG_SECONDS = 10, 20


@dataclass(frozen=True)
class Run:
    passed: bool
    """A run that hangs has not."""
    seconds: float
    failing: list[str]
    output: str
    hung: bool

    @property
    def last_words(self) -> str:
        return "" if self.passed else self.output.strip()[-400:]

    def fails_beyond(self, *others: "Run") -> bool:
        """Whether it has a failure that none of the other runs has."""
        new = set(self.failing).difference(*(other.failing for other in others))
        return not self.passed and (bool(new) or all(other.passed for other in others))


def run_suite(root, commands, timeout=TIMEOUT, *, keeps_bytecode=False) -> Run:
    tools = [root / ".venv" / "bin", root / "node_modules" / ".bin", os.environ["PATH"]]
    env = {
        "PATH": os.pathsep.join(map(str, tools)),
        "CI": "1",
        # Bytecode is stale unnoticed if its source changes within a second and keeps its size.
        "PYTHONDONTWRITEBYTECODE": "" if keeps_bytecode else "1",
        "GOFLAGS": f"{os.environ.get('GOFLAGS', '')} -count=1".strip(),
    }
    started = time.monotonic()
    ends = [run_directly(line, root, env, timeout) for line in map(as_line, commands)]
    output = "\n".join(text for _, text in ends)
    failing = failing_in(output)
    passed = all(status == 0 for status, _ in ends)
    seconds = round(time.monotonic() - started, 3)
    return Run(passed, seconds, failing, output, any(status is None for status, _ in ends))


def failing_in(output):
    """Namesakes are numbered, so that one more of them is a new failure."""
    names = Counter("".join(groups) for groups in _FAILING.findall(output))
    return sorted(f"{name} #{n}" if n else name for name in names for n in range(names[name]))


def as_line(command):
    return command if isinstance(command, str) else shlex.join(command)


def with_flags(commands, flags):
    """Each command with the flags for the runner that it ends in."""
    return [
        " ".join([line, *(flags[runner] for runner in flags if runner in line.rpartition("&&")[2])])
        for line in map(as_line, commands)
    ]


class ByHand:
    """Runs each tree of a checkout once, whichever measure asks."""

    def __init__(self, checkout, ledger):
        self._checkout, self._ledger = checkout, ledger
        self._known = {}

    def at(self, commit: str) -> Run:
        """It may leave the checkout anywhere."""
        if commit not in self._known:
            self._checkout.go_to(commit)
            self._known[commit] = self.now()
        return self._known[commit]

    def verbose_at(self, commit: str) -> Run:
        """Only for the tests' names, since the project's code may see the extra flags."""
        self._checkout.go_to(commit)
        return self._run(with_flags(self._checkout.checks, _NAMING), TIMEOUT)

    def now_beside(self, usual: Run) -> Run:
        """The files as they are now, which hang if they take much longer than the usual run."""
        return self.now(max(_HANG_SECONDS, _HANG_FACTOR * usual.seconds))

    def to_first_failure(self, timeout) -> Run:
        return self._run(with_flags(self._checkout.checks, _STOPPING), timeout)

    def once(self, name, find):
        """What `find` returns, which is kept under this name and must be plain JSON."""
        key = self._checkout.root.name, name
        return (self._ledger.get(*key) or self._ledger.add(*key, found=find()))["found"]

    def now(self, timeout=TIMEOUT) -> Run:
        return self._run(self._checkout.checks, timeout)

    def _run(self, commands, timeout):
        checkout = self._checkout
        key = checkout.root.name, f"{checkout.tree()} {commands}"
        if not (known := self._ledger.get(*key)):
            run = run_suite(checkout.root, commands, timeout)
            known = self._ledger.add(*key, run=asdict(run))
        return Run(**known["run"])
