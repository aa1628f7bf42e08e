"""Accepts are observed and never assumed, in a real server."""

import asyncio

import pytest

from tests.simulation.notes import BOTH, FIXED, NAME, TEXT, begin, edit, read
from tests.support.calc import finish
from tests.support.endpoint import Gate, call
from tests.support.projects import write

CREATE = call("write_file", path="new.txt", content="new\n")
CONFIRM = {"options": {"review": "confirm"}}


def of_kind(editor, kind):
    return next(hunk for hunk in editor.hunks if hunk["kind"] == kind)


async def test_accepting_and_saving_leave_the_verdict_standing_with_no_second_run(notes):
    editor = await notes.reviewing(edit("extra", "more"), CREATE)
    runs, since = len(notes.seen), len(editor.states)
    ids = [hunk["id"] for hunk in editor.hunks]

    await editor.accept(editor.hunks[1])
    editor.save(NAME)
    await editor.status()
    assert editor.task["label"] == "passed as a whole, partly accepted (1 of 3)"
    assert [hunk["id"] for hunk in editor.hunks] == [ids[0], ids[2]]

    await editor.accept()
    editor.save(NAME)
    editor.save("new.txt")
    await editor.status()

    assert (editor.task["label"], notes.file.read_text()) == ("passed", BOTH)
    assert not any(state["tasks"][0]["verdict"]["stale"] for state in editor.states[since:])
    assert len(notes.seen) == runs
    assert [edit.document_changes[-1].text_document.version for edit in editor.applied] == [
        1,
        None,
        2,
    ]


async def test_a_client_can_apply_each_kind_of_hunk_itself(notes):
    write(notes.root, {"old.txt": "old\n", "from.txt": "moved\n"})
    gone = [read("old.txt"), call("delete_file", path="old.txt")]
    editor = await notes.reviewing(CREATE, *gone, call("move_file", path="from.txt", to="to.txt"))

    hunks = [of_kind(editor, kind) for kind in ("edit", "create", "delete", "move")]
    # The server may see the new file, still empty, before it hears that the editor has opened it.
    (notes.root / "new.txt").touch()
    await editor.status()
    assert of_kind(editor, "create")["status"] == "stale"

    for hunk in hunks:
        editor.apply_itself(hunk)
        await asyncio.sleep(0)
        await editor.status()

    await editor.fresh_verdict()
    assert (editor.hunks, editor.task["accepted"], editor.task["label"]) == ([], 4, "passed")
    assert (editor.text(NAME), editor.text("new.txt"), editor.applied) == (FIXED, "new\n", [])


async def test_an_edit_that_the_editor_only_claims_is_not_accepted(notes):
    write(notes.root, {"closed.txt": "shut\n"})
    editor = await notes.reviewing(read("closed.txt"), edit("shut", "ajar", "closed.txt"))
    ids = [hunk["id"] for hunk in editor.hunks]

    editor.on_edit = "lie"
    await editor.do("accept", hunks=ids)
    await editor.until(lambda: len(editor.said) == 2)
    await editor.status()
    assert [hunk["status"] for hunk in editor.hunks] == ["applying", "pending"]
    assert "not marked as accepted" in "".join(editor.said)
    assert "Open or save" in await editor.refusal("accept", hunks=ids[:1])
    assert (editor.task["accepted"], len(editor.applied)) == (0, 2)

    editor.open("closed.txt")
    editor.on_edit = "refuse"
    assert "Accept it again" in await editor.refusal("accept", hunks=ids)
    editor.on_edit = "apply"
    await editor.accept()
    assert (editor.text("closed.txt"), editor.text(NAME)) == ("ajar\n", FIXED)


async def test_no_task_edits_a_buffer_that_the_editor_has_changed_out_of_sight(notes, endpoint):
    editor = await notes.reviewing(edit("top\n", "top\nand\nmore\n"), client="eglot")
    editor.close(NAME)
    first = editor.hunks[0]
    endpoint.script([*begin()[:2], edit("extra", "right"), finish()])
    await editor.do("start", "Another way")
    (second,) = (await editor.ended())["hunks"]

    await editor.do("accept", hunks=[first["id"]])
    assert "Open or save" in await editor.refusal("accept", hunks=[second["id"]])
    editor.save(NAME)
    await editor.do("accept", hunks=[second["id"]])

    assert editor.text(NAME) == TEXT.replace("top\n", "top\nand\nmore\n").replace("extra", "right")


async def test_a_hunk_that_the_agent_has_replaced_cannot_be_accepted(notes, endpoint):
    endpoint.script(
        [*begin(), edit("extra", "more")], gate := Gate([edit("right", "righter"), finish()])
    )
    editor = await notes.editor()
    await editor.do("start", "Put it right")
    await asyncio.to_thread(gate.reached.wait)
    retired, kept = (await editor.status())["tasks"][0]["hunks"]
    gate.open()
    await editor.ended()

    assert "replaced" in await editor.refusal("accept", hunks=[retired["id"], kept["id"]])
    assert [hunk["id"] == kept["id"] for hunk in editor.hunks] == [False, True]
    assert editor.text(NAME) == TEXT


async def test_undo_reverses_only_the_tasks_hunks_and_reports_a_conflict(notes):
    editor = await notes.reviewing(edit("extra", "more"), CREATE, client="neovim")
    await editor.accept()
    editor.type(NAME, "top\n", "mine\ntop\n")
    editor.type(NAME, "more", "more of mine")
    editor.type("new.txt", "new\n", "new\n\n")

    assert "Conflict: the task's change at notes.txt:7 has" in await editor.refusal("undo")

    assert editor.text(NAME) == f"mine\n{TEXT}".replace("extra", "more of mine")
    assert not (notes.root / "new.txt").exists()


async def test_a_slip_that_the_user_takes_back_is_no_conflict_for_undo(notes):
    editor = await notes.reviewing()
    await editor.accept()
    for old, new in (("right", "rightx"), ("rightx", "rightxy"), ("rightxy", "right")):
        editor.type(NAME, old, new)

    await editor.do("undo")

    assert editor.text(NAME) == TEXT


@pytest.mark.parametrize("client", ["neovim", "eglot"])
async def test_a_file_that_has_appeared_or_changed_is_never_overwritten(notes, client):
    write(notes.root, {"old.txt": "old\n", "from.txt": "moved\n"})
    gone = [read("old.txt"), call("delete_file", path="old.txt")]
    move = call("move_file", path="from.txt", to="to.txt")
    editor = await notes.reviewing(CREATE, *gone, move, client=client)
    hunks = [of_kind(editor, kind) for kind in ("create", "delete", "move")]

    editor.open("new.txt")
    mine = {"new.txt": "mine\n", "old.txt": "old, and mine\n", "to.txt": "mine too\n"}
    write(notes.root, mine)

    for hunk in hunks:
        assert "is stale" in await editor.refusal("accept", hunks=[hunk["id"]])
    assert {name: (notes.root / name).read_text() for name in mine} == mine
    assert editor.applied == []


async def test_with_no_file_operations_buffers_are_still_respected(notes, endpoint):
    write(notes.root, {"from.txt": "moved\n"})
    move = call("move_file", path="from.txt", to="to.txt")
    editor = await notes.reviewing(CREATE, move, client="eglot")
    editor.open("from.txt")
    editor.type("from.txt", "moved", "unsaved")
    editor.open("new.txt")

    assert "unsaved" in await editor.refusal("accept", hunks=[of_kind(editor, "move")["id"]])
    await editor.accept(of_kind(editor, "create"))
    endpoint.script([read("new.txt"), edit("new", "newer", "new.txt"), finish()])
    await editor.do("followUp", "Make it newer")
    await editor.until(lambda: editor.task["outcome"] and len(editor.hunks) == 3)
    await editor.accept(editor.hunks[1])

    # The empty buffer has not been reloaded, so an edit of it would have missed.
    assert ((notes.root / "new.txt").read_text(), editor.text("new.txt")) == ("newer\n", "")
    assert not (notes.root / "to.txt").exists()


@pytest.mark.parametrize("approved", [("right", "new"), ("right",), ()], ids=repr)
async def test_the_editors_dialog_decides_by_what_reaches_the_document(notes, endpoint, approved):
    def dialog(edit):
        assert all(note.needs_confirmation for note in edit.change_annotations.values())
        # Editors say `applied` whatever the user chose.
        chosen = edit.document_changes[-1].edits[0].new_text.strip() in approved
        return "apply" if chosen else "lie"

    gate = Gate(finish())
    endpoint.script([*begin(), CREATE, edit("extra", "more")], gate, *[finish()] * 3)
    editor = await notes.editor(**CONFIRM)
    editor.on_edit = dialog
    await editor.do("start", "Put it right")
    await editor.until(lambda: len(editor.applied) == 3)
    await editor.status()
    await editor.until(lambda: NAME not in [hunk["path"] for hunk in editor.hunks])
    gate.open()
    task = await editor.ended()

    assert task["accepted"] == len(approved)
    assert editor.text(NAME) == (FIXED if approved else TEXT)
    assert [hunk["path"] for hunk in task["hunks"]] == ([] if "new" in approved else ["new.txt"])
    assert "rejected" in endpoint.requests[2].last and "+more" in endpoint.requests[2].last


async def test_an_editor_that_would_not_ask_is_never_sent_a_dialog(notes):
    editor = await notes.reviewing(client="helix", **CONFIRM)

    assert (editor.applied, editor.text(NAME), len(editor.hunks)) == ([], TEXT, 1)
