"""Trust, approvals, steering and commands, through the language server."""

import asyncio
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.calc import CHECK, calc_project, edit, finish, fix, plan, read
from tests.support.endpoint import Gate, call, say
from tests.support.projects import tree, write


async def question(editor, answered=()):
    return await editor.until(
        lambda: next((q for q in editor.state["questions"] if q["id"] not in answered), None)
    )


async def test_trust_can_be_given_from_the_menu_where_nothing_can_be_asked(root, endpoint, launch):
    calc_project(root)
    endpoint.script(fix())
    editor = await launch("helix", plugin=False)
    editor.open("calc.py")

    await editor.pick("calc.py", "make the checks pass")
    await editor.until(lambda: any("code action menu" in each for each in editor.said))
    assert endpoint.requests == []
    await editor.pick("calc.py", f"trust and run: tests: {CHECK}")

    await editor.until(lambda: any("1 hunk to review" in each for each in editor.said))


async def test_trust_is_asked_for_and_a_changed_command_needs_it_again(root, endpoint, launch):
    calc_project(root)
    editor = await launch("neovim", options={"quiet": False})
    editor.choose = lambda message, titles: "Trust" if CHECK in message else "Decline"

    await editor.do("check")
    await editor.until(lambda: editor.diagnostics.get(editor.uri("test_calc.py")))
    write(root, {"assay.toml": '[[checks]]\nrun = "echo changed"\n'})
    await editor.do("start", "Fix add")
    await editor.until(lambda: any("not trusted" in each for each in editor.said))

    assert (len(editor.asked), endpoint.requests) == (2, [])
    assert await editor.do("trust") == {"commands": ["echo: echo changed"]}


async def test_a_plan_is_declined_then_edited_before_any_edit(calc, endpoint, launch):
    endpoint.script(
        [read(), plan("Delete it"), edit()], [plan("Flip the sign"), edit()], [edit(), finish()]
    )
    editor = await launch(options={"approval": "plan"})
    await editor.do("start", "Fix add")

    first = await question(editor)
    assert (first["kind"], first["detail"]) == ("plan", "- [ ] Delete it")
    await editor.do("answer", question=first["id"], approve=False, feedback="Keep it")
    second = await question(editor, [first["id"]])
    assert editor.hunks == []
    page = Path(urlsplit((await editor.do("show", what="question"))["uri"]).path)
    page.write_text("- [ ] Flip the sign\n- [ ] Touch nothing else\n")
    await editor.pick("calc.py", "approve the plan")
    task = await editor.ended()

    assert "Keep it" in endpoint.requests[1].last
    assert "Touch nothing else" in endpoint.requests[2].last
    assert (task["outcome"], len(task["plan"])) == ("passed", 2)
    assert "no longer open" in await editor.refusal("answer", question=second["id"], approve=True)


async def test_each_step_waits_for_approval_with_the_models_reasoning(calc, endpoint, launch):
    endpoint.script(
        [read(), plan()],
        [say("A product."), edit(new="return a * b"), finish()],
        [edit(), finish()],
    )
    editor = await launch(options={"approval": "steps"})
    await editor.do("start", "Fix add")

    steps = []
    for approve in (True, True, False, True, True):
        steps.append(step := await question(editor, [each["id"] for each in steps]))
        assert len(editor.hunks) == (len(steps) == 5)
        await editor.do("answer", question=step["id"], approve=approve, feedback="A sum, please")

    assert (await editor.ended())["outcome"] == "passed"
    assert steps[2]["title"] == "Editing calc.py"
    assert steps[2]["detail"].startswith("A product.")
    assert "new: return a * b" in steps[2]["detail"]
    assert "A sum, please" in endpoint.requests[2].last


async def test_a_command_runs_on_the_draft_and_its_changes_become_hunks(calc, endpoint, launch):
    command = "cp calc.py copy.py && mkdir -p __pycache__ && touch __pycache__/x && echo copied"
    run = call("run_command", command=command)
    denied = [call("run_command", command=each) for each in ("ls && git  push", "env /bin/curl x")]
    endpoint.script([run, read(), plan(), edit()], [run, *denied], finish())
    before = tree(calc)
    editor = await launch(options={"deny_commands": ["curl"]})
    await editor.do("start", "Fix add")

    asked = await question(editor)
    await editor.do("answer", question=asked["id"], approve=True, remember=True)
    task = await editor.ended()

    assert (asked["kind"], asked["detail"]) == ("command", command)
    assert [(h["path"], "a + b" in h["new"]) for h in task["hunks"]] == [
        ("calc.py", True),
        ("copy.py", True),
    ]
    assert "call set_plan before you edit" in endpoint.requests[1].last
    assert "copied" in endpoint.requests[2].last
    assert endpoint.requests[2].last.count("denylist") == 2
    assert tree(calc) == before


async def test_a_running_task_is_steered_even_in_its_last_turn(calc, endpoint, launch):
    endpoint.script(gate := Gate(fix()), [edit("n * 2", "n + n"), finish()])
    editor = await launch()
    await editor.do("start", "Fix add")
    await asyncio.to_thread(gate.reached.wait)

    await editor.do("followUp", "Tidy", "double", "too")
    gate.open()
    task = await editor.ended()

    assert "Tidy double too" in endpoint.requests[1].last
    assert (task["outcome"], len(task["hunks"])) == ("passed", 2)


async def test_a_cancel_between_calls_leaves_each_a_result_for_the_follow_up(
    calc, endpoint, launch
):
    endpoint.script([read(), plan(), call("run_command", command="ls"), edit()], [edit(), finish()])
    editor = await launch(env=endpoint.env("anthropic"))
    await editor.do("start", "Fix add")
    await question(editor)

    await editor.do("cancel")
    assert (await editor.ended())["outcome"] == "cancelled"
    assert editor.state["questions"] == []
    await editor.do("followUp", text="Go on")

    await editor.until(lambda: editor.task["outcome"] == "passed")
    assert endpoint.requests[1].last.count("interrupted") == 2


async def test_accepting_changed_tests_is_not_agreeing_to_them(calc, endpoint, launch):
    renames = [edit("def add", "def plus"), edit("import add", "import plus", "test_calc.py")]
    renames.append(edit("(add(2", "(plus(2", "test_calc.py"))
    endpoint.script([read(), read("test_calc.py"), plan(), edit(), *renames, finish()], finish())
    editor = await launch()
    await editor.do("start", "Rename add to plus")
    task = await editor.ended()
    flagged = [hunk for hunk in task["hunks"] if hunk["flagged"]]
    assert (task["outcome"], {hunk["path"] for hunk in flagged}) == ("unverified", {"test_calc.py"})

    await editor.accept(*flagged)
    await editor.fresh_verdict()
    assert (editor.task["outcome"], editor.task["needs_agreement"]) == ("unverified", True)

    await editor.do("show", what="tests", open=False)
    await editor.do("agree")

    await editor.until(lambda: editor.task["outcome"] == "passed")
    assert "partly accepted" in editor.task["label"]
    assert len(endpoint.requests) == 2


async def test_an_accept_may_say_that_it_does_not_agree(calc, endpoint, launch):
    endpoint.script(fix())
    editor = await launch()
    await editor.do("start", "Fix add")
    ids = [hunk["id"] for hunk in (await editor.ended())["hunks"]]

    assert "`agree`" in await editor.refusal("accept", hunks=ids, agree=True)
    await editor.do("accept", hunks=ids, agree=False)

    assert await editor.until(lambda: editor.task["accepted"]) == 1


async def test_a_client_that_asks_for_the_whole_state_is_told_once_what_to_use(calc, launch):
    editor = await launch(options={"state": True})

    await editor.do("verify")

    (warning,) = editor.said
    assert '"state": "changes"' in warning
    assert editor.states == []


async def test_bad_input_gets_one_clear_message_and_the_server_stays_up(calc, endpoint, launch):
    before = tree(calc)
    editor = await launch(env={"ASSAY_PROVIDER": "anthropic"})

    assert "`task`" in await editor.refusal("start")
    assert "`task`" in await editor.refusal("start", task={"text": "Fix"})
    assert "empty" in await editor.refusal("start", " ")
    assert "FILE::EXPRESSION" in await editor.refusal("start", task="Fix", cases=["nonsense"])
    assert "`hunks" in await editor.refusal("accept", hunks=7)
    assert "one object" in await editor.refusal("reject", 1, 2)
    assert "no task" in await editor.refusal("followUp", "More")
    assert "no task id" in await editor.refusal("resume", task="../../x")
    assert "no command" in await editor.refusal("explode")
    assert (await editor.status())["tasks"] == []

    await editor.do("start", "Fix add")
    assert (await editor.ended())["outcome"] == "error"
    (message,) = await editor.until(lambda: editor.said)
    assert "ANTHROPIC_API_KEY" in message
    assert tree(calc) == before
