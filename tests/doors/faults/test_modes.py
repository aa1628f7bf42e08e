"""A change of mode and a binary file are hunks like any other."""

import shutil

import pytest

from tests.doors.faults.stories import accept_all, git_apply, save_all, trusted
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, tree, write

IMAGE, OTHER, SCRIPT = b"\x89PNG\r\n\0\xff" * 9, b"\0other", b"#!/bin/sh\necho one\n"
EDITED = SCRIPT.replace(b"one", b"two")
BEFORE = {
    **dict.fromkeys(("on.sh", "edited.sh", "from.sh"), (SCRIPT, False)),
    **dict.fromkeys(("gone.png", "from.png", "redrawn.png"), (IMAGE, False)),
    "off.sh": (SCRIPT, True),
}
AFTER = {
    **dict.fromkeys(("on.sh", "bin/to.sh", "new.sh"), (SCRIPT, True)),
    **dict.fromkeys(("redrawn.png", "drawn.png"), (OTHER, False)),
    "off.sh": (SCRIPT, False),
    "edited.sh": (EDITED, True),
    "made.sh": (b"caf\xe9", True),
    "img/to.png": (IMAGE, False),
}
CHECK = f"""\
import os
for name in {[*BEFORE, *AFTER]}:
    there = os.path.exists(name) and (open(name, "rb").read(), bool(os.stat(name).st_mode & 0o100))
    assert there == {AFTER}.get(name, False), name
"""
COMMAND = (
    r"printf '\0other' | tee redrawn.png > drawn.png; printf 'caf\351' > made.sh; chmod +x made.sh"
)


def executable(path, **arguments):
    return call("set_executable", path=path, **arguments)


def files(root):
    found = (name for name in {*BEFORE, *AFTER} if (root / name).exists())
    return {n: ((root / n).read_bytes(), bool((root / n).stat().st_mode & 0o100)) for n in found}


@pytest.fixture
def project(root, endpoint):
    write(root, {name: data for name, (data, _) in BEFORE.items()} | {"look.py": CHECK})
    (root / "off.sh").chmod(0o755)
    trusted(root, "python look.py", f"fix = '''{COMMAND}'''")
    calls = [
        *(plan(), executable("on.sh"), executable("off.sh", executable=False)),
        *(executable("edited.sh"), read("edited.sh"), edit("one", "two", "edited.sh")),
        *(executable("from.sh"), call("move_file", path="from.sh", to="bin/to.sh")),
        *(call("write_file", path="new.sh", content=SCRIPT.decode()), executable("new.sh")),
        call("delete_file", path="gone.png"),
        call("move_file", path="from.png", to="img/to.png"),
    ]
    endpoint.script([*calls, finish()])
    return commit_all(root)


@pytest.mark.parametrize("isolation", ["auto", "mirror"])
def test_from_the_checks_to_the_commit_and_back(project, assay, tmp_path, isolation):
    before, copy = tree(project), shutil.copytree(project, tmp_path / "copy")

    result = assay.json("run", "Change them", "--target", "*", env={"ASSAY_ISOLATION": isolation})

    assert (result["outcome"], tree(project)) == ("passed", before), result["checks"]
    git_apply(copy, result["diff"])
    assert files(copy) == AFTER
    shown = assay("show").stdout
    assert "new mode 100755" in shown and "-[A binary file of 72 bytes]" in shown

    assert assay("apply").returncode == 0
    assert files(project) == AFTER
    assert assay("undo").returncode == 0
    assert tree(project) == before

    assert assay("commit").returncode == 0
    assert (files(project), git(project, "status", "--short")) == (AFTER, "")
    assert "Assay-Verdict: passed" in git(project, "log", "-1")
    git(project, "worktree", "add", "-q", "--detach", earlier := tmp_path / "earlier", "HEAD~")
    git_apply(earlier, assay.json("show")["diff"])
    assert files(earlier) == AFTER


@pytest.mark.parametrize("client", ["vscode", "eglot"])
async def test_in_an_editor(project, launch, client):
    editor = await launch(client)
    editor.open("on.sh")
    editor.open("edited.sh")
    await editor.do("start", task="Change them", targets=["*"])
    assert (await editor.ended())["outcome"] == "passed"
    mode = next(hunk for hunk in editor.hunks if hunk["path"] == "on.sh")
    assert (mode["kind"], mode["executable"]) == ("mode", True)

    editor.type("on.sh", "one", "unsaved")
    await editor.accept(mode)
    assert (files(project)["on.sh"], "unsaved" in editor.text("on.sh")) == ((SCRIPT, True), True)
    editor.type("on.sh", "unsaved", "one")
    await accept_all(editor)
    assert files(project) == AFTER

    await editor.do("undo")
    save_all(editor)
    await editor.status()
    assert files(project) == BEFORE
    await editor.do("check")
    assert (await editor.fresh_verdict())["status"] == "passed"


async def test_what_an_editor_shows_of_a_binary_file_never_takes_its_place(project, launch):
    editor = await launch("neovim")
    await editor.do("start", task="Change them", targets=["*"])
    await editor.ended()

    for name in ("gone.png", "from.png"):
        editor.open(name)
    await editor.status()

    stale = {hunk["path"] for hunk in editor.hunks if hunk["status"] == "stale"}
    assert stale == {"gone.png", "from.png"}
