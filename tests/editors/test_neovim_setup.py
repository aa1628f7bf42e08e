"""The Neovim plugin: installing it, attaching, and what it says when something is wrong."""

import shutil
import subprocess

from tests.editors import story
from tests.editors.neovim import PLUGIN, with_plugin
from tests.editors.story import FIX, FIXED, finish, plan
from tests.support import programs

COMPLETE = "vim.fn.getcompletion({!r}, 'cmdline')"


def test_luacheck_is_content():
    done = subprocess.run(
        [programs.need("luacheck"), "."], cwd=PLUGIN, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_the_help_is_current_and_covers_every_subcommand(neovim, root):
    neovim.open(story.project(root), "calc.py", with_plugin())
    copy = shutil.copytree(
        PLUGIN / "doc", root.parent / "doc", ignore=shutil.ignore_patterns("tags")
    )

    neovim.command("helptags ../doc | help assay")

    neovim.sees("A first task")
    assert (copy / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()
    manual = neovim.text().replace("[plan]", "plan")
    assert [n for n in neovim.lua(COMPLETE.format("Assay ")) if f"Assay {n}" not in manual] == []


def test_completion_and_mistakes(neovim, root):
    neovim.open(
        story.project(root), "calc.py", with_plugin("require('assay').setup({ sav = true })")
    )
    neovim.command("Assay log")
    neovim.sees("there is no option `sav`")

    assert neovim.lua(COMPLETE.format("1,2Assay acc")) == ["accept", "accept-all", "accept-file"]
    assert neovim.lua(COMPLETE.format("Assay show t")) == ["tests", "transcript"]
    assert neovim.lua(COMPLETE.format("Assay start a")) == []
    for line, reply in [
        ("acept", "no subcommand `acept`"),
        ("accept everything", "takes no argument"),
        ("show off", "takes one of: change, diff"),
        ("accept-all", "Nothing to review"),
        ("answer", "No question is waiting"),
    ]:
        neovim.command(f"Assay {line}")
        neovim.sees(reply)


def test_one_server_serves_every_file_and_project_beside_other_servers(neovim, model, root):
    other = story.project(root.parent / "other")
    story.project(root, {"NOTES": "No filetype\n"})
    neighbour = "vim.lsp.config('n', { cmd = { 'assay', 'serve' }, filetypes = { 'python' } })"
    neovim.open(root, "NOTES", with_plugin(f"{neighbour} vim.lsp.enable('n')"))
    assert neovim.lua("vim.bo.filetype") == ""

    neovim.command("edit ../other/calc.py")
    neovim.until_lua("#vim.lsp.get_clients({ bufnr = 0 }) == 2")
    model.script(plan("calc.py"), finish(FIX))
    neovim.command("Assay pass")
    neovim.sees("Assay ✓ passed")
    neovim.command("Assay accept-all")

    neovim.file_becomes(other / "calc.py", FIXED)
    neovim.command("edit calc.py")
    neovim.sees("What do you want done?")
    assert neovim.lua("#vim.lsp.get_clients({ name = 'assay' })") == 1


def test_health(neovim, root):
    neovim.open(story.project(root), "calc.py", with_plugin())

    neovim.command("checkhealth assay")

    neovim.sees("It is running", "pytest -q")
    assert "ERROR" not in neovim.text()


def test_the_server_is_found_where_uv_and_pipx_put_it(neovim, root, tmp_path, monkeypatch):
    story.project(root)
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/new-assay").symlink_to(shutil.which("assay"))
    monkeypatch.setenv("HOME", str(tmp_path))

    init = with_plugin("require('assay').setup({ cmd = { 'new-assay', 'serve' } })")
    neovim.open(root, "calc.py", init)

    assert neovim.execute("assay.status", {})["roots"][0]["name"] == root.name


def test_a_missing_server_is_explained(neovim, root):
    init = with_plugin("require('assay').setup({ cmd = { 'no-such-assay' } })")
    neovim.open(story.project(root), "calc.py", init, attached=False)
    neovim.sees("`no-such-assay` was not found")

    neovim.command("checkhealth assay")

    neovim.sees("ERROR", "uv tool install")


def test_hunks_go_with_a_server_that_dies_and_return_with_the_next(neovim, model, root):
    story.project(root)
    model.script(plan("calc.py"), finish(FIX))
    # Neovim's own report of the exit is long enough to wait for Enter.
    neovim.open(root, "calc.py", with_plugin("vim.o.messagesopt = 'wait:0,history:99'"))
    neovim.command("Assay pass")
    neovim.sees("Assay ✓ passed", "return a + b")

    neovim.lua("vim.lsp.get_clients({ name = 'assay' })[1]:stop(true) or 0")

    neovim.stops_seeing("return a + b")
    assert "The server stopped" in neovim.lua("vim.fn.execute('messages')")
    neovim.command("Assay restart")
    neovim.until_attached()
    neovim.sees("return a + b", "The sum is mended.")


def test_a_missing_key_is_explained(neovim, root, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    neovim.open(story.project(root), "calc.py", with_plugin())

    neovim.command("Assay")
    neovim.sees("✗ model:", "ANTHROPIC_API_KEY")
    neovim.command("Assay pass")

    neovim.sees("Assay ✗ error", "ANTHROPIC_API_KEY")
