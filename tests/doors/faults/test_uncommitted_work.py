"""A command of the model's never quietly turns the loss of the user's work into hunks."""

import json

import pytest

from assay.store.trust import Trust
from tests.doors.faults.stories import READS_CODE, trusted
from tests.support.calc import BUG, FIXED, RIGHT, SOURCE, WRONG, edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, write

MINE = "\n\ndef triple(n):\n    return 3 * n\n"
KEPT, AT_RISK = "That work was kept", "may discard your uncommitted work"


@pytest.fixture
def run(root, endpoint, assay):
    """Runs a task of these calls with `--apply`, and returns its warnings as one text."""

    def run(*calls, isolation="auto"):
        env = {"ASSAY_ISOLATION": isolation}
        for each in calls:
            if each.name == "run_command":
                Trust(root).remember(each.arguments["command"])
        endpoint.script([plan(), *calls], finish())
        result = assay.json("run", "Fix add", "--check", READS_CODE, "--apply", env=env)
        assert result["outcome"] == "passed", result
        return "\n".join(result["warnings"])

    return run


def shell(command):
    return call("run_command", command=command)


def files(root):
    return {f.name: (f.read_bytes(), f.stat().st_mode) for f in root.iterdir() if f.is_file()}


@pytest.mark.parametrize(
    ("command", "isolation", "named"),
    [
        ("git checkout -- .", "auto", "calc.py, crlf.txt, gone.txt, run.sh, staged.txt"),
        ("git restore .", "mirror", "calc.py, crlf.txt, gone.txt, run.sh, staged.txt"),
        ("git stash", "auto", "added.txt, calc.py, crlf.txt, gone.txt, run.sh, staged.txt"),
        ("git reset -q --hard && git clean -fd", "mirror", "added.txt, calc.py, crlf.txt, empty"),
        ("git checkout calc.py && git clean -fd", "auto", "calc.py, empty, new.bin, new.txt"),
        ("git show HEAD:calc.py > calc.py; rm new.txt", "auto", "calc.py, new.txt"),
    ],
)
def test_a_reset_drops_the_models_edits_and_keeps_the_users(
    calc, endpoint, run, command, isolation, named
):
    write(calc, dict.fromkeys(("gone.txt", "staged.txt", "run.sh"), "one\n"))
    commit_all(write(calc, {".gitattributes": "crlf.txt eol=crlf\n", "crlf.txt": "one\r\n"}))
    git(write(calc, {"staged.txt": "two\n", "added.txt": "added\n"}), "add", "-A")
    write(calc, {"calc.py": SOURCE + MINE, "staged.txt": "three\n", "crlf.txt": "two\r\n"})
    write(calc, {"new.txt": "notes\n", "new.bin": b"\0\1\2", "empty": ""})
    (calc / "gone.txt").unlink()
    (calc / "run.sh").chmod(0o755)
    before = files(calc)

    warned = run(read(), edit(new=WRONG), shell(command), read(), edit(), isolation=isolation)

    assert files(calc) == before | {"calc.py": ((FIXED + MINE).encode(), before["calc.py"][1])}
    for told in (warned, endpoint.requests[1].text):
        assert f"uncommitted work in {named}" in told and KEPT in told


async def test_unsaved_typing_is_kept(calc, endpoint, launch):
    Trust(calc).remember("git checkout -- .")
    endpoint.script([plan(), shell("git checkout -- ."), read(), edit()], finish())
    editor = await launch()
    editor.open("calc.py")
    editor.type("calc.py", "n * 2", "n + n")

    await editor.do("start", "Fix add")
    task = await editor.ended()
    await editor.accept()

    assert editor.text("calc.py") == FIXED.replace("n * 2", "n + n")
    assert "uncommitted work in calc.py" in json.dumps([task, editor.said])


@pytest.mark.parametrize("mine", [SOURCE + MINE, SOURCE.replace("n * 2", "2 * n"), SOURCE[:32]])
def test_a_reset_that_is_mixed_with_an_edit_is_named(calc, endpoint, run, mine):
    write(calc, {"calc.py": mine})

    warned = run(shell("git checkout -- . && sed -i.bak 's/a - b/a + b/' calc.py"))

    assert f"{AT_RISK} in calc.py." in warned
    assert "uncommitted work in calc.py" in endpoint.requests[1].text


def test_an_untracked_file_that_is_overwritten_is_named(calc, run):
    write(calc, {"notes.txt": "what I have found out so far\n"})

    assert f"{AT_RISK} in notes.txt." in run(shell("echo done > notes.txt"))


def test_honest_commands_on_uncommitted_work_pass_without_a_word(calc, run):
    commit_all(write(calc, {"old.txt": "committed\n"}))
    write(calc, {"calc.py": SOURCE + MINE, "notes.txt": "notes\n", "empty": ""})
    sed = "sed -i.bak -e 's/a - b/a + b/' -e 's/triple/thrice/' calc.py && rm calc.py.bak"
    others = "mv notes.txt moved.txt && mv empty void && rm old.txt"

    warned = run(shell(sed), shell(others), shell("git stash && git stash pop"))

    assert "uncommitted" not in warned
    assert (calc / "calc.py").read_text() == FIXED + MINE.replace("triple", "thrice")
    assert {"moved.txt", "void"} <= files(calc).keys()
    assert not {"notes.txt", "empty", "old.txt"} & files(calc).keys()


def test_the_edit_tools_can_still_take_the_users_change_back(calc, run):
    commit_all(write(calc, {"calc.py": FIXED}))
    write(calc, {"calc.py": SOURCE})

    run(shell("git checkout calc.py"), read(), edit(BUG, RIGHT))

    assert git(calc, "status", "--short") == ""


def test_work_in_a_file_that_the_draft_has_moved_is_kept(calc, run):
    write(calc, {"calc.py": SOURCE + MINE})

    warned = run(call("move_file", path="calc.py", to="sums.py"), shell("git clean -fd"))

    assert ((calc / "sums.py").read_text(), KEPT in warned) == (SOURCE + MINE, True)


def test_work_in_a_nested_repository_is_kept(calc, run):
    library = commit_all(write(calc / "library", {"a.txt": "one\n"}))
    write(library, {"a.txt": "two\n"})

    warned = run(shell("git -C library checkout -- ."), read(), edit())

    assert ((library / "a.txt").read_text(), "library/a.txt" in warned) == ("two\n", True)


def test_outside_a_repository_a_saved_file_can_be_deleted(root, run):
    write(root, {"old.txt": "old\n"})

    assert "uncommitted" not in run(shell("rm old.txt"))
    assert not (root / "old.txt").exists()


async def test_a_formatter_may_restore_the_committed_text(calc, launch):
    fix = "sed -i.bak 's/a  *- b/a - b/' calc.py && rm calc.py.bak"
    trusted(calc, "grep -q 'a - b' calc.py", f"fix = {json.dumps(fix)}")
    write(calc, {"calc.py": SOURCE.replace("a - b", "a   - b")})
    editor = await launch()

    await editor.do("fix")
    task = await editor.ended()

    assert (task["outcome"], len(task["hunks"])) == ("passed", 1)
    assert "uncommitted" not in json.dumps([task, editor.said])
