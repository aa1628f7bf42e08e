"""The logic for Windows and macOS, with stand-ins for what only they have."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from assay.sandbox import files, supervisor
from assay.sandbox.supervisor import descendants
from assay.system import removal
from assay.system.programs import find_program
from tests.support import programs, projects


@pytest.mark.parametrize("package", ["apps", "packages", "zoo"])
async def test_npm_workspaces_where_only_junctions_can_be_made(mirror, monkeypatch, package):
    projects.write(mirror.root, {f"{package}/lib/a": "old", "node_modules/b": ""})
    (mirror.root / "node_modules" / "lib").symlink_to(f"../{package}/lib")

    def refuse(*_):
        raise OSError("A required privilege is not held by the client")

    def junction(target, path):
        assert Path(target).is_absolute() and Path(target).is_dir()
        os.symlink(target, path)  # noqa: PTH211

    monkeypatch.setenv("TMPDIR", str(mirror.root.parent / "elsewhere"))
    monkeypatch.setattr(Path, "symlink_to", refuse)
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "_winapi", SimpleNamespace(CreateJunction=junction))
    for text in ("new", "newer"):
        assert await mirror.says("cat node_modules/lib/a", {f"{package}/lib/a": text}) == text


@pytest.mark.parametrize(
    ("path", "long"),
    [(r"C:\a\b", r"\\?\C:\a\b"), (r"\\host\share\a", r"\\?\UNC\host\share\a"), (r"\\?\C:\a",) * 2],
)
def test_the_mirrors_paths_may_be_long_on_windows(monkeypatch, path, long):
    monkeypatch.setattr(removal, "sys", SimpleNamespace(platform="win32"))
    assert removal.extended(path) == long


def test_a_projects_own_git_is_never_run(root, monkeypatch):
    (projects.write(root, {"git": ""}) / "git").chmod(0o755)
    real = find_program("git")
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", f".{os.pathsep}", prepend=os.pathsep)
    assert find_program("git") == real


def test_another_users_process_does_not_stop_the_clean_up(monkeypatch):
    def refuse():
        raise SystemError

    alive = [SimpleNamespace(environ=refuse)]
    marked = {"environ": lambda: {supervisor.MARK: "m"}, "children": lambda **_: []}
    alive.append(SimpleNamespace(**marked, kill=alive.pop))
    monkeypatch.setattr(psutil, "process_iter", alive.copy)
    descendants.end_marked("m")
    assert len(alive) == 1


@pytest.mark.parametrize("newer", [True, False])
def test_make_passes_over_an_old_python(root, pytestconfig, newer):
    (projects.write(root, {"python3": "#!/bin/sh\n", "pyproject.toml": ""}) / "python3").chmod(
        0o755
    )
    if newer:
        (root / "python3.12").symlink_to(sys.executable)
    command = [programs.need("make"), "-nf", pytestconfig.rootpath / "Makefile", "demo"]
    done = subprocess.run(command, cwd=root, env={"PATH": root}, capture_output=True, text=True)
    assert "python3.12 -m venv" in done.stdout if newer else "3.11 or later" in done.stderr
