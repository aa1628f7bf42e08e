"""Helix, with the settings in editors/helix and no plugin."""

import os
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.editors import story
from tests.editors.story import FIX, FIXED, edit, finish, plan
from tests.editors.terminal import Terminal
from tests.support import programs, projects
from tests.support.endpoint import call

SETTINGS = Path(__file__).parents[2] / "editors" / "helix"


class Helix(Terminal):
    def __init__(self):
        self.program = programs.need("hx")
        super().__init__()

    def open(self, root, file):
        folder = shutil.copytree(SETTINGS, Path(os.environ["XDG_CONFIG_HOME"], "helix"))
        # Whichever of these are installed would add their own entries to the menu.
        with (folder / "languages.toml").open("a") as languages:
            for name in ("ty", "ruff", "jedi", "pylsp"):
                languages.write(f'[language-server.{name}]\ncommand = "not-installed"\n')
        self.start([self.program, file], root, columns=160)
        self.sees("NOR", file)

    def menu(self, title):
        """Open the code action menu until it offers `title`. Returns that entry's place in it."""

        def place():
            self.type(" a")
            screen = self.until(self._answer, "the code action menu")
            titles = re.findall(r"  (Assay: [a-z].*)", screen)
            found = [number for number, offered in enumerate(titles) if title in offered]
            if not found:
                self.escape()
            return found

        return self.until(place, f"the code action {title!r}")[0]

    def _answer(self):
        screen = self.screen()
        return (
            re.search(r"  Assay: [a-z]|No code actions|No configured language", screen) and screen
        )

    def choose(self, title):
        self.press(*["Down"] * self.menu(title), "Enter")

    def escape(self):
        self.press("Escape")
        self.until(lambda: not self._answer(), "the menu to close")


@pytest.fixture
def helix(model):
    with closing(Helix()) as editor:
        yield editor


def test_trust_a_typed_task_a_reject_and_an_accept(helix, model, root):
    before = projects.tree(story.project(root, trusted=False))
    model.script(plan("calc.py"), finish(edit("a - b", "b + a")))
    helix.open(root, "calc.py")
    helix.menu("make the checks pass")
    helix.escape()

    helix.enter(':lsp-workspace-command assay.start "Mend add"')
    helix.choose("trust")
    helix.sees("passed")
    assert "Mend add" in model.requests[0].last
    helix.type("2gg k")
    helix.sees("+    return b + a")
    helix.press("Escape")
    helix.stops_seeing("+    return b + a")

    helix.choose("reject")
    helix.stops_seeing("●")
    model.script(finish(FIX, call("write_file", path="new.py", content="NEW = 1\n")))
    helix.enter(':lsp-workspace-command assay.followUp "Keep the order"')
    helix.until(lambda: not model.turns)
    helix.sees("passed")
    assert "Keep the order" in model.requests[-1].last
    assert projects.tree(root) == before

    helix.choose("accept all")
    helix.sees("    return a + b")
    helix.until((root / "new.py").exists)
    helix.enter(":write-all")
    helix.file_becomes(root / "calc.py", FIXED)
    helix.file_becomes(root / "new.py", "NEW = 1\n")
    assert story.passes_its_tests(root)

    helix.choose("show the conversation")
    helix.sees("Mend add", "> Reading calc.py")
