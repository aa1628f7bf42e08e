"""Several tasks in one root. The model's turns are model-written."""

import asyncio

from assay.verdicts.flaky.repeats import Purpose
from tests.support.calc import BUG, RIGHT, SOURCE, edit, finish, fix, plan, read
from tests.support.endpoint import Gate
from tests.support.projects import write


def tasks(editor):
    return editor.state["tasks"]


async def ended(editor, count):
    await editor.until(lambda: sum(bool(task["outcome"]) for task in tasks(editor)) == count)


async def test_a_question_does_not_wait_for_a_task_or_see_its_hunks(calc, endpoint, launch):
    endpoint.script([read(), plan(), edit()], gate := Gate(finish()), read(), finish("It is odd."))
    editor = await launch()
    await editor.do("start", "Fix add")
    await asyncio.to_thread(gate.reached.wait)

    await editor.do("start", task="What does add do?", ask=True)
    await ended(editor, 1)

    assert [task["outcome"] for task in tasks(editor)] == [None, "answered"]
    assert BUG in endpoint.requests[-1].last
    gate.open()
    await ended(editor, 2)
    assert tasks(editor)[0]["outcome"] == "passed"


async def test_accepting_one_moves_the_other_or_makes_it_stale(calc, endpoint, launch):
    double = edit("n * 2", "add(n, n)")
    other_fix = edit(BUG, "# Sum.\n    return b + a")
    endpoint.script(
        [read(), plan(), edit(), double, finish()], [read(), plan(), other_fix, finish()]
    )
    editor = await launch()
    editor.open("calc.py")
    for number, objective in enumerate(["Fix add and use it", "Fix add"], 1):
        await editor.do("start", objective)
        await ended(editor, number)
    first, second = tasks(editor)

    titles = await editor.actions("calc.py", 1)
    assert f"Assay: accept this hunk of “Fix add” ({second['id']})" in titles
    assert f"Assay: accept this hunk of “Fix add and use it” ({first['id']})" in titles

    await editor.accept(*second["hunks"])
    await editor.until(lambda: tasks(editor)[0]["hunks"][0]["status"] == "stale")
    await editor.until(lambda: not tasks(editor)[0]["verdict"]["stale"])

    moved = tasks(editor)[0]["hunks"][1]
    assert (moved["range"]["start"]["line"], tasks(editor)[0]["outcome"]) == (6, "passed")
    await editor.accept(moved)
    both = SOURCE.replace(BUG, "# Sum.\n    return b + a").replace("n * 2", "add(n, n)")
    assert editor.text("calc.py") == both


async def test_a_pass_that_the_other_tasks_hunk_breaks_is_no_longer_one(calc, endpoint, launch):
    write(calc, {"calc.py": SOURCE.replace(BUG, RIGHT).replace("n * 2", "n * TWO") + "TWO = 2\n"})
    uses, drops = edit(RIGHT, f"{RIGHT} + TWO - 2"), edit("n * TWO\nTWO = 2", "n * 2")
    endpoint.script(*([read(), plan(), each, finish()] for each in (uses, drops)), finish())
    editor = await launch("eglot", options={"evidence_seconds": 0})
    editor.open("calc.py")
    for number, objective in enumerate(["Use TWO", "Drop TWO"], 1):
        await editor.do("start", objective)
        await ended(editor, number)
    assert [task["outcome"] for task in tasks(editor)] == ["passed", "passed"]

    await editor.accept(*tasks(editor)[1]["hunks"])

    await editor.until(lambda: tasks(editor)[0]["outcome"] == "failed")


async def test_tasks_on_one_tree_share_a_baseline_and_never_a_verdict(calc, endpoint, launch):
    # With `network`, runs take turns, and this one is not hidden from the endpoint.
    report = f"import urllib.request as r; r.urlopen('{endpoint.url}/' + WHICH)"
    runs = []
    for name in ("bug", "fixed"):
        endpoint.pages[f"/{name}"] = lambda name=name: runs.append(name) or {"ok": 1}
    source = f"import calc\nWHICH = 'fixed' if calc.add(1, 1) else 'bug'\n{report}\n"
    check = '[[checks]]\nrun = "python -m unittest"\nnetwork = true\n'
    write(calc, {"test_report.py": source, "assay.toml": check})
    endpoint.script(fix(), fix())
    editor = await launch(options={"evidence_seconds": 0})
    await editor.do("trust")

    for number in (1, 2):
        await editor.do("start", "Fix add")
        await ended(editor, number)

    # Each task repeats the baseline's failure, since that is its evidence.
    assert (runs.count("bug"), runs.count("fixed")) == (1 + 2 * Purpose.EVIDENCE, 2)
