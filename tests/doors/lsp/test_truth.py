"""What a plugin is sent is so: of the right root, with its remedy, and in the model's own words."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.config.load import user_file
from tests.support.calc import calc_project, finish, fix, plan, rename
from tests.support.endpoint import Gate, call, status
from tests.support.projects import write

OPTIONS = {"events": True, "messages": True, "restore": True, "evidence_seconds": 0}


def root_of(editor, folder):
    return next(each for each in editor.state["roots"] if each["root"] == folder.as_uri())


def results(editor):
    return [e["tool"] for e in editor.events if e["kind"] == "result"]


async def test_each_root_has_its_own_focus(calc, endpoint, launch):
    other = calc_project(calc.parent / "other")
    endpoint.script(fix())
    editor = await launch(folders=[calc, other], options=OPTIONS)
    editor.open("calc.py")
    await editor.do("start", task="Fix add", uri=editor.uri("calc.py"))
    task = await editor.ended()
    assert [each["focus"] for each in editor.state["roots"]] == [task["id"], None]
    assert task["model"] == root_of(editor, calc)["model"] is not None

    editor.type("calc.py", "n * 2", "n * 3")
    await editor.do("verify", uri=editor.uri("calc.py"))
    editor.type("calc.py", "n * 3", "n * 33")

    (run,) = (await editor.status())["checks"]
    assert root_of(editor, calc)["focus"] is None
    assert (run["verdict"]["status"], run["verdict"]["stale"]) == ("failed", True)
    place = {"line": 0, "character": 0}
    elsewhere = {"uri": (other / "calc.py").as_uri(), "range": {"start": place, "end": place}}
    assert "outside" in await editor.refusal("followUp", text="See", task=task["id"], **elsewhere)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("assay.toml", "\ufeff# Ours\r\nmax_atempts = 3\r\n", 2),
        ("assay.toml", "race = 2\nrace = 3\n", 2),
        (
            "assay.toml",
            '[[checks]]\nrun = "a"\ntimeout = 1\n[[checks]]\nrun = "b"\ntimeout = 0\n',
            6,
        ),
        ("pyproject.toml", "[tool.other]\nmax_steps = 0\n[tool.assay]\nmax_steps = 0\n", 4),
        ("config.toml", "\n\nmax_atempts = 3\n", 3),
    ],
)
async def test_a_bad_setting_comes_with_its_place(root, launch, name, text, line):
    file = user_file() if name == "config.toml" else root / name
    write(file.parent, {name: text})
    editor = await launch(options=OPTIONS)

    with pytest.raises(JsonRpcException) as refusal:
        await editor.do("trust")

    (remedy,) = (await editor.status())["roots"][0]["problem"]["remedies"]
    assert (remedy["kind"], remedy["uri"], remedy["line"]) == ("file", file.as_uri(), line)
    assert refusal.value.data["remedies"] == [remedy]


async def test_a_bad_editor_setting_is_named_until_it_is_mended(calc, launch):
    editor = await launch(options=OPTIONS | {"max_atempts": 3})
    await editor.do("start", "Fix add")
    (remedy,) = (await editor.ended())["remedies"]
    assert (remedy["kind"], remedy["name"]) == ("setting", "max_atempts")
    await editor.until(lambda: editor.state["roots"][0]["problem"])

    editor.workspace_did_change_configuration(types.DidChangeConfigurationParams({"assay": {}}))

    await editor.until(lambda: not editor.state["roots"][0]["problem"])


async def test_an_error_has_no_old_summary_and_follows_the_key(calc, endpoint, launch):
    endpoint.script(fix(), status(401), status(401), finish())
    editor = await launch(options=OPTIONS)
    await editor.do("start", "Fix add")
    assert (await editor.ended())["summary"] == "Done."

    await editor.do("followUp", "And more")

    task = await editor.ended()
    (remedy,) = task["remedies"]
    assert (task["summary"], editor.events[-1]["verdict"]["summary"]) == ("", "")
    assert (remedy["kind"], remedy["variable"]) == ("key", "OPENAI_API_KEY")
    assert "OPENAI_API_KEY" not in task["reason"]
    assert not (await editor.do("testModel"))["ok"]
    assert (await editor.do("testModel"))["ok"]
    assert [each["kind"] for each in editor.task["remedies"]] == ["resume"]


async def test_words_on_a_command_arrive_and_its_row_says_how_it_ended(calc, endpoint, launch):
    commands = [call("run_command", command=each) for each in ("exit 3", "echo two")]
    endpoint.script([plan(), commands[0]], commands[1], fix())
    editor = await launch(options=OPTIONS)
    await editor.do("start", "Fix add")
    (first,) = await editor.until(lambda: editor.state["questions"])

    await editor.do("answer", question=first["id"], approve=True, feedback="Mind the zebras")
    await editor.until(lambda: [q for q in editor.state["questions"] if q != first])
    assert "Mind the zebras" in endpoint.requests[-1].last
    await editor.do("followUp", "No, not that")

    assert (await editor.ended())["outcome"] == "passed"
    assert "No, not that" in endpoint.requests[-1].last
    ran = [(t["status"], t["note"]) for t in results(editor) if t["name"] == "run_command"]
    assert ran == [("failed", "exit status 3"), ("declined", "")]


async def test_a_follow_up_to_a_question_may_edit(calc, endpoint, launch):
    endpoint.script(finish("It subtracts."), finish("On line 2."), finish("Yes."), fix())
    editor = await launch(options=OPTIONS)
    await editor.do("start", task="What is wrong with add?", ask=True)
    await editor.ended()
    await editor.do("followUp", text="Where?", ask=True)
    assert (await editor.ended())["ask"]
    await editor.do("followUp", "Are you sure?")
    assert (await editor.ended())["outcome"] == "answered"

    await editor.do("followUp", "Then fix it")

    task = await editor.ended()
    assert task["outcome"] == "passed", task["reason"]
    for words in ("What is wrong with add?", "It subtracts.", "On line 2.", "Then fix it"):
        assert words in str(endpoint.requests[-1].body)


async def test_a_reload_interrupts(calc, endpoint, launch):
    endpoint.script(fix()[:-1], held := Gate(finish()))
    first = await launch(options=OPTIONS)
    await first.do("start", "Fix add")
    await first.until(lambda: first.hunks)

    await first.quit()

    editor = await launch(options=OPTIONS)
    assert (await editor.ended())["standing"] == "interrupted"
    held.open()


async def test_changed_tests_come_whole_for_a_diff_editor(calc, endpoint, launch):
    endpoint.script(rename(), finish())
    editor = await launch(options=OPTIONS)
    await editor.do("start", "Rename add")
    await editor.ended()

    (file,) = (await editor.do("show", what="tests", open=False))["files"]

    assert file["before"] == (calc / "test_calc.py").read_text()
    assert file["after"] == file["before"].replace("import add", "import plus").replace(
        "(add", "(plus"
    )


async def test_a_race_shows_each_draft(calc, endpoint, launch):
    endpoint.script(fix(), held := Gate(finish()))
    editor = await launch(options=OPTIONS)
    await editor.do("start", task="Fix add", race=2)

    race = (await editor.ended())["race"]

    held.open()
    assert sorted((d["won"], d["outcome"], d["hunks"]) for d in race) == [
        (False, "cancelled", 0),
        (True, "passed", 1),
    ]
    (attempt,) = [event for event in editor.events if event["kind"] == "attempt"]
    await editor.do("rewind", seq=attempt["seq"])
    assert (await editor.fresh_verdict())["status"] == "passed"


@pytest.mark.slow
async def test_every_task_with_hunks_can_be_reached(root, endpoint, launch):
    editor = await launch(options=OPTIONS)
    for number in range(28):
        endpoint.script([plan(), call("write_file", path=f"{number}.txt", content="x\n"), finish()])
        await editor.do("start", f"Task {number}")
        await editor.ended()
    more = editor.state["roots"][0]["more_tasks"]
    assert len(editor.state["tasks"]) + len(more) == 28

    await editor.do("open", task=more[0]["task"])

    assert (editor.task["objective"], len(editor.hunks)) == ("Task 0", 1)
