"""Choosing a method, and what each keeps on disk."""

import asyncio
import os
import shutil
import stat
import time
from pathlib import Path

import pytest

from assay.core.errors import SetupError
from assay.sandbox import mounts, probe
from assay.sandbox.isolation import Isolation
from assay.sandbox.mirror import cache as mirror_cache
from assay.sandbox.mirror import sync
from assay.sandbox.mirror.cache import mirrors_folder
from assay.sandbox.policy.policy import Policy, Sharing
from tests.integration.sandbox.bench import Bench, until, virtualenv
from tests.support import projects


def copies():
    return {slot for slot in mirrors_folder().iterdir() if slot.is_dir()}


async def test_auto_picks_the_overlay_where_it_works(overlay):
    isolation = Isolation(overlay.root, "auto")
    assert await isolation.method() == "overlay"
    assert "own path" in await isolation.explain()
    assert "set to `mirror`" in await Isolation(overlay.root, "mirror").explain()


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        (None, "Install bubblewrap 0.11"),
        ("Unknown option --overlay-src", "too old"),
        ("setting up uid map: Permission denied", "user namespaces"),
    ],
)
async def test_without_a_working_bubblewrap(root, tmp_path, monkeypatch, complaint, remedy):
    if complaint:
        projects.write(tmp_path, {"bwrap": f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1"})
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    isolation = Isolation(root, "auto")
    assert await isolation.method() == "mirror"
    assert remedy in await isolation.explain()
    with pytest.raises(SetupError, match=remedy):
        await Isolation(root, "overlay").method()


async def test_a_mount_in_the_workspace_rules_the_overlay_out(overlay, monkeypatch):
    monkeypatch.setattr(probe, "mount_table", lambda: {overlay.root / "data": "ext4"})
    assert "data is a mount inside" in await Isolation(overlay.root, "auto").explain()


async def test_folders_of_another_group_rule_the_overlay_out(overlay, monkeypatch):
    (overlay.root / "shared").mkdir()
    another = os.getgid() + 1
    monkeypatch.setattr(os, "getgid", lambda: another)
    assert "shared has another owner" in await Isolation(overlay.root, "auto").explain()


async def test_tools_in_a_tmp_that_cannot_be_layered(overlay, tmp_path, monkeypatch):
    table = {**mounts.mount_table(), Path("/tmp/.X11-unix"): "tmpfs"}
    monkeypatch.setattr(mounts, "mount_table", lambda: table)
    projects.write(virtualenv(tmp_path / "env"), {"m.py": "print('found')"})
    monkeypatch.setenv("PATH", str(tmp_path / "env" / "bin"), prepend=":")
    line = "python -m m && touch $(mktemp) && mkdir -p $XDG_CACHE_HOME/x && cat a"
    assert await overlay.says(line, {"a": "new"}) == "found\nnew"


async def test_the_overlay_leaves_no_folder(overlay, tmp_path, monkeypatch):
    (layers := tmp_path / "layers").mkdir()
    monkeypatch.setattr(probe, "_places", lambda: [layers])
    line = "mkdir -p a/b; touch a/b/c; chmod 000 a/b a"
    assert (await overlay.run(line, {"x": "x"}, capture_changes=True)).exit_code == 0
    assert not list(layers.iterdir())


async def test_the_mirror_is_private_and_copies_only_what_changed(mirror):
    projects.write(mirror.root, {"a": "a", "b": "b"})
    folder = (await mirror.run("true")).folder
    before = (folder / "a").stat().st_ctime_ns
    assert (await mirror.run("true", {"b": "new"})).folder == folder
    assert (folder / "a").stat().st_ctime_ns == before
    assert stat.S_IMODE(mirrors_folder().stat().st_mode) == 0o700


async def test_a_damaged_mirror_mends_itself(mirror):
    projects.write(mirror.root, {"a": "a"})
    await mirror.says(f"cd .. && rm -r project && ln -s {mirror.root} project")
    (next(iter(copies())) / "manifest").write_bytes(b"\xfb damaged")
    assert await mirror.says("cat a", {"a": "new"}) == "new"


async def test_copies_of_vanished_and_long_unused_workspaces_are_pruned(mirror, tmp_path):
    await mirror.says("true")
    kept = copies()
    await mirror.at(projects.write(tmp_path / "unused", {"a": ""})).says("true")
    (unused,) = copies() - kept
    await mirror.at(projects.write(tmp_path / "vanished", {"a": ""})).says("true")
    os.utime(unused / "workspace", (0, time.time() - 30 * 24 * 60 * 60))
    shutil.rmtree(tmp_path / "vanished")
    await mirror.says("true")
    assert copies() == kept


async def test_spare_copies_go_soon(mirror, sleepers):
    runs = [asyncio.create_task(mirror.run(sleepers.command)) for _ in range(4)]
    await until(lambda: len(sleepers.alive()) == 4)
    await mirror.isolation.close()
    await asyncio.wait(runs)
    assert len(copies()) == 4
    for slot in copies():
        os.utime(slot / "workspace", (0, time.time() - 60 * 60))
    await mirror.says("true")
    assert len(copies()) == 2


async def test_a_cache_inside_the_workspace_is_not_copied_into_itself(mirror, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(mirror.root / "cache"))
    done = await mirror.run("find . -type f ! -name clean-files; pwd -P", {"a": ""})
    assert done.output == f"./a\n{mirror.root}\n"


async def test_a_cache_that_cannot_be_written(mirror, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(SetupError, match="set XDG_CACHE_HOME"):
        await mirror.run("true")


async def test_a_whole_home_folder_is_not_copied(mirror, monkeypatch):
    monkeypatch.setenv("HOME", str(mirror.root))
    with pytest.raises(SetupError, match="too much to copy"):
        await mirror.run("true")


async def test_a_large_workspace_is_copied_once_and_says_so(root, monkeypatch):
    monkeypatch.setattr(mirror_cache, "_SMALL_FILES", 2)
    monkeypatch.setattr(sync, "_FIRST_REPORT_SECONDS", 0)
    bench, said = Bench(projects.write(root, dict.fromkeys("abcd", "")), "mirror"), []
    bench.isolation = Isolation(root, "mirror", said.append)
    assert await asyncio.gather(*(bench.says("cat a", {"a": n}) for n in "123")) == ["1", "2", "3"]
    assert len(copies()) == 1
    assert said[0] == "Copying the workspace for the checks: 1 file so far"
    assert await bench.isolation.sharing(Policy()) is Sharing.SCRATCH


async def test_the_cache_is_bounded(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror_cache, "_MAX_BYTES", 2500)
    for name in "abcd":
        await mirror.at(projects.write(tmp_path / name, {"file": "x" * 1000})).says("true")
    await mirror.at(tmp_path / "d").says("true")
    assert {Path((slot / "workspace").read_text()).name for slot in copies()} == {"c", "d"}
