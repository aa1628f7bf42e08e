"""Events, the transcript, restoring tasks and sending only changes."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from assay.store.journal import Journal, task_ids
from tests.support.calc import BUG, FIXED, SOURCE, WRONG, edit, finish, fix, plan, read
from tests.support.endpoint import Gate, call, say
from tests.support.projects import write

EVENTS, RESTORE = {"events": True}, {"restore": True, "events": True}


def said(events, kind):
    return [event["text"] for event in events if event["kind"] == kind]


async def reviewed(launch, **options):
    editor = await launch(**options)
    editor.open("calc.py")
    await editor.do("start", "Fix add")
    await editor.ended()
    return editor


async def test_events_tell_the_whole_task_and_outlive_the_server(calc, endpoint, launch):
    first = [say("It *subtracts*."), read(), plan(), edit(new=WRONG), finish()]
    endpoint.script(first, [read("../secret"), edit(WRONG)], finish("It adds now."))

    editor = await reviewed(launch, options=EVENTS)
    await editor.until(lambda: said(editor.events, "ended"))

    events = editor.events
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (said(events, "user"), "".join(said(events, "text"))) == (["Fix add"], "It *subtracts*.")
    assert "test_add" in "".join(said(events, "output"))
    reads = [
        e["tool"] for e in events if e["kind"] == "result" and e["tool"]["name"] == "read_file"
    ]
    assert [(r["uri"], r["error"]) for r in reads] == [(editor.uri("calc.py"), False), (None, True)]
    failed, passed = (event["verdict"] for event in events if event["kind"] == "attempt")
    assert failed["checks"][0]["failures"][0]["uri"] == editor.uri("test_calc.py")
    assert (passed["evidence"], events[-1]["verdict"]["summary"]) == (
        "red_to_green",
        "It adds now.",
    )
    assert await editor.do("transcript") == events

    await editor.quit()
    later = await launch()
    assert await later.do("transcript") == events
    assert (later.events, (await later.status())["tasks"]) == ([], [])
    page = (await later.do("show", what="transcript", open=False))["text"]
    assert "You\n    Fix add\n\nThe model\n    It *subtracts*.\n\n> Read" in page


async def test_the_models_question_and_its_answer_are_in_the_conversation(calc, endpoint, launch):
    endpoint.script(call("ask_user", question="Sum or product?"), fix())
    editor = await launch(options=EVENTS)
    await editor.do("start", "Fix add")
    (question,) = await editor.until(lambda: editor.state["questions"])

    await editor.do("answer", question=question["id"], approve=True, feedback="The sum")

    await editor.ended()
    assert said(editor.events, "question") == ["Sum or product?"]
    assert said(editor.events, "user") == ["Fix add", "The sum"]


async def test_a_mention_sends_its_file_and_a_follow_up_its_place(calc, endpoint, launch):
    write(calc, {"notes.md": "Zebras first.\n", "notes.md.bak": "Yaks first.\n"})
    endpoint.script(fix(), finish())
    editor = await launch(options={"map_tokens": 0})
    await editor.do("start", "Follow @notes.md.bak, please.")
    await editor.ended()
    place = {"start": {"line": 4, "character": 0}, "end": {"line": 6, "character": 0}}

    await editor.do("followUp", text="And this?", uri=editor.uri("calc.py"), range=place)

    await editor.until(lambda: len(endpoint.requests) == 2 and editor.task["outcome"])
    opening = endpoint.requests[0].last
    assert ("Yaks" in opening, "Zebras" in opening) == (True, False)
    assert "On calc.py:5-6: And this?" in endpoint.requests[1].last


async def test_a_restored_task_waits_for_the_user(calc, endpoint, launch):
    endpoint.script(fix())
    before = await reviewed(launch)
    await before.quit()
    journal = Journal(calc, before.task["id"]).file
    recorded = journal.read_bytes()

    editor = await launch(options=RESTORE)
    await editor.until(lambda: editor.hunks)
    editor.open("calc.py")
    editor.type("calc.py", "n * 2", "2 * n")
    task = (await editor.status())["tasks"][0]

    assert (task["verdict"]["stale"], task["checking"], editor.events) == (True, False, [])
    assert journal.read_bytes() == recorded
    await editor.accept()
    assert (await editor.fresh_verdict())["status"] == "passed"
    assert editor.text("calc.py") == FIXED.replace("n * 2", "2 * n")
    assert editor.events[0]["seq"] > 1


async def test_a_task_is_restored_after_a_crash_but_not_while_it_runs(calc, endpoint, launch):
    endpoint.script(fix()[:-1], gate := Gate(finish()), finish())
    first = await launch()
    await first.do("start", "Fix add")
    await asyncio.to_thread(gate.reached.wait)
    assert (await (await launch(options=RESTORE)).status())["tasks"] == []

    first.process.kill()
    await first.process.wait()
    editor = await launch(options=RESTORE)

    await editor.until(lambda: editor.hunks)
    assert editor.task["outcome"] == "cancelled"
    gate.open()
    await editor.do("resume")
    await editor.until(lambda: editor.task["outcome"] == "passed")


async def test_an_earlier_task_can_be_opened_and_followed_up(calc, endpoint, launch, assay):
    endpoint.script(fix(), [read(), edit("n * 2", "n + n"), finish()])
    task = assay.json("run", "Fix add", "--apply")["task"]
    editor = await launch(options=RESTORE)
    assert (await editor.status())["tasks"] == []

    assert await editor.do("open", task=task) == {"task": task}
    await editor.do("followUp", task=task, text="Tidy double")

    await editor.until(lambda: editor.hunks and editor.task["outcome"] == "passed")
    assert said(await editor.do("transcript"), "user") == ["Fix add", "Tidy double"]
    assert "You\n    Tidy double" in assay("transcript").stdout


async def test_a_task_of_the_first_release_has_a_transcript_too(root, launch):
    stored = Path(__file__).parents[2] / "data/stored/v1"
    shutil.copytree(stored / "project", root, dirs_exist_ok=True)
    for sample in stored.rglob("t-*.jsonl"):
        (file := Journal(root, sample.stem).file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sample, file)
    editor = await launch()

    for task in task_ids(root):
        kinds = [event["kind"] for event in await editor.do("transcript", task=task)]
        assert kinds[:3] == ["user", "tool", "result"], json.dumps(kinds)
    assert task_ids(root)


@pytest.mark.parametrize("elsewhere", ["", "# Mine.\n"])
async def test_a_stale_hunk_comes_back_with_its_text(calc, endpoint, launch, elsewhere):
    endpoint.script(fix())
    editor = await reviewed(launch)
    editor.type("calc.py", BUG, f"{BUG} ")
    await editor.until(lambda: editor.hunks[0]["status"] == "stale")

    editor.type("calc.py", "def add", f"{elsewhere}def add")
    editor.type("calc.py", f"{BUG} ", BUG)

    await editor.until(lambda: editor.hunks[0]["status"] == "pending")
    assert (await editor.fresh_verdict())["status"] == "passed"
    await editor.accept()
    assert editor.text("calc.py") == elsewhere + FIXED


async def test_a_rejected_stale_hunk_stays_away(calc, endpoint, launch):
    endpoint.script(fix())
    editor = await reviewed(launch)
    editor.type("calc.py", BUG, f"{BUG} ")
    await editor.do("reject", hunks=[editor.hunks[0]["id"]])

    editor.replace_all("calc.py", SOURCE)

    assert (await editor.status())["tasks"][0]["hunks"] == []


async def test_a_plugin_is_sent_only_what_changed(calc, endpoint, launch):
    endpoint.script([read(), plan(), edit(), edit("n * 2", "n + n"), finish()])
    editor = await reviewed(launch)
    above, below = editor.hunks

    editor.type("calc.py", "def double", "# Twice.\ndef double")

    await editor.until(lambda: editor.hunks[1] != below)
    same, moved = editor.changes[-1]["tasks"][0]["hunks"]
    assert (same, moved["range"]["start"]["line"]) == (above["id"], 6)
    assert editor.hunks == (await editor.do("status"))["tasks"][0]["hunks"]


async def test_doctor_says_what_a_first_task_lacks(calc, launch):
    editor = await launch(env={"OPENAI_API_KEY": "", "ASSAY_BASE_URL": ""})

    findings = {each["subject"]: each for each in await editor.do("doctor")}

    assert (findings["model"]["ok"], findings["trust"]["ok"]) == (False, True)
    assert "python -m unittest" in findings["checks"]["text"]


async def test_the_files_to_mention_leave_out_ignored_and_secret_ones(calc, launch):
    write(calc, {".gitignore": "built\n", "built": "", ".env": "A=b\n", "docs/a b.md": ""})
    editor = await launch()

    files = set((await editor.do("files"))["files"])

    assert {"calc.py", "docs/a b.md"} <= files
    assert not {"built", ".env"} & files


async def test_checking_a_named_task_wakes_that_one_alone(calc, endpoint, launch, assay):
    endpoint.script(fix(), fix())
    older = assay.json("run", "Fix add")["task"]
    assay.json("run", "Fix add again")
    editor = await launch(options=RESTORE)

    await editor.do("check", task=older)

    await editor.until(lambda: said(editor.events, "rechecked"))
    assert [each["verdict"]["stale"] for each in (await editor.status())["tasks"]] == [False, True]
