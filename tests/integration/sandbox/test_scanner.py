"""A large workspace is scanned again after any change, and only then."""

import mmap
import sys

import pytest

from assay.workspace import live, scanner
from assay.workspace.scanner import Scanner
from tests.integration.sandbox.bench import directly
from tests.support import projects

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify")


@pytest.fixture
def watched(root, monkeypatch):
    monkeypatch.setattr(scanner, "_LARGE", 1)
    files = {"a/b/c": "c", "built/deep/kept": "", ".gitignore": "built/\n*.log"}
    files["a/only_ignored/old.log"] = ""
    projects.commit_all(projects.write(root, files))
    directly(root, "git add -f built && mkdir -p empty/too")
    watched = Scanner(root)
    for _ in range(scanner._PLAIN_SCANS):
        watched.scan()
    return watched


@pytest.fixture
def listings(watched, monkeypatch):
    made, each_file = [], scanner.each_file
    monkeypatch.setattr(scanner, "each_file", lambda root: made.append(root) or each_file(root))
    return made


@pytest.mark.parametrize(
    "change",
    [
        "printf d > a/b/c",
        "chmod +x a/b/c",
        "rm a/b/c",
        "mv a/b ../b",
        "touch empty/too/new",
        "mkdir -p new/er && touch new/er/file",
        "touch a/only_ignored/new",
        "echo x > built/deep/kept",
        "mv built/deep built/other",
        "cd .. && mv project old && cp -r old project",
    ],
)
def test_every_change_is_seen_at_once(root, watched, listings, change):
    before = watched.scan()
    directly(root, "cat a/b/c && git status")
    assert (watched.scan(), len(listings)) == (before, 1)

    directly(root, change)

    assert before != watched.scan() == Scanner(root).scan()


@pytest.mark.parametrize("why", ["hard link", "network file system", "time"])
def test_a_watch_that_could_miss_a_change_is_not_trusted(root, watched, listings, monkeypatch, why):
    if why == "hard link":
        directly(root, "ln a/b/c ../elsewhere")
    elif why == "time":
        monkeypatch.setattr(scanner, "_TRUSTED_SECONDS", 0)
    else:
        monkeypatch.setattr(scanner, "_LOCAL", frozenset())
    assert watched.scan() == watched.scan()
    assert len(listings) == 2


def test_a_file_that_was_forced_into_git_since_the_last_scan_is_watched(root, watched):
    directly(root, "mkdir built/late && touch built/late/file && git add -f built/late")
    before = watched.scan()

    directly(root, "echo x > built/late/file")

    assert watched.scan()["built/late/file"] != before["built/late/file"]


@pytest.mark.parametrize(("large", "recent"), [(1, ["a", "b"]), (2, ["a", "b", "new"])])
async def test_a_scan_serves_as_a_recent_listing_only_if_large(root, monkeypatch, large, recent):
    monkeypatch.setattr(live, "_LARGE", large)
    workspace = live.Workspace(projects.write(root, {"b": "", "a": ""}))
    workspace.snapshots.scan()
    projects.write(root, {"new": ""})

    assert await workspace.files(recent_will_do=True) == recent
    assert await workspace.files() == ["a", "b", "new"]


def test_a_write_through_mapped_memory_is_found_on_confirming(root, watched):
    with (root / "a/b/c").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        before = watched.scan()
        memory[:] = b"d"
        memory.flush()
        watched.confirm()

        assert before != watched.scan() == Scanner(root).scan()


def test_confirming_keeps_a_true_scan_and_finds_what_git_now_lists(root, watched, listings):
    directly(root, "touch built/late")
    before = watched.scan()
    watched.confirm()
    assert (watched.scan(), len(listings)) == (before, 2)

    directly(root, "git add -f built/late")
    watched.confirm()

    assert "built/late" in watched.scan()
