"""Every hard file ends with exactly the right bytes, by each way of taking a change."""

import hashlib
import os
import shutil

import pytest

from tests.doors.faults.hard_files import STORIES
from tests.doors.faults.stories import (
    accept_all,
    expected,
    found,
    git_apply,
    lay_out,
    save_all,
    script,
    trusted,
    wrongly_told,
)
from tests.support.projects import commit_all, git, tree

# The fake editor, like many real ones, can open no other UTF-16 than little-endian.
NOT_FOR_BUFFERS = ("utf16be.txt", "utf32.txt")
SAME_BYTES = """\
import hashlib, os, subprocess
for name, digest in {digests!r}.items():
    found = hashlib.sha256(open(name, "rb").read()).hexdigest() if os.path.exists(name) else None
    assert found == digest, name
subprocess.run(["./run.sh"], check=True)
"""


@pytest.fixture
def hard(root, endpoint):
    """The hard files, with a check that passes only on the very bytes that they should end with."""
    lay_out(root, STORIES)
    (root / "gone").chmod(0o700)
    (root / "to").mkdir()
    digests = {
        name: None if data is None else hashlib.sha256(data).hexdigest()
        for name, data in expected(STORIES).items()
    }
    (root / "same_bytes.py").write_text(SAME_BYTES.format(digests=digests), "utf-8")
    trusted(root, "python same_bytes.py")
    script(endpoint, STORIES)
    return commit_all(root)


@pytest.fixture
def strict_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


def test_the_diff_and_apply_give_the_same_bytes_and_undo_restores_all(
    hard, endpoint, assay, tmp_path, strict_umask
):
    before, copy = tree(hard), shutil.copytree(hard, tmp_path / "copy")

    result = assay.json("run", "Edit the hard files", "--apply")

    assert wrongly_told(endpoint.requests[1], STORIES) == {}
    assert "A LONG OUTPUT" not in endpoint.requests[1].text
    assert (result["outcome"], result["exit"]) == ("passed", 0), result["checks"]
    assert found(hard, STORIES) == expected(STORIES)
    modes = {name: (hard / name).stat().st_mode & 0o777 for name in ("private.txt", "to/tool.sh")}
    assert modes == {"private.txt": 0o600, "to/tool.sh": 0o750}

    git_apply(copy, result["diff"])
    assert found(copy, STORIES) == expected(STORIES)
    assert assay.json("show")["diff"] == result["diff"]

    assert assay("undo", result["task"]).returncode == 0
    assert tree(hard) == before


def test_a_commit_holds_the_same_bytes(hard, assay):
    task = assay.json("run", "Edit the hard files")["task"]

    assert assay("commit", task).stderr.startswith("The committed tree: passed")

    assert found(hard, STORIES) == expected(STORIES)
    assert git(hard, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("client", "encoding", "opened"),
    [
        ("vscode", "utf-16", True),
        ("helix", "utf-8", True),
        ("eglot", "utf-32", True),
        ("vscode", "utf-16", False),
        ("neovim", "utf-8", False),
    ],
)
async def test_an_editor_accepts_the_same_bytes_and_undoes_them(
    hard, endpoint, launch, client, encoding, opened
):
    before = found(hard, STORIES)
    editor = await launch(client, encoding=encoding)
    for story in STORIES if opened else ():
        if story.before is not None and story.name not in NOT_FOR_BUFFERS:
            editor.open(story.name)

    await editor.do("start", "Edit the hard files")
    task = await editor.ended()

    assert wrongly_told(endpoint.requests[1], STORIES) == {}
    assert task["outcome"] == "passed", task["verdict"]
    await accept_all(editor)
    assert found(hard, STORIES) == expected(STORIES)
    assert os.access(hard / "run.sh", os.X_OK)

    await editor.do("undo")
    save_all(editor)
    assert found(hard, STORIES) == before
    assert os.access(hard / "from/tool.sh", os.X_OK)
