"""The user goes on working beside a task, in a real server."""

import asyncio

from tests.simulation.notes import BOTH, FIXED, NAME, TEXT, begin, edit, read
from tests.support.calc import finish
from tests.support.endpoint import Gate, call
from tests.support.projects import git, tree


def places(editor):
    return [(hunk["range"]["start"]["line"], hunk["status"]) for hunk in editor.hunks]


async def test_unsaved_typing_is_seen_and_survives_and_so_does_an_unsaved_accept(notes, endpoint):
    endpoint.script([*begin(), finish()], read(), [edit("extra", "more"), finish()])
    before = tree(notes.root)
    editor = await notes.editor()
    editor.type(NAME, "top", "😀 unsaved")

    await editor.do("start", "Put it right")
    await editor.ended()
    await editor.accept()
    await editor.do("followUp", "Now the extra line")
    await editor.until(lambda: editor.hunks and editor.task["outcome"])
    await editor.accept()

    assert "😀 unsaved" in endpoint.requests[1].last
    assert "right" in endpoint.requests[2].last and "wrong" not in endpoint.requests[2].last
    assert {text.replace("😀 unsaved", "") for text in notes.seen} == {
        text.removeprefix("top") for text in (TEXT, FIXED, BOTH)
    }
    assert editor.text(NAME) == BOTH.replace("top", "😀 unsaved")
    assert tree(notes.root) == before


async def test_typing_moves_a_hunk_and_the_checks_run_again_with_no_model(notes, endpoint):
    editor = await notes.reviewing()
    (hunk,) = editor.hunks

    editor.type(NAME, "top\n", "top\nabove\n")
    task = (await editor.status())["tasks"][0]
    assert (places(editor), task["label"]) == ([(3, "pending")], "untested since the last change")
    editor.type(NAME, "bottom\n", "below\nbottom\n")
    assert (await editor.fresh_verdict())["status"] == "passed"
    assert places(editor) == [(3, "pending")]
    assert editor.text(NAME).replace("wrong", "right") in notes.seen

    editor.type(NAME, "wrong", "wrung")
    assert (await editor.fresh_verdict())["status"] == "failed"
    assert places(editor) == [(3, "stale")]
    assert "is stale" in await editor.refusal("accept", hunks=[hunk["id"]])
    assert (len(endpoint.requests), editor.applied, editor.shown_documents) == (1, [], [])


async def test_the_agent_hears_of_a_stale_hunk_and_must_read_before_it_rewrites(notes, endpoint):
    rewrite = call("write_file", path=NAME, content=BOTH)
    endpoint.script(begin(), gate := Gate(rewrite), [read(), edit("mine", "mine, right"), finish()])
    editor = await notes.editor()
    await editor.do("start", "Put it right")
    await asyncio.to_thread(gate.reached.wait)

    editor.type(NAME, "wrong", "mine")
    await editor.status()
    gate.open()
    await editor.ended()
    await editor.accept()

    assert "Read it again" in endpoint.requests[2].last
    assert "it is stale" in endpoint.requests[2].last
    assert editor.text(NAME) == TEXT.replace("wrong", "mine, right")


async def test_typing_all_through_the_runs_does_not_starve_the_task(notes, endpoint):
    endpoint.script([*begin()[:2], edit("wrong", "worse"), finish()], [edit("worse"), finish()])
    notes.hold.touch()
    editor = await notes.editor()
    await editor.do("start", "Put it right")
    await notes.until_seen(TEXT.replace("wrong", "worse"))

    while not editor.task["outcome"]:
        editor.type(NAME, "top", "top!")
        await editor.status()
        notes.hold.unlink(missing_ok=True)

    assert "nothing is right" in endpoint.requests[1].last
    assert editor.task["outcome"] == "passed"
    editor.type(NAME, "top", "top!")
    await editor.fresh_verdict()
    assert editor.text(NAME).replace("wrong", "right") in notes.seen


async def test_a_formatter_or_a_checkout_moves_the_hunks_whose_lines_survive(notes):
    git(notes.root, "switch", "-qc", "other")
    notes.file.write_text(TEXT.replace("top\n", "a\nb\nc\n"))
    git(notes.root, "commit", "-qam", "Other")
    git(notes.root, "checkout", "-q", "main")
    editor = await notes.reviewing(edit("extra", "more"), edit("top", "start"))

    editor.replace_all(NAME, f"header\n{TEXT}".replace("extra", "EXTRA").replace("\n", "\r\n"))
    await editor.status()
    assert places(editor) == [(1, "pending"), (3, "pending"), (6, "stale")]
    assert editor.hunks[1]["new"] == "right\r\n"

    editor.close(NAME)
    git(notes.root, "checkout", "-q", "other")
    await editor.status()
    assert [line for line, status in places(editor) if status == "pending"] == [4, 7]


async def test_closing_without_saving_offers_the_hunk_again(notes):
    editor = await notes.reviewing()
    await editor.accept()

    editor.close(NAME)

    await editor.until(lambda: editor.task["label"].endswith("undone; your files: failed"))
    assert places(editor) == [(2, "pending")]
    assert "nothing to undo" in await editor.refusal("undo")
    assert notes.file.read_text() == TEXT


async def test_an_editors_temporary_file_costs_no_verdict(notes):
    editor = await notes.reviewing()
    await editor.accept()
    runs = len(notes.seen)

    (notes.root / "notes.txt~").write_text(TEXT)
    editor.save(NAME)
    await editor.status()
    (notes.root / "notes.txt~").unlink()
    assert editor.task["verdict"]["stale"]

    assert (await editor.fresh_verdict())["status"] == "passed"
    assert len(notes.seen) == runs
