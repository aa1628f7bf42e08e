"""The panel: a conversation, its questions, and going back in it."""

from tests.editors import story
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import click, expect, follow, hears, holds, unfold, use
from tests.support import projects
from tests.support.endpoint import KEY, Gate, call, say, stall

HOSTILE = "[Click](command:workbench.action.closeFolder) $(bug) <b>bold</b>"
ANSWER = f"""It **subtracts**, at `calc.py:2`. {HOSTILE} <img src="x.png"> ![chart](x.png)

```python
def add(a, b):
    return a + b  # <script>
```
"""
PASTE = """(box, bytes) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], "dot.png", {type: "image/png"}));
    box.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
}"""
BLOCKED_LOAD = """(_, address) => new Promise((resolve) => {
    addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
    new Image().src = address;
})"""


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
    proposal, hunk = code.box("sum([a, b])"), code.hunk()
    expect(proposal).to_contain_text(HOSTILE)
    expect(code.status).to_contain_text("passed · 1 to review")
    expect(proposal.locator("a[data-href], b")).to_have_count(0)
    expect(hunk).to_have_count(1)
    expect(code.editor.locator("[class*=squiggly]")).to_have_count(0)
    expect(code.page.locator(".part.panel")).to_be_hidden()
    expect(code.cursor).to_be_focused()
    expect(verdict).to_contain_text("2 passed")
    expect(code.panel.locator("footer")).to_contain_text("tokens in")

    model.script(stall(say("Half of a sentence that never ends")))
    use(hunk, "Comment")
    code.answer("Comment (calc.py:2)", "Is that fast?")
    expect(code.conversation).to_contain_text("Half of a sentence")
    assert "Is that fast?" in model.requests[-1].last
    click(code.panel, "Stop")
    expect(verdict).to_contain_text("cancelled")
    expect(code.panel.locator(".markdown", has_text="The sum is mended.")).to_have_count(1)

    model.script(finish(FIX), say("Ready."))
    code.line("return a - b").click()
    code.press("Alt+m")
    code.answer("Reject with a Reason", "Use the plus sign")
    code.proposes("return a [-]{+} b")
    expect(code.status).to_contain_text("passed · 1 to review")
    expect(proposal).to_have_count(0)
    assert "Use the plus sign" in model.requests[-1].last

    code.run("Assay: Set API Key…")
    code.pick("Anthropic")
    code.answer("The key for Anthropic", KEY)
    expect(code.card("Changes")).to_contain_text("untested")
    expect(verdict).to_contain_text("passed, now stale")
    until(lambda: not model.turns, "the key to be tested")
    code.page.reload()
    expect(code.conversation).to_contain_text("Use the plus sign")
    expect(code.card("Changes")).to_contain_text("1 hunk to review")
    click(verdict, "Check Again")
    follow(code.card("Changes"), "calc.py")
    expect(hunk).to_contain_text("test_add")
    assert (projects.tree(root), len(model.requests)) == (before, 7)

    expect(code.cursor).to_be_focused()
    code.press("Space")
    expect(hunk).to_contain_text("Stale")
    expect(hunk).not_to_contain_text("Accept")
    code.press("Backspace")
    code.run("File: Save without Formatting")
    expect(code.page.locator(".tab.dirty")).to_have_count(0)

    # It is saved, saving tidies nothing, and Undo brings the hunk back.
    use(hunk, "Accept")
    holds(root / "calc.py", FIXED + untidy)
    expect(code.hunk()).to_have_count(0)
    code.press("Control+z")
    code.proposes("return a [-]{+} b")
    expect(hunk).to_contain_text("Accept")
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
    code.proposes("return [a - b]{b + a}")
    code.run("Assay: Show Report")
    expect(code.tab).to_contain_text("Make add add")
    expect(code.page.locator("iframe.webview")).to_have_count(2)


def test_going_back_in_a_conversation_in_a_low_window(vscode, model, root):
    skill = "---\nname: explain\ndescription: Explains code\n---\nSpeak of zebras.\n"
    story.project(root, {".agents/skills/explain/SKILL.md": skill})
    code = vscode()
    code.resize(1280, 640)
    verdict, listed = code.card("Verdict"), code.card("Changes")
    code.open("calc.py")

    # What follows an answer knows the conversation, and may edit.
    model.script(call("finish", summary="It subtracts."))
    code.run("Assay: Ask About the Code…")
    expect(code.panel.get_by_label("Send as")).to_have_value("ask")
    code.message.fill("/ex")
    code.panel.get_by_role("option", name="explain").click()
    code.message.evaluate(PASTE, list(story.PICTURE))
    expect(code.panel.locator(".chip")).to_have_text("dot.png")
    code.message.press("Enter")
    expect(code.conversation).to_contain_text("It subtracts.")
    expect(code.conversation).to_contain_text("[Image: dot.png]")
    assert "Speak of zebras." in model.requests[0].last
    failing = call("run_command", command="exit 3")
    model.script(
        [*plan("calc.py"), failing], finish(edit("a - b", "a * b")), finish(edit("a * b", "a + b"))
    )
    code.say("Then fix it")
    click(code.card("Question"), "Run")
    expect(code.status).to_contain_text("passed · 1 to review")
    expect(code.fold("exit 3")).to_contain_text("exit status 3")
    for part in (code.card("Plan"), verdict, listed, code.message):
        expect(part).to_be_in_viewport()

    click(code.conversation, "Rewind to Attempt 1")
    code.proposes("return a [-]{*} b")
    expect(code.status).to_contain_text("no new failures · 1 to review")
    expect(code.fold("Attempt 2")).to_have_count(0)
    code.page.reload()
    click(code.conversation, "Undo the Rewind")
    code.proposes("return a [-]{+} b")
    expect(code.status).to_contain_text("passed · 1 to review")

    click(listed, "Reject All")
    expect(code.status).to_contain_text("rejected")
    expect(verdict).not_to_contain_text("failed")
    click(code.panel, "Bring Back Rejected Hunks")
    code.proposes("return a [-]{+} b")

    code.run("Assay: Rewind…")
    code.pick("Then fix it")
    expect(code.message).to_have_value("Then fix it")
    expect(code.hunk()).to_have_count(0)
    expect(code.conversation).to_contain_text("It subtracts.")
    expect(code.conversation).not_to_contain_text("Attempt 1")

    model.script(stall(say("Let me think")))
    code.message.press("Enter")
    expect(code.conversation).to_contain_text("Let me")
    code.run("Assay: Restart Server")
    expect(verdict).to_contain_text("interrupted")
    assert (root / "calc.py").read_text() == BROKEN
