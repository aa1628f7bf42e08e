"""From a code action to a verified edit, in each editor."""

import asyncio
import subprocess

import pytest
from lsprotocol import types

from tests.support.calc import (
    BUG,
    CHECK,
    FIXED,
    RIGHT,
    SOURCE,
    WRONG,
    edit,
    finish,
    plan,
    read,
)
from tests.support.editor import CLIENTS
from tests.support.endpoint import Gate, call
from tests.support.projects import tree, write


@pytest.mark.parametrize("client", CLIENTS)
async def test_a_wrong_fix_is_fed_back_and_the_right_one_accepted(calc, endpoint, launch, client):
    endpoint.script([read(), plan(), edit(BUG, WRONG), finish()], [edit(WRONG, RIGHT), finish()])
    before = tree(calc)
    editor = await launch(client, env=endpoint.env("anthropic"))
    editor.open("calc.py")

    await editor.pick("calc.py", "make the checks pass")
    task = await editor.ended()

    assert "6 != 5" in endpoint.requests[1].last
    assert [attempt["status"] for attempt in task["attempts"]] == ["failed", "passed"]
    assert (task["outcome"], task["verdict"]["evidence"]) == ("passed", "red_to_green")
    assert task["verdict"]["fails_without"] == ["test_calc.Calc.test_add"]
    assert (tree(calc), editor.text("calc.py")) == (before, SOURCE)

    await editor.pick("calc.py", "accept this hunk", line=1)
    await editor.until(lambda: not editor.hunks)
    editor.save("calc.py")

    assert editor.text("calc.py") == FIXED
    assert (await editor.status())["tasks"][0]["verdict"]["stale"] is False
    assert subprocess.run(CHECK.split(), cwd=calc, capture_output=True).returncode == 0


async def test_a_hunk_streams_out_untested_with_a_diagnostic_a_hover_and_lenses(
    calc, endpoint, launch
):
    endpoint.script([read(), plan(), edit()], gate := Gate(finish()))
    editor = await launch()
    editor.open("calc.py")
    document, line = types.TextDocumentIdentifier(editor.uri("calc.py")), types.Position(1, 4)

    await editor.do("start", "Fix add")
    (mark,) = await editor.until(lambda: editor.diagnostics.get(document.uri))

    assert (mark.range.start.line, editor.task["outcome"]) == (1, None)
    assert "untested" in mark.message
    assert (editor.hunks[0]["uri"], editor.hunks[0]["new"]) == (document.uri, f"    {RIGHT}\n")

    gate.open()
    await editor.ended()
    hover = await editor.text_document_hover_async(types.HoverParams(document, line))
    lenses = await editor.text_document_code_lens_async(types.CodeLensParams(document))

    assert f"-    {BUG}\n+    {RIGHT}" in hover.contents.value
    assert "passed" in hover.contents.value
    assert [lens.command.title for lens in lenses] == ["Accept (passed)", "Reject"]


async def test_a_plugin_that_draws_hunks_itself_gets_no_marks_for_them(calc, endpoint, launch):
    endpoint.script([read(), plan(), edit(), finish()])
    editor = await launch(options={"draws_hunks": True})
    editor.open("calc.py")
    document = types.TextDocumentIdentifier(editor.uri("calc.py"))

    await editor.do("start", "Fix add")
    await editor.ended()

    assert len(editor.hunks) == 1
    assert not await editor.text_document_code_lens_async(types.CodeLensParams(document))
    assert not editor.diagnostics.get(document.uri)


@pytest.mark.parametrize("client", CLIENTS)
async def test_unopened_new_moved_and_deleted_files_can_be_accepted(calc, endpoint, launch, client):
    write(calc, {"old.txt": "old\n", "notes.txt": "one\ntwo\n"})
    endpoint.script(
        [
            *(read(), read("old.txt"), read("notes.txt"), plan(), edit()),
            call("write_file", path="docs/new.txt", content="new\n"),
            call("delete_file", path="old.txt"),
            call("move_file", path="notes.txt", to="docs/notes.txt"),
            edit("two", "2", "docs/notes.txt"),
            finish(),
        ]
    )
    editor = await launch(client)
    editor.open("test_calc.py")
    await editor.do("start", "Tidy up")
    await editor.ended()
    assert sorted(h["kind"] for h in editor.hunks) == ["create", "delete", "edit", "edit", "move"]

    await editor.pick("test_calc.py", "accept all")
    for name in list(editor.buffers):
        editor.save(name)
    await editor.status()
    await editor.until(lambda: not editor.hunks)

    texts = {p.relative_to(calc).as_posix(): p.read_text() for p in calc.rglob("*.txt")}
    assert texts == {"docs/new.txt": "new\n", "docs/notes.txt": "one\n2\n"}
    assert (calc / "calc.py").read_text() == FIXED
    assert (await editor.status())["tasks"][0]["label"] == "passed"

    await editor.do("undo")
    for name in [name for name in editor.buffers if (calc / name).exists()]:
        editor.save(name)

    texts = {p.relative_to(calc).as_posix(): p.read_text() for p in calc.rglob("*.txt")}
    assert texts == {"old.txt": "old\n", "notes.txt": "one\ntwo\n"}
    assert (calc / "calc.py").read_text() == SOURCE


async def test_a_reject_reaches_the_running_agent_and_the_hunk_cannot_come_back(
    calc, endpoint, launch
):
    gate = Gate(finish())
    endpoint.script([read(), plan(), edit()], gate, edit(), [edit(BUG, "return b + a"), finish()])
    editor = await launch()
    await editor.do("start", "Fix add")
    await asyncio.to_thread(gate.reached.wait)
    (hunk,) = await editor.until(lambda: editor.hunks)

    await editor.do("reject", hunks=[hunk["id"]], feedback="Put b first")
    gate.open()
    task = await editor.ended()

    assert "Put b first" in endpoint.requests[2].last
    assert "rejected exactly this change" in endpoint.requests[3].last
    assert (task["outcome"], [h["new"] for h in task["hunks"]]) == (
        "passed",
        ["    return b + a\n"],
    )
    assert "no longer on offer" in await editor.refusal("accept", hunks=[hunk["id"]])


async def test_after_the_end_a_bare_reject_only_checks_and_a_reason_restarts(
    calc, endpoint, launch
):
    endpoint.script([read(), plan(), edit(), edit("n * 2", "n + n"), finish()])
    editor = await launch()
    await editor.do("start", "Fix add")
    needed, extra = (await editor.ended())["hunks"]

    await editor.do("reject", hunks=[needed["id"]])
    assert editor.task["verdict"]["stale"]
    await editor.until(lambda: editor.task["outcome"] == "no_new_failures")
    assert len(endpoint.requests) == 1

    endpoint.script([edit(BUG, "return b + a"), finish()])
    await editor.do("reject", hunks=[extra["id"]], feedback="Leave double alone")
    await editor.until(lambda: editor.task["outcome"] == "passed")
    assert "Leave double alone" in endpoint.requests[1].last


async def test_progress_is_reported_and_cancels_the_task(calc, endpoint, launch):
    endpoint.script([read(), plan(), edit()], gate := Gate(finish()))
    editor = await launch()
    await editor.do("start", "Fix add")
    await asyncio.to_thread(gate.reached.wait)
    begin = (await editor.until(lambda: editor.progress_values))[0]
    assert (begin.value["kind"], begin.value["cancellable"]) == ("begin", True)

    editor.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(begin.token))
    task = await editor.ended()

    assert (task["outcome"], len(task["hunks"]), task["label"]) == ("cancelled", 1, "untested")
    await editor.until(lambda: editor.progress_values[-1].value["kind"] == "end")


async def test_with_no_plugin_the_attempts_the_outcome_and_the_pages_are_shown(
    calc, endpoint, launch
):
    endpoint.script([read(), plan(), edit(BUG, WRONG), finish()], [edit(WRONG, RIGHT), finish()])
    editor = await launch("helix", plugin=False)
    editor.open("calc.py")
    await editor.pick("calc.py", "make the checks pass")
    await editor.until(lambda: any("1 hunk to review" in each for each in editor.said))

    assert editor.states == []
    assert "Attempt 1: failed" in editor.said[0]
    assert "- [ ] Fix add" in (await editor.pick("calc.py", "show the plan"))["text"]
    assert f"+    {RIGHT}" in (await editor.pick("calc.py", "show the whole diff"))["text"]
    report = await editor.pick("calc.py", "show the report")
    for fact in ("calc.py  +1 -1", "red to green", "Isolation:", "tokens in", "Accept or reject"):
        assert fact in report["text"]
    await editor.until(lambda: report["uri"] in [each.uri for each in editor.shown_documents])
