"""The small project that every editor works on, and the model's scripted turns for it."""

import os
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
NARROW = edit("a - b", "abs(a) + b")
"""It passes the project's test, and is wrong."""
_SUMS = "from calc import add\n\n\ndef test_negative():\n    assert add(-1, 2) == 1\n"
OPINION = [plan(), finish(call("write_file", path="test_sums.py", content=_SUMS))]
"""The turns of a second opinion that catches it."""

GUARD = edit(
    "    return a - b",
    "    if a is None:\n        print('none')\n        return b\n    return a + b",
)
GUARDED = BROKEN.replace(GUARD.arguments["old"], GUARD.arguments["new"])
"""No test runs its lines 3 and 4."""

NOTHING = "def nothing():\n    return 0\n"
PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c4890000000d49444154789c63f8cfc0"
    "f01f00050001ff89993d1d0000000049454e44ae426082"
)
KEEPING = {
    "zero.py": NOTHING,
    "run.sh": "echo hello\n",
    "dot.png": PICTURE,
    "conftest.py": (
        "import pathlib, shutil, zero\n"
        "pathlib.Path('run.sh').read_text()\n"
        "pathlib.Path('out').mkdir(exist_ok=True)\n"
        "pathlib.Path('out/log.txt').write_text('Kept for the user.')\n"
        "shutil.copy('dot.png', 'out/plot.png')\n"
    ),
    ".gitignore": "out/\n",
    "assay.toml": FILES["assay.toml"] + 'artifacts = ["out/*"]\n',
}
"""A project whose check keeps artifacts, with a script and a picture."""
UNNOTICED = edit("return 0", "return 1", "zero.py")
NOT_TEXT = call("run_command", command="chmod +x run.sh && printf '\\0\\1\\2' > blob.bin")
ZERO_TEST = call(
    "write_file",
    path="test_zero.py",
    content="from zero import nothing\n\n\ndef test_nothing():\n    assert nothing() == 1\n",
)


def install_agent(folder, monkeypatch):
    """A program by the name of opencode's, to be found and never run."""
    projects.write(folder, {"opencode": "#!/bin/sh\nexit 1\n"})
    (folder / "opencode").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def needs_a_database(root, server):
    """A project whose tests connect to `server`, which the sandbox blocks."""
    test = (
        "import socket\n\n\ndef test_orders():\n"
        f"    socket.create_connection({server.getsockname()}).close()\n"
    )
    return project(root, {"test_orders.py": test})
