"""The Neovim plugin: what the checks vouch for and keep, in a draft and in the user's changes."""

import os

from tests.editors import story
from tests.editors.neovim import with_plugin
from tests.editors.story import FIX, FIXED, finish, plan
from tests.support import projects


def test_a_drafts_evidence_artifacts_modes_and_binary_files(neovim, model, root):
    story.project(root, story.KEEPING)
    model.script(plan("calc.py", "zero.py"), story.NOT_TEXT, finish(FIX, story.UNNOTICED))
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay pass")
    neovim.sees("run it once")
    neovim.command("Assay answer")
    neovim.sees("q later")
    neovim.press("Enter")

    neovim.sees("✓ This change is needed by test_add.", "! The tests pass without this change.")
    neovim.sees("run.sh make executable", "blob.bin +1 new file")
    neovim.go_to("out/log.txt")
    neovim.press("Enter")
    neovim.sees("Kept for the user.")
    neovim.type("q")

    model.script(finish(story.ZERO_TEST))
    neovim.go_to("/write-test")
    neovim.press("Enter")
    neovim.sees("✓ This change is needed by test_nothing.")
    assert "Write the missing test for the change at zero.py:2" in model.requests[-1].last

    neovim.go_to("blob.bin +1")
    neovim.press("Enter")
    neovim.sees("+[A binary file of 3 bytes]")
    neovim.command("Assay accept")
    neovim.file_becomes(root / "blob.bin", b"\0\1\2")
    neovim.command("edit run.sh")
    neovim.sees("╭─ make executable")
    neovim.command("Assay accept")
    neovim.until(lambda: os.access(root / "run.sh", os.X_OK))
    neovim.stops_seeing("make executable")


def test_the_users_own_changes_are_verified(neovim, model, root):
    test = story.FILES["test_calc.py"]
    story.project(root, {"test_calc.py": test.replace("5", "6"), "zero.py": story.NOTHING})
    mine = {"calc.py": FIXED, "test_calc.py": test, "zero.py": story.NOTHING.replace("0", "1")}
    projects.write(root, mine)
    neovim.open(root, "calc.py", with_plugin())

    neovim.command("Assay verify nowhere")
    neovim.sees("Assay: ", "nowhere")
    neovim.command("Assay verify")
    neovim.sees("# Your changes", "ga allow the changes to tests", "Assay ! unverified")
    assert neovim.lua("vim.fn.expand('%:t')") == "calc.py"
    neovim.command("wincmd j")
    neovim.type("ga")
    neovim.sees("Assay ✓ passed", "return a + b  ✓ This change is needed by test_add.")

    neovim.command("edit zero.py | 2")
    neovim.sees("return 1  ! The tests pass without this change")
    assert neovim.lua("#vim.diagnostic.get(0)") == 0
    model.script(plan("zero.py"), finish(story.ZERO_TEST))
    neovim.command("Assay write-test")
    neovim.sees("test_zero.py +5")
    assert "Write the missing test for the change at zero.py:2" in model.requests[0].last
