"""A workspace is renamed, moved or deleted: its drafts follow it, or are cleared in time."""

import json
import os
import shutil
import time

import pytest

from assay.system.folders import cache_folder, state_folder, workspace_key
from tests.doors.faults.test_storage import after, words
from tests.support import cli
from tests.support.calc import FIXED, RIGHT, calc_project, edit, finish, fix, plan, read
from tests.support.projects import write


@pytest.fixture
def passed(calc, endpoint, assay):
    """The id of a task that has passed, and whose hunk is pending."""
    endpoint.script(fix())
    return assay.json("run", "Fix add")["task"]


def listed(assay, root):
    return [each["task"] for each in assay.json("tasks", cwd=root)]


def let_days_pass(days):
    for top in (state_folder(), cache_folder()):
        for path in top.rglob("*"):
            then = min(path.lstat().st_mtime, time.time()) - days * 24 * 3600
            os.utime(path, (then, then), follow_symlinks=False)


def kept_for(root):
    """The kinds of thing that are stored for a workspace, mirrors aside."""
    tops, name = (state_folder(), cache_folder()), f"{workspace_key(root)}*"
    return {path.parent.name for top in tops for path in top.rglob(name)} - {"mirrors"}


def as_an_earlier_release_left_it():
    shutil.rmtree(state_folder() / "workspaces")


@pytest.mark.parametrize("isolation", ["auto", "mirror"])
@pytest.mark.parametrize("last", [finish(), read()], ids=["finish", "read"])
def test_a_rename_during_a_task(calc, endpoint, assay, isolation, last):
    new = calc.with_name("renamed")
    endpoint.script([read(), plan(), edit()], after(lambda: calc.rename(new), last))

    result = assay.json("run", "Fix add", env={"ASSAY_ISOLATION": isolation})

    assert (result["outcome"], len(endpoint.requests)) == ("error", 2)
    assert f"{calc} is gone: it was renamed" in result["reason"] and RIGHT in result["diff"]
    assert not calc.exists()
    endpoint.script(finish())
    assert "assay trust" in words(assay("resume", cwd=new).stderr)
    assay("trust", "--yes", cwd=new)
    assert assay.json("resume", "--apply", cwd=new)["outcome"] == "passed"
    assert (new / "calc.py").read_text() == FIXED


def test_a_rename_after_a_task_and_back_again(calc, passed, assay):
    new = calc.rename(calc.with_name("renamed"))

    assert assay("apply", cwd=new).returncode == 0
    assert (new / "calc.py").read_text() == FIXED

    new.rename(calc)
    assert assay("undo", passed).returncode == 0
    assert [each["pending"] for each in assay.json("tasks")] == [1]


async def test_a_rename_under_an_editor(calc, endpoint, launch):
    endpoint.script(fix())
    editor = await launch()
    await editor.do("start", "Fix add")
    task = await editor.ended()

    new = calc.rename(calc.with_name("renamed"))

    assert len((await editor.status())["tasks"][0]["hunks"]) == 1
    assert "it was renamed" in await editor.refusal("accept", hunks=[task["hunks"][0]["id"]])
    await editor.quit()
    editor = await launch(at=new)
    editor.open("calc.py")
    await editor.do("open", task=task["id"])
    await editor.until(lambda: editor.hunks)
    await editor.accept()
    assert editor.text("calc.py") == FIXED


def test_a_move_to_another_drive_is_followed_and_a_copy_is_not(calc, passed, assay):
    copy = shutil.copytree(calc, calc.with_name("copy"))
    assert listed(assay, copy) == []
    assert "no task" in assay("apply", passed, cwd=copy).stderr

    shutil.rmtree(calc)

    assert listed(assay, copy) == [passed]


def test_another_project_gets_a_task_only_by_its_id_and_takes_nothing_away(calc, passed, assay):
    unplugged = calc.rename(calc.with_name("unplugged"))
    clone = calc_project(calc.with_name("clone"))
    assert listed(assay, clone) == []

    assert assay("apply", passed, "--force", cwd=clone).returncode == 0

    assert (clone / "calc.py").read_text() == FIXED
    unplugged.rename(calc)
    assert [each["pending"] for each in assay.json("tasks")] == [1]


def test_an_earlier_releases_task_is_found_by_its_id_after_a_rename(calc, passed, assay):
    as_an_earlier_release_left_it()
    new = calc.rename(calc.with_name("renamed"))

    assert assay("apply", passed, cwd=new).returncode == 0
    assert (new / "calc.py").read_text() == FIXED


@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_deleted_workspace_is_cleared_in_time_and_its_pending_hunks_last(
    calc, endpoint, assay, tmp_path, is_earlier
):
    endpoint.script(fix(), [read(), plan(), edit("n * 2", "n + n"), finish()])
    assay("run", "Fix add", "--apply")
    pending = assay.json("run", "Tidy double")["task"]
    start = {"hook_event_name": "SessionStart", "session_id": "1", "cwd": str(calc)}
    assay("verify", "--hook", "claude", stdin=json.dumps(start))
    write(cache_folder() / workspace_key(calc), {"map/index.sqlite": ""})
    tasks = state_folder() / "tasks" / workspace_key(calc)
    write(tasks, {"check.artifacts/files-1/1-tests/shot.png": ""})
    if is_earlier:
        as_an_earlier_release_left_it()
    everything = kept_for(calc)
    assert everything >= {"tasks", "trust", "writes", "sessions", "assay"}
    shutil.rmtree(calc)

    def days_later(days):
        let_days_pass(days)
        assert listed(assay, tmp_path) == []
        return kept_for(calc)

    assert days_later(20) >= everything and len(list(tasks.glob("*.jsonl"))) == 2
    assert days_later(20) == {"tasks", "trust", "writes", "workspaces"}
    assert {file.stem for file in tasks.iterdir()} == {pending}
    assert days_later(80) == {"trust"}


def test_an_old_draft_outlasts_an_unplugged_drive_each_time(calc, passed, assay, tmp_path):
    for _ in range(2):
        let_days_pass(100)
        away = calc.rename(calc.with_name("away"))
        assert listed(assay, tmp_path) == []
        let_days_pass(10)
        assert listed(assay, tmp_path) == []
        away.rename(calc)
        let_days_pass(2)
        assert listed(assay, calc) == [passed]


def test_tasks_stay_while_their_workspace_exists_or_is_unknown(calc, passed, assay, tmp_path):
    let_days_pass(1000)
    assert listed(assay, tmp_path) == []
    as_an_earlier_release_left_it()
    shutil.rmtree(state_folder() / "trust")
    let_days_pass(1000)
    assert listed(assay, tmp_path) == []

    assert RIGHT in assay.json("show", passed)["diff"]


def test_a_command_in_a_deleted_folder_says_so(assay, monkeypatch):
    monkeypatch.setattr(cli, "COMMAND", ("sh", "-c", 'rmdir "$PWD" && "$@"', "sh", *cli.COMMAND))

    done = assay("tasks")

    assert (done.returncode, "has been deleted" in done.stderr) == (2, True)
