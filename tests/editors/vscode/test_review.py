"""Hunks in the editor and in the panel's list, and the evidence on them."""

import os
import re

from tests.editors import story
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.editors.vscode import launch
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import click, expect, follow, hears, holds, unfold, use
from tests.support import projects
from tests.support.endpoint import Gate, call, stall

LIMITS = "".join(f"def fits_{n}(size):\n    return size < {n}\n\n\n" for n in range(5))


def test_small_hunks_are_drawn_in_their_lines_and_outlast_undo(vscode, model, root):
    story.project(root, {"calc.py": f"import limits\n{FIXED}", "limits.py": LIMITS})
    widen = call("edit_file", path="limits.py", old="<", new="<=", all=True)
    create = call("write_file", path="fresh.txt", content="FRESH = 1\n")
    model.script(plan("limits.py"), finish(widen, create))
    code = vscode({"assay.evidenceSeconds": 0})
    code.resize(1280, 640)
    code.open("limits.py")
    code.status.click()
    code.say("Widen the limits")
    expect(code.status).to_contain_text("passed · 6 to review")

    # Five fit on a low screen, with their keys, and none repeats the verdict.
    code.proposes("return size <{=} 4")
    expect(code.hunk("Accept (Alt+Y)")).to_have_count(5)
    expect(code.line("4").last).to_be_in_viewport()
    expect(code.hunk("passed")).to_have_count(0)
    expect(code.box()).to_have_count(0)

    first = LIMITS.replace("<", "<=", 1)
    for _ in range(2):
        use(code.top_hunk(), "Accept")
        expect(code.hunk()).to_have_count(4)
        expect(code.page.locator(".tab.dirty")).to_have_count(0)
        holds(root / "limits.py", first)
        code.press("Control+z")
        expect(code.hunk()).to_have_count(5)
        expect(code.page.locator(".tab.dirty")).to_have_count(1)

    # What is typed about a hunk stays while the agent revises it, and then arrives.
    revise = Gate(finish(edit("size <= 0", "size <= 10", "limits.py")))
    model.script(revise, finish())
    code.say("Make the first one wider")
    use(code.top_hunk(), "Comment")
    typed = code.quick_input.locator("input")
    expect(typed).to_be_focused()
    code.page.keyboard.type("Why ")
    revise.open()
    code.proposes("{<= 10}")
    expect(code.status).to_contain_text("passed")
    code.page.keyboard.type("so wide?")
    code.press("Enter")
    hears(model, "Why so wide?")
    expect(code.status).to_contain_text("passed")

    # A whole file's rejection has a way back, also with the panel closed.
    code.run("View: Toggle Primary Side Bar Visibility")
    code.page.get_by_role("button", name="Reject File").click()
    expect(code.hunk()).to_have_count(0)
    click(code.toasts.filter(has_text="Rejected 5 hunks"), "Bring Back")
    expect(code.hunk()).to_have_count(5)

    # Undo takes a new file away, and brings its hunk back.
    code.status.click()
    follow(code.card("Changes"), "fresh.txt")
    use(code.hunk("Create fresh.txt"), "Accept")
    holds(root / "fresh.txt", "FRESH = 1\n")
    expect(code.status).to_contain_text("5 to review")
    expect(code.hunk()).to_have_count(0)
    expect(code.tab).to_contain_text("fresh.txt")
    expect(code.cursor).to_be_focused()
    code.press("Control+z")
    code.press("Control+z")
    until(lambda: not (root / "fresh.txt").exists(), "the new file to go")
    expect(code.card("Changes")).to_contain_text("fresh.txt")


def test_reviewing_many_files_and_changed_tests_in_a_dark_theme(vscode, model, root):
    notes = "one\n\n\n\ntwo\n\n\n\nthree\n"
    test = story.FILES["test_calc.py"]
    files = {"gone.txt": "unwanted\n", "here.txt": "kept\n", "far.txt": "far  \nold\n"}
    files |= {"notes.txt": notes, "test_calc.py": test.replace("== 5", "== 6")}
    story.project(root, files | {"crowd.txt": "".join(f"old {n}\n\n\n\n" for n in range(60))})
    changes = [
        *(edit(word, word.upper(), "notes.txt") for word in ("one", "two", "three")),
        call("write_file", path="docs/new.txt", content="fresh  \n"),
        call("delete_file", path="gone.txt"),
        call("move_file", path="here.txt", to="there.txt"),
        edit("old", "young", "far.txt"),
        edit("== 6", "== 5", "test_calc.py"),
    ]
    model.script(plan("calc.py", *files), finish(FIX, *changes), finish())
    code = vscode({**launch.DARK, "files.trimTrailingWhitespace": True})
    verdict, listed = code.card("Verdict"), code.card("Changes")
    position = code.page.locator(".statusbar")
    code.run("Assay: Make the Checks Pass")
    expect(code.status).to_contain_text("unverified · 9 to review")
    code.status.click()
    expect(code.fold("test_calc.py").last).to_contain_text("⚠ tests")
    code.run("Notifications: Clear All Notifications")

    # Neither accepting the changed test nor accepting everything is agreeing to it.
    click(listed, "Accept All")
    expect(code.dialog).to_contain_text("test_calc.py")
    click(code.dialog, "Cancel")
    click(listed, "Accept test_calc.py")
    holds(root / "test_calc.py", test)
    expect(code.card("Your files")).to_contain_text("1 failed")
    expect(code.status).to_contain_text("unverified · your files: failed · 8 to review")
    expect(verdict.get_by_role("button", name="Agree")).to_have_count(0)
    click(verdict, "Review the Changes to Tests")
    expect(verdict).to_contain_text("-    assert add(2, 3) == 6")
    expect(verdict.locator("mark")).to_have_text(["6", "5"])
    expect(code.tab).to_contain_text("Changes to Tests")
    expect(code.line("== 5")).to_be_visible()
    click(verdict, "Agree to These Changes")
    expect(verdict).to_contain_text("You agreed to the changes to test_calc.py")
    expect(listed).to_contain_text("passed as a whole, partly accepted (1 of 9)")

    follow(listed, "new.txt")
    expect(code.line("fresh")).to_be_visible()
    assert not (root / "docs").exists()
    use(code.hunk("Create docs/new.txt"), "Accept")
    holds(root / "docs" / "new.txt", "fresh  \n")
    expect(code.page.locator(".tab").filter(has_text="new.txt")).to_have_count(1)
    expect(code.cursor).to_be_focused()

    unfold(listed.locator(".changed", has_text="gone.txt"))
    expect(listed).to_contain_text("-unwanted")
    click(listed, "Accept")
    until(lambda: not (root / "gone.txt").exists(), "the file to go")

    follow(listed, "here.txt")
    use(code.hunk("Move here.txt to there.txt"), "Accept")
    holds(root / "there.txt", "kept\n")
    assert not (root / "here.txt").exists()
    expect(code.tab).to_contain_text("there.txt")

    code.press("Alt+j")
    code.proposes("return a [-]{+} b")
    expect(code.cursor).to_be_focused()
    code.quick_fix("Accept this hunk")
    holds(root / "calc.py", FIXED)

    follow(listed, "notes.txt")
    expect(code.box("ONE")).to_be_visible()
    expect(code.cursor).to_be_focused()
    code.page.keyboard.type("my ")
    expect(code.hunk("Stale")).to_be_visible()
    code.press("Alt+n")
    expect(code.hunk("Stale")).to_have_count(0)
    expect(position).to_contain_text("Ln 5,")
    code.press("Alt+y")
    expect(code.line("TWO")).to_be_visible()
    expect(position).to_contain_text("Ln 9,")
    model.script(finish())
    code.press("Alt+m")
    code.answer("Assay: Reject with a Reason", "Leave the last word")
    hears(model, "Leave the last word")
    expect(code.status).to_contain_text(re.compile("Assay: passed .* 1 to review"))
    # The file had unsaved text, so saving it is left to the user.
    assert (root / "notes.txt").read_text() == notes

    click(listed, "Review")
    expect(code.line("young")).to_be_visible()
    click(code.box(), "Accept")
    holds(root / "far.txt", "far  \nyoung\n")
    expect(code.page.locator(".tab").filter(has_text="Review “")).to_have_count(0)

    click(verdict, "Undo Accepted Hunks")
    holds(root / "calc.py", BROKEN)
    holds(root / "gone.txt", "unwanted\n")
    expect(listed).to_contain_text("passed as a draft, undone")

    # In a crowded file, a hunk is drawn when the user comes near it.
    renew = call("edit_file", path="crowd.txt", old="old", new="new", all=True)
    model.script(plan("crowd.txt"), renew, stall())
    code.say("Renew the crowd")
    follow(listed, "crowd.txt")
    expect(code.box("new 0")).to_be_visible()
    expect(code.page.locator(".review-widget", has_text="new 59")).to_have_count(0)
    expect(code.cursor).to_be_focused()
    code.press("Control+End")
    code.proposes("old 59")
    expect(code.box("new 59")).to_be_visible()


def test_evidence_on_a_draft_and_on_the_users_own_changes(vscode, model, root):
    story.project(root, story.KEEPING)
    model.script(plan("calc.py", "zero.py"), story.NOT_TEXT, finish(FIX, story.UNNOTICED))
    code = vscode({"git.enabled": True})
    verdict, listed = code.card("Verdict"), code.card("Changes")
    code.status.click()
    code.say("Make add add")
    click(code.card("Question"), "Run")

    unfold(listed.locator(".changed", has_text="calc.py"))
    expect(listed).to_contain_text("test_add")
    unfold(listed.locator(".changed", has_text="calc.py"))
    click(verdict, "out/plot.png")
    expect(code.tab).to_contain_text("plot.png")
    code.run("View: Close All Editors")
    follow(listed, "zero.py")
    expect(code.hunk()).to_contain_text("pass without this change")
    model.script(finish(story.ZERO_TEST))
    use(code.hunk(), "Write the Missing Test")
    hears(model, "Write the missing test for the change at zero.py:2")
    expect(code.hunk()).to_contain_text("test_nothing")

    follow(listed, "blob.bin")
    expect(code.line("A binary file of 3 bytes")).to_be_visible()
    use(code.hunk("Create blob.bin"), "Accept")
    holds(root / "blob.bin", "\0\1\2")
    follow(listed, "run.sh")
    use(code.hunk("Make run.sh executable"), "Accept")
    until(lambda: os.access(root / "run.sh", os.X_OK), "the mode to change")
    click(listed, "Accept calc.py")
    holds(root / "calc.py", FIXED)
    click(listed, "Reject All")
    expect(listed).to_have_count(0)

    # The test that the user changes now would fail as it was.
    projects.commit_all(root)
    test = story.FILES["test_calc.py"].replace("5", "6")
    projects.write(root, {"calc.py": FIXED.replace("+", "*"), "test_calc.py": test})
    code.run("View: Close All Editors")
    code.open("calc.py")
    expect(code.line("return a * b")).to_be_visible()
    code.press("Control+Shift+g")
    code.page.locator(".scm-view").first.hover()
    click(code.page, "Verify My Changes")
    expect(code.toasts.filter(has_text="Your changes: unverified")).to_contain_text("test_calc.py")
    expect(code.page.locator(".tab", has_text="Your changes")).to_be_visible()
    click(code.toasts, "Allow the Changes to Tests")
    expect(code.toasts.filter(has_text="Your changes: passed")).to_be_visible()
    expect(code.page.locator(".codelens-decoration a")).to_contain_text(["needed by test_add"])
    code.run("Assay: Verify My Changes Against…")
    code.answer("A branch", "nowhere")
    expect(code.toasts.filter(has_text="nowhere")).to_be_visible()
