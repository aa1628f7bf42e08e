"""Neovim with no plugin: two lines of settings and the standard code action menu."""

import pytest

from tests.editors import story
from tests.editors.neovim import PLUGIN
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.support import projects
from tests.support.endpoint import call

# When two messages come at once, Neovim would wait for Enter.
SETTINGS = (PLUGIN / "without-plugin.lua").read_text() + 'vim.o.messagesopt = "wait:0,history:99"\n'
CONFIRM = SETTINGS + 'vim.lsp.config("assay", { init_options = { review = "confirm" } })'


def visit(neovim, names):
    for name in names:
        neovim.command(f"edit {name}")
        neovim.until_in(name)
        neovim.until_attached()


def accept_everything(neovim):
    neovim.choose("accept all")
    neovim.task(lambda task: not task["hunks"])
    neovim.command("silent wall")


def test_from_a_code_action_to_a_verified_and_accepted_edit(neovim, model, root):
    before = projects.tree(story.project(root))
    model.script(plan("calc.py"), finish(edit("a - b", "a * b")), finish(edit("a * b", "a + b")))
    neovim.open(root, "calc.py", SETTINGS)

    neovim.choose("make the checks pass")

    task = neovim.task()
    assert "assert 6 == 5" in model.requests[2].last
    assert [attempt["status"] for attempt in task["attempts"]] == ["failed", "passed"]
    assert task["outcome"] == "passed"
    assert [hunk["new"] for hunk in task["hunks"]] == ["    return a + b\n"]
    neovim.until_lua("#vim.diagnostic.get(0, { lnum = 1 }) == 1")
    assert neovim.text() == BROKEN
    assert projects.tree(root) == before
    assert not story.passes_its_tests(root)

    neovim.type("2GK")
    neovim.sees("+    return a + b")
    neovim.choose("accept this hunk")
    assert neovim.task(lambda task: not task["hunks"])["outcome"] == "passed"
    neovim.command("write")
    neovim.file_becomes(root / "calc.py", FIXED)
    assert story.passes_its_tests(root)


def test_new_moved_deleted_and_unopened_files(neovim, model, root):
    story.project(root, {"old.py": "OLD = 1\n", "unused.py": "UNUSED = 1\n"})
    changes = finish(
        FIX,
        call("write_file", path="sums/new.py", content="NEW = 1\n"),
        call("write_file", path="sums/__init__.py", content=""),
        call("move_file", path="old.py", to="moved.py"),
        call("delete_file", path="unused.py"),
    )
    model.script(plan("calc.py", "old.py", "unused.py"), changes)
    neovim.open(root, "test_calc.py", SETTINGS)
    neovim.choose("make the checks pass")
    assert len(neovim.task()["hunks"]) == 5

    accept_everything(neovim)

    neovim.file_becomes(root / "calc.py", FIXED)
    neovim.file_becomes(root / "sums" / "new.py", "NEW = 1\n")
    assert (root / "sums" / "__init__.py").read_bytes() == b""
    assert (root / "moved.py").read_text() == "OLD = 1\n"
    assert not (root / "old.py").exists()
    assert not (root / "unused.py").exists()
    assert neovim.task()["accepted"] == 5


@pytest.mark.parametrize("opened", [True, False], ids=["open", "unopened"])
def test_line_endings_survive(neovim, model, root, opened):
    files = {"crlf.py": "A = 1\r\nB = 1\r\n", "unended.py": "A = 1\nB = 1"}
    story.project(root, files)
    longer = [edit("B = 1", "B = 2\nC = 3", name) for name in files]
    model.script(plan("calc.py", *files), finish(FIX, *longer))
    # Otherwise Neovim adds a final newline to any file that it writes.
    neovim.open(root, "calc.py", SETTINGS + "vim.o.fixendofline = false")
    visit(neovim, files if opened else ())
    neovim.choose("make the checks pass")
    assert neovim.task()["outcome"] == "passed"

    accept_everything(neovim)

    neovim.file_becomes(root / "crlf.py", "A = 1\r\nB = 2\r\nC = 3\r\n")
    neovim.file_becomes(root / "unended.py", "A = 1\nB = 2\nC = 3")


@pytest.mark.parametrize("opened", [True, False], ids=["open", "unopened"])
def test_added_lines_bring_no_blank_one_with_them(neovim, model, root, opened):
    files = {
        "end.py": ("A = 'é'\n", "A = 'é'\nB = 1\n"),
        "blank_end.py": ("A = 1\n\n", "A = 1\n\nB = 1\n\n"),
        "crlf.py": ("A = 1\r\n", "A = 1\r\nB = 1\r\n"),
        "middle.py": ("A = 1\nC = 1\n", "A = 1\nB = 1\nC = 1\n"),
        "both.py": ("A = 1\nB = 1\nC = 1\n", "A = 2\nB = 1\nC = 1\nD = 1\n"),
        "empty.py": ("", "B = 1\n"),
    }
    story.project(root, {name: before for name, (before, _) in files.items()})
    writes = [call("write_file", path=name, content=after) for name, (_, after) in files.items()]
    model.script(plan("calc.py", *files), finish(FIX, *writes))
    neovim.open(root, "calc.py", SETTINGS)
    visit(neovim, files if opened else ())
    neovim.choose("make the checks pass")
    assert neovim.task()["outcome"] == "passed"

    accept_everything(neovim)

    for name, (_, after) in files.items():
        neovim.file_becomes(root / name, after)


def test_trust_is_asked_before_any_check_runs(neovim, model, root):
    story.project(root, trusted=False)
    model.script(plan("calc.py"), finish(FIX))
    neovim.open(root, "calc.py", SETTINGS)
    neovim.choose("make the checks pass")

    neovim.sees("pytest -q")
    neovim.pick("Trust")

    assert neovim.task()["outcome"] == "passed"


@pytest.mark.parametrize(
    ("key", "text", "accepted"), [("y", FIXED, 1), ("n", BROKEN, 0)], ids=["yes", "no"]
)
def test_confirm_review_uses_neovims_own_dialog(neovim, model, root, key, text, accepted):
    story.project(root)
    model.script(plan("calc.py"), finish(FIX), finish(), finish())
    neovim.open(root, "calc.py", CONFIRM)
    neovim.choose("make the checks pass")

    neovim.sees("Apply all changes?")
    neovim.type(key)

    task = neovim.task(lambda task: task["outcome"] and not task["hunks"])
    assert task["accepted"] == accepted
    assert neovim.text() == text


@pytest.mark.parametrize(
    ("old", "new"),
    [("B = 2\n", "B = 3\n"), ("B = 2\n", "B = 2\nC = 3\n"), ("B = 2\n", "")],
    ids=["changed", "added", "removed"],
)
def test_a_last_line_and_its_undo_are_seen_when_reported_in_steps(neovim, model, root, old, new):
    """Neovim sends the first of its two steps at once if the user has paused."""
    story.project(root, {"calc.py": FIXED, "end.py": f"A = 1\n{old}"})
    model.script(plan("end.py"), finish(story.edit(old, new, "end.py")), finish(), finish())
    at_once = '\nvim.lsp.config("assay", { flags = { debounce_text_changes = 0 } })'
    neovim.open(root, "end.py", CONFIRM + at_once)
    neovim.choose("make the checks pass")
    neovim.sees("Apply all changes?")

    neovim.type("y")
    task = neovim.task(lambda task: task["outcome"] and not task["hunks"])
    assert (task["accepted"], neovim.text()) == (1, f"A = 1\n{new}")

    neovim.type("u")
    task = neovim.task(lambda task: task["hunks"])
    assert [hunk["status"] for hunk in task["hunks"]] == ["pending"]
    assert (task["accepted"], neovim.text()) == (0, f"A = 1\n{old}")


def test_confirm_review_leaves_file_operations_to_the_menu(neovim, model, root):
    """Neovim would carry these out without asking."""
    before = projects.tree(
        story.project(root, {"old.py": "OLD = 1\n", "unused.py": "UNUSED = 1\n"})
    )
    changes = finish(
        call("delete_file", path="unused.py"),
        call("move_file", path="old.py", to="moved.py"),
        call("write_file", path="new.py", content="NEW = 1\n"),
        FIX,
    )
    model.script(plan("calc.py", "old.py", "unused.py"), changes)
    neovim.open(root, "calc.py", CONFIRM)
    neovim.choose("make the checks pass")

    assert "change calc.py" in neovim.sees("Apply all changes?")
    assert projects.tree(root) == before
    neovim.type("y")

    task = neovim.task(lambda task: task["outcome"] and task["accepted"])
    assert [hunk["kind"] for hunk in task["hunks"]] == ["create", "move", "delete"]
    assert projects.tree(root) == before
