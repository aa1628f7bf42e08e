"""The Neovim plugin: drawing, accepting and rejecting hunks."""

import pytest

from tests.editors import story
from tests.editors.neovim import with_plugin
from tests.editors.story import BROKEN, FIX, FIXED, edit, finish, plan
from tests.support import projects
from tests.support.endpoint import Gate, call

LONGER = "ONE = 1\n\n\n" + BROKEN + "\n\nTWO = 2\n"
THREE_EDITS = (edit("ONE = 1", "ONE = 1.0"), FIX, edit("TWO = 2", "TWO = 2.0"))
MARKS = "vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })"


@pytest.fixture
def propose(neovim, model, root):
    """Run a task that makes `changes`, and wait until its verdict is on screen."""

    def run(*changes, files=(), opened="calc.py", init="", then=()):
        story.project(root, files)
        model.script(plan(*{"calc.py", "test_calc.py", *dict(files)}), finish(*changes), *then)
        neovim.open(root, opened, with_plugin(init))
        neovim.command("Assay start Mend add")
        task = neovim.task()
        neovim.sees("/accept-all")
        return task

    return run


def test_a_hunk_is_drawn_then_accepted_saved_and_undone(neovim, root, propose):
    task = propose(FIX)

    neovim.sees("return a - b", "return a + b", f"╰─ ✓ {task['label']}", "Assay ✓ passed · 1 hunk")
    marks = neovim.lua(MARKS)
    emphasised = [
        (r, c, d["end_col"]) for _, r, c, d in marks if d.get("hl_group") == "AssayDeleteWord"
    ]
    assert emphasised == [(1, 13, 14)]
    [added] = [details["virt_lines"][0] for *_, details in marks if "virt_lines" in details]
    assert ["+", "AssayAddWord"] in added
    assert neovim.lua("#vim.diagnostic.get(0)") == 0
    assert neovim.text() == BROKEN

    neovim.command("Assay accept")
    neovim.sees("No hunk here")
    neovim.command("Assay next")
    neovim.command("Assay accept")
    neovim.file_becomes(root / "calc.py", FIXED)
    neovim.stops_seeing("a - b")
    assert neovim.task(lambda task: not task["hunks"])["outcome"] == "passed"

    neovim.command("Assay undo")
    neovim.file_becomes(root / "calc.py", BROKEN)
    neovim.sees("return a + b", "· 1 hunk")


def test_each_accept_is_one_undo_step(neovim, root, propose):
    first, *rest = (h["id"] for h in propose(*THREE_EDITS, files={"calc.py": LONGER})["hunks"])

    # No key is pressed between these, so Neovim would join them.
    neovim.execute("assay.accept", {"hunks": [first]})
    neovim.execute("assay.accept", {"hunks": rest})
    assert "TWO = 2.0" in neovim.text()

    neovim.type("u")
    neovim.until(lambda: neovim.text() == LONGER.replace("ONE = 1", "ONE = 1.0"))
    neovim.type("u")
    neovim.until(lambda: neovim.text() == LONGER)
    neovim.sees("ONE = 1.0", "return a + b", "TWO = 2.0")
    neovim.command("Assay accept-all")
    neovim.until(lambda: neovim.text() == f"ONE = 1.0\n\n\n{FIXED}\n\nTWO = 2.0\n")


def test_ranges_choose_hunks_and_the_users_files_get_their_own_verdict(neovim, root, propose):
    maps = """
    vim.keymap.set("x", "A", "<Plug>(assay-accept)")
    vim.keymap.set("n", "R", "<Plug>(assay-reject)")
    vim.keymap.set("n", "]h", "<Plug>(assay-next)")
    """
    propose(*THREE_EDITS, files={"calc.py": LONGER}, init=maps)

    neovim.type("ggVA")
    neovim.sees("✓ passed as a whole, partly accepted (1 of 3)", "2 hunks · ✗ your files: failed")
    neovim.sees("test_calc.py:5 test_add")
    assert neovim.highlights_of("✗ your files: failed") == ["AssayFailed"]

    neovim.type("ggV4jA")
    neovim.file_becomes(root / "calc.py", "ONE = 1.0\n\n\n" + FIXED + "\n\nTWO = 2\n")
    neovim.sees("· 1 hunk")
    neovim.type("]hR")
    neovim.stops_seeing("TWO = 2.0")
    assert neovim.task()["accepted"] == 2


def test_an_accept_from_the_menu_saves_without_formatting(neovim, root, propose):
    formatter = "vim.cmd([[autocmd BufWritePre * call setline(1, 'formatted')]])"
    propose(FIX, init=formatter)

    neovim.type("2G")
    neovim.choose("accept")

    neovim.file_becomes(root / "calc.py", FIXED)


@pytest.mark.parametrize(
    ("init", "keys"),
    [("", "Go# mine\x1b"), ("require('assay').setup({ save = false })", "")],
    ids=["unsaved", "option"],
)
def test_unsaved_text_and_the_option_prevent_a_save(neovim, root, propose, init, keys):
    propose(FIX, init=init)
    neovim.type(keys)
    neovim.until_lua("vim.fn.mode() == 'n'")

    neovim.command("Assay accept-file")

    neovim.task(lambda task: task["accepted"] == 1)
    assert neovim.text() == FIXED + ("# mine\n" if keys else "")
    assert (root / "calc.py").read_text() == BROKEN


def test_a_file_that_changed_on_disk_is_not_overwritten(neovim, root, propose):
    propose(FIX)
    theirs = "# From another program\n" + BROKEN
    (root / "calc.py").write_text(theirs)

    neovim.command("Assay accept-all")

    neovim.sees("# From another program", "has changed")
    assert (root / "calc.py").read_text() == theirs


def test_a_comment_keeps_a_hunk_and_a_reject_replaces_it(neovim, model, root, propose):
    propose(FIX)
    model.script(finish(call("write_file", path="new.py", content="NEW = 1\n")))

    neovim.command("2Assay comment Keep this, and add new.py")

    neovim.sees("On calc.py:2: Keep this", "new.py +1 new file", "return a + b", "passed · 2 hunks")
    assert "Keep this, and add new.py" in model.requests[-1].last
    model.script(finish(edit("a - b", "sum((a, b))")))

    neovim.type("2G")
    neovim.command("Assay reject-why")
    neovim.sees("Reject because:")
    neovim.enter("use sum | not plus")

    neovim.sees("return sum((a, b))")
    assert "use sum | not plus" in model.requests[-1].last
    assert "return a + b" not in neovim.screen()


def test_hunks_follow_typing_go_stale_and_come_back(neovim, propose):
    propose(FIX)

    neovim.type("ggO# mine\x1b")
    neovim.task(lambda task: task["hunks"][0]["range"]["start"]["line"] == 2)
    neovim.type("3GA  # also mine\x1b")

    neovim.sees("stale: this text has changed", "calc.py +1 -1 ! stale")
    neovim.type("u")
    neovim.sees("╰─ ✓ passed")
    neovim.press("C-r")
    neovim.sees("stale: this text has changed")
    neovim.command("Assay reject")
    neovim.stops_seeing("a + b")


def test_changed_tests_are_agreed_to_only_once_shown(neovim, root, propose):
    loosened = edit("== 5", "== -1", path="test_calc.py")
    noted = edit("def add", "# Subtracts.\ndef add")
    propose(loosened, noted, opened="test_calc.py", then=[finish()])
    neovim.sees("! unverified · ! changes tests or how they run", "/agree")

    neovim.command("Assay accept-file")
    task = neovim.task(lambda task: task["accepted"] and task["files"] and not task["checking"])
    assert (task["outcome"], task["needs_agreement"]) == ("unverified", True)

    neovim.command("Assay agree")
    neovim.sees("ga agree", "-    assert add(2, 3) == 5")
    assert neovim.task()["needs_agreement"]
    neovim.type("ga")
    neovim.sees("Agreed to the changes to test_calc.py", "Assay ✓ passed")


def test_new_moved_deleted_and_unopened_files_are_reviewed_in_turn(neovim, root, propose):
    propose(
        FIX,
        call("write_file", path="new.py", content="NEW = 1\n"),
        call("move_file", path="old.py", to="sums/moved.py"),
        call("delete_file", path="unused.py"),
        files={"old.py": "OLD = 1", "unused.py": "UNUSED = 1\n"},
        opened="assay.toml",
    )
    before = projects.tree(root)
    tour = [
        ("calc.py", "return a + b"),
        ("new.py", "╭─ new file"),
        ("old.py", "╭─ move to sums/moved.py"),
        ("unused.py", "╭─ delete file"),
    ]
    for name, shown in tour:
        neovim.command("Assay next")
        neovim.until_in(name)
        neovim.sees(shown)
    assert projects.tree(root) == before

    neovim.command("Assay prev")
    neovim.until_in("old.py")
    for left in (3, 2, 1, 0):
        neovim.command("Assay accept")
        neovim.until_lua(f"#require('assay.state').hunks() == {left}")
        neovim.command("Assay next")

    assert projects.git(root, "status", "--porcelain", "-uall").split("\n")[:-1] == [
        " M calc.py",
        " D old.py",
        " D unused.py",
        "?? new.py",
        "?? sums/moved.py",
    ]
    assert (root / "sums" / "moved.py").read_text() == "OLD = 1"
    assert neovim.task()["outcome"] == "passed"


def test_files_get_exactly_the_proposed_bytes(neovim, root, propose):
    created = {
        "a.txt": "one\n",
        "b.txt": "one",
        "c.txt": "one\n\n",
        "d.txt": "",
        "e.txt": "1\r\n2\r\n",
    }
    edited = {
        "crlf.txt": ("é one\r\ntwo\r\n", "é one\nmore\ntwo\n", "é one\r\nmore\r\ntwo\r\n"),
        "unended.txt": ("one\ntwo", "one\nthree", "one\nthree"),
        "appended.txt": ("one\n", "one\ntwo\n", "one\ntwo\n"),
        "shortened.txt": ("one\ntwo\n", "one\n", "one\n"),
        "empty.txt": ("", "one\n", "one\n"),
    }
    texts = {**created, **{name: written for name, (_, written, _) in edited.items()}}
    propose(
        FIX,
        *(call("write_file", path=name, content=text) for name, text in texts.items()),
        files={name: before for name, (before, _, _) in edited.items()},
    )

    neovim.command("Assay accept-all")

    task = neovim.task(lambda task: not task["hunks"])
    expected = {**created, **{name: after for name, (_, _, after) in edited.items()}}
    assert {name: (root / name).read_bytes().decode() for name in expected} == expected
    assert not task["verdict"]["stale"]
    attached = "vim.tbl_count(vim.lsp.get_clients({ name = 'assay' })[1].attached_buffers)"
    neovim.until_lua(f"{attached} >= {len(edited) + 1}")


def test_long_lines_wrap_and_an_insertion_at_the_top_is_in_sight(neovim, propose):
    propose(FIX, edit("def add", f"# {'long ' * 40}END\ndef add"))

    neovim.sees("END", "return a + b")


def test_nothing_takes_the_focus_or_a_key_while_the_user_types(neovim, model, root):
    story.project(root, {"notes": ""})
    model.script(gate := Gate(plan("calc.py")), finish(FIX, call("run_command", command="true")))
    neovim.open(root, "notes", with_plugin())
    neovim.command("Assay start Mend add")
    neovim.until(gate.reached.is_set)

    neovim.type("ibefore ")
    gate.open()
    neovim.sees("run it once")
    neovim.type("during ")
    [question] = neovim.execute("assay.status", {})["questions"]
    neovim.execute("assay.answer", {"question": question["id"], "approve": True})
    neovim.task()
    neovim.type("after")

    neovim.until(lambda: neovim.text() == "before during after\n")
    assert neovim.lua("vim.fn.mode()") == "i"


def test_the_models_text_is_only_ever_shown(neovim, root, propose):
    name = "a|let g:ran=1|%#[x] $HOME.py"
    content = "# %{execute('let g:ran=1')} \x1b[2J\n# vim: set textwidth=7 :\n"
    propose(FIX, call("write_file", path=name, content=content), init="vim.o.modeline = true")

    neovim.command("Assay prev")
    neovim.until_in(name)
    neovim.sees("new file", "^[[2J")
    neovim.command("doautocmd User Anything")
    assert neovim.lua("vim.bo.textwidth") != 7
    neovim.command("Assay accept")

    neovim.file_becomes(root / name, content)
    assert neovim.lua("vim.fn.exists('g:ran')") == 0
