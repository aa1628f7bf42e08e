"""`assay verify` on changes that somebody else has made."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

import assay as api
from assay.core.text import from_markdown
from tests.doors.verify.conftest import CART, DISCOUNTED, NEW_TEST, TESTS
from tests.support.calc import FIXED, SOURCE
from tests.support.calc import TESTS as CALC_TESTS
from tests.support.cli import COMMAND
from tests.support.projects import commit_all, git, tree, write

BROKEN = CART.replace("sum(prices)", "max(prices)")


def test_a_fix_passes_with_no_model_and_nothing_written(calc, endpoint, assay):
    write(calc, {"calc.py": FIXED, "notes.txt": "untracked\n"})
    before = tree(calc)

    result = assay.json("verify")

    assert (result["outcome"], result["evidence"], result["exit"]) == ("passed", "red_to_green", 0)
    assert (result["task"], "hunks" in result) == (None, False)
    assert tree(calc) == before
    assert (endpoint.requests, assay.json("tasks")) == ([], [])
    subprocess.run(["git", "apply", "-R"], input=result["diff"].encode(), cwd=calc, check=True)
    assert git(calc, "status", "--porcelain") == ""


def test_the_function_gives_the_same_verdict_and_the_evidence(calc):
    write(calc, {"calc.py": FIXED})

    result = api.verify(root=calc, evidence=True)

    assert (result.passed, result.task, result.hunks[0].note) == (True, None, "needed by test_add")
    assert api.verify(root=calc, staged=True).outcome == "unverified"


def test_old_failures_are_told_from_new_ones(calc, assay):
    write(calc, {"calc.py": SOURCE.replace("n * 2", "n + n")})
    assert assay.json("verify")["outcome"] == "no_new_failures"
    assert assay.json("verify", "--target", "test_add")["outcome"] == "failed"

    write(calc, {"calc.py": SOURCE.replace("n * 2", "n * 3")})
    result = assay.json("verify")

    ages = {each["id"][-3:]: each["preexisting"] for each in result["checks"][0]["failures"]}
    assert (result["outcome"], result["exit"], ages) == ("failed", 1, {"add": True, "ble": False})


def test_a_weakened_test_in_the_files_is_not_agreed_to(cart, assay):
    write(cart, {"cart.py": BROKEN, "test_cart.py": TESTS.replace("50)", "30)")})

    done = assay("verify")

    assert done.returncode == 1
    assert "unverified. The result depends on changes to tests" in done.stdout
    assert "--allow-test-changes" in done.stdout
    assert assay.json("verify", "--allow-test-changes")["agreed"] == ["test_cart.py"]


def test_binary_test_data_is_guarded_too(root, assay):
    check = "import sys; sys.exit(open('a.bin', 'rb').read() != open('tests/a.bin', 'rb').read())"
    commit_all(write(root, {"a.bin": b"\0a", "tests/a.bin": b"\0a", "same.py": check}))
    write(root, {"a.bin": b"\0b", "tests/a.bin": b"\0b"})

    result = assay.json("verify", "--check", "python same.py")

    assert (result["outcome"], "tests/a.bin" in result["reason"]) == ("unverified", True)


def test_a_change_cannot_drop_the_check_that_it_fails(cart, assay):
    first = (cart / "assay.toml").read_text()
    write(cart, {"assay.toml": f'{first}[[checks]]\nname = "other"\nrun = "python -c pass"\n'})
    commit_all(cart)
    assay("trust", "--yes")
    write(cart, {"cart.py": BROKEN, "assay.toml": '[[checks]]\nrun = "python -c pass"\n'})

    result = assay.json("verify")

    assert (result["outcome"], "test_small" in result["reason"]) == ("failed", True)


def test_a_branch_is_judged_from_where_it_left_its_base(cart, assay):
    git(cart, "checkout", "-qb", "topic")
    commit_all(write(cart, {"cart.py": DISCOUNTED, "test_cart.py": TESTS + NEW_TEST}))
    git(cart, "checkout", "-q", "main")
    commit_all(write(cart, {"test_later.py": TESTS}))
    git(cart, "checkout", "-q", "topic")

    assert "Nothing differs from HEAD" in assay("verify").stdout
    result = assay.json("verify", "--base", "main")
    assert (result["outcome"], result["evidence"]) == ("passed", "red_to_green")
    assert "test_later" not in result["diff"]


@pytest.mark.parametrize("base", ["mian", "--output=x", ""])
def test_an_unknown_base_is_named(cart, assay, base):
    done = assay("verify", f"--base={base}")
    assert (done.returncode, "git knows no branch or commit" in done.stderr) == (2, True)


def test_outside_git_and_before_the_first_commit(root, assay):
    write(root, {"cart.py": CART, "test_cart.py": TESTS})
    assert "no git repository" in assay("verify").stderr
    git(root, "init", "-q")
    assert "assay trust" in assay("verify").stderr
    assert assay.json("verify", "--check", "python -m unittest")["outcome"] == "passed"


def test_staged_judges_the_index_alone(cart, assay):
    write(cart, {"cart.py": "from rules import *\n"})
    git(cart, "add", "cart.py")
    write(cart, {"rules.py": CART})
    git(cart, "add", "--intent-to-add", "rules.py")
    before = tree(cart)

    assert assay.json("verify")["outcome"] == "passed"
    assert assay.json("verify", "--staged")["outcome"] == "failed"
    assert tree(cart) == before

    git(cart, "add", "rules.py")
    write(cart, {"rules.py": BROKEN})
    assert assay.json("verify", "--staged")["outcome"] == "passed"


def test_the_pre_commit_hook_judges_what_is_being_committed(cart):
    manifest = (Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text()
    entry = manifest.partition("entry: assay ")[2].partition("\n")[0]
    write(cart, {".git/hooks/pre-commit": f"#!/bin/sh\nexec {shlex.join(COMMAND)} {entry}\n"})
    (cart / ".git/hooks/pre-commit").chmod(0o755)

    def commits(*arguments):
        done = subprocess.run(["git", "commit", "-m", "Change", *arguments], cwd=cart)
        return done.returncode == 0

    write(cart, {"cart.py": BROKEN})
    assert not commits("--all")
    assert commits("--amend")
    write(cart, {"cart.py": DISCOUNTED})
    assert commits("cart.py")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such mode, and few links")
def test_modes_links_and_line_endings_are_exact(root, assay):
    commit_all(write(root, {"run.sh": "#!/bin/sh\n", "a.txt": "a\n"}))
    write(root, {"a.txt": "a\r\n"})
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to("a.txt")

    result = assay.json("verify", "--check", "find . -perm -100 -name 'r*h' | grep .", "--evidence")

    support = {hunk["path"]: hunk["support"] for hunk in result["hunks"]}
    assert support == {"a.txt": "untested", "link": "untested", "run.sh": "needed"}


def test_github_gets_annotations_and_a_summary(cart, assay, tmp_path):
    loud = "    raise ValueError('100% ::warning::odd')\n"
    write(cart, {"cart.py": CART.replace("    return sum(prices)\n", loud)})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}

    first, *lines = assay("verify", env=env).stdout.splitlines()

    token = first.removeprefix("::stop-commands::")
    verdict, failure = lines[lines.index(f"::{token}::") + 1 :]
    assert verdict.startswith("::error title=Assay%3A failed::tests: 1 failed")
    assert failure == (
        "::error file=cart.py,line=2,title=test_cart.Cart.test_small"
        "::ValueError: 100%25 ::warning::odd"
    )
    assert (tmp_path / "summary").read_text().startswith("## Assay: failed\n\n### Outcome\n")


async def test_an_editor_verifies_unsaved_text_and_has_the_missing_test_written(
    cart, endpoint, launch
):
    write(cart, {"test_cart.py": TESTS + NEW_TEST})
    editor = await launch()
    editor.open("cart.py")
    editor.replace_all("cart.py", DISCOUNTED)

    result = await editor.do("verify")
    assert (result["outcome"], result["evidence"]) == ("passed", "red_to_green")

    await editor.until(lambda: editor.state["checks"][0]["hunks"])
    assert editor.state["checks"][0]["hunks"][0]["note"].startswith("needed by test_total, but")
    page = (await editor.do("show", what="change", open=False))["text"]
    assert "test_cart.py" in page and "`>=`" in from_markdown(page)
    await editor.pick("cart.py", "write the missing test", 1)
    assert "fail if line 2 changes `>=` to `>`" in editor.task["objective"]

    editor.type("cart.py", "100", "200")
    await editor.until(lambda: not editor.state["checks"][0]["hunks"])
    assert editor.state["checks"][0]["verdict"]["stale"]


def test_a_change_cannot_bring_its_own_empty_check(root, assay):
    commit_all(write(root, {"calc.py": FIXED, "test_calc.py": CALC_TESTS}))
    write(root, {"calc.py": SOURCE, "assay.toml": 'checks = "python -m compileall -q ."'})
    assay("trust", "--yes")
    result = assay.json("verify")
    assert result["outcome"] == "unverified" and "drops or alters the check" in result["reason"]
