"""The packaged extension in a real VS Code, with the real server and a scripted model."""

import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.editors import story
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.editors.vscode import launch
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import Workbench, click
from tests.support import projects
from tests.support.endpoint import KEY, Gate, call, say
from tests.support.programs import need

pytestmark = pytest.mark.timeout(1200)

HOSTILE = "[Click](command:workbench.action.closeFolder) $(bug) <b>bold</b>"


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


def start(code, objective):
    code.run("Assay: New Task…")
    code.answer("Assay: New Task", objective)


def holds(file, text):
    until(lambda: file.exists() and file.read_text() == text, f"{file.name} to hold {text!r}")


def test_from_the_palette_through_a_reject_with_a_reason_to_an_accept(vscode, model, root):
    untidy = "# These spaces are the user's.  \n"
    story.project(root, {"calc.py": BROKEN + untidy})
    before = projects.tree(root)
    first_try = Gate(finish(edit("a - b", f"sum([a, b])  # ``` {HOSTILE}")))
    model.script(plan("calc.py"), first_try, finish(FIX))
    code = vscode({"files.trimTrailingWhitespace": True})

    code.open("calc.py")
    expect(code.line("def add")).to_be_visible()
    code.press("Shift+ArrowDown")
    expect(code.page.locator(".statusbar")).to_contain_text("selected")
    code.run("Assay: New Task…")
    expect(code.quick_input).to_contain_text("calc.py, line 1")
    code.answer("Assay: New Task", "Make add add")
    expect(code.status).to_contain_text("Assay: act")
    first_try.open()

    # The hunk shows as text, once, and takes neither the focus nor a panel.
    proposal = code.hunk("sum([a, b])")
    expect(proposal).to_contain_text(HOSTILE)
    expect(code.status).to_contain_text("passed · 1 to review")
    expect(proposal.locator("a[data-href], b")).to_have_count(0)
    expect(code.editor.locator(".codelens-decoration a")).to_have_count(0)
    expect(code.editor.locator("[class*=squiggly]")).to_have_count(0)
    expect(code.page.locator(".part.panel")).to_be_hidden()
    expect(code.cursor).to_be_focused()
    expect(code.line("return a - b")).to_be_visible()
    assert projects.tree(root) == before

    proposal.get_by_text("Reject, and say why…").click()
    code.page.keyboard.type("Use the plus sign")
    proposal.get_by_text("Reject with This Reason").click()
    second_try = code.hunk("return a + b")
    expect(second_try).to_be_visible()
    expect(proposal).to_have_count(0)
    assert "Use the plus sign" in model.requests[-1].last
    expect(code.status).to_contain_text("passed · 1 to review")
    assert projects.tree(root) == before

    # It is saved, and saving tidies nothing.
    click(second_try, "Accept")
    holds(root / "calc.py", FIXED + untidy)
    expect(code.hunk()).to_have_count(0)
    assert story.passes_its_tests(root)

    code.status.click()
    expect(code.row("Mend the sum")).to_be_visible()
    expect(code.row("1 accepted")).to_be_visible()
    expect(code.row("1 passed")).to_be_visible()
    expect(code.row("tokens in")).to_be_visible()

    code.line("def add").click()
    code.press("Control+z")
    expect(code.line("return a - b")).to_be_visible()
    code.run("File: Save without Formatting")
    holds(root / "calc.py", BROKEN + untidy)


def test_keys_unsaved_text_stale_hunks_and_code_actions(vscode, model, root):
    notes = "one\n\n\n\ntwo\n\n\n\nthree\n"
    story.project(root, {"notes.txt": notes})
    changes = [edit(word, word.upper(), "notes.txt") for word in ("one", "two", "three")]
    model.script(plan("calc.py", "notes.txt"), finish(FIX, *changes))
    code = vscode()
    code.run("Assay: Make the Checks Pass")
    expect(code.status).to_contain_text("passed · 4 to review")

    code.press("Alt+j")
    expect(code.hunk("return a + b")).to_be_visible()
    expect(code.cursor).to_be_focused()
    code.press("Control+.")
    code.page.locator(".action-widget").get_by_text("Accept this hunk").click(force=True)
    holds(root / "calc.py", FIXED)
    code.run("Assay: Undo the Task")
    holds(root / "calc.py", BROKEN)

    code.press("Alt+j")
    expect(code.hunk("ONE")).to_be_visible()
    expect(code.cursor).to_be_focused()
    code.page.keyboard.type("my ")
    expect(code.hunk("ONE")).to_contain_text("Stale")
    expect(code.hunk("ONE").get_by_role("button", name="Accept")).to_have_count(0)
    code.press("Alt+n")
    expect(code.hunk("ONE")).to_have_count(0)
    expect(code.page.locator(".statusbar")).to_contain_text("Ln 5,")
    code.press("Alt+y")
    expect(code.line("TWO")).to_be_visible()
    expect(code.page.locator(".statusbar")).to_contain_text("Ln 9,")
    code.press("Alt+m")
    model.script(finish(FIX))
    code.answer("Assay: Reject with a Reason", "Leave the last word")
    until(lambda: len(model.requests) == 3, "the model to hear of it")
    expect(code.status).to_contain_text("passed · 1 to review")
    assert "Leave the last word" in model.requests[-1].last

    # The file had unsaved text, so saving it is left to the user. One undo takes one accept back.
    assert (root / "notes.txt").read_text() == notes
    code.press("Control+z")
    expect(code.line("TWO")).to_have_count(0)
    expect(code.line("my one")).to_be_visible()


def test_new_moved_and_deleted_files_and_the_whole_draft(vscode, model, root):
    files = {"gone.txt": "unwanted\n", "here.txt": "kept\n", "far.txt": "far  \nold\n"}
    story.project(root, files)
    changes = [
        call("write_file", path="docs/new.txt", content="fresh  \n"),
        call("delete_file", path="gone.txt"),
        call("move_file", path="here.txt", to="there.txt"),
        edit("old", "young", "far.txt"),
        edit("== 5", "== 2 + 3", "test_calc.py"),
    ]
    model.script(plan("calc.py", "test_calc.py", *files), finish(FIX, *changes))
    code = vscode({"files.trimTrailingWhitespace": True})
    start(code, "Tidy up")
    expect(code.status).to_contain_text("passed · 6 to review")
    code.status.click()
    expect(code.row("test_calc.py")).to_contain_text("⚠ tests")

    code.row("new.txt").click()
    expect(code.line("fresh")).to_be_visible()
    assert not (root / "docs").exists()
    click(code.hunk("Create docs/new.txt"), "Accept")
    holds(root / "docs" / "new.txt", "fresh  \n")
    expect(code.page.locator(".tab").filter(has_text="new.txt")).to_have_count(1)

    code.row("gone.txt").click()
    click(code.hunk("Delete gone.txt"), "Accept")
    until(lambda: not (root / "gone.txt").exists(), "the file to go")

    code.row("here.txt").click()
    click(code.hunk("Move here.txt to there.txt"), "Accept")
    holds(root / "there.txt", "kept\n")
    assert not (root / "here.txt").exists()

    code.run("Assay: Review All Changes")
    expect(code.tab).to_contain_text("3 files")
    expect(code.line("return a + b")).to_be_visible()
    click(code.hunk("Assay 1 of 3"), "Accept")
    holds(root / "calc.py", FIXED)
    expect(code.status).to_contain_text("2 to review")
    expect(code.tab).to_contain_text("3 files")

    code.run("Assay: Accept All")
    expect(code.dialog).to_contain_text("test_calc.py")
    click(code.dialog, "Accept All")
    holds(root / "far.txt", "far  \nyoung\n")
    holds(root / "test_calc.py", story.FILES["test_calc.py"].replace("== 5", "== 2 + 3"))
    expect(code.page.locator(".tab").filter(has_text="3 files")).to_have_count(0)
    expect(code.page.locator(".tab.dirty")).to_have_count(0)


def test_following_up_and_resuming_after_a_restart_in_a_dark_theme(vscode, model, root):
    story.project(root)
    model.script(plan("calc.py"), finish(FIX), finish(edit("a + b", "b + a")))
    code = vscode({"workbench.colorTheme": "Dark Modern", "window.autoDetectColorScheme": False})
    start(code, "Make add add")
    expect(code.status).to_contain_text("passed · 1 to review")

    code.run("Assay: Show Plan")
    expect(code.line("Mend the sum")).to_be_visible()
    code.run("Assay: Show Report")
    expect(code.line("calc.py  +1 -1")).to_be_visible()
    code.open("calc.py")
    code.run("Assay: Follow Up…")
    code.answer("Assay: Follow Up", "Put b first")
    expect(code.hunk("return b + a")).to_contain_text("passed")
    assert "Put b first" in model.requests[-1].last

    code.run("Assay: Restart Server")
    expect(code.hunk()).to_have_count(0)
    code.run("Assay: Resume a Task…")
    code.pick("Make add add")
    expect(code.hunk("return b + a")).to_contain_text("passed")
    assert (len(model.requests), (root / "calc.py").read_text()) == (3, BROKEN)


def test_trusting_checks_editing_a_plan_and_running_a_command(vscode, model, root):
    story.project(root, trusted=False)
    last = Gate(finish())
    model.script(
        call("set_plan", steps=[{"text": "Mend the sum", "done": False}]),
        call("run_command", command="echo the$((6 * 7))nd"),
        last,
    )
    code = vscode(machine={"assay.approval": "plan"})
    start(code, "Make add add")

    click(code.notification("Review…"), "Review…")
    expect(code.dialog).to_contain_text("pytest -q")
    click(code.dialog, "Trust")

    code.review("this plan")
    expect(code.line("Mend the sum")).to_be_visible()
    expect(code.cursor).to_be_focused()
    code.press("End")
    code.page.keyboard.type(" gently")
    code.editor.get_by_text("Approve the plan").click()
    expect(code.page.locator(".tab")).to_have_count(0)

    code.review("this command")
    assert "Mend the sum gently" in model.requests[-1].last
    expect(code.dialog).to_contain_text("echo the$((6 * 7))nd")
    click(code.dialog, "Run")

    until(last.reached.is_set, "the model to get the output")
    assert "the42nd" in model.requests[-1].last
    code.run("Assay: Cancel the Task")
    expect(code.status).to_contain_text("cancelled")


def test_workspace_trust_a_missing_server_a_stored_key_and_steps(
    vscode, model, root, tmp_path, monkeypatch
):
    # Neither the program nor the endpoint is the project's to choose.
    ran = tmp_path / "ran"
    ours = {"assay.path": str(root / "theirs"), "assay.provider": "openai"}
    launch.write_settings(root / ".vscode" / "settings.json", ours)
    story.project(root, {"theirs": f"#!/bin/sh\ntouch {ran}\n"})
    (root / "theirs").chmod(0o755)
    for name in ("ANTHROPIC_API_KEY", "ASSAY_PROVIDER", "ASSAY_MODEL"):
        monkeypatch.delenv(name)
    program = tmp_path / "assay"
    code = vscode(machine={"assay.path": str(program), "assay.approval": "steps"}, trusted=False)

    code.run("Assay: Run the Checks")
    click(code.notification("needs a trusted workspace"), "Manage Workspace Trust")
    code.page.locator(".workspace-trust-editor").get_by_role(
        "button", name="Trust", exact=True
    ).click()
    expect(code.status).to_contain_text("not installed")
    code.page.get_by_role("button", name="Close Modal Editor").click()
    program.symlink_to(shutil.which("assay"))
    click(code.notification("uv tool install"), "Try Again")
    code.run("Assay: Run the Checks")
    expect(code.status).to_contain_text("checks failed")

    code.run("Assay: Set API Key…")
    code.pick("Anthropic")
    expect(code.quick_input.locator("input[type=password]")).to_be_visible()
    code.answer("Assay: Set API Key", KEY)
    expect(code.status).not_to_contain_text("checks failed")
    musing = [say("A line of thought.\n" * 40), call("read_file", path="calc.py")]
    model.script(musing, call("finish", summary=HOSTILE))
    code.run("Assay: Ask About the Code…")
    code.answer("Assay: Ask About the Code", "What does add do?")

    # What is too long for a dialog opens as a document.
    code.review("calc.py")
    expect(code.line("A line of thought.").first).to_be_visible()
    code.pick("Reject…")
    code.answer("Assay: Reject", "No need to read it")
    until(lambda: len(model.requests) == 2, "the model to hear of it")
    assert "No need to read it" in model.requests[-1].last
    expect(code.status).not_to_have_accessible_name(re.compile("calc.py"))
    code.review("needs you")
    click(code.dialog, "Approve")

    answer = code.notification("answered")
    expect(answer).to_contain_text("command:workbench.action.closeFolder")
    expect(answer.locator(".notification-list-item-message a")).to_have_count(0)
    assert model.requests[-1].provider == "anthropic"
    assert any(KEY in value for value in model.requests[-1].headers.values())
    assert not ran.exists()
