"""The Neovim plugin: remedies, rewinding, and showing only what is true of the project in view."""

from tests.editors import story
from tests.editors.neovim import with_plugin
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.support import projects
from tests.support.endpoint import call, say, status


def press(neovim, title):
    neovim.sees(title)
    neovim.go_to(title)
    neovim.press("Enter")


def test_each_remedy_for_a_setting_opens_its_place(neovim, root):
    story.project(root, {"assay.toml": "# Ours\nmax_atempts = 3\n"}, trusted=False)
    neovim.open(root, "calc.py", with_plugin("require('assay').setup({})"))
    neovim.sees("✗ bad setting")
    neovim.command("Assay pass")

    press(neovim, "• Open assay.toml")

    neovim.until_in("assay.toml")
    assert neovim.lua("vim.fn.getline('.')") == "max_atempts = 3"
    neovim.command("%delete | write")
    neovim.stops_seeing("bad setting")

    wrong = "require('assay').setup({\n  settings = { max_atempts = 3 },\n})\n"
    neovim.command(f"source {projects.write(root.parent, {'mine.lua': wrong}) / 'mine.lua'}")
    neovim.sees("✗ bad setting")
    neovim.command("Assay remedy")
    neovim.until_in("mine.lua")
    assert neovim.lua("vim.fn.line('.')") == 2


def test_the_remedies_for_trust_and_for_no_checks(neovim, model, root):
    neovim.open(story.project(root, trusted=False), "calc.py", with_plugin())
    neovim.command("Assay chat")
    neovim.enter("Mend it")
    neovim.sees("trust these commands")
    neovim.enter("no")
    neovim.sees("• Trust the checks")
    neovim.press("Escape")

    press(neovim, "• Trust the checks")
    neovim.sees("Trusted: tests")

    projects.write(root, {"assay.toml": "checks = []\n"})
    model.script(plan("calc.py"), finish(FIX))
    neovim.command("Assay start Mend it again")
    press(neovim, "• Configure the checks")
    neovim.until_in("assay.toml")


def test_the_remedies_for_a_key_and_a_model(neovim, model, root):
    model.script(status(401), say("OK"), status(404), status(400), plan("calc.py"), finish(FIX))
    neovim.open(story.project(root), "calc.py", with_plugin())
    neovim.command("Assay start Mend it")

    press(neovim, "• Set the API key")
    neovim.sees("ANTHROPIC_API_KEY, until Neovim exits")
    neovim.enter(neovim_key := model.env()["ANTHROPIC_API_KEY"])
    assert neovim_key not in neovim.sees("The key works.")
    press(neovim, "• Resume the task")

    press(neovim, "• Open the setting base_url")
    neovim.sees("Set ASSAY_BASE_URL where you start Neovim")
    press(neovim, "• Choose a model")
    neovim.pick("Another model")
    neovim.enter("claude-other")
    neovim.sees("  claude-other")
    neovim.command(f"Assay resume {neovim.task()['id']}")

    press(neovim, "• Check the setup")
    neovim.sees("It is running")
    assert model.requests[-1].body["model"] == "claude-other"


def test_rewind_and_unreject(neovim, model, root):
    notes = call("write_file", path="notes.txt", content="Later\n")
    model.script(plan("calc.py"), finish(FIX), finish(notes))
    neovim.open(story.project(root), "calc.py", with_plugin())
    neovim.command("Assay start Mend it")
    neovim.sees("Assay ✓ passed · 1 hunk")
    neovim.command("Assay follow Take notes")
    neovim.sees("Assay ✓ passed · 2 hunks", "Writing notes.txt · 1 hunk")

    neovim.go_to("Take notes")
    neovim.type("gu")

    assert "notes.txt" not in neovim.sees("Rewound to before", "Assay ✓ passed · 1 hunk")
    assert neovim.lua("vim.fn.getbufline('assay://input', 1)") == ["Take notes"]
    neovim.command("Assay rewind")
    neovim.pick("Take back")
    neovim.sees("Took the rewind back", "Assay ✓ passed · 2 hunks")
    neovim.command("Assay reject-all")
    neovim.sees("Assay ○ rejected")
    press(neovim, "/unreject")
    neovim.sees("Assay ✓ passed · 2 hunks")


def test_what_is_shown_is_of_the_project_and_the_files_in_view(neovim, model, root):
    story.project(root.parent / "other")
    story.project(root, {"calc.py": f"{BROKEN}\n\nONE = 1\n"})
    model.script(plan("calc.py"), finish(FIX, edit("ONE = 1", "ONE = 2")))
    keys = "vim.keymap.set('n', 'gy', '<Plug>(assay-accept)')"
    neovim.open(
        root, "calc.py", with_plugin(f"require('assay').setup({{ open_plan = false }}) {keys}")
    )
    neovim.command("Assay start Mend it")
    assert neovim.sees("Assay ✓ passed · 2 hunks").count("╰─ ✓ passed") == 1

    neovim.command("edit ../other/calc.py")
    neovim.sees("Assay: 1 task elsewhere")
    neovim.command("Assay accept-all")
    neovim.sees("No hunk here")

    neovim.command("edit calc.py | 2")
    neovim.sees("return a - b  gy accept · :Assay reject")
    neovim.type("gy")
    neovim.file_becomes(root / "calc.py", f"{FIXED}\n\nONE = 1\n")
    neovim.type("u")
    neovim.sees("2 hunks")
    neovim.command("Assay accept-all")
    neovim.file_becomes(root / "calc.py", f"{FIXED}\n\nONE = 2\n")

    neovim.command("2s/+/*/ | Assay check")
    neovim.sees("Assay ✗ failed")
    neovim.command("2s/$/ /")
    neovim.sees("Assay ○ failed (stale)")


def test_the_cursor_stays_with_its_row_when_the_rows_around_it_change(neovim, model, root):
    story.project(root, {"calc.py": f"{BROKEN}\n\nONE = 1\n"})
    model.script(plan("calc.py"), finish(FIX, edit("ONE = 1", "ONE = 2")))
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay start Mend it")
    neovim.sees("take 2 hunks", "needed by test_add")
    neovim.go_to("/next")
    neovim.until_lua("vim.fn.getline('.'):match('^%s*/next') or false")

    neovim.execute("assay.accept", {"hunks": [neovim.task()["hunks"][0]["id"]]})

    neovim.sees("take 1 hunk")
    assert "/next" in neovim.lua("vim.fn.getline('.')")


def test_a_distant_hunk_is_drawn_when_it_comes_into_view(neovim, model, root):
    story.project(root, {"calc.py": BROKEN + "\n" * 900 + "ONE = 1\n"})
    model.script(plan("calc.py"), finish(FIX, edit("ONE = 1", "ONE = 2")))
    neovim.open(root, "calc.py", with_plugin("require('assay').setup({ open_plan = false })"))
    neovim.command("Assay start Mend it")
    neovim.sees("Assay ✓ passed · 2 hunks", "needed by test_add")

    neovim.type("Gzz")

    neovim.sees("ONE = 2")


def test_a_server_that_exits_at_once_is_quoted(neovim, root):
    command = "{ 'sh', '-c', 'echo No module named zebra >&2; exit 3' }"
    init = f"vim.o.messagesopt = 'wait:0,history:99' require('assay').setup({{ cmd = {command} }})"
    neovim.open(story.project(root), "calc.py", with_plugin(init), attached=False)

    neovim.until_lua("require('assay.client').failure")

    assert "exit code 3" in (said := neovim.lua("require('assay.client').failure"))
    assert "No module named zebra" in said
