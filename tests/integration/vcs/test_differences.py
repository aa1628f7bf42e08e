"""What the checks must be shown, so that they run on the tree that is to be committed."""

import shutil

from assay.vcs.commit import commit
from assay.vcs.prepare import prepare
from assay.workspace.snapshot import Content
from tests.integration.vcs.repository import FIXED, LINES, PASSED, applied, hook, prepared, status
from tests.support.projects import commit_all, git, tree, write


def test_with_no_other_work_there_are_none_and_git_shows_no_change(repo):
    change = applied(repo, {"a.txt": FIXED, "b.txt": None, "new.txt": "new\n"})
    git(repo, "config", "core.splitIndex", "true")
    hook(repo, "post-index-change", "touch ran")
    before = tree(repo)

    ready = prepare(repo, *change)

    assert ready.differences() == ({}, [])
    changed = {path for path, _ in tree(repo).items() ^ before.items()}
    assert changed and all(path.startswith(".git/objects/") for path in changed)


def test_the_users_work_is_taken_out_and_ignored_files_stay(repo):
    files = {"crlf.txt": "a\r\n", "hidden.txt": "a\n", "run": "a\n", "gone": "a\n"}
    commit_all(write(repo, {**files, ".gitattributes": "crlf.txt text eol=crlf\n"}))
    git(repo, "update-index", "--assume-unchanged", "hidden.txt")
    git(write(repo, {"staged.txt": "mine\n"}), "add", "staged.txt")
    write(repo, {"a.txt": f"{LINES}mine\n", "crlf.txt": "b\r\n", "hidden.txt": "b\n"})
    write(repo, {"new/untracked.txt": "mine\n", "ignored.log": "mine\n"})
    (repo / "gone").unlink()
    (repo / "run").chmod(0o755)

    ready = prepared(repo)

    tracked = {name: Content(text.encode()) for name, text in {"a.txt": FIXED, **files}.items()}
    assert ready.differences() == (tracked | {"staged.txt": None, "new/untracked.txt": None}, [])


def test_what_a_filter_keeps_from_git_is_a_difference(repo):
    git(repo, "config", "filter.private.clean", "grep -v private")
    commit_all(write(repo, {".gitattributes": "*.txt filter=private\n"}))

    ready = prepared(repo, {"a.txt": f"{FIXED}private\n"})

    assert ready.differences() == ({"a.txt": Content(FIXED.encode())}, [])


def test_what_bytes_under_the_root_cannot_show_is_named(repo):
    root = write(repo / "app", {"a.txt": LINES, "b.txt": LINES})
    for name in ("clean", "dirty"):
        commit_all(write(root / name, {"own.txt": "own\n"}))
    (root / "link").symlink_to("a.txt")
    commit_all(repo)
    (root / "link").unlink()
    (root / "link").symlink_to("b.txt")
    write(repo, {"b.txt": "mine\n", "new.txt": "", "app/b.txt": "", "app/dirty/own.txt": ""})

    ready = prepared(root)

    files, others = ready.differences()
    assert files == {"b.txt": Content(LINES.encode())}
    assert others == ["app/dirty", "app/link", "b.txt", "new.txt"]


def test_a_sparse_checkout_stays_sparse_and_loses_nothing(repo):
    commit_all(write(repo, {"far/away.txt": "far\n"}))
    git(repo, "sparse-checkout", "set", "--sparse-index", "near")
    shutil.rmtree(repo / "far", ignore_errors=True)
    hook(repo, "pre-commit", "git add -u")

    ready = prepared(repo)
    assert ready.differences() == ({}, [])

    assert commit(ready, "Fix it", PASSED).tree == ready.tree
    assert (git(repo, "show", "HEAD:far/away.txt"), status(repo)) == ("far\n", "")
