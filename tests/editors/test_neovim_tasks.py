"""The Neovim plugin: starting tasks, following them and answering their questions."""

from tests.editors import story
from tests.editors.neovim import with_plugin
from tests.editors.story import BROKEN, FIX, edit, finish, plan
from tests.support.endpoint import Gate, call, say

QUICKFIX = """vim.tbl_map(function(item)
  return { vim.fn.fnamemodify(vim.fn.bufname(item.bufnr), ':t'), item.lnum, item.text }
end, vim.fn.getqflist())"""
SERVER = "vim.tbl_get(vim.lsp.get_clients({ name = 'assay' }), 1, 'id')"


def start(neovim, root, options="", trusted=True):
    story.project(root, trusted=trusted)
    neovim.open(root, "calc.py", with_plugin(f"require('assay').setup({{ {options} }})"))
    neovim.command("Assay pass")


def enter_question(neovim, *texts):
    neovim.sees(":Assay answer ╯", *texts)
    assert neovim.lua("vim.fn.expand('%:t')") == "calc.py"
    neovim.command("Assay answer")
    neovim.sees("q later")


def test_the_quickfix_list_follows_a_task_and_its_pages_can_be_read(neovim, model, root):
    repair = Gate(finish(edit("a * b", "a + b")))
    model.script(plan("calc.py"), finish(edit("a - b", "a * b")), repair)
    start(neovim, root)

    neovim.sees("✗ failed", "Assay ● ")
    neovim.command("Assay quickfix")
    hunk, failure = neovim.until(lambda: neovim.lua(QUICKFIX))
    assert hunk[:2] == ["calc.py", 2]
    assert failure[:2] == ["test_calc.py", 5]
    assert "assert 6 == 5" in failure[2]

    repair.open()
    neovim.sees("The sum is mended.", "Assay ✓ passed")
    neovim.until(lambda: len(neovim.lua(QUICKFIX)) == 1)
    assert "a + b" in neovim.lua(QUICKFIX)[0][2]
    neovim.command("cclose | Assay plan")
    neovim.stops_seeing("The sum is mended.")

    neovim.command("Assay diff")
    neovim.until_lua("vim.wo.diff")
    assert neovim.text() == story.FIXED
    neovim.type("q")
    neovim.command("Assay show diff")
    neovim.sees("+    return a + b")
    neovim.type("q")
    neovim.choose("report")
    neovim.until_in("report")
    assert "calc.py" in neovim.text()
    neovim.type("q")
    neovim.choose("show the conversation")
    neovim.sees("The sum is mended.", "Follow up")


def test_a_question_about_a_selection_is_answered(neovim, model, root):
    story.project(root)
    model.script(say("It subtracts, 100% of the time."))
    neovim.open(root, "calc.py", with_plugin())

    neovim.command("2Assay ask")
    neovim.sees("Ask Assay:")
    neovim.enter("What does this do?")

    neovim.sees("It subtracts, 100% of the time.", "Assay ✓ answered")
    assert "What does this do?" in model.requests[0].last
    assert "return a - b" in model.requests[0].last


def test_cancel_restart_resume_and_follow_up(neovim, model, root):
    model.script([*plan("calc.py"), FIX], held := Gate(finish()))
    start(neovim, root)
    neovim.until(held.reached.is_set)
    neovim.command("Assay cancel")
    neovim.sees("Assay ○ cancelled", "return a + b")

    server = neovim.lua(SERVER)
    neovim.command("Assay restart")
    neovim.until_lua(f"({SERVER} or 0) > {server}")
    neovim.sees("Assay ○ cancelled", "return a + b")
    model.script(finish())
    neovim.command("Assay resume")
    neovim.pick("Make the checks pass")
    neovim.sees("Assay ✓ passed", "return a + b")

    model.script(finish(edit("a + b", "b + a")))
    neovim.command("Assay follow Swap them")
    neovim.sees("return b + a")
    assert "Swap them" in model.requests[-1].last


def test_the_checks_run_with_no_task(neovim, root):
    neovim.open(story.project(root), "test_calc.py", with_plugin())

    neovim.command("Assay check")

    neovim.sees("Assay ✗ failed", "test_calc.py:5 test_add")
    neovim.until_lua("#vim.diagnostic.get(0, { lnum = 4 }) == 1")
    neovim.go_to("test_add")
    neovim.press("Enter")
    neovim.until_lua("vim.fn.expand('%') == 'test_calc.py' and vim.fn.line('.') == 5")


def test_the_menu_offers_to_fix_another_sources_diagnostic(neovim, model, root):
    story.project(root)
    model.script(plan("calc.py"), finish(FIX))
    neovim.open(root, "calc.py", with_plugin())
    diagnostic = "{ lnum = 0, col = 0, message = 'suspicious minus', source = 'linter' }"
    neovim.command(
        f"lua vim.diagnostic.set(vim.api.nvim_create_namespace('x'), 0, {{ {diagnostic} }})"
    )

    neovim.choose("fix this diagnostic")

    neovim.sees("Assay ✓ passed")
    assert "suspicious minus" in model.requests[0].last


def test_questions_float_while_the_conversation_is_closed(neovim, model, root):
    command, other, third = (call("run_command", command=f"echo $((6 * {n}))") for n in (7, 8, 9))
    model.script(plan("calc.py"), command, again := Gate(command), command, other, third)
    model.script(call("ask_user", question="Sum or product?"), finish(FIX))
    start(neovim, root, "open_plan = false", trusted=False)

    enter_question(neovim, "pytest -q")
    neovim.type("q")
    neovim.stops_seeing("pytest -q")
    neovim.command("Assay answer")
    neovim.sees("<CR> trust")
    neovim.press("Enter")

    enter_question(neovim, "echo $((6 * 7))")
    neovim.press("Enter")
    neovim.stops_seeing("q later")
    again.open()
    enter_question(neovim, "echo $((6 * 7))")
    neovim.type("ga")
    enter_question(neovim, "echo $((6 * 8))")
    neovim.type("gi")

    neovim.sees(":Assay answer ╯", "Sum or product?")
    results = zip(("42", "42", "42", "48", "54"), model.requests[2:], strict=True)
    assert all(number in request.last for number, request in results)
    neovim.command("Assay answer")
    neovim.sees("Type your answer")
    neovim.stops_seeing(":Assay answer ╯")
    neovim.enter("skip")
    neovim.sees("Choose for yourself", "Assay ✓ passed")


def test_a_step_is_refused_with_a_reason(neovim, model, root):
    model.script([*plan("calc.py"), edit("a - b", "a * b")], held := Gate(finish()))
    start(neovim, root, "open_plan = false, settings = { approval = 'steps' }")

    def open_question():
        return neovim.until(lambda: neovim.execute("assay.status", {})["questions"])[0]

    while "a * b" not in (question := open_question())["detail"]:
        neovim.execute("assay.answer", {"question": question["id"], "approve": True})
    enter_question(neovim, "a * b")
    neovim.press("BSpace")
    neovim.sees("Refuse because")
    neovim.enter("that multiplies")

    neovim.until(held.reached.is_set)
    assert "that multiplies" in model.requests[-1].last
    assert neovim.task(bool)["hunks"] == []
    assert neovim.text() == BROKEN


def test_what_the_sandbox_denied_can_be_allowed(neovim, model, root, database):
    story.needs_a_database(root, database)
    model.script(plan("calc.py"), finish(FIX), finish())
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay start Make add add")
    neovim.sees("unverified", "The sandbox blocked")

    neovim.command("Assay allow")
    neovim.pick("to use the network")

    neovim.sees("Assay ✓ passed")
    assert (root / "assay.toml").read_text().endswith("network = true\n")
