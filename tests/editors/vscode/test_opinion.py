"""A second opinion and the lines that no test runs, on a task and on the user's own change."""

import re

from tests.editors import story
from tests.editors.story import edit, finish, plan
from tests.editors.vscode import launch
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import click, expect, hears, holds, unfold

BARS = "(all) => all.filter((each) => getComputedStyle(each).borderLeftWidth === '3px').length"


def test_a_second_opinion_and_uncovered_lines_on_a_task_and_on_the_users_change(
    vscode, model, root
):
    story.project(root)
    model.script(plan("calc.py"), finish(story.NARROW), *story.OPINION)
    code = vscode(launch.DARK)
    code.open("calc.py")
    code.status.click()
    code.say("Make add return the sum")
    expect(code.card("Verdict")).to_contain_text("passed")
    click(code.panel, "Get a Second Opinion")

    opinion = code.card("Second opinion")
    expect(opinion).to_contain_text("second opinion disagrees")
    expect(opinion.locator(".failure")).to_contain_text("test_negative")
    unfold(code.fold("The tests that it wrote"))
    expect(opinion).to_contain_text("add(-1, 2) == 1")
    model.script(finish(edit("abs(a)", "a")))
    click(opinion, "Send to the Agent")
    hears(model, "test_negative")
    expect(opinion).to_contain_text("second opinion agrees")
    click(opinion, "Keep the Tests")
    expect(code.card("Changes")).to_contain_text("test_sums.py")
    click(code.card("Changes"), "Reject All")
    expect(code.card("Verdict")).to_contain_text("rejected")

    (root / "calc.py").write_text(story.BROKEN.replace("a - b", "abs(a) + b"))
    expect(code.line("abs(a) + b")).to_be_visible()
    code.run("Assay: Verify My Changes")
    model.script(*story.OPINION)
    click(code.toasts, "Get a Second Opinion…")
    code.answer("What is your change meant to do?", "Sum any two numbers")
    expect(opinion.locator(".failure")).to_contain_text("test_negative")
    click(opinion, "Dismiss")
    expect(opinion).to_have_count(0)

    model.script(
        plan("calc.py"), finish(edit("    return abs(a) + b", story.GUARD.arguments["new"]))
    )
    code.say("Allow None")
    expect(code.hunk()).to_contain_text("Write the Missing Test")
    expect(code.box("▎")).to_contain_text("2 not run by any test")
    unfold(code.card("Changes").locator(".changed"))
    expect(code.card("Changes").locator(".unrun")).to_have_text(
        [re.compile("print"), re.compile("return b")]
    )
    click(code.card("Changes"), "Accept All")
    holds(root / "calc.py", story.GUARDED)
    code.run("Assay: Verify My Changes")
    lenses = code.page.locator(".codelens-decoration:visible")
    expect(lenses.filter(has_text="no test runs lines 3-4")).to_have_count(1)
    until(lambda: code.page.locator(".view-overlays .cdr").evaluate_all(BARS) == 2, "two bars")
