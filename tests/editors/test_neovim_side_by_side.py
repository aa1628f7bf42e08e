"""The Neovim plugin: several tasks at once, a race, and another agent."""

from tests.editors import story
from tests.editors.neovim import with_plugin
from tests.editors.story import BROKEN, FIX, edit, finish, plan
from tests.support.endpoint import Gate, stall


def test_commands_mean_the_task_on_show_or_ask_which(neovim, model, root):
    story.project(root)
    model.script([*plan("calc.py"), FIX], held := Gate(stall()))
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay start Mend it")
    neovim.until(held.reached.is_set)
    held.open()
    model.script(plan("calc.py"), finish(edit("a - b", "b + a")))
    neovim.command("Assay start Swap them")
    neovim.sees("╰─ “Mend it” · ○ untested", "╰─ “Swap them” · ✓ passed", "1 hunk · 1 other task")

    neovim.command("Assay cancel")
    neovim.sees("Cancel which task?")
    neovim.press("Enter")
    neovim.stops_seeing("Cancel which task?")
    neovim.command("Assay switch")
    neovim.sees("Steer", "Assay ● ")
    neovim.command("Assay cancel")
    neovim.sees("Assay ○ cancelled")

    neovim.command("Assay plan")
    neovim.command("2Assay accept")
    neovim.pick("Swap them")
    neovim.file_becomes(root / "calc.py", BROKEN.replace("a - b", "b + a"))
    neovim.sees("! stale")


def test_a_race_brings_only_its_winner(neovim, model, root):
    story.project(root)
    turns = [Gate(finish(*plan("calc.py"), FIX)), Gate(stall())]
    model.script(*turns)
    neovim.open(root, "calc.py", with_plugin())

    neovim.command("Assay race 2 Mend it")
    neovim.until(lambda: all(turn.reached.is_set() for turn in turns))
    neovim.sees("Mend it", "Assay ● ")
    for turn in turns:
        turn.open()

    neovim.sees("The sum is mended.", "Assay ✓ passed · 1 hunk ", "return a + b")


def test_an_installed_agent_is_offered(neovim, root, tmp_path, monkeypatch):
    story.install_agent(tmp_path / "bin", monkeypatch)
    neovim.open(story.project(root), "calc.py", with_plugin())

    neovim.command("Assay plan")
    neovim.sees("/agent")
    neovim.command("Assay agent")
    neovim.pick("opencode, with no API key")

    neovim.sees("agent: opencode, at")
