"""Several tasks, several drafts and several folders at once."""

import re

from tests.editors import story
from tests.editors.story import FIX, FIXED, edit, finish, plan
from tests.editors.vscode import launch
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import click, expect, holds
from tests.support import projects
from tests.support.endpoint import Gate, call, say, stall, status


def test_tasks_side_by_side_a_race_and_another_agent(vscode, model, root, tmp_path, monkeypatch):
    story.install_agent(tmp_path / "bin", monkeypatch)
    story.project(root)
    ask = call("ask_user", question="Is that all?")
    model.script([*plan("calc.py"), FIX], held := Gate(ask))
    code = vscode(launch.DARK)
    code.open("calc.py")
    code.status.click()
    code.say("Mend it")
    until(held.reached.is_set, "the first task")

    turns = [Gate(finish(*plan("calc.py"), edit("a - b", "b + a"))), Gate(stall())]
    model.script(*turns)
    code.panel.get_by_label("Send as").select_option("Race")
    code.panel.get_by_label("Drafts").select_option("2 drafts")
    code.say("Swap them")
    until(lambda: all(turn.reached.is_set() for turn in turns), "both drafts")
    expect(code.status).to_contain_text("“Swap them”")
    race = code.card("Race")
    expect(race.locator(".step")).to_have_count(2)
    for turn in turns:
        turn.open()
    expect(code.conversation).to_contain_text("The sum is mended.")
    expect(race).to_contain_text(re.compile(r"Draft \d won"))
    expect(code.hunk("“Swap them”")).to_contain_text("“Mend it”")

    # Neither the other task's question nor its Stop passes for this one's.
    held.open()
    expect(code.tasks).to_contain_text("needs you")
    expect(code.card("Question")).to_have_count(0)
    code.run("Assay: Cancel the Task")
    expect(code.quick_input).to_contain_text("Mend it")
    code.press("Escape")
    code.tasks.get_by_text("Mend it").click()
    expect(code.card("Question")).to_contain_text("Is that all?")
    click(code.panel, "Stop")
    expect(code.status).to_contain_text("“Mend it” cancelled · 1 to review · 1 other task")
    code.run("Assay: Accept All")
    holds(root / "calc.py", FIXED)
    expect(code.hunk()).to_contain_text("Stale")

    # The page tries the present model as it opens.
    model.script(say("OK"))
    code.run("Assay: Set Up")
    click(code.card("Model"), "Choose a Model…")
    code.pick("opencode")
    expect(code.card("Model")).to_contain_text("It signs in by itself")


def test_everything_shown_is_of_the_folder_in_view(vscode, model, root, tmp_path):
    good = story.project(root, {"calc.py": FIXED, "good.txt": "Good\n"})
    (bad := tmp_path.resolve() / "shop").mkdir()
    story.project(bad, {"bad.txt": "Bad\n"})
    code = vscode(folders=[good, bad])
    code.resize(1280, 640)

    code.open("bad.txt")
    code.run("Assay: Run the Checks")
    expect(code.status).to_contain_text("Assay in shop: checks failed")
    code.open("good.txt")
    code.run("Assay: Run the Checks")
    expect(code.status).to_contain_text("Assay in project: checks passed")
    code.open("bad.txt")
    expect(code.status).to_contain_text("Assay in shop: checks failed")
    code.status.click()
    expect(code.conversation).to_contain_text("What should change in shop?")
    expect(code.card("Your files")).to_contain_text("1 failed")

    # An error in a task out of sight is announced, though the one on show has failed too.
    model.script(late := Gate(status(404)), status(404))
    code.say("Mend the shop")
    until(late.reached.is_set, "the first task")
    code.open("good.txt")
    code.press("Control+a")
    expect(code.tasks).to_contain_text("shop ·")
    expect(code.panel.locator(".chip")).to_contain_text("good.txt")
    expect(code.conversation).to_contain_text("What should change in project?")
    code.say("Tidy this")
    expect(code.status).to_contain_text("Assay in project: error")
    assert "Good" in model.requests[-1].last
    late.open()
    expect(code.toasts).to_contain_text("“Mend the shop” in shop")
    code.run("Notifications: Clear All Notifications")

    # A failed verify is the latest word on its folder, also once it is stale.
    model.script(plan("calc.py"), finish(FIX))
    code.open("bad.txt")
    click(code.card("Verdict"), "Try Again")
    expect(code.status).to_contain_text("Assay in shop: passed")
    click(code.card("Changes"), "Accept All")
    holds(bad / "calc.py", FIXED)
    projects.commit_all(bad)
    projects.write(bad, {"test_more.py": "def test_more():\n    assert False\n"})
    code.run("Assay: Verify My Changes")
    expect(code.status).to_contain_text("Assay in shop: checks failed")
    code.line("Bad").click()
    code.press("x")
    expect(code.status).to_contain_text("Assay in shop: checks failed, now stale")
