"""The small project that every editor works on, and the model's scripted turns for it."""

import subprocess
import sys

from tests.support import projects
from tests.support.endpoint import call

BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = BROKEN.replace("a - b", "a + b")

FILES = {
    "calc.py": BROKEN,
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",
    "assay.toml": '[[checks]]\nname = "tests"\nrun = "pytest -q"\n',
}


def project(root, files=(), trusted=True):
    projects.commit_all(projects.write(root, {**FILES, **dict(files)}))
    if trusted:
        subprocess.run(["assay", "trust", "--yes"], cwd=root, check=True, capture_output=True)
    return root


def passes_its_tests(root):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=root, capture_output=True).returncode == 0


def plan(*paths):
    """One turn that reads `paths` and sets a plan."""
    reads = [call("read_file", path=path) for path in paths]
    return [*reads, call("set_plan", steps=[{"text": "Mend the sum", "done": False}])]


def edit(old, new, path="calc.py"):
    return call("edit_file", path=path, old=old, new=new)


def finish(*changes):
    """One turn that makes `changes` and asks for the verdict."""
    return [*changes, call("finish", summary="The sum is mended.")]


FIX = edit("a - b", "a + b")
