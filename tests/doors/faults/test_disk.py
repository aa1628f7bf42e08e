"""Writing to disk changes every file or none."""

import errno
import itertools
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.workspace.disk import write_to_disk
from assay.workspace.live import read_saved
from assay.workspace.rollback import RollbackRecord, recover
from tests.doors.faults.stories import PASSES
from tests.support import cli
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.programs import missing, need
from tests.support.projects import tree, write

FILES = dict.fromkeys(("a.txt", "linked.txt", "old/gone.txt", "old/moved.txt", "z/z.txt"), "one\n")
EDITED = ("a.txt", "linked.txt", "z/z.txt")
KILLED_AT_A_RENAME = """\
import os, signal
from assay.__main__ import main
os.rename = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.fixture
def files(root):
    write(root, FILES)
    (root / "twin.txt").hardlink_to(root / "linked.txt")
    return root


@pytest.fixture
def task(files, endpoint, assay):
    """A task that has passed, with hunks of every kind that are not yet on disk."""
    endpoint.script(
        [
            *(plan(), *map(read, FILES), *(edit("one", "1", name) for name in EDITED)),
            call("delete_file", path="old/gone.txt"),
            call("move_file", path="old/moved.txt", to="new/moved.txt"),
            call("write_file", path="new/deep/big.txt", content="a long line\n" * 20_000),
            finish(),
        ]
    )
    return assay.json("run", "Change them", "--check", PASSES)["task"]


@pytest.fixture
def ordinary_user(monkeypatch):
    """Run the command line with none of root's power to pass over modes and owners."""
    if os.geteuid() == 0:
        powerless = (need("setpriv"), "--inh-caps=-all", "--bounding-set=-all")
        monkeypatch.setattr(cli, "COMMAND", (*powerless, *cli.COMMAND))


def refused(assay, *arguments):
    before = tree(assay.root)
    done = assay(*arguments)
    assert (done.returncode, tree(assay.root)) == (2, before), done.stderr
    return done.stderr


def test_whatever_is_in_the_way_nothing_is_written_until_it_is_put_right(
    root, task, assay, ordinary_user, tmp_path
):
    before = tree(root)

    (root / "z/z.txt").chmod(0o444)
    assert "z/z.txt is read-only" in refused(assay, "apply", task)
    (root / "z/z.txt").chmod(before["z/z.txt"][0])

    (root / "old").chmod(0o555)
    assert "Permission denied. No file was changed" in refused(assay, "apply", task)
    (root / "old").chmod(before["old"][0])

    write(root, {"new": "a file where a folder should go\n"})
    assert "No file was changed" in refused(assay, "apply", task)
    (root / "new").unlink()

    assert assay("apply", task).returncode == 0
    assert (root / "twin.txt").read_text() == "1\n"
    assert sorted(tree(root)) == [
        *("a.txt", "linked.txt", "new", "new/deep", "new/deep/big.txt", "new/moved.txt"),
        *("twin.txt", "z", "z/z.txt"),
    ]

    (root / "z").chmod(0o555)
    assert "z/z.txt could not be written" in refused(assay, "undo", task)
    (root / "z").chmod(before["z"][0])

    assert assay("undo", task).returncode == 0
    assert tree(root) == before
    assert (root / "twin.txt").samefile(root / "linked.txt")


def test_a_file_that_has_changed_since_is_refused(root, task, assay):
    write(root, {"z/z.txt": "mine\n"})

    assert "z/z.txt changed" in refused(assay, "apply", task)


def test_a_full_disk_loses_nothing(root, task, assay, tmp_path, monkeypatch):
    small_disk = (need("bwrap"), "--dev-bind", "/", "/", "--size", "131072", "--tmpfs", str(root))
    if subprocess.run([*small_disk, "true"], capture_output=True).returncode:
        missing("A bubblewrap that can mount a small disk")
    source, left = shutil.copytree(root, tmp_path / "source"), tmp_path / "left"
    script = f"""cd {shlex.quote(str(root))} && cp -a {shlex.quote(str(source))}/. . && "$@"
        status=$?; cp -a . {shlex.quote(str(left))}; exit $status"""
    monkeypatch.setattr(cli, "COMMAND", (*small_disk, "sh", "-c", script, "sh", *cli.COMMAND))

    done = assay("apply", task)

    assert (done.returncode, tree(left)) == (2, tree(source))
    assert "No space left on device. No file was changed" in done.stderr


def every_kind(root):
    draft = Draft()
    for name in EDITED:
        draft = draft.write(name, read_saved(root, name), ("1\n",))
    draft = draft.write("old/gone.txt", ("one\n",), None).write("new/deep/x", None, ("x\n",))
    draft = draft.chmod("a.txt", ("one\n",), True)
    return draft.move("old/moved.txt", "new/m", {"old/moved.txt": ("one\n",), "new/m": None})


def test_a_failure_at_any_step_leaves_the_very_same_files(files, monkeypatch):
    def identities():
        return {name: (s := (files / name).stat(), s.st_ino, s.st_mtime_ns)[1:] for name in FILES}

    def failing(real):
        def maybe(*arguments, **options):
            if os.environ["XDG_STATE_HOME"] not in str(arguments[0]) and next(steps) == 0:
                raise OSError(errno.EIO, "Input/output error")
            return real(*arguments, **options)

        return maybe

    for name in ("open", "fsync", "replace", "rename", "mkdir", "utime", "chmod"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    draft, before = every_kind(files), (tree(files), identities())

    for failures in itertools.count():
        steps = itertools.count(failures, -1)
        try:
            write_to_disk(files, draft, {})
            break
        except AssayError as error:
            assert "No file was changed" in str(error)
            assert (tree(files), identities()) == before

    assert failures > 20
    assert (files / "a.txt").read_text() == "1\n"


def test_a_write_that_dies_at_any_step_is_taken_back(files):
    draft, before, note = every_kind(files), tree(files), RollbackRecord.note

    def dying(*arguments, **options):
        # Once before the step is recorded, and once between the record and the step.
        for act in (lambda: note(*arguments, **options), lambda: None):
            if next(steps) == 0:
                os._exit(1)
            act()

    for deaths in itertools.count(1):
        steps = itertools.count(deaths, -1)
        if not (child := os.fork()):
            RollbackRecord.note = dying
            try:
                write_to_disk(files, draft, {})
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        if recover(files) is None:
            break
        assert tree(files) == before

    assert deaths > 30
    assert ((files / "a.txt").read_text(), list(files.rglob(".assay-*"))) == ("1\n", [])


def test_the_start_after_a_kill_says_so_and_spares_later_work(root, task, assay, monkeypatch):
    before = tree(root)
    with monkeypatch.context() as patch:
        patch.setattr(cli, "COMMAND", (sys.executable, "-c", KILLED_AT_A_RENAME))
        assert assay("apply", task).returncode == -signal.SIGKILL
    assert [(root / name).read_text() for name in EDITED] == ["1\n"] * 3
    write(root, {"a.txt": "mine\n"})

    said = " ".join(assay("tasks").stderr.split())

    [original] = root.rglob(".assay-*")
    assert "taken that write back" in said and original.name in said
    assert (root / "a.txt").read_text() == "mine\n"
    original.replace(root / "a.txt")
    assert tree(root) == before
    assert assay("apply", task).returncode == 0


def test_a_link_that_has_appeared_since_leads_nothing_out_of_the_root(files, tmp_path):
    draft = every_kind(files)
    (outside := tmp_path / "outside").mkdir()
    (files / "new").symlink_to(outside)

    for hunk in (each for each in draft.hunks if (each.to or each.path).startswith("new/")):
        with pytest.raises(AssayError, match="has changed since"):
            write_to_disk(files, draft.only([hunk.id]), {})

    assert tree(outside) == {}


def test_another_users_file_keeps_its_owner(root, task, assay, ordinary_user):
    if os.geteuid() != 0:
        pytest.skip("Only root can make a file that belongs to somebody else")
    os.chown(root / "a.txt", 65534, 65534)
    (root / "a.txt").chmod(0o666)

    assert assay("apply", task).returncode == 0

    assert ((root / "a.txt").stat().st_uid, (root / "a.txt").read_text()) == (65534, "1\n")


def test_a_folder_that_cannot_be_read_is_a_tool_error(root, endpoint, assay, ordinary_user):
    write(root, {"locked/a.txt": "one\n", "shut.txt": "one\n", "open.txt": "one\n"})
    looks = [call("list_files"), call("search", pattern="one"), read("locked/a.txt")]
    create = call("write_file", path="locked/in/new.txt", content="x")
    change = [read("open.txt"), edit("one", "1", "open.txt")]
    endpoint.script([plan(), *looks, read("shut.txt"), create, *change], finish())
    for name in ("locked", "shut.txt"):
        (root / name).chmod(0)

    result = assay.json("run", "Look", "--check", PASSES, "--apply")

    (root / "locked").chmod(0o700)
    assert endpoint.requests[1].last.count("cannot be read: Permission denied") == 3
    assert (result["outcome"], result["applied"]) == ("passed", True), result["reason"]
