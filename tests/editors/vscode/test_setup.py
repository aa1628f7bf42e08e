"""From a first run to a task, and each button that remedies a problem."""

import os
import re
import shutil
from pathlib import Path

import assay
from assay.store.trust import Trust
from tests.editors import story
from tests.editors.story import BROKEN, FIX, FIXED, finish, plan
from tests.editors.vscode import launch
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import click, expect, hears, holds, unfold
from tests.support import projects
from tests.support.endpoint import KEY, Gate, call, say, status
from tests.support.scripted import Scripted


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
    expect(verdict).to_contain_text("does not serve the model")
    click(verdict, "Open assay.baseUrl")
    expect(code.page.locator(".settings-editor .setting-item-contents")).to_contain_text("Base Url")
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
    edited = question.get_by_role("textbox", name="The plan")
    edited.fill("- [ ] Mend the sum gently")
    code.run("Assay: New Task…")
    expect(question).to_have_count(0)
    code.tasks.get_by_text("Make add add").click()
    expect(edited).to_have_value("- [ ] Mend the sum gently")
    code.run("View: Toggle Primary Side Bar Visibility")
    expect(code.toasts.filter(has_text="this plan")).to_have_count(1)
    code.run("Assay: Approve the Plan")
    hears(model, "Mend the sum gently")
    expect(code.toasts.filter(has_text="this plan")).to_have_count(0)
    code.toasts.filter(has_text="this command").get_by_text("Assay needs you").click()
    expect(question).to_be_focused()
    expect(code.toasts).to_have_count(0)

    expect(question).to_contain_text("echo first")
    code.say("No, work it out")
    hears(model, "No, work it out")
    expect(code.fold("echo first")).to_contain_text("declined")
    expect(question).to_contain_text("echo the$((6 * 7))nd")
    question.get_by_role("textbox").fill("Just this once")
    # Whether a command is isolated depends on the machine.
    isolated = "It is isolated" in question.inner_text()
    click(question, "Allow All Isolated Commands" if isolated else "Run")
    hears(model, "the42nd")
    assert "Just this once" in model.requests[-1].last
    assert Trust(root).allows_isolated() == isolated
    # A command's line is open for as long as the panel shows it running.
    expect(code.conversation).to_contain_text("Waiting for the model")
    unfold(code.fold("echo the"))
    expect(code.fold("echo the")).to_contain_text("the42nd")
    last.open()
    expect(verdict).to_contain_text("A check fails without this change")
    expect(code.card("Plan")).to_contain_text("Mend the sum gently")
    expect(code.card("Plan")).to_be_in_viewport()
    click(code.card("Changes"), "Accept All")
    holds(root / "calc.py", FIXED)
    assert not ran.exists()


def test_each_remedy_opens_the_place_to_mend(vscode, model, root, tmp_path, monkeypatch):
    story.project(root)
    program = tmp_path / "assay"
    program.write_text("#!/bin/sh\necho 'No module named assay' >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ASSAY_MODEL")
    launch.write_settings(root / ".vscode" / "settings.json", {"assay.maxAtempts": 3})
    code = vscode(machine={"assay.path": str(program), "assay.model": "scripted"})
    verdict, position = code.card("Verdict"), code.page.locator(".statusbar")

    # A server that exits at once makes one message, with its own words.
    expect(code.toasts.filter(has_text="has stopped")).to_contain_text("No module named assay")
    click(code.toasts.filter(has_text="assay.maxAtempts"), "Open Workspace Settings")
    expect(code.page.locator(".view-line", has_text="maxAtempts")).to_be_visible()
    code.close_modal()
    expect(code.toasts).to_have_count(1)
    code.run("Notifications: Clear All Notifications")
    code.status.click()
    expect(code.conversation).to_contain_text("No module named assay")
    program.unlink()
    click(code.conversation, "Restart Server")
    click(code.conversation, "Set Its Path")
    expect(code.page.locator(".settings-editor .setting-item-contents")).to_contain_text(
        "absolute path"
    )
    code.close_modal()
    code.run("Notifications: Clear All Notifications")

    users = Path(os.environ["XDG_CONFIG_HOME"]) / "assay" / "config.toml"
    projects.write(users.parent, {users.name: "\n\nmax_atempts = 3\n"})
    program.symlink_to(shutil.which("assay"))
    click(code.conversation, "Try Again")
    expect(code.status).to_contain_text("error in the settings")
    code.conversation.get_by_role("button", name=users.name).click()
    expect(code.tab).to_contain_text(users.name)
    expect(position).to_contain_text("Ln 3,")
    code.press("Control+Shift+k")
    code.press("Control+s")
    expect(code.status).not_to_contain_text("error in the settings")

    # Each key is tested, and the error card follows.
    for key in ("a-wrong-key", "another-wrong-key"):
        click(code.card("Model"), "Set API Key…")
        code.answer("The key for", key)
        until(lambda: model.refusals, "the key to be tested")
        model.refusals.clear()
        expect(code.card("Model")).to_contain_text("refused the key")
        expect(code.fold("Set up Assay")).to_be_visible()
    code.say("Make add add")
    expect(verdict).to_contain_text("refused the key")
    model.refusals.clear()
    model.script(say("Ready."), plan("calc.py"), finish(FIX))
    click(verdict, "Set API Key…")
    code.answer("The key for", KEY)
    expect(code.toasts).to_have_count(1)
    expect(verdict).to_contain_text("it answers now")
    click(verdict, "Try Again")
    expect(code.status).to_contain_text("passed")
    code.run("Notifications: Clear All Notifications")

    click(code.panel, "scripted")
    code.pick("Change only the model")
    model.script(say("Ready."))
    code.answer("The model's name", "another")
    expect(code.panel.get_by_role("button", name="another")).to_be_visible()
    until(lambda: model.requests[-1].body["model"] == "another", "the new model to be tested")

    settings = root / "assay.toml"
    settings.write_text("max_atempts = 3\n" + settings.read_text())
    code.say("Again")
    code.conversation.get_by_role("button", name="assay.toml").first.click()
    expect(code.tab).to_contain_text("assay.toml")
    expect(position).to_contain_text("Ln 1,")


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


def test_remedies_for_checks_and_trust_beside_many_tasks(vscode, model, root, tmp_path):
    (other := tmp_path.resolve() / "notes").mkdir()
    projects.commit_all(projects.write(other, {"README.md": "Notes\n"}))
    for number in range(28):
        writes = call("write_file", path=f"note{number}.txt", content=f"Note {number}\n")
        turns = Scripted([*plan(), *finish(writes)])
        assay.run(f"Write note {number}.", root=other, model=turns, checks=["true"])
    projects.commit_all(projects.write(root, {"calc.py": BROKEN}))
    code = vscode(folders=[root, other])
    code.resize(1280, 640)
    verdict = code.card("Verdict")

    code.open("calc.py")
    code.status.click()
    model.script(status(400))
    code.say("Make add add")
    click(verdict, "Set Up")
    expect(code.card("Checks")).to_contain_text("There are none")

    model.script(plan("calc.py"), finish(FIX))
    code.say("Make add add")
    click(verdict, "Configure the Checks…")
    code.answer("runs this project's tests", "python calc.py")
    expect(code.tab).to_contain_text("assay.toml")

    code.run("Assay: New Task…")
    code.say("Once more")
    click(code.card("Question"), "Do Not Trust")
    click(verdict, "Review and Trust…")
    expect(code.card("Checks")).to_contain_text("python calc.py")
    expect(code.card("Trust").get_by_role("button", name="Trust", exact=True)).to_be_visible()

    expect(code.tasks.get_by_text("Write note")).to_have_count(28)
    code.tasks.get_by_text("Write note 0.").click()
    expect(code.card("Changes")).to_contain_text("note0.txt")
