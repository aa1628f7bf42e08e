"""Emacs, with the settings in editors/emacs."""

from contextlib import closing
from pathlib import Path

import pytest

from tests.editors import story
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.editors.terminal import Terminal
from tests.support import programs, projects
from tests.support.endpoint import call

SETTINGS = Path(__file__).parents[2] / "editors" / "emacs" / "assay.el"
TIDY = """(setq make-backup-files nil create-lockfiles nil
  native-comp-jit-compilation nil native-comp-async-report-warnings-errors nil)"""


class Emacs(Terminal):
    def __init__(self):
        self.program = programs.need("emacs")
        super().__init__()

    def open(self, root, file):
        options = ["-Q", "-nw", f"--init-directory={self.sockets}", "--eval", TIDY]
        self.start([self.program, *options, "-l", SETTINGS, file], root, columns=200)
        self.sees("(Python")
        self.run("assay")
        self.sees("[eglot:")

    def run(self, command):
        self.press("M-x")
        self.enter(command)

    def choose(self, title):
        """Choose the code action whose title starts so."""
        self.run("eglot-code-actions")
        self.sees("Pick an action")
        # Space would complete a word, so each is quoted.
        self.type(f"Assay: {title}".replace(" ", "\x11 "))
        self.press("Enter")
        self.stops_seeing("Pick an action")

    def go_to_line(self, number):
        self.press("M-g", "g")
        self.enter(str(number))


@pytest.fixture
def emacs(model):
    with closing(Emacs()) as editor:
        yield editor


def test_trust_a_comment_a_reject_and_an_accept(emacs, model, root):
    files = {"calc.py": f"# assay: mend the sum\n{BROKEN}", "unopened.py": "OLD = 1\n"}
    before = projects.tree(story.project(root, files, trusted=False))
    model.script(plan("calc.py", "unopened.py"), finish(edit("a - b", "b + a")))
    emacs.open(root, "calc.py")

    emacs.choose("mend the sum")
    emacs.sees("Choose an option", "pytest -q")
    emacs.press("C-g")
    emacs.stops_seeing("Choose an option")
    emacs.choose("trust and run")
    emacs.sees("2 hunks to review")
    emacs.go_to_line(3)
    emacs.sees("proposes this change")
    emacs.run("eldoc-doc-buffer")
    emacs.sees("+    return b + a")
    emacs.choose("reject this hunk")

    new_file = call("write_file", path="new.py", content="NEW = 1\n")
    model.script(finish(FIX, new_file, edit("OLD = 1", "OLD = 2", "unopened.py")))
    emacs.run("assay-follow-up")
    emacs.sees("Follow up:")
    emacs.enter("Keep the order")
    emacs.sees("4 hunks to review")
    assert "Keep the order" in model.requests[-1].last
    assert projects.tree(root) == before

    emacs.choose("accept all")
    emacs.sees("Proceed?")
    emacs.type("y")
    emacs.stops_seeing("Proceed?")
    emacs.file_becomes(root / "new.py", "NEW = 1\n")
    emacs.press("C-u", "C-x", "s")
    emacs.file_becomes(root / "calc.py", FIXED)
    emacs.file_becomes(root / "unopened.py", "OLD = 2\n")
    assert story.passes_its_tests(root)

    model.script(plan(), finish())
    emacs.run("assay-start")
    emacs.sees("Task for Assay:")
    emacs.enter("Look again")
    emacs.until(lambda: not model.turns)
    assert "Look again" in model.requests[-1].text

    emacs.run("assay-conversation")
    emacs.sees("*Assay conversation*", "    Look again", "> Planning")
