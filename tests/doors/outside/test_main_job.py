"""An external agent in the loop's place, from the code action to the accept."""

from tests.support.calc import BUG, FIXED, RIGHT, SOURCE, WRONG, edit, finish, plan, read
from tests.support.endpoint import call, say
from tests.support.projects import tree, write

NO_KEY = {"OPENAI_API_KEY": ""}


async def test_the_checks_and_the_user_send_an_agent_back_to_work(calc, agent, launch):
    write(calc, {".env": "API_TOKEN=hunter2-Zx81-Qp07-secret\n"})
    before = tree(calc)
    agent.script(
        [read(), plan(), edit(new=WRONG), say("All tests pass.")],
        [edit(WRONG, "return b + a"), say("Now it adds.")],
        [call("ask_user", question="Which order?"), read(), edit(BUG, RIGHT), finish("In order.")],
    )
    options = {"events": True, "agent": agent.command}
    editor = await launch(env=NO_KEY, options=options)
    editor.open("calc.py")
    editor.type("calc.py", "n * 2", "n * 2  # unsaved hunter2-Zx81-Qp07-secret")

    await editor.do("start", "Fix add")
    task = await editor.ended()

    assert (task["outcome"], task["summary"]) == ("passed", "Now it adds.")
    opening, failures = agent.heard("prompt")
    assert "Fix add" in opening and "6 != 5" in failures
    assert "# unsaved" in agent.heard("result")[0]
    assert "hunter2" not in opening + agent.heard("result")[0]

    await editor.do("reject", hunks=[editor.hunks[0]["id"]], feedback="Keep the order")
    await editor.until(lambda: editor.state["questions"])
    question = editor.state["questions"][0]["id"]
    await editor.do("answer", question=question, approve=True, feedback="a, then b")
    await editor.until(lambda: editor.task["outcome"] == "passed")

    news = agent.heard("prompt")[2]
    assert "Keep the order" in news and "Fix add" not in news
    assert any("a, then b" in result for result in agent.heard("result"))
    words = [event["text"] for event in editor.events if event["kind"] == "text"]
    assert words == ["All tests pass.", "Now it adds."]
    assert tree(calc) == before
    await editor.accept(*editor.hunks)
    assert editor.text("calc.py").startswith(FIXED.rstrip())
    assert (calc / "calc.py").read_text() == SOURCE
