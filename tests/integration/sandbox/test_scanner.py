"""A large workspace is scanned again after any change, and only then."""

import sys

import pytest

from assay.workspace import scanner
from assay.workspace.scanner import Scanner
from tests.integration.sandbox.bench import directly
from tests.support import projects

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify")


@pytest.fixture
def watched(root, monkeypatch):
    monkeypatch.setattr(scanner, "_LARGE", 1)
    files = {"a/b/c": "c", "built/deep/kept": "", ".gitignore": "built/"}
    projects.commit_all(projects.write(root, files))
    directly(root, "git add -f built && mkdir -p empty/too")
    watched = Scanner(root)
    for _ in range(scanner._PLAIN_SCANS):
        watched.scan()
    return watched


@pytest.mark.parametrize(
    "change",
    [
        "printf d > a/b/c",
        "chmod +x a/b/c",
        "rm a/b/c",
        "mv a/b ../b",
        "touch empty/too/new",
        "mkdir -p new/er && touch new/er/file",
        "echo x > built/deep/kept",
        "mv built/deep built/other",
        "cd .. && mv project old && cp -r old project",
    ],
)
def test_every_change_is_seen_at_once(root, watched, change):
    before = watched.scan()
    directly(root, "cat a/b/c && git status")
    assert watched.scan() is before

    directly(root, change)

    assert before != watched.scan() == Scanner(root).scan()


@pytest.mark.parametrize("why", ["hard link", "network file system", "time"])
def test_a_watch_that_could_miss_a_change_is_not_trusted(root, watched, monkeypatch, why):
    if why == "hard link":
        directly(root, "ln a/b/c ../elsewhere")
    elif why == "time":
        monkeypatch.setattr(scanner, "_TRUSTED_SECONDS", 0)
    else:
        monkeypatch.setattr(scanner, "_LOCAL", frozenset())
    assert watched.scan() is not watched.scan()
