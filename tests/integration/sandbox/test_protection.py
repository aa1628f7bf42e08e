"""A command in the mirror cannot write to the real workspace, and honest ones do not notice."""

import shlex
import sys
from contextlib import ExitStack

import pytest

from assay.sandbox import protection, supervisor
from assay.sandbox.command import Launch
from assay.sandbox.isolation import Isolation
from assay.sandbox.relocation import Relocation
from tests.integration.sandbox.bench import Bench
from tests.support import programs, projects


@pytest.fixture
def landlock():
    if protection.available() != "landlock":
        programs.missing("Landlock")


def in_real(folder, note):
    """A way to the real folder that no rewriting of paths can see."""
    note.write_text(str(folder))
    return f'cd "$(cat {note})"'


@pytest.mark.parametrize(
    "write",
    [
        "echo x > a",
        "echo x > new",
        "rm a",
        "mv a b",
        "mkdir new",
        "ln -s a new",
        'ln a "$OLDPWD/hard" && echo x >> "$OLDPWD/hard"',
        "git tag made",
        'mv "$PWD" "$PWD-moved"',
        f"{shlex.quote(sys.executable)} -Ic 'import os; os.truncate(\"a\", 0)'",
    ],
)
async def test_a_write_to_the_real_workspace_is_denied(landlock, mirror, tmp_path, write):
    projects.commit_all(projects.write(mirror.root, {"a": "mine"}))
    line = f"{in_real(mirror.root, tmp_path / 'note')} && cat a && ! ({write}) 2>/dev/null"
    assert await mirror.says(line) == "mine"


async def test_so_is_one_to_the_rest_of_the_repository(landlock, mirror, tmp_path):
    main = projects.commit_all(projects.write(tmp_path / "main", {"part/a": "a"}))
    projects.git(main, "worktree", "add", "-q", "-b", "side", str(mirror.root))
    line = f"{in_real(mirror.root, tmp_path / 'note')} && ! touch b && ! git tag made"
    await mirror.at(mirror.root / "part").says(line, guarding=tmp_path)


async def test_home_and_temporary_folders_above_the_workspace(landlock, tmp_path, monkeypatch):
    projects.write(tmp_path, {".cache/old": "old", ".rc": "rc", "code/app/a": "mine"})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "code"))
    script = """if True:
        import os, pathlib, tempfile
        home = pathlib.Path.home()
        (home / ".tool/cache").mkdir(parents=True, exist_ok=True)
        os.rename(tempfile.mkstemp(dir=os.environ["TMPDIR"])[1], home / ".tool/cache/made")
        os.link(home / ".cache/old", "linked")
        os.rename(home / ".tool/cache/made", home / ".cache/made")
        print((home / ".rc").read_text(), (home / "code/app/a").read_text())
    """
    bench = Bench(tmp_path / "code" / "app", "mirror")
    for _ in range(2):
        assert await bench.says((sys.executable, "-c", script), {"a": "draft"}) == "rc draft"
    assert (tmp_path / ".cache" / "made").exists()
    assert [each.name for each in (tmp_path / "code").iterdir()] == ["app"]


def test_the_doctor_and_the_verdict_name_the_protection(landlock, calc, assay):
    env = {"ASSAY_ISOLATION": "mirror"}
    result = assay.json("check", env=env)
    assert (result["isolation"], result["protection"]) == ("mirror", "landlock")
    assert "Isolation: mirror. Protection: landlock." in assay("check", env=env).stdout
    assert "Protection: landlock" in " ".join(assay("doctor", env=env).stdout.split())


@pytest.mark.parametrize(("policy", "version"), [("mirror", -1), ("mirror", 1), ("unprotected", 4)])
async def test_with_no_protection_that_is_said(root, tmp_path, monkeypatch, policy, version):
    monkeypatch.setattr(supervisor, "landlock_version", lambda: version)
    done = await Bench(root, policy).run(f"{in_real(root, tmp_path / 'note')} && touch new")
    assert (done.method, done.protection, (root / "new").exists()) == ("mirror", "none", True)
    assert "nothing stops" in await Isolation(root, policy).explain()


def test_the_rules_for_macos(root):
    (odd := root / 'a "b" (c)').mkdir()
    launch, slot = Launch("true", odd, {}), odd / "cache"
    originals, relocation = [odd, odd / ".git"], Relocation({odd: slot})
    found = protection.protected(
        "sandbox-exec", slot, None, ExitStack(), launch, originals, relocation
    )
    assert found.wrapper == (
        *("/usr/bin/sandbox-exec", "-D", f"P0={odd}", "-D", f"P1={slot}", "-p"),
        '(version 1)(allow default)(deny file-write* (subpath (param "P0")))'
        '(allow file-write* (subpath (param "P1")))',
    )


@pytest.mark.parametrize("works", [True, False])
async def test_on_macos_commands_run_under_sandbox_exec(mirror, tmp_path, monkeypatch, works):
    passes_on = 'while [ "$1" != -p ]; do shift; done; shift 2; echo wrapped; exec "$@"'
    (program := tmp_path / "x").write_text(f"#!/bin/sh\n{passes_on if works else 'exit 71'}")
    program.chmod(0o755)
    monkeypatch.setattr(protection, "_SANDBOX_EXEC", str(program))
    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        assert await mirror.isolation.protection() == ("sandbox-exec" if works else "none")
    assert await mirror.says("echo ran") == ("wrapped\nran" if works else "ran")
