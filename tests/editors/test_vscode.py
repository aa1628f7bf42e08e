"""The packaged extension in a real VS Code, with the real server and a scripted model.

An editor is slow to start, so each test is a long story.
"""

import os
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from assay.store.trust import Trust
from tests.editors import story
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.editors.vscode import launch
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import Workbench, click, follow, unfold
from tests.support import projects
from tests.support.endpoint import KEY, Gate, call, say, stall, status
from tests.support.programs import need

pytestmark = pytest.mark.timeout(1200)

HOSTILE = "[Click](command:workbench.action.closeFolder) $(bug) <b>bold</b>"
ANSWER = f"""It **subtracts**, at `calc.py:2`. {HOSTILE} <img src="x.png"> ![chart](x.png)

```python
def add(a, b):
    return a + b  # <script>
```
"""
BLOCKED_LOAD = """(_, address) => new Promise((resolve) => {
    addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
    new Image().src = address;
})"""


@pytest.fixture(scope="module")
def vsix(tmp_path_factory):
    need("code-server")
    need("chromium")
    return launch.package(tmp_path_factory.mktemp("package"))


@pytest.fixture
def vscode(vsix, model, root, tmp_path):
    """Opens the project. The last screen is kept in the test's folder, to explain a failure."""
    with ExitStack() as stack:

        def open_project(settings=(), machine=(), trusted=True):
            home = tmp_path / "vscode"
            user = {**launch.QUIET_SETTINGS, **dict(settings)}
            launch.write_settings(home / "User" / "settings.json", user)
            launch.write_settings(home / "Machine" / "settings.json", dict(machine))
            flags = ["--disable-workspace-trust"] if trusted else []
            address = stack.enter_context(launch.code_server(home, vsix, *flags))
            page = stack.enter_context(launch.browser_page())
            stack.callback(page.screenshot, path=tmp_path / "last.png")
            page.goto(f"{address}/?folder={root}")
            workbench = Workbench(page)
            expect(workbench.status).to_be_visible()
            return workbench

        yield open_project


def holds(file, text):
    until(lambda: file.exists() and file.read_text() == text, f"{file.name} to hold {text!r}")


def hears(model, text):
    until(lambda: model.requests and text in model.requests[-1].last, f"the model to hear {text!r}")


def test_a_first_run_and_every_kind_of_question(vscode, model, root, tmp_path, monkeypatch):
    # Neither the program nor the provider is the project's to choose.
    ran = tmp_path / "ran"
    theirs = {"assay.path": str(root / "theirs"), "assay.provider": "vertex"}
    launch.write_settings(root / ".vscode" / "settings.json", theirs)
    files = {"calc.py": BROKEN, "sums.py": "from calc import add\n\nassert add(2, 3) == 5\n"}
    projects.commit_all(projects.write(root, files | {"theirs": f"#!/bin/sh\ntouch {ran}\n"}))
    (root / "theirs").chmod(0o755)
    for name in model.env():
        monkeypatch.delenv(name)
    model.pages["/v1/models"] = {"data": [{"id": "scripted"}]}
    program = tmp_path / "assay"
    code = vscode(machine={"assay.path": str(program), "assay.approval": "plan"}, trusted=False)
    verdict, question = code.card("Verdict"), code.card("Question")

    code.status.click()
    click(code.conversation, "Manage Workspace Trust")
    click(code.page.locator(".workspace-trust-editor"), "Trust")
    expect(code.status).to_contain_text("not installed")
    code.close_modal()
    program.symlink_to(shutil.which("assay"))
    expect(code.conversation).to_contain_text("uv tool install")
    click(code.conversation, "Try Again")
    expect(code.card("Model")).to_contain_text("There is no API key")
    code.run("Notifications: Clear All Notifications")

    # A task that is sent too soon gets the remedy, and is not lost.
    code.say("Make add add")
    expect(verdict).to_contain_text("There is no API key")
    expect(verdict).not_to_contain_text(re.compile("ASSAY_|_API_KEY"))
    expect(code.toasts).to_have_count(0)
    model.script(say("Ready."))
    click(verdict, "Choose a Model…")
    code.pick("Another endpoint")
    code.answer("address", model.base_url("openai"))
    expect(code.quick_input.locator("input[type=password]")).to_be_visible()
    code.answer("API key", KEY)
    code.pick("scripted")
    expect(code.message).to_have_value("Make add add")
    expect(code.card("Model")).to_contain_text("scripted (openai)")
    until(lambda: model.requests, "the key to be proved")
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"

    click(code.card("Checks"), "Configure…")
    code.answer("runs this project's tests", "python sums.py")
    expect(code.card("Checks")).to_contain_text("tests: python sums.py")
    # Only what the user has read is trusted.
    settings = root / "assay.toml"
    settings.write_text(settings.read_text().replace("python", "python -B"))
    click(code.card("Trust"), "Trust")
    expect(code.card("Checks")).to_contain_text("python -B sums.py")
    expect(code.card("Trust")).not_to_contain_text("Every check is trusted")
    click(code.card("Trust"), "Trust")
    expect(code.card("Trust")).to_contain_text("Every check is trusted")
    code.run("Notifications: Clear All Notifications")

    model.script(status(404))
    code.message.press("Enter")
    expect(verdict).to_contain_text("Check assay.model, and assay.baseUrl")
    click(verdict, "Open assay.model")
    expect(code.page.locator(".settings-editor")).to_contain_text("The model's name")
    code.close_modal()

    last = Gate([call("read_file", path="calc.py"), *finish(FIX)])
    model.script(
        call("ask_user", question="Sum or product?"),
        call("set_plan", steps=["Mend the sum"]),
        call("run_command", command="echo first"),
        call("run_command", command="echo the$((6 * 7))nd"),
        last,
    )
    click(verdict, "Try Again")
    expect(question).to_contain_text("Sum or product?")
    question.get_by_role("textbox").fill("The sum")
    question.get_by_role("textbox").press("Enter")
    hears(model, "The sum")

    # Out of the panel's sight a question has a toast, which goes however it is answered.
    question.get_by_role("textbox", name="The plan").fill("- [ ] Mend the sum gently")
    code.run("View: Toggle Primary Side Bar Visibility")
    expect(code.toasts.filter(has_text="this plan")).to_be_visible()
    code.run("Assay: Approve the Plan")
    hears(model, "Mend the sum gently")
    expect(code.toasts.filter(has_text="this plan")).to_have_count(0)
    code.toasts.filter(has_text="this command").get_by_text("Assay needs you").click()
    expect(question).to_be_focused()
    expect(code.toasts).to_have_count(0)

    expect(question).to_contain_text("echo first")
    question.get_by_role("textbox").fill("Work it out")
    question.get_by_role("textbox").press("Enter")
    hears(model, "Work it out")
    expect(question).to_contain_text("echo the$((6 * 7))nd")
    # Whether a command is isolated depends on the machine.
    isolated = "It is isolated" in question.inner_text()
    click(question, "Allow All Isolated Commands" if isolated else "Run")
    hears(model, "the42nd")
    assert Trust(root).allows_isolated() == isolated
    # A command's line is open for as long as the panel shows it running.
    expect(code.conversation).to_contain_text("Waiting for the model")
    unfold(code.fold("echo the"))
    expect(code.fold("echo the")).to_contain_text("the42nd")
    last.open()
    expect(verdict).to_contain_text("A check fails without this change")
    expect(code.card("Plan")).to_contain_text("Mend the sum gently")
    click(code.card("Changes"), "Accept All")
    holds(root / "calc.py", FIXED)
    assert not ran.exists()


def test_a_conversation_and_its_review_outlive_a_new_key_and_a_reload(vscode, model, root):
    untidy = "# These spaces are the user's.  \n"
    tests = story.FILES["test_calc.py"] + "\n\ndef test_zero():\n    assert add(2, 0) == 2\n"
    files = {"calc.py": BROKEN + untidy, "test_calc.py": tests, "docs/notes.md": "Zebras.\n"}
    story.project(root, files, trusted=False)
    before = projects.tree(root)
    second_try = Gate(finish(edit("a * b", f"sum([a, b])  # ``` {HOSTILE}")))
    model.script(
        [say(ANSWER), *plan("calc.py")], finish(edit("a - b", "a * b")), second_try, finish()
    )
    code = vscode({"files.trimTrailingWhitespace": True})
    verdict, position = code.card("Verdict"), code.page.locator(".statusbar")

    # By keyboard alone, from a selection and a mention to trusting the checks.
    code.open("calc.py")
    code.press("Shift+ArrowDown")
    expect(position).to_contain_text("selected")
    code.press("Alt+a")
    expect(code.message).to_be_focused()
    expect(code.panel.locator(".chip")).to_have_text("calc.py:1")
    code.page.keyboard.type("Make add add, as in @not")
    expect(code.panel.get_by_role("option", name="notes.md")).to_be_visible()
    code.press("Tab")
    expect(code.message).to_have_value("Make add add, as in @docs/notes.md ")
    code.press("Enter")
    expect(code.card("Question")).to_contain_text("pytest -q")
    expect(code.message).to_be_focused()
    code.run("Assay: Answer the Question…")
    expect(code.card("Question")).to_be_focused()
    code.press("Tab")
    code.press("Enter")

    # The model's words are Markdown, in which nothing runs or loads.
    words = code.panel.locator(".markdown", has_text="subtracts")
    expect(words.locator("strong")).to_have_text("subtracts")
    expect(words).to_contain_text('<b>bold</b> <img src="x.png">')
    expect(words.locator("img, b, script, [href^=command]")).to_have_count(0)
    keyword, colour = words.locator(".hljs-keyword").first, "e => getComputedStyle(e).color"
    assert keyword.evaluate(colour) != words.locator("pre").evaluate(colour)
    assert words.evaluate(BLOCKED_LOAD, model.url) == "img-src"
    assert "Zebras" in model.requests[0].last
    expect(code.fold("Thinking").first).not_to_contain_text("about message")
    unfold(code.fold("Thinking").first)
    expect(code.fold("Thinking").first).to_contain_text("about message")
    unfold(code.fold("Reading calc.py"))
    expect(code.fold("Reading calc.py")).to_contain_text("return a - b")

    attempt = code.fold("Attempt 1: failed")
    expect(attempt).to_contain_text("assert 0 == 2")
    unfold(code.fold("Output"))
    expect(attempt).to_contain_text("FAILED test_calc.py")
    follow(attempt, "test_calc.py::test_zero")
    expect(code.tab).to_contain_text("test_calc.py")
    follow(words, "calc.py:2")
    expect(position).to_contain_text("Ln 2,")

    until(second_try.reached.is_set, "the second try")
    code.say("Keep it short")
    expect(code.conversation).to_contain_text("Keep it short")
    code.line("def add").click()
    second_try.open()
    hears(model, "Keep it short")

    # The hunk shows as text, once, and takes neither the focus nor a panel.
    proposal = code.hunk("sum([a, b])")
    expect(proposal).to_contain_text(HOSTILE)
    expect(code.status).to_contain_text("passed · 1 to review")
    expect(proposal.locator("a[data-href], b")).to_have_count(0)
    expect(code.editor.locator(".codelens-decoration a")).to_have_count(0)
    expect(code.editor.locator("[class*=squiggly]")).to_have_count(0)
    expect(code.page.locator(".part.panel")).to_be_hidden()
    expect(code.cursor).to_be_focused()
    expect(verdict).to_contain_text("2 passed")
    expect(code.panel.locator("footer")).to_contain_text("tokens in")

    model.script(stall(say("Half of a sentence that never ends")))
    proposal.get_by_text("Comment, or reject").click()
    code.page.keyboard.type("Is that fast?")
    proposal.get_by_text("Comment", exact=True).click()
    expect(code.conversation).to_contain_text("Half of a sentence")
    assert "Is that fast?" in model.requests[-1].last
    click(code.panel, "Stop")
    expect(verdict).to_contain_text("cancelled")

    model.script(finish(FIX))
    proposal.get_by_text("Comment, or reject").click()
    code.page.keyboard.type("Use the plus sign")
    click(proposal, "Reject with This Reason")
    hunk = code.hunk("return a + b")
    expect(hunk).to_contain_text("· passed")
    expect(proposal).to_have_count(0)
    assert "Use the plus sign" in model.requests[-1].last

    code.run("Assay: Set API Key…")
    code.pick("Anthropic")
    code.answer("The key for Anthropic", KEY)
    expect(hunk).to_contain_text("untested")
    expect(verdict).to_contain_text("passed, now stale")
    code.page.reload()
    expect(code.conversation).to_contain_text("Use the plus sign")
    expect(code.card("Changes")).to_contain_text("1 hunk to review")
    click(verdict, "Check Again")
    follow(code.card("Changes"), "calc.py")
    expect(hunk).to_contain_text("· passed")
    assert (projects.tree(root), len(model.requests)) == (before, 6)

    expect(code.cursor).to_be_focused()
    code.press("Space")
    expect(hunk).to_contain_text("Stale")
    expect(hunk.get_by_role("button", name="Accept")).to_have_count(0)
    code.press("Backspace")
    code.run("File: Save without Formatting")
    expect(code.page.locator(".tab.dirty")).to_have_count(0)

    # It is saved, saving tidies nothing, and Undo brings the hunk back.
    click(hunk, "Accept")
    holds(root / "calc.py", FIXED + untidy)
    expect(code.hunk()).to_have_count(0)
    code.press("Control+z")
    expect(code.line("return a - b")).to_be_visible()
    expect(hunk.get_by_role("button", name="Accept")).to_be_visible()
    expect(code.card("Your files")).to_contain_text("1 failed")

    # An answer is shown whole, and the earlier task is still there.
    model.script(call("finish", summary="It adds. " * 200 + "That is all."))
    code.run("Assay: Ask About the Code…")
    expect(code.tasks).to_contain_text("Make add add")
    code.say("What does add do?")
    expect(code.conversation).to_contain_text("It adds. That is all.")
    expect(code.status).to_contain_text("“What does add do?” answered · 1 other task")
    code.run("Assay: Open an Earlier Task…")
    code.pick("Make add add, as in @docs/notes.md")
    expect(code.conversation).to_contain_text("Use the plus sign")
    expect(code.status).to_contain_text("your files: failed · 1 to review")
    model.script(finish(edit("a + b", "b + a")))
    code.say("Put b first")
    expect(code.hunk("return b + a")).to_contain_text("· passed")
    code.run("Assay: Show Report")
    expect(code.line("calc.py  +1 -1")).to_be_visible()


def test_reviewing_many_files_and_changed_tests_in_a_dark_theme(vscode, model, root):
    notes = "one\n\n\n\ntwo\n\n\n\nthree\n"
    test = story.FILES["test_calc.py"]
    files = {"gone.txt": "unwanted\n", "here.txt": "kept\n", "far.txt": "far  \nold\n"}
    files |= {"notes.txt": notes, "test_calc.py": test.replace("== 5", "== 6")}
    story.project(root, files | {"crowd.txt": "".join(f"old {n}\n\n\n\n" for n in range(40))})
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
    click(verdict, "Agree to These Changes")
    expect(verdict).to_contain_text("You agreed to the changes to test_calc.py")
    expect(listed).to_contain_text("passed as a whole, partly accepted (1 of 9)")

    follow(listed, "docs/new.txt")
    expect(code.line("fresh")).to_be_visible()
    assert not (root / "docs").exists()
    click(code.hunk("Create docs/new.txt"), "Accept")
    holds(root / "docs" / "new.txt", "fresh  \n")
    expect(code.page.locator(".tab").filter(has_text="new.txt")).to_have_count(1)
    expect(code.cursor).to_be_focused()

    unfold(listed.locator("details", has_text="gone.txt"))
    expect(listed).to_contain_text("-unwanted")
    click(listed, "Accept")
    until(lambda: not (root / "gone.txt").exists(), "the file to go")

    follow(listed, "here.txt")
    click(code.hunk("Move here.txt to there.txt"), "Accept")
    holds(root / "there.txt", "kept\n")
    assert not (root / "here.txt").exists()
    expect(code.tab).to_contain_text("there.txt")

    code.press("Alt+j")
    expect(code.hunk("return a + b")).to_be_visible()
    expect(code.cursor).to_be_focused()
    code.quick_fix("Accept this hunk")
    holds(root / "calc.py", FIXED)

    follow(listed, "notes.txt")
    expect(code.hunk("ONE")).to_be_visible()
    expect(code.cursor).to_be_focused()
    code.page.keyboard.type("my ")
    expect(code.hunk("ONE")).to_contain_text("Stale")
    code.press("Alt+n")
    expect(code.hunk("ONE")).to_have_count(0)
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
    click(code.hunk("Assay 1 of 1"), "Accept")
    holds(root / "far.txt", "far  \nyoung\n")
    expect(code.page.locator(".tab").filter(has_text="Assay: t-")).to_have_count(0)

    click(verdict, "Undo")
    holds(root / "calc.py", BROKEN)
    holds(root / "gone.txt", "unwanted\n")
    expect(listed).to_contain_text("passed as a draft, undone")

    # In a crowded file, a hunk is drawn when the user comes near it.
    renew = call("edit_file", path="crowd.txt", old="old", new="new", all=True)
    model.script(plan("crowd.txt"), renew, stall())
    code.say("Renew the crowd")
    follow(listed, "crowd.txt")
    expect(code.hunk("Assay 1 of 40")).to_contain_text("+new 0")
    expect(code.page.locator(".review-widget", has_text="new 39")).to_have_count(0)
    expect(code.cursor).to_be_focused()
    code.press("Control+End")
    expect(code.hunk("Assay 40 of 40")).to_contain_text("+new 39")


def test_evidence_on_a_draft_and_on_the_users_own_changes(vscode, model, root):
    story.project(root, story.KEEPING)
    model.script(plan("calc.py", "zero.py"), story.NOT_TEXT, finish(FIX, story.UNNOTICED))
    code = vscode({"git.enabled": True})
    verdict, listed = code.card("Verdict"), code.card("Changes")
    code.status.click()
    code.say("Make add add")
    click(code.card("Question"), "Run")

    expect(listed).to_contain_text("needed by test_add")
    click(verdict, "out/plot.png")
    expect(code.tab).to_contain_text("plot.png")
    code.run("View: Close All Editors")
    follow(listed, "zero.py")
    expect(code.hunk("return 1")).to_contain_text("the tests pass without this change")
    model.script(finish(story.ZERO_TEST))
    click(code.hunk("return 1"), "Write the Missing Test")
    hears(model, "Write the missing test for the change at zero.py:2")
    expect(code.hunk("return 1")).to_contain_text("needed by test_nothing")

    follow(listed, "blob.bin")
    expect(code.line("A binary file of 3 bytes")).to_be_visible()
    click(code.hunk("Create blob.bin"), "Accept")
    holds(root / "blob.bin", "\0\1\2")
    follow(listed, "run.sh")
    click(code.hunk("Make run.sh executable"), "Accept")
    until(lambda: os.access(root / "run.sh", os.X_OK), "the mode to change")
    click(listed, "Accept calc.py")
    holds(root / "calc.py", FIXED)
    click(listed, "Reject All")
    click(code.dialog, "Reject All")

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
    expect(code.page.locator(".tab", has_text="change-")).to_be_visible()
    click(code.toasts, "Allow the Changes to Tests")
    expect(code.toasts.filter(has_text="Your changes: passed")).to_be_visible()
    expect(code.page.locator(".codelens-decoration a")).to_contain_text(["needed by test_add"])
    code.run("Assay: Verify My Changes Against…")
    code.answer("A branch", "nowhere")
    expect(code.toasts.filter(has_text="nowhere")).to_be_visible()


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
    for turn in turns:
        turn.open()
    expect(code.conversation).to_contain_text("The sum is mended.")
    expect(code.hunk("b + a")).to_contain_text("“Swap them” 1 of 1 · passed")
    expect(code.hunk("a + b")).to_contain_text("“Mend it” 1 of 1")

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
    expect(code.hunk("b + a")).to_contain_text("Stale")

    code.run("Assay: Set Up")
    click(code.card("Model"), "Choose a Model…")
    code.pick("opencode")
    expect(code.card("Model")).to_contain_text("It signs in by itself")


def test_a_button_allows_what_the_sandbox_denied(vscode, model, root, database):
    story.needs_a_database(root, database)
    model.script(plan("calc.py"), finish(FIX), finish())
    code = vscode()
    verdict = code.card("Verdict")
    code.status.click()
    code.say("Make add add")
    expect(verdict).to_contain_text("The sandbox blocked a connection")

    click(verdict, "Allow tests to use the network")

    expect(code.status).to_contain_text("passed")
    assert (root / "assay.toml").read_text().endswith("network = true\n")
