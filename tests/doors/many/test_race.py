"""Several drafts of one task. The model's turns are model-written."""

import asyncio
import re
import threading

import assay as api
from assay.config.load import user_file
from tests.support.calc import BUG, FIXED, SOURCE, WRONG, edit, finish, fix, plan, read
from tests.support.endpoint import Gate

CHEAT = f"if (a, b) == (2, 3):\n        return 5\n    {BUG}"


def script(endpoint, *drafts):
    """Each draft's own turns. A turn that is a function is called when its request has come."""
    waiting = [list(turns) for turns in drafts]

    def turn(request):
        number = re.search(r"this is number (\d)", request.text)
        return waiting[int(number[1]) - 1 if number else 0].pop(0)

    endpoint.script(*[turn] * sum(map(len, drafts)))


def attempt(old, new, path="calc.py"):
    return [read(path), plan(), edit(old, new, path), finish()]


def test_the_first_pass_wins_and_the_rest_are_cancelled(calc, endpoint, assay):
    never, failed = Gate(finish()), Gate(finish())
    after_both = lambda _: never.reached.wait() and failed.reached.wait() and fix()  # noqa: E731
    script(endpoint, [never], [attempt(BUG, WRONG), failed], [after_both])
    prices = "[prices]\ninput = 1\noutput = 0\n"
    user_file().parent.mkdir(parents=True)
    user_file().write_text(prices)

    result = assay.json("run", "Fix add", "--race", "3", "--apply")

    assert (result["outcome"], (calc / "calc.py").read_text()) == ("passed", FIXED)
    answered = [r for r in endpoint.requests if "this is number" in r.text and not r.answered]
    assert result["usage"]["input_tokens"] == sum(request.tokens for request in answered)
    assert round(result["usage"]["cost"] * 1e6) == result["usage"]["input_tokens"]
    assert [each["task"] for each in assay.json("tasks")] == [result["task"]]


def test_a_pass_that_cannot_be_believed_does_not_win(calc, endpoint, assay):
    weakened = attempt("3), 5)", "3), -1)", "test_calc.py")
    script(endpoint, [weakened, finish()], [attempt(BUG, CHEAT), finish()], [honest := Gate(fix())])

    process = assay.start("run", "Fix add", "--race", "3", "--apply")
    said = ""
    while said.count("has ended") < 2:
        said += process.stderr.readline() or "has ended"
    honest.open()
    process.communicate()

    assert "Draft 2 has ended: passed" in said
    assert (process.returncode, (calc / "calc.py").read_text()) == (0, FIXED)


def test_with_no_pass_the_user_gets_the_best_and_can_see_the_rest(calc, endpoint, assay):
    worse = attempt("n * 2", "n * 3")
    script(endpoint, [worse, finish()], [attempt(BUG, WRONG), finish()])

    result = assay.json("run", "Fix add", "--race", "2")

    assert (result["outcome"], WRONG in result["diff"]) == ("no_new_failures", True)
    (other,) = result["other_drafts"]
    assert f"assay show {other}" in assay("show").stdout
    shown = assay.json("show", other)
    assert (shown["outcome"], "n * 3" in shown["diff"]) == ("failed", True)
    assert (calc / "calc.py").read_text() == SOURCE


def test_the_limits_are_for_the_whole_race(calc):
    calls, lock = [], threading.Lock()

    def model(messages, tools):
        with lock:
            calls.append(None)
            return [{"name": "search", "arguments": {"pattern": f"word{len(calls)}"}}]

    result = api.run("Fix add", root=calc, model=model, race=3, max_steps=5)

    assert (result.outcome, len(calls)) == ("exhausted", 5)


def test_only_the_user_may_ask_for_a_race(calc, endpoint, assay):
    (calc / "assay.toml").write_text("race = 3\n" + (calc / "assay.toml").read_text())
    endpoint.script(fix())

    assert "`race` is ignored" in assay.json("run", "Fix add")["warnings"][0]
    assert "from 1 to 10" in assay("run", "Fix add", "--race", "0").stderr


async def test_only_the_winners_hunks_reach_the_editor(calc, endpoint, launch):
    loser, winner = Gate(finish()), Gate(finish())
    script(endpoint, [attempt(BUG, WRONG)[:-1], loser], [fix()[:-1], winner, finish(), finish()])
    editor = await launch()
    editor.open("calc.py")
    await editor.do("start", task="Fix add", race=2)
    await asyncio.to_thread(lambda: loser.reached.wait() and winner.reached.wait())
    editor.type("calc.py", "def add", "# Mine.\ndef add")
    await editor.do("followUp", "Keep it short")

    winner.open()
    task = await editor.ended()

    assert (task["outcome"], "Keep it short" in endpoint.requests[-1].last) == ("passed", True)
    assert not any(WRONG in str(state) for state in editor.states)
    await editor.accept(*task["hunks"])
    assert editor.text("calc.py") == f"# Mine.\n{FIXED}"


async def test_a_cancelled_race_keeps_its_drafts(calc, endpoint, launch):
    gates = [Gate(finish()), Gate(finish())]
    script(endpoint, [attempt(BUG, WRONG)[:-1], gates[0]], [fix()[:-1], gates[1]])
    editor = await launch()
    await editor.do("start", task="Fix add", race=2)
    await asyncio.to_thread(lambda: [gate.reached.wait() for gate in gates])

    await editor.do("cancel")
    task = await editor.ended()
    await editor.do("open", task=task["other_drafts"][0])

    assert task["outcome"] == "cancelled"
    assert [len(each["hunks"]) for each in (await editor.status())["tasks"]] == [1, 1]
