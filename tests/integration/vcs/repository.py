"""A task's change in a real repository, with no model in the way."""

from assay.draft.draft import Draft
from assay.draft.lines import split_lines
from assay.vcs.commit import commit
from assay.vcs.prepare import prepare
from assay.workspace.content import form_of
from assay.workspace.disk import write_to_disk
from assay.workspace.live import read_saved
from tests.support.projects import git, write

LINES = "".join(f"line {number}\n" for number in range(20))
FIXED = LINES.replace("line 3\n", "three\n")
PASSED = {"Assay-Verdict": "passed", "Assay-Check": ["lint: ok", "tests: 2 passed"]}


def applied(root, changes):
    """Write a task's changes: new text, `(old, new)`, or None. Returns its undo and forms."""
    draft, undo, forms = Draft(), Draft(), {}
    for path, change in changes.items():
        before = read_saved(root, path)
        text = "".join(before).replace(*change) if isinstance(change, tuple) else change
        after = None if text is None else split_lines(text)
        draft, undo = draft.write(path, before, after), undo.write(path, after, before)
        forms |= {path: form} if (form := form_of(root / path, path)) else {}
    write_to_disk(root, draft, forms)
    return undo, forms


def prepared(root, changes=None, branch=None):
    return prepare(root, *applied(root, changes or {"a.txt": ("line 3\n", "three\n")}), branch)


def committed(root, changes=None, branch=None):
    return commit(prepared(root, changes, branch), "Fix it", PASSED)


def hook(root, name, script):
    write(root, {f".git/hooks/{name}": f"#!/bin/sh\nset -e\n{script}\n"})
    (root / ".git" / "hooks" / name).chmod(0o755)


def status(root):
    return git(root, "status", "--short")


def message(root):
    return git(root, "log", "-1", "--format=%B").strip()


def seen(root):
    """All that git shows the user."""
    commands = (["for-each-ref"], ["ls-files", "--stage"], ["status", "--short", "--branch"])
    return [git(root, *command) for command in commands]
