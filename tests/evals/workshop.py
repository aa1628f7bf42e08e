"""Where an exercise is laid out, given to Assay, and tested directly.

The judge is a direct run of the original tests on the solution files. It must exit with 0 and pass
as many tests as the reference solution does. As in the benchmark, `xtest` becomes `test` and cargo
gets `--include-ignored`. A task whose reference does not pass on this machine is left out.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

import assay
from tests.support.projects import commit_all, git, tree, write

TIMEOUT = 180
"""The seconds that the benchmark allows a run of the tests."""
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "Assay tests"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "tests@assay.invalid"),
}


class StopError(Exception):
    """Something is wrong that would spoil every later task too."""


def prepare_environment(scratch):
    """Keep these tasks out of the user's own, and lend them this environment's pytest."""
    os.environ.update(_GIT, XDG_STATE_HOME=str(scratch / "state"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class Workshop:
    def __init__(self, exercise, scratch, kept, ledger):
        self.exercise = exercise
        # CMake takes the exercise's name from its folder.
        self._root = scratch / exercise.id
        self._packages = kept / "npm"
        self._ledger = ledger

    def obstacle(self):
        """Why this exercise cannot be judged on this machine, if it cannot."""
        if not shutil.which(program := self.exercise.language.program):
            return f"{program} is not installed"
        run = self._test(self.exercise.reference)
        if run["exit"] != 0 or not run["passes"]:
            return f"its reference solution does not pass here: {run['complaint']}"
        return None

    def solves(self, files):
        """Whether the original tests pass on the solution files among `files`.

        Status 0 is not enough: as many tests must pass as do with the reference solution.
        """
        reference = self.exercise.reference
        source = self.exercise.stub | {name: files[name] for name in reference if name in files}
        run = self._test(source)
        return run["exit"] == 0 and run["passes"] >= self._test(reference)["passes"]

    def fresh_project(self):
        self._lay_out()
        return commit_all(self._root)

    def give_to_assay(self, **options):
        """The result of `assay.run`, and the files as its diff leaves them."""
        before = tree(self.fresh_project())
        check = self.exercise.language.command
        result = assay.run(self.exercise.objective, root=self._root, checks=check, **options)
        if tree(self._root) != before:
            raise StopError(f"Assay changed the files of {self.exercise.id}.")
        return result, self._applied(result.diff)

    def _applied(self, diff):
        if not diff:
            return {}
        subprocess.run(
            ["git", "apply", "--index", "--whitespace=nowarn"],
            cwd=self._root,
            input=diff.encode(),
            check=True,
        )
        names = git(self._root, "diff", "--cached", "--name-only", "--no-renames", "-z")
        files = {name: self._root / name for name in names.split("\0") if name}
        return {n: f.read_bytes().decode() if f.exists() else None for n, f in files.items()}

    def _test(self, source):
        name = "direct " + hashlib.sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()
        known = self._ledger.get(self.exercise.id, name)
        # A reference that failed is tried again, since the user may have installed what it lacked.
        if known and (known["exit"] == 0 or source != self.exercise.reference):
            return known
        self._lay_out()
        write(self._root, {path: text or "" for path, text in source.items()})
        status, output = run_directly(self.exercise.language.command, self._root)
        lines = output.strip().splitlines() or [""]
        complaint = next((line for line in lines if "error" in line.lower()), lines[-1])
        passes = self.exercise.language.passes(output)
        return self._ledger.add(
            self.exercise.id, name, exit=status, passes=passes, complaint=complaint.strip()[:200]
        )

    def _lay_out(self):
        self.exercise.lay_out(self._root)
        if (self._root / "package.json").exists():
            installed = node_modules(self._packages, self.exercise.read("package.json"))
            (self._root / "node_modules").symlink_to(installed)


def node_modules(folder, manifest):
    """The one installation that all exercises share, as in the benchmark."""
    if not (folder / "package-lock.json").exists():
        write(folder, {"package.json": manifest})
        status, output = run_directly("npm install --no-audit --no-fund", folder)
        if status != 0:
            raise StopError(f"npm install failed in {folder}:\n{output}")
    return folder / "node_modules"


def run_directly(command, folder, env=None, timeout=TIMEOUT):
    """The exit status, which is None after a timeout, and the output."""
    keyless = {k: v for k, v in os.environ.items() if not k.startswith(("ANTHROPIC_", "OPENAI_"))}
    with subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=keyless | {"NO_COLOR": "1"} | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            end_process(process)
            return None, f"no end after {timeout:.0f} seconds"
    return process.returncode, output


def end_process(process):
    """Kill it, with all that it started, unless it has ended."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for each in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()
