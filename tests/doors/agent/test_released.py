"""What the released version stores, as it runs here and now, opens with today's code."""

import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.calc import FIXED, SOURCE, calc_project, edit, finish, plan, read
from tests.support.endpoint import Endpoint, call, status
from tests.support.projects import git, write

pytestmark = pytest.mark.slow

RELEASED = "52952f9"
COMMAND = "echo $((6 * 7))"
LEGACY = b"it\x92s \x81\r\n"
USER_SETTINGS = '\ufeffmax-attempts = 7\r\nsecret_files = "private.txt"\r\n'


@pytest.fixture(scope="module")
def released(pytestconfig, tmp_path_factory):
    """The variables that make `python -m assay` the released code, with today's packages."""
    command = ["git", "archive", "--format=zip", RELEASED, "server"]
    archive = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASED}: run `git fetch --unshallow`")
    folder = tmp_path_factory.mktemp("released")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    env = {"PYTHONPATH": str(folder / "server")}
    where = [sys.executable, "-P", "-c", "import assay; print(assay.__file__)"]
    assert str(folder) in subprocess.check_output(where, env=os.environ | env, text=True)
    return env


@pytest.fixture
def earlier():
    """The release's own endpoint. One endpoint refuses any change of prompt in a conversation."""
    with Endpoint() as endpoint:
        yield endpoint
    assert not endpoint.refusals


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_a_task_trust_and_settings_from_the_release(
    root, earlier, endpoint, assay, launch, released, provider
):
    assay.env = endpoint.env(provider)
    calc_project(write(root, {"old.txt": LEGACY, "private.txt": "hush\n"}), "max_steps = 31")
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"assay/config.toml": USER_SETTINGS})
    run = call("run_command", command=COMMAND)
    changes = [call("delete_file", path="old.txt"), call("write_file", path="new.txt", content="é")]
    earlier.script([run, read(), read("old.txt"), plan(), edit(), *changes], finish("Added up."))

    assert assay("trust", "--yes", env=released).returncode == 0
    editor = await launch(env=earlier.env(provider) | released, options={"state": True})
    editor.feature("assay/state")(lambda state: editor.take_state(state))  # As that release spoke.
    await editor.do("start", "Fix add")
    (asked,) = await editor.until(lambda: editor.state["questions"])
    await editor.do("answer", question=asked["id"], approve=True, remember=True)
    task = (await editor.ended())["id"]
    await editor.accept(*(hunk for hunk in editor.hunks if hunk["path"] == "old.txt"))
    await editor.fresh_verdict()
    await editor.quit()
    then = assay.json("show", task, env=released)
    assert git(root, "status", "--short") == " D old.txt\n"

    now = assay.json("show", task)
    kept = ("task", "outcome", "summary", "diff", "usage")
    assert [now[key] for key in kept] == [then[key] for key in kept]
    assert [(past["task"], past["pending"]) for past in assay.json("tasks")] == [(task, 2)]

    # Thinking that was signed under the release's system prompt is void under another.
    void = [status(400, message="Invalid `signature` in `thinking` block")]
    tidy = [run, read("private.txt"), read(), edit("n * 2", "n + n")]
    endpoint.script(*(void if provider == "anthropic" else []), tidy, finish())
    resumed = assay.json("resume", task, "--follow-up", "Now tidy double")
    before, follow_up, results = earlier.requests[-1], endpoint.requests[0], endpoint.requests[-1]
    assert follow_up.messages[: len(before.messages)] == before.messages
    assert all(words in follow_up.text for words in ("Fix add", "Added up.", "Now tidy double"))
    assert "42" in results.last and "hush" not in results.text
    assert (resumed["outcome"], [check["name"] for check in resumed["checks"]]) == (
        "passed",
        ["tests"],
    )

    assert assay("apply", task).returncode == 0
    assert (root / "calc.py").read_text() == FIXED.replace("n * 2", "n + n")
    assert (root / "new.txt").read_text("utf-8") == "é"

    assert assay("undo", task).returncode == 0
    assert ((root / "calc.py").read_text(), (root / "old.txt").read_bytes()) == (SOURCE, LEGACY)
    assert git(root, "status", "--short") == ""

    endpoint.script(finish())
    editor = await launch(env=assay.env)
    await editor.do("start", task="Look", ask=True)
    left = (await editor.ended())["left"]
    assert (left["attempts"], left["steps"]) == (7, 30)
    assert assay.json("check")["exit"] == 1
