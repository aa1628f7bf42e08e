"""The state or cache folder is full, read-only or closed, before a task or in the middle of it."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from assay.system.folders import cache_folder, state_folder
from tests.doors.faults.test_disk import ordinary_user  # noqa: F401
from tests.support import cli
from tests.support.calc import FIXED, RIGHT, SOURCE, edit, finish, fix, plan, read
from tests.support.programs import missing, need
from tests.support.projects import git

MIRROR = {"ASSAY_ISOLATION": "mirror"}


class SmallDisk:
    """A tmpfs over some of Assay's folders, in a mount namespace that its commands then join."""

    def __init__(self, folder, variables):
        self.folder, self._held = folder, {}
        script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
        command = [need("unshare"), "-rm", "sh", "-c", script, folder]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._holder.stdout.readline():
            self.close()
            missing("An unshare that can mount a small disk")
        self._enter = (
            need("nsenter"),
            f"-t{self._holder.pid}",
            "-U",
            "-m",
            "--preserve-credentials",
        )
        self.inside = Path(f"/proc/{self._holder.pid}/root{folder}")
        self._filler = self.inside / "filler"
        self.env = dict.fromkeys(variables, str(folder))

    def command(self, root):
        return (*self._enter, "env", "-C", str(root), *cli.COMMAND)

    def fill(self):
        """It stays full even if a run in the background deletes its files, which are held open."""
        with self._filler.open("ab", buffering=0) as stream:
            while _fill(stream) | self._hold_new_files():
                pass

    def _hold_new_files(self):
        before = len(self._held)
        for folder, _, names in os.walk(self.inside):
            for name in names:
                with suppress(OSError):
                    file = os.open(Path(folder, name), os.O_PATH | os.O_NOFOLLOW)
                    if self._held.setdefault(os.fstat(file).st_ino, file) != file:
                        os.close(file)
        return len(self._held) > before

    def free(self):
        self._filler.unlink()
        while self._held:
            os.close(self._held.popitem()[1])

    def make_read_only(self):
        subprocess.run([*self._enter, "mount", "-o", "remount,ro", self.folder], check=True)

    def close(self):
        for file in self._held.values():
            os.close(file)
        self._holder.communicate()


def _fill(stream):
    """Whether there was any room."""
    before = stream.tell()
    with suppress(OSError):
        while True:
            stream.write(bytes(4096))
    return stream.tell() > before


@pytest.fixture
def small_disk(root, tmp_path, monkeypatch, assay):
    disks = []

    def mount(*variables):
        (folder := tmp_path / "disk").mkdir()
        disks.append(disk := SmallDisk(folder, variables))
        if "XDG_STATE_HOME" in variables:
            shutil.copytree(state_folder(), disk.inside / "assay")
        monkeypatch.setattr(cli, "COMMAND", disk.command(root))
        assay.env |= disk.env
        return disk

    yield mount
    for disk in disks:
        disk.close()


def after(act, turn):
    """A turn of the model's, during which `act` happens."""
    return lambda _: (act(), turn)[1]


def words(text):
    return " ".join(text.split())


def long_fix():
    """Its journal cannot fit in the rest of a block."""
    return [read(), plan(), edit(new=f"{RIGHT}  # {'padding ' * 2000}")]


@pytest.mark.parametrize("kind", ["state", "cache"])
@pytest.mark.parametrize(("fault", "cause"), [("fill", "full"), ("make_read_only", "read-only")])
def test_a_task_does_not_start_without_room(calc, endpoint, assay, small_disk, kind, fault, cause):
    disk = small_disk(variable := f"XDG_{kind.upper()}_HOME")
    getattr(disk, fault)()

    done = assay("run", "Fix add", env=MIRROR)

    assert (done.returncode, endpoint.requests) == (2, [])
    assert f"{kind} folder {disk.folder}/assay is {cause}" in words(done.stderr)
    assert variable in done.stderr


@pytest.mark.parametrize("mode", [0o500, 0])
@pytest.mark.usefixtures("ordinary_user")
def test_a_state_folder_that_is_closed_is_named(calc, endpoint, assay, mode):
    state_folder().chmod(mode)

    said = [assay("run", "Fix add"), *([] if mode else [assay("check"), assay("show", "t-0000")])]

    state_folder().chmod(0o700)
    assert not endpoint.requests
    for done in said:
        assert done.returncode == 2
        assert f"state folder {state_folder()} cannot be written" in words(done.stderr)


def test_the_overlay_does_without_the_cache(calc, endpoint, assay, small_disk):
    small_disk("XDG_CACHE_HOME").fill()
    endpoint.script(fix())

    result = assay.json("run", "Fix add", env={"ASSAY_ISOLATION": "overlay"})

    assert result["outcome"] == "passed"


def test_a_draft_that_cannot_be_saved_is_left_as_a_patch(calc, endpoint, assay, small_disk):
    disk = small_disk("XDG_STATE_HOME")
    endpoint.script(after(disk.fill, long_fix()), finish())

    done = assay("run", "Fix add", "--apply")

    said = words(done.stdout)
    assert f"No file was changed. Assay's state folder {disk.folder}/assay is full" in said
    assert "assay apply" not in said and (calc / "calc.py").read_text() == SOURCE
    (patch,) = (cache_folder() / "unsaved").iterdir()
    assert str(patch) in said and not patch.stat().st_mode & 0o077
    git(calc, "apply", patch)
    assert RIGHT in (calc / "calc.py").read_text()


def test_with_both_folders_full_the_model_is_not_called_again(
    calc, endpoint, assay, small_disk, tmp_path
):
    disk = small_disk("XDG_STATE_HOME", "XDG_CACHE_HOME")
    (temporary := tmp_path / "temporary").mkdir()
    endpoint.script(after(disk.fill, long_fix()))

    result = assay.json("run", "Fix add", env={**MIRROR, "TMPDIR": str(temporary)})

    assert (result["outcome"], len(endpoint.requests)) == ("error", 1)
    assert "is full" in result["reason"] and RIGHT in result["diff"]
    (patch,) = re.findall(r"hunks are in (\S+),", " ".join(result["warnings"]))
    assert RIGHT in Path(patch).read_text()


def test_a_task_is_saved_whole_once_there_is_room_again(calc, endpoint, assay, small_disk):
    disk = small_disk("XDG_STATE_HOME")
    endpoint.script(after(disk.fill, long_fix()), after(disk.free, finish()))

    done = assay("run", "Fix add")

    assert "is full" in words(done.stdout + done.stderr)
    assert (assay.json("show")["warnings"], [*cache_folder().glob("unsaved/*")]) == ([], [])
    assert assay("apply").returncode == 0
    assert RIGHT in (calc / "calc.py").read_text()


def test_a_task_that_a_full_cache_stopped_can_be_resumed(calc, endpoint, assay, small_disk):
    disk = small_disk("XDG_CACHE_HOME")
    endpoint.script(after(disk.fill, [read(), plan(), edit()]), finish())

    said = words(assay("run", "Fix add", env=MIRROR).stderr)

    assert "/assay is full" in said and "The hunks are kept: `assay resume t-" in said
    disk.free()
    assert assay.json("resume", "--apply", env=MIRROR)["outcome"] == "passed"
    assert (calc / "calc.py").read_text() == FIXED


async def test_in_an_editor_the_hunks_can_still_be_accepted(calc, endpoint, launch, small_disk):
    disk = small_disk("XDG_STATE_HOME")
    endpoint.script(after(disk.fill, long_fix()), finish())
    editor = await launch(env=disk.env, command=(*cli.COMMAND, "serve"))
    editor.open("calc.py")

    await editor.do("start", "Fix add")
    task = await editor.ended()
    await editor.accept()

    assert task["outcome"] == "passed" and "/assay is full" in str([task, editor.said])
    assert RIGHT in editor.text("calc.py")
    await editor.do("start", "Another")
    await editor.until(lambda: editor.task["outcome"] == "error")
    assert "is full" in editor.task["reason"] and len(endpoint.requests) == 2
