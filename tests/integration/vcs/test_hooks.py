"""The user's hooks run as under `git commit`, and what they change is not called checked."""

import pytest

from assay.core.errors import AssayError
from assay.vcs.commit import commit, restamp
from tests.integration.vcs.repository import (
    FIXED,
    LINES,
    PASSED,
    committed,
    hook,
    message,
    prepared,
    seen,
    status,
)
from tests.support.projects import git, write

REFORMAT = "sed 's/three/THREE/' a.txt > new; mv new a.txt; git add a.txt"
REFORMATTED = FIXED.replace("three", "THREE")
# As lint-staged does it, this changes what is staged and keeps the rest of the file out.
REFORMAT_STAGED = """
blob=$(git show :a.txt | sed 's/three/THREE/' | git hash-object -w --stdin)
git update-index --cacheinfo 100644,$blob,a.txt
sed 's/three/THREE/' a.txt > new; mv new a.txt
"""


def test_hooks_get_the_environment_that_git_commit_gives_them(repo):
    hook(repo, "pre-commit", "env | grep -vE '^GIT_(INDEX_FILE|AUTHOR_DATE)' | sort > .git/env")
    git(repo, "commit", "--allow-empty", "-m", "By hand")
    by_hand = set((repo / ".git/env").read_text().splitlines())

    committed(repo)

    # Python gives a child only the variables that it knows of, and readline adds these two.
    unlike = by_hand ^ set((repo / ".git/env").read_text().splitlines())
    unlike -= {"LC_ALL=", "LANGUAGE="}  # Empty, these mean the same as unset.
    assert {line.partition("=")[0] for line in unlike} <= {"LINES", "COLUMNS"}


def test_a_hook_sees_the_staged_files_and_can_stash_the_rest(repo):
    write(repo, {"a.txt": f"{LINES}mine\n", "b.txt": "mine\n", "untracked.txt": "mine\n"})
    script = """
        git diff --cached --name-only -- '*.txt' > .git/saw
        git stash -q --keep-index --include-untracked
        cat a.txt >> .git/saw
        git reset -q --hard && git stash pop -q --index
    """
    hook(repo, "pre-commit", script)

    committed(repo)

    assert (repo / ".git/saw").read_text() == f"a.txt\n{FIXED}"
    assert (git(repo, "stash", "list"), git(repo, "show", "HEAD:a.txt")) == ("", FIXED)
    assert status(repo) == " M a.txt\n M b.txt\n?? untracked.txt\n"
    assert "Assay-Verdict: passed" in message(repo)


def test_what_a_hook_reformats_is_committed_with_no_verdict_until_it_is_restamped(repo):
    hook(repo, "pre-commit", f"{REFORMAT}; echo 2 > version; git add version; git rm -q b.txt")
    hook(repo, "commit-msg", "echo 'Change-Id: I1' >> \"$1\"")
    for name in ("prepare-commit-msg", "post-commit", "post-rewrite"):
        hook(repo, name, f"echo {name} >> .git/ran")
    ready = prepared(repo)

    done = commit(ready, "Fix it", PASSED)

    assert ready.tree != done.tree == git(repo, "rev-parse", "HEAD^{tree}").strip()
    assert (git(repo, "show", "HEAD:a.txt"), status(repo)) == (REFORMATTED, "")
    assert message(repo) == "Fix it\n\nChange-Id: I1"

    git(write(repo, {"staged.txt": "mine\n"}), "add", "-A")
    assert done.differences() == ({"staged.txt": None}, [])
    again = restamp(done, {"Assay-Verdict": "failed"})

    assert message(repo) == "Fix it\n\nChange-Id: I1\nAssay-Verdict: failed"
    assert git(repo, "log", "--format=%h %T").splitlines()[:-1] == [f"{again.id} {done.tree}"]
    assert status(repo) == "A  staged.txt\n"
    assert (repo / ".git/ran").read_text() == "prepare-commit-msg\npost-commit\n"
    with pytest.raises(AssayError, match="HEAD has moved"):
        restamp(done, PASSED)


def test_a_hooks_change_reaches_a_file_that_the_user_has_staged_too(repo):
    git(write(repo, {"a.txt": f"{LINES}staged\n"}), "add", "a.txt")
    hook(repo, "pre-commit", REFORMAT_STAGED)

    committed(repo)

    assert git(repo, "show", "HEAD:a.txt") == REFORMATTED
    assert (git(repo, "show", ":a.txt"), status(repo)) == (f"{REFORMATTED}staged\n", "M  a.txt\n")


@pytest.mark.parametrize("branch", [None, "fix"])
@pytest.mark.parametrize("own", ["a.txt", "b.txt", "untracked.txt"])
def test_a_commit_into_which_a_hook_sweeps_the_users_work_is_taken_back(repo, own, branch):
    write(repo, {own: f"{LINES}mine\n"})
    hook(repo, "pre-commit", "git add -A")
    ready = prepared(repo, branch=branch)
    before = seen(repo)

    with pytest.raises(AssayError, match=f"your uncommitted work in {own}"):
        commit(ready, "Fix it", PASSED)

    assert seen(repo) == before


@pytest.mark.parametrize("name", ["pre-commit", "commit-msg", "post-checkout"])
@pytest.mark.parametrize("start", ["main", "--detach"])
def test_a_hook_that_refuses_leaves_git_as_it_was(repo, name, start):
    git(repo, "checkout", "-q", start)
    hook(repo, name, "echo not today; exit 1")
    ready = prepared(repo, branch="fix")
    before = seen(repo)

    with pytest.raises(AssayError, match="not today"):
        commit(ready, "Fix it", PASSED)

    assert seen(repo) == before


def test_a_commit_that_a_hook_makes_afterwards_is_not_taken_for_the_tasks(repo):
    more = "echo 2 > version; git add version; git -c core.hooksPath=none commit -qm Bump"
    hook(repo, "post-commit", more)
    ready = prepared(repo)

    done = commit(ready, "Fix it", PASSED)

    assert (done.tree, message(repo)) == (ready.tree, "Bump")
    assert done.id == git(repo, "rev-parse", "--short", "HEAD^").strip()
