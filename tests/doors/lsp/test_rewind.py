"""Rewinding a task and taking back a rejection, through each door."""

import asyncio

import assay as api
from tests.support.calc import BUG, FIXED, RIGHT, SOURCE, WRONG, edit, finish, fix, plan, read
from tests.support.endpoint import Gate, call

OPTIONS = {"events": True, "restore": True, "evidence_seconds": 0}
DOCUMENTED = [plan("Say more"), edit("def double(n):", "def double(n):  # Twice"), finish("Said.")]
NOTES = call("write_file", path="notes.txt", content="Second thoughts\n")


async def seq_of(editor, kind, words=""):
    events = await editor.do("transcript", task=editor.task["id"])
    return [e["seq"] for e in events if e["kind"] == kind and words in e["text"]][-1]


async def with_follow_up(endpoint, launch):
    endpoint.script(fix(), [NOTES, *DOCUMENTED])
    editor = await launch(options=OPTIONS)
    editor.open("calc.py")
    await editor.do("start", "Fix add")
    await editor.ended()
    await editor.do("followUp", "Document double")
    await editor.until(lambda: editor.task["summary"] == "Said.")
    return editor


def proposed(editor):
    return sorted(hunk["new"].strip() for hunk in editor.hunks)


async def test_a_rewind_survives_a_restart_keeps_typing_and_is_taken_back(calc, endpoint, launch):
    first = await with_follow_up(endpoint, launch)
    everything = proposed(first)
    await first.quit()
    editor = await launch(options=OPTIONS)
    editor.open("calc.py")
    await editor.until(lambda: editor.hunks)
    editor.splice("calc.py", 0, 0, "# Mine\n")

    taken = await editor.do("rewind", seq=await seq_of(editor, "user", "Document"))

    assert taken["text"] == "Document double"
    assert (await editor.fresh_verdict())["status"] == "passed"
    assert proposed(editor) == [RIGHT]
    assert [step["text"] for step in editor.task["plan"]] == ["Fix add"]
    assert editor.hunks[0]["range"]["start"]["line"] == 2
    assert editor.text("calc.py") == f"# Mine\n{SOURCE}"

    endpoint.script(finish("Nothing more."))
    await editor.do("followUp", "Anything else?")
    await editor.until(lambda: editor.task["summary"] == "Nothing more.")
    heard = str(endpoint.requests[-1].body)
    assert "Fix add" in heard
    assert "Document double" not in heard

    await editor.do("rewind", seq=await seq_of(editor, "rewind"))
    assert proposed(editor) == everything
    assert (await editor.fresh_verdict())["status"] == "passed"


async def test_what_was_accepted_later_is_proposed_in_reverse(calc, endpoint, launch):
    editor = await with_follow_up(endpoint, launch)
    await editor.accept()
    accepted = editor.text("calc.py")

    await editor.do("rewind", seq=await seq_of(editor, "user", "Document"))

    assert editor.text("calc.py") == accepted
    assert [(h["kind"], h["new"]) for h in editor.hunks] == [
        ("edit", "def double(n):\n"),
        ("delete", ""),
    ]
    await editor.accept()
    assert editor.text("calc.py") == FIXED
    assert not (calc / "notes.txt").exists()


async def test_an_accept_that_restored_the_file_is_offered_again_after_an_undo(
    calc, endpoint, launch
):
    editor = await with_follow_up(endpoint, launch)
    await editor.accept()
    accepted = editor.text("calc.py")
    await editor.do("rewind", seq=1)
    reversal = [each for each in editor.hunks if each["path"] == "calc.py"]
    await editor.accept()
    assert editor.text("calc.py") == SOURCE

    editor.replace_all("calc.py", accepted)

    await editor.status()
    assert proposed(editor) == sorted(each["new"].strip() for each in reversal) != []


async def test_a_running_task_goes_back_to_an_attempt_or_its_start(calc, endpoint, launch):
    held = Gate(finish())
    endpoint.script([read(), plan(), edit(BUG, WRONG), finish()], edit(WRONG, RIGHT), held)
    editor = await launch(options=OPTIONS)
    await editor.do("start", "Fix add")
    # A request that is cancelled before it arrives would leave its turn to the follow-up.
    await asyncio.to_thread(held.reached.wait)
    await editor.until(lambda: proposed(editor) == [RIGHT])
    assert "cannot be rewound to event 2" in await editor.refusal("rewind", seq=2)

    await editor.do("rewind", seq=await seq_of(editor, "attempt"))

    assert proposed(editor) == [WRONG]
    assert (await editor.fresh_verdict())["status"] != "passed"
    held.open()

    await editor.do("rewind", seq=1)
    assert (editor.hunks, editor.task["plan"], editor.task["verdict"]) == ([], [], None)
    endpoint.script(fix())
    await editor.do("followUp", "Make it a sum")
    assert (await editor.ended())["objective"] == "Make it a sum"
    assert "Fix add" not in endpoint.requests[-1].last


async def test_rejections_come_back_in_turn_after_a_restart(calc, endpoint, launch):
    first = await with_follow_up(endpoint, launch)
    everything, task = proposed(first), first.task["id"]
    await first.do("reject", hunks=[first.hunks[0]["id"]])
    await first.do("reject", hunks=[hunk["id"] for hunk in first.hunks])
    assert (first.task["standing"], first.task["label"]) == ("rejected", "rejected")
    await first.quit()
    editor = await launch(options=OPTIONS)
    assert (await editor.do("tasks"))[0]["standing"] == "rejected"
    editor.open("calc.py")
    editor.splice("calc.py", 0, 0, "# Mine\n")

    assert (await editor.do("unreject", task=task))["hunks"] == 2
    assert (await editor.do("unreject"))["hunks"] == 1

    assert proposed(editor) == everything
    assert {hunk["status"] for hunk in editor.hunks} == {"pending"}
    await editor.fresh_verdict()
    await editor.until(lambda: editor.task["standing"] == "passed")
    assert "no rejected hunks" in await editor.refusal("unreject")


def test_on_the_command_line(calc, endpoint, assay):
    endpoint.script(fix(), [NOTES, *DOCUMENTED])
    assay("run", "Fix add")
    assay("resume", "--follow-up", "Document double")
    (moment,) = [each for each in assay.json("rewind") if each["text"] == "Document double"]

    result = assay.json("rewind", "--to", str(moment["seq"]))

    assert (result["outcome"], result["exit"]) == ("passed", 0)
    assert "notes.txt" not in result["diff"]
    assert "Document double\n" not in assay("transcript").stdout
    back = assay.json("rewind")[-1]
    assert "notes.txt" in assay.json("rewind", "--to", str(back["seq"]))["diff"]
    assert (calc / "calc.py").read_text() == SOURCE
    assert "no rejected hunks" in assay("unreject").stderr


def test_in_a_session(calc, endpoint, monkeypatch):
    for name, value in endpoint.env("openai").items():
        monkeypatch.setenv(name, value)
    endpoint.script(fix(), [NOTES, finish()])
    with api.Session("Fix add", root=calc) as session:
        fixed = session.result()
        session.follow_up("Take notes")
        assert not session.reject_hunks("calc.py").passed
        assert session.unreject().passed

        (moment,) = [each for each in session.moments() if each.text == "Take notes"]
        result = session.rewind(moment.seq)

    assert (result.diff, result.passed, result.stale) == (fixed.diff, True, False)
