"""Hunks through the editor's own undo and redo, and through a switch of branch."""

from lsprotocol import types

from tests.support.calc import FIXED, RIGHT, SOURCE, edit, finish, fix, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, write

NEW = call("write_file", path="new.py", content="x = 1\n")


async def reviewing(endpoint, launch, *calls, evidence_seconds=0):
    endpoint.script([*fix()[:-1], *calls, finish()])
    editor = await launch(options={"evidence_seconds": evidence_seconds})
    editor.open("calc.py")
    await editor.do("start", "Fix add")
    assert (await editor.ended())["outcome"] == "passed"
    return editor


async def kinds(editor):
    await editor.status()
    return [(hunk["kind"], hunk["status"]) for hunk in editor.hunks]


async def check_out(editor, *arguments):
    git(editor.root, "checkout", "-q", *arguments)
    editor.replace_all("calc.py", (editor.root / "calc.py").read_text())
    return await kinds(editor)


async def test_a_new_file_is_undone_and_redone_in_two_steps(calc, endpoint, launch):
    editor = await reviewing(endpoint, launch, NEW)
    await editor.accept(editor.hunks[1])
    editor.save("new.py")

    editor.replace_all("new.py", "")
    await editor.status()
    assert editor.hunks[1]["new"] == "x = 1\n"
    editor.close("new.py")
    (calc / "new.py").unlink()
    gone = types.FileEvent(editor.uri("new.py"), types.FileChangeType.Deleted)
    editor.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([gone]))
    assert await kinds(editor) == [("edit", "pending"), ("create", "pending")]

    for text in ("", "x = 1\n"):
        write(calc, {"new.py": text})
        await editor.status()
    assert (await kinds(editor), editor.task["accepted"]) == ([("edit", "pending")], 1)


async def test_an_undo_keeps_a_stale_hunk(calc, endpoint, launch):
    editor = await reviewing(endpoint, launch, edit("n * 2", "n + n"))
    editor.type("calc.py", "n * 2", "2 * n")
    await editor.accept(editor.hunks[0])

    editor.type("calc.py", "a + b", "a - b")

    assert await kinds(editor) == [("edit", "pending"), ("edit", "stale")]
    editor.replace_all("calc.py", SOURCE)
    assert await kinds(editor) == [("edit", "pending")] * 2


async def test_one_edit_can_both_accept_and_undo(calc, endpoint, launch):
    editor = await reviewing(endpoint, launch, edit("n * 2", "n + n"))
    await editor.accept(editor.hunks[0])

    editor.replace_all("calc.py", SOURCE.replace("n * 2", "n + n"))

    await editor.status()
    assert ([hunk["new"].strip() for hunk in editor.hunks], editor.task["accepted"]) == ([RIGHT], 1)


async def test_the_later_of_two_accepts_on_one_line_is_undone(calc, endpoint, launch):
    editor = await reviewing(endpoint, launch)
    await editor.accept()
    endpoint.script([edit("a + b", "b + a"), finish()])
    await editor.do("followUp", "Swap them")
    await editor.ended()
    await editor.accept()

    editor.replace_all("calc.py", FIXED)

    await editor.status()
    assert [(h["old"].strip(), h["new"].strip()) for h in editor.hunks] == [
        ("return a + b", "return b + a")
    ]
    await editor.do("undo")
    await editor.until(lambda: editor.text("calc.py") == SOURCE)


async def test_whole_file_hunks_come_back_with_the_branch_after_a_restart(calc, endpoint, launch):
    commit_all(write(calc, {"old.txt": "Old\n"}))
    git(calc, "checkout", "-qb", "other")
    (calc / "old.txt").unlink()
    commit_all(write(calc, {"new.py": "theirs = 2\n"}))
    git(calc, "checkout", "-q", "main")
    move = call("move_file", path="old.txt", to="moved.txt")
    first = await reviewing(endpoint, launch, NEW, read("old.txt"), move)
    hunks = first.hunks

    assert (await check_out(first, "other"))[1:] == [("create", "stale"), ("move", "stale")]
    await first.quit()
    git(calc, "checkout", "-q", "main")

    editor = await launch(options={"restore": True, "evidence_seconds": 0})
    await editor.status()
    assert editor.hunks == hunks


async def test_committed_hunks_are_not_undone_by_a_checkout(calc, endpoint, launch):
    git(calc, "checkout", "-qb", "feature")
    editor = await reviewing(endpoint, launch, NEW)
    await editor.accept()
    editor.save("calc.py")
    editor.save("new.py")
    editor.close("new.py")
    commit_all(calc)

    assert await check_out(editor, "main") == []
    assert await check_out(editor, "feature") == []

    assert (editor.text("calc.py"), editor.task["accepted"]) == (FIXED, 2)
    assert (await editor.fresh_verdict())["status"] == editor.task["label"] == "passed"
    editor.replace_all("calc.py", SOURCE)
    assert await kinds(editor) == [("edit", "pending")]


async def test_an_undone_move_has_its_own_evidence(calc, endpoint, launch):
    (calc / "calc.py").rename(calc / "sums.py")
    commit_all(write(calc, {"sums.py": FIXED}))
    move = call("move_file", path="sums.py", to="calc.py")
    endpoint.script([read("sums.py"), plan(), move, finish()])
    editor = await launch()
    await editor.do("start", "Move it")
    await editor.ended()
    await editor.accept()
    await editor.fresh_verdict()

    await editor.do("undo")

    (hunk,) = await editor.until(lambda: [h for h in editor.hunks if h.get("support")])
    assert (hunk["kind"], hunk["support"]) == ("move", "needed")
    assert hunk["sentences"][0]["text"].startswith("This change is needed by")
