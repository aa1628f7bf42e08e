"""What is true of a passing commit by hand: its hunks' support, its unrun lines, and one break.

Each fact is found once and kept with the other runs by hand. Only the hunks' places are Assay's.
"""

import re
import shlex
import tempfile
from itertools import islice
from pathlib import Path

from assay.core.errors import AssayError
from tests.evals.history.breaks import candidates, is_code
from tests.evals.history.by_hand import as_line, run_suite
from tests.evals.history.checkout import verify
from tests.evals.history.evidence import evenly_spaced, revert

_HANG_SECONDS = 150
_BREAKS_TRIED = 6
_DOES_NOT_LOAD = re.compile(r"ERROR collecting|\[build failed\]|Test suite failed to run")
_GO_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", re.MULTILINE)


class Truth:
    def __init__(self, checkout, by_hand, commit, tools):
        self._checkout, self._by_hand, self._commit, self._tools = checkout, by_hand, commit, tools

    def hunks(self):
        return self._by_hand.once(f"{self._commit.id} hunks", self._cut)

    def sample(self, count):
        """Evenly spaced among the hunks of code."""
        return evenly_spaced([hunk for hunk in self.hunks() if is_code(hunk["path"])], count)

    def support(self, hunk):
        self._checkout.go_to(self._commit.id)
        revert(self._checkout, self._commit, self.hunks(), [hunk])
        return "untested" if self._by_hand.to_first_failure(_HANG_SECONDS).passed else "needed"

    def lines(self):
        """For each changed file of code, whether the language's own tool saw each line run."""
        found = self._by_hand.once(f"{self._commit.id} lines", self._cover)
        return {path: dict(lines) for path, lines in found.items()}

    def caught_break(self):
        """The first that fails a test. One that keeps the tests from loading is too easy."""
        for fault in islice(candidates(self._checkout, self._commit), _BREAKS_TRIED):
            self._checkout.go_to(self._commit.id)
            fault.make(self._checkout.root)
            run = self._by_hand.to_first_failure(_HANG_SECONDS)
            if not (run.passed or run.hung or _DOES_NOT_LOAD.search(run.output)):
                return fault
        return None

    def _cut(self):
        """The check only reads the files, so Assay learns nothing of the suite here."""
        checkout, commit = self._checkout, self._commit
        checkout.go_to(commit.id)
        files = shlex.join(file.to for file in commit.files if file.to)
        options = "--evidence", "--allow-test-changes", "--base", commit.parent
        check = "--check", f"cksum {files} || true"
        result = verify(checkout.root, *options, *check, env={"ASSAY_EVIDENCE_SECONDS": "0.001"})
        if not result.get("hunks"):
            raise AssayError(f"assay verify gave no hunks. {result['reason']}")
        keys = "path", "line", "kind", "start", "old", "new"
        return [{key: hunk[key] for key in keys} for hunk in result["hunks"]]

    def _cover(self):
        """This run is also the proof that the commit passes."""
        checkout, commit = self._checkout, self._commit
        paths = [file.to for file in commit.files if file.to and is_code(file.to)]
        checkout.go_to(commit.id)
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "lcov.info")
            command = _covering(as_line(checkout.checks[0]), paths, report, self._tools)
            if any(checkout.root.glob(".venv/lib/*/site-packages/pytest_cov")):
                command = f"PYTEST_ADDOPTS=--no-cov {command}"
            run = run_suite(checkout.root, [command], 2 * _HANG_SECONDS)
            if not run.passed:
                raise AssayError(f"The commit fails by hand. {run.last_words}")
            text = report.read_text("utf-8") if report.exists() else ""
        lines = _go_lines(text, checkout.root) if text.startswith("mode:") else _lcov_lines(text)
        found = {}
        for path, line, count in lines:
            if path in paths:
                ran = found.setdefault(path, {})
                ran[line] = ran.get(line, False) or count > 0
        return {path: sorted(ran.items()) for path, ran in found.items()}


def _covering(command, paths, report, tools):
    """The check under coverage.py, istanbul or Go's cover. Any other runs as it is."""
    if command.startswith("python -m"):
        coverage = f"PYTHONPATH={tools} python -m coverage"
        kept = f"--rcfile=/dev/null --data-file={report.with_name('data')}"
        run = f"run {kept} --include={','.join(paths)} {command.removeprefix('python ')}"
        return f"{coverage} {run} && {coverage} lcov {kept} -o {report}"
    if "jest" in command:
        files = " ".join(f"--collectCoverageFrom={path}" for path in paths)
        into = f"--coverageReporters=lcovonly --coverageDirectory={report.parent}"
        return f"{command} --coverage {into} {files}"
    if "go test" in command:
        packages = ",".join({f"./{Path(path).parent}" for path in paths})
        return command.replace("go test", f"go test -coverpkg={packages} -coverprofile={report}")
    return command


def _lcov_lines(text):
    for kind, value in re.findall(r"^(SF|DA):(.*)$", text, re.MULTILINE):
        if kind == "SF":
            path = value
        else:
            yield path, *map(int, value.split(",")[:2])


def _go_lines(text, root):
    module = re.search(r"^module (\S+)", (root / "go.mod").read_text("utf-8"), re.MULTILINE)[1]
    for name, first, last, count in _GO_BLOCK.findall(text):
        for line in range(int(first), int(last) + 1):
            yield name.removeprefix(f"{module}/"), line, int(count)
