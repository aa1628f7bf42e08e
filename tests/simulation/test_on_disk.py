"""The user's own work, when the front door is the command line or the editor goes away."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from tests.simulation.notes import BOTH, FIXED, TEXT, begin, edit, read
from tests.support.calc import finish
from tests.support.editor import PATIENCE
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, tree, write


def test_a_hunk_moves_with_the_file_and_undo_leaves_the_users_lines(notes, endpoint, assay):
    endpoint.script([*begin(), edit("extra", "more"), finish()])
    task = assay.json("run", "Put it right")["task"]
    notes.file.write_text(f"above\n{TEXT}below\n")

    assert "The checks now say: passed" in assay("apply", task).stderr
    assert notes.file.read_text() == notes.seen[-1].replace(TEXT, BOTH) == f"above\n{BOTH}below\n"

    notes.file.write_text(conflicting := BOTH.replace("more", "mine"))
    assert "Conflict" in assay("undo", task).stderr
    assert notes.file.read_text() == conflicting
    notes.file.write_text(BOTH.replace("top", "mine"))
    assert assay("undo", task).returncode == 0
    assert (notes.file.read_text(), len(endpoint.requests)) == (TEXT.replace("top", "mine"), 1)


def test_an_undone_move_is_a_move_again_so_taking_its_place_deletes_nothing(notes, endpoint, assay):
    commit_all(write(notes.root, {"a.txt": "one\ntwo\n"}))
    move = [read("a.txt"), edit("two", "2", "a.txt"), call("move_file", path="a.txt", to="b.txt")]
    endpoint.script([*begin(), *move, finish()])
    task = assay.json("run", "Put it right", "--apply")["task"]

    assert assay("undo", task).returncode == 0
    diff = assay.json("show", task)["diff"]
    assert "rename from a.txt\nrename to b.txt" in diff
    assert "-two\n+2\n" in diff

    write(notes.root, {"b.txt": "mine\n"})
    assert assay("resume", task, "--apply").returncode == 0
    assert [(notes.root / name).read_text() for name in ("a.txt", "b.txt")] == [
        "one\n2\n",
        "mine\n",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no executable bit")
@pytest.mark.parametrize(("before", "after"), [(0o644, 0o755), (0o755, 0o644)])
def test_an_undone_move_keeps_its_change_of_mode(notes, endpoint, assay, before, after):
    (write(notes.root, {"a.run": "one\n"}) / "a.run").chmod(before)
    commit_all(notes.root)
    mode = call("set_executable", path="a.run", executable=after == 0o755)
    endpoint.script([*begin(), mode, call("move_file", path="a.run", to="b.run"), finish()])
    task = assay.json("run", "Put it right", "--apply")["task"]

    assert assay("undo", task).returncode == 0
    assert (notes.root / "a.run").stat().st_mode & 0o777 == before
    assert "rename from a.run\nrename to b.run" in assay.json("show", task)["diff"]

    assert assay("apply", task).returncode == 0
    assert (notes.root / "b.run").stat().st_mode & 0o777 == after
    assert not (notes.root / "a.run").exists()


def test_files_that_the_user_writes_during_a_run_are_not_overwritten(notes, endpoint, assay):
    mine = {"notes.txt": TEXT.replace("wrong", "mine"), "new.txt": "mine\n"}

    def meanwhile(_):
        write(notes.root, mine)
        return call("write_file", path="notes.txt", content=BOTH)

    create = call("write_file", path="new.txt", content="new\n")
    endpoint.script([*begin(), create], meanwhile, [read(), edit("extra", "right"), finish()])

    assert assay.json("run", "Put it right", "--apply")["outcome"] == "passed"
    assert "Read it again" in endpoint.requests[2].last
    assert "it is stale" in endpoint.requests[2].last
    assert notes.file.read_text() == mine["notes.txt"].replace("extra", "right")
    assert (notes.root / "new.txt").read_text() == "mine\n"


def make_dirty(root, outside):
    library = commit_all(write(outside / "library", {"lib.txt": "lib\n"}))
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    git(root, "commit", "-qm", "Add the library")
    write(root, {"stashed.txt": "stashed\n"})
    git(root, "stash", "-qu")
    write(root, {"staged.txt": "staged\n", "loose.txt": "loose\n", "lib/lib.txt": "dirty\n"})
    git(root, "add", "staged.txt")


async def all_end(processes):
    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    async with asyncio.timeout(PATIENCE):
        while any(map(running, processes)):
            await asyncio.sleep(0.05)


@pytest.mark.parametrize("door", ["server", "command line"])
async def test_a_kill_leaves_a_dirty_repository_as_it_was(notes, endpoint, assay, tmp_path, door):
    make_dirty(notes.root, tmp_path)
    before = tree(notes.root)
    endpoint.script(
        [*begin(), read("lib/lib.txt"), edit("dirty", "clean", "lib/lib.txt"), finish()]
    )
    notes.hold.touch()
    if door == "server":
        editor = await notes.editor()
        await editor.do("start", "Put it right")
        process = editor.process
    else:
        process = assay.start("run", "Put it right", "--apply")
    await notes.until_seen(FIXED)
    children = psutil.Process(process.pid).children(recursive=True)

    process.kill()
    await (process.wait() if door == "server" else asyncio.to_thread(process.communicate))

    assert children
    await all_end(children)
    assert tree(notes.root) == before


@pytest.mark.parametrize("sign", ["its streams close", "its process ends"])
async def test_the_server_and_its_children_end_with_the_editor(notes, endpoint, sign):
    if sign == "its process ends" and sys.platform != "linux":
        pytest.skip("Only Linux lets a process wait for one that is not its child")
    endpoint.script([*begin(), finish()])
    notes.hold.touch()
    window = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    with window:
        editor = await notes.editor(process_id=window.pid)
        await editor.do("start", "Put it right")
        await notes.until_seen(FIXED)
        server = psutil.Process(editor.process.pid)
        family = [server, *server.children(recursive=True)]

        editor.process.stdin.close() if sign == "its streams close" else window.kill()

        assert len(family) > 1
        await all_end(family)
        await editor.process.wait()
        window.kill()
