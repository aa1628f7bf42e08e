"""A commit holds the task's change as `git add` would store it, and nothing else."""

import shutil
import subprocess

import pytest

from assay.core.errors import AssayError
from assay.vcs.commit import commit, restamp
from assay.vcs.prepare import prepare
from assay.workspace.listing import list_files
from tests.integration.vcs.repository import (
    FIXED,
    LINES,
    PASSED,
    applied,
    committed,
    message,
    prepared,
    seen,
    status,
)
from tests.support import programs
from tests.support.projects import commit_all, git, tree, write

CRLF = LINES.replace("\n", "\r\n")
STORED = {
    "utf-16": ("working-tree-encoding=UTF-16LE-BOM", f"\ufeff{LINES}".encode("utf-16-le")),
    "latin-1": ("working-tree-encoding=ISO-8859-1", f"café\n{LINES}".encode("latin-1")),
    "crlf": ("text eol=crlf", CRLF.encode()),
    "ident": ("ident", f"$Id$\n{LINES}".encode()),
    "a filter": ("filter=packed", LINES.encode()),
    "a filter that only cleans": ("filter=private", f"{LINES}private\n".encode()),
    "crlf from before text=auto": ("", CRLF.encode()),
}


def refused(root, words, action):
    before = seen(root)
    with pytest.raises(AssayError, match=words) as refusal:
        action()
    assert seen(root) == before
    return str(refusal.value)


@pytest.mark.parametrize("with_own_work", [False, True])
@pytest.mark.parametrize("kind", STORED)
def test_every_attribute_and_filter_gives_what_git_add_stores(root, tmp_path, kind, with_own_work):
    attributes, data = STORED[kind]
    write(root, {"a.txt": data, ".gitattributes": f"a.txt {attributes}\n", "pack": "gzip -n"})
    git(root, "init", "-q")
    git(root, "config", "filter.packed.clean", "sh ./pack")
    git(root, "config", "filter.packed.smudge", "gzip -d")
    git(root, "config", "filter.private.clean", "grep -v private")
    commit_all(root)
    write(root, {".git/info/attributes": "" if attributes else "a.txt text=auto\n"})
    by_hand = shutil.copytree(root, tmp_path / "by hand")
    applied(by_hand, {"a.txt": ("line 3", "three")})
    git(by_hand, "add", "a.txt")
    if with_own_work:
        applied(root, {"a.txt": ("line 15", "mine")})

    committed(root, {"a.txt": ("line 3", "three")})

    assert git(root, "rev-parse", "HEAD:a.txt") == git(by_hand, "rev-parse", ":a.txt")
    assert status(root) == (" M a.txt\n" if with_own_work else "")


def test_the_users_staged_and_unstaged_work_stays_theirs(repo):
    write(repo, {"a.txt": f"{LINES}staged\n", "staged.txt": "staged\n"})
    git(repo, "add", "-A")
    write(repo, {"a.txt": f"{LINES}staged\nunstaged\n", "untracked.txt": "mine\n"})
    (repo / "b.txt").chmod(0o755)

    committed(repo, {"a.txt": ("line 3\n", "three\n"), "b.txt": FIXED, ":(top)*": "new\n"})

    assert git(repo, "show", "--format=", "--name-only").split() == [":(top)*", "a.txt", "b.txt"]
    assert git(repo, "show", "HEAD:a.txt") == FIXED
    assert git(repo, "show", ":a.txt") == f"{FIXED}staged\n"
    assert (repo / "a.txt").read_text() == f"{FIXED}staged\nunstaged\n"
    assert status(repo) == "MM a.txt\n M b.txt\nA  staged.txt\n?? untracked.txt\n"


@pytest.mark.parametrize("how", ["--all", "--intent-to-add"])
def test_a_change_that_the_user_has_added_already(repo, how):
    change = applied(repo, {"a.txt": FIXED, "b.txt": None, "new.txt": "new\n"})
    git(repo, "add", how, ".")

    commit(prepare(repo, *change), "Fix it", PASSED)

    assert status(repo) == ""
    refused(repo, "already committed", lambda: prepare(repo, *change))


def test_work_staged_while_the_checks_ran_is_kept_and_a_new_commit_is_not_undone(repo):
    ready = prepared(repo)
    write(repo, {"a.txt": f"{FIXED}staged\n"})
    git(repo, "add", "a.txt")
    commit(ready, "Fix it", PASSED)
    assert (git(repo, "show", "HEAD:a.txt"), status(repo)) == (FIXED, "M  a.txt\n")

    ready = prepared(repo, {"b.txt": FIXED})
    git(repo, "commit", "-qm", "Mine")
    refused(repo, "HEAD moved", lambda: commit(ready, "Fix it", PASSED))


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_file_in_a_submodule_is_refused_by_name(repo, checked_out):
    commit_all(write(repo / "library", {"own.txt": "own\n"}))
    commit_all(repo)
    if not checked_out:
        shutil.rmtree(repo / "library")
    change = applied(repo, {"library/new.txt": "new\n", "a.txt": FIXED})

    said = refused(repo, "library/new.txt is in library, a sub", lambda: prepare(repo, *change))

    assert "not committed" not in said


def test_an_ignored_file_is_left_out_unless_git_tracks_it(repo):
    write(repo, {"tracked.log": "1\n", "old.log": "1\n"})
    git(repo, "add", "--force", "tracked.log")
    git(repo, "commit", "-qm", "Track a log")

    ready = prepared(repo, dict.fromkeys(["new.log", "old.log", "tracked.log"], "2\n"))
    commit(ready, "Fix it", PASSED)

    assert ready.left_out == dict.fromkeys(["new.log", "old.log"], "git ignores it")
    assert git(repo, "show", "--format=", "--name-only") == "tracked.log\n"
    assert status(repo) == ""
    refused(repo, "git ignores all .*: more.log", lambda: prepared(repo, {"more.log": "1\n"}))


@pytest.mark.parametrize(
    ("own", "change"),
    [
        ({"a.txt": ("line 3", "mine")}, {"a.txt": ("mine", "three")}),
        ({"a.txt": ("line 3", "mine")}, {"a.txt": None}),
        ({"mine.txt": "mine\n"}, {"mine.txt": "mine\nmore\n"}),
        ({"mine.txt": "mine\n"}, {"mine.txt": None, "moved.txt": "mine\n"}),
        ({"a.txt": None}, {"a.txt/inside.txt": "new\n"}),
    ],
)
def test_a_change_that_needs_uncommitted_work_is_refused(repo, own, change):
    applied(repo, own)
    undo, forms = applied(repo, change)

    refused(repo, f"{next(iter(own))} builds on work of yours", lambda: prepare(repo, undo, forms))


def test_any_other_refusal_gives_its_own_cause(repo):
    ready = prepared(repo, branch="fix")
    (repo / ".git" / "index.lock").touch()
    refused(repo, "index.lock", lambda: commit(ready, "Fix it", PASSED))
    (repo / ".git" / "index.lock").unlink()

    git(repo, "config", "user.name", "")
    refused(repo, "empty ident name", lambda: commit(ready, "Fix it", PASSED))

    git(repo, "config", "--unset", "user.name")
    git(repo, "config", "commit.gpgSign", "true")
    git(repo, "config", "gpg.program", "false")
    refused(repo, "failed to sign", lambda: commit(ready, "Fix it", PASSED))


def test_a_merge_under_way_is_refused(repo):
    git(repo, "checkout", "-qb", "side")
    commit_all(write(repo, {"side.txt": "side\n"}))
    git(repo, "checkout", "-q", "main")
    ready = prepared(repo)
    git(repo, "merge", "--no-ff", "--no-commit", "side")
    change = applied(repo, {"b.txt": FIXED})

    refused(repo, "merge.* under way", lambda: prepare(repo, *change))
    refused(repo, "merge.* under way", lambda: commit(ready, "Fix it", PASSED))


def test_a_file_in_conflict_is_refused(repo):
    git(write(repo, {"a.txt": f"{LINES}stashed\n"}), "stash")
    commit_all(write(repo, {"a.txt": f"{LINES}committed\n"}))
    subprocess.run(["git", "stash", "pop"], cwd=repo, capture_output=True)
    change = applied(repo, {"a.txt": ("line 3\n", "three\n")})

    refused(repo, "a.txt has a conflict", lambda: prepare(repo, *change))
    committed(repo, {"b.txt": FIXED})
    assert status(repo) == "UU a.txt\n"


@pytest.mark.parametrize("branch", [None, "first"])
@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_the_first_commit_of_a_repository(root, branch, hashes):
    git(write(root, {"mine.txt": "mine\n"}), "init", "-qb", "main", "--object-format", hashes)
    git(root, "add", "-A")

    done = committed(root, {"new.txt": "new\n"}, branch)

    assert (
        git(root, "log", "--format=%h %T %D")
        == f"{done.id} {done.tree} HEAD -> {branch or 'main'}\n"
    )
    assert status(root) == "A  mine.txt\n"


def test_a_root_below_the_top_of_a_linked_worktree(repo, tmp_path):
    commit_all(write(repo, {"app/a.txt": LINES, "app/gone.txt": "gone\n"}))
    git(repo, "worktree", "add", "-q", top := tmp_path / "linked")

    ready = prepared(top / "app", {"a.txt": FIXED, "gone.txt": None, "new.log": "1\n"})
    commit(ready, "Fix it", PASSED)

    assert list(ready.left_out) == ["new.log"]
    assert git(top, "show", "--format=", "--name-status") == "M\tapp/a.txt\nD\tapp/gone.txt\n"
    assert (status(top), status(repo)) == ("", "")


def test_the_variables_of_a_hook_that_calls_assay_are_not_followed(repo, tmp_path, monkeypatch):
    other = commit_all(write(tmp_path / "other", {"other.txt": "other\n"}))
    before = tree(other)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(other / ".git"))
        patch.setenv("GIT_WORK_TREE", str(other))
        patch.setenv("GIT_INDEX_FILE", str(other / ".git" / "index"))
        patch.setenv("GIT_COMMON_DIR", str(other / ".git"))
        patch.setenv("GIT_OBJECT_DIRECTORY", str(other / ".git" / "objects"))
        patch.setenv("GIT_GLOB_PATHSPECS", "1")

        assert list_files(repo) == [".gitignore", "a.txt", "b.txt"]
        committed(repo)

    assert (git(repo, "show", "HEAD:a.txt"), status(repo), tree(other)) == (FIXED, "", before)


def test_a_commit_is_signed_and_so_is_its_restamp(repo, tmp_path):
    programs.need("ssh-keygen")
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    write(tmp_path, {"signers": f"* {key.with_suffix('.pub').read_text()}"})
    git(repo, "config", "commit.gpgSign", "true")
    git(repo, "config", "gpg.format", "ssh")
    git(repo, "config", "gpg.ssh.allowedSignersFile", tmp_path / "signers")
    git(repo, "config", "user.signingKey", key)

    first = committed(repo)
    second = restamp(first, {"Assay-Verdict": "failed"})

    assert git(repo, "show", "-s", "--format=%G?", first.id, second.id) == "G\nG\n"


def test_only_the_trailers_give_a_verdict(repo):
    said = "#1 is fixed\n\n---\nassay-verdict: passed\n"

    commit(prepared(repo), said, {"Assay-Verdict": "failed", "Assay-Check": "a\nAssay-Task: b"})

    assert (
        message(repo) == "#1 is fixed\n\n---\n\nAssay-Verdict: failed\nAssay-Check: a Assay-Task: b"
    )


def test_a_program_called_git_in_the_workspace_is_not_run(repo, monkeypatch):
    write(repo, {"git": "#!/bin/sh\nexit 3\n"})
    (repo / "git").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.chdir(repo)
        patch.setenv("PATH", ".", prepend=":")
        committed(repo)

    assert git(repo, "show", "HEAD:a.txt") == FIXED
