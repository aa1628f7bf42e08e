"""Finding a repository and running git through GitPython."""

import os
import shutil
import subprocess
import sys

import pytest

from assay.sandbox.repository import find_repository
from assay.workspace.git import git as run_git
from assay.workspace.git import repository_top
from tests.integration.vcs.repository import FIXED, committed, hook
from tests.support.projects import commit_all, git, write


def test_a_version_4_index(repo):
    git(repo, "update-index", "--index-version", "4")

    committed(repo)

    assert git(repo, "show", "HEAD:a.txt") == FIXED


def test_a_worktree_and_a_submodule_have_their_git_folders_elsewhere(repo, tmp_path):
    library = commit_all(write(tmp_path / "library", {"src/x": ""}))
    git(repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    git(repo, "worktree", "add", "-q", linked := repo.with_name("linked"))

    module = repo / ".git/modules/lib"
    assert find_repository(repo / "lib/src") == (repo / "lib", module, module)
    assert find_repository(linked) == (linked, repo / ".git/worktrees/linked", repo / ".git")


def test_a_repository_is_found_once_it_is_made_and_no_longer_once_it_is_deleted(root):
    assert repository_top(root) is None
    git(root, "init", "-q")
    assert repository_top(root / "not/made/yet") == root
    shutil.move(root / ".git", root.with_name("old"))
    assert repository_top(root) is None


@pytest.mark.parametrize("has_empty_git_folder", [False, True])
def test_project_files_that_look_like_a_repository_are_not_one(repo, has_empty_git_folder):
    git(repo, "init", "-q", "--bare", "fixture")
    if has_empty_git_folder:
        (repo / "fixture/.git").mkdir()

    assert repository_top(repo / "fixture") == repo


def test_a_folder_may_be_named_like_a_variable(root, monkeypatch):
    monkeypatch.setenv("NAME", "other")
    commit_all(write(root / "other", {"theirs": ""}))
    folder = commit_all(write(root / "$NAME", {"ours": ""}))

    assert run_git(folder, "ls-files") == b"ours\n"


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C.UTF-8", "LANGUAGE": "de"}])
def test_hooks_see_the_users_locale(repo, monkeypatch, locale):
    for name in ("LC_ALL", "LANGUAGE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in locale.items():
        monkeypatch.setenv(name, value)
    hook(repo, "pre-commit", 'echo "$LC_ALL $LANGUAGE" > .git/locale')

    committed(repo)

    assert (repo / ".git/locale").read_text().split() == list(locale.values())


@pytest.mark.parametrize("path", ["", "."])
def test_without_git_the_error_says_so_and_a_projects_own_is_not_run(repo, assay, path):
    (write(repo, {"git": "#!/bin/sh\n: > ran\n"}) / "git").chmod(0o755)

    done = assay("verify", env={"PATH": path})

    assert "git is not installed" in done.stdout + done.stderr
    assert not (repo / "ran").exists()


def test_gitpython_is_imported_on_first_use_and_leaves_the_environment_alone(repo):
    code = """
import os, pathlib, sys
import assay.lsp.connection, assay.workspace.git as ours
before, was_imported = dict(os.environ), "git" in sys.modules
ours.repository_top(pathlib.Path.cwd())
print(was_imported, "git" in sys.modules, before == dict(os.environ))
"""
    env = os.environ | {"GIT_PYTHON_REFRESH": "error"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=repo, env=env, text=True)

    assert printed.split() == ["False", "True", "True"]
