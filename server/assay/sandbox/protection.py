"""Keeping a command in the mirror from writing to the real workspace by its absolute path."""

import subprocess
import sys
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from assay.sandbox import supervisor
from assay.sandbox.command import Launch
from assay.sandbox.files import discard, remove
from assay.sandbox.relocation import Relocation

NONE, LANDLOCK, SEATBELT = "none", "landlock", "sandbox-exec"

_SANDBOX_EXEC = "/usr/bin/sandbox-exec"


def available() -> str:
    """The protection that works on this system. It blocks."""
    # Landlock's first version refuses every rename from one folder to another.
    if sys.platform == "linux" and supervisor.landlock_version() >= 2:
        return LANDLOCK
    # It fails inside another sandbox.
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "darwin":
            trial = [*_seatbelt([], []), "/usr/bin/true"]
            subprocess.run(trial, input=b"", capture_output=True, timeout=20, check=True)
            return SEATBELT
    return NONE


def protected(
    protection: str,
    slot: Path,
    scratch: Path | None,
    held: ExitStack,
    launch: Launch,
    originals: list[Path],
    relocation: Relocation,
) -> Launch:
    """The same launch, unable to write in `originals`. Its own folders may lie inside them."""
    denied = [each for each in originals if each.exists() and {*originals}.isdisjoint(each.parents)]
    allowed = [slot, scratch.resolve()] if scratch else [slot]
    if protection == SEATBELT:
        return launch._replace(wrapper=_seatbelt(denied, allowed))
    if protection == LANDLOCK:
        launch = _with_stand_ins(launch, denied, slot, relocation, held)
        return launch._replace(landlock=(tuple(map(str, denied)), tuple(map(str, allowed))))
    return launch


def _with_stand_ins(
    launch: Launch, denied: Collection[Path], slot: Path, relocation: Relocation, held: ExitStack
) -> Launch:
    """Landlock can only allow whole trees, so nothing new can be made directly in a folder above
    the workspace. Where the home or temporary folder is such a one, the command gets another."""
    above = {folder for each in denied for folder in each.parents}

    def link_entries(real: Path, stand_in: Path) -> None:
        if stand_in.is_symlink() or not stand_in.is_dir():
            remove(stand_in)
            stand_in.mkdir()
        for old in filter(Path.is_symlink, stand_in.iterdir()):
            old.unlink()
        with suppress(PermissionError):
            for entry in real.iterdir():
                if entry in above:
                    link_entries(entry, stand_in / entry.name)
                else:
                    remove(stand_in / entry.name)
                    (stand_in / entry.name).symlink_to(relocation.place(entry) or entry)

    env = dict(launch.env)
    if (home := Path(env.get("HOME") or slot).resolve()) in above:
        link_entries(home, slot / "home")
        env["HOME"] = str(slot / "home")
    if (temporary := Path(env.get("TMPDIR") or "/tmp").resolve()) in above:
        # Not in the slot, whose path may be too long for a socket's.
        env["TMPDIR"] = tempfile.mkdtemp(prefix="assay-", dir=temporary)
        held.callback(discard, env["TMPDIR"])
    return launch._replace(env=env)


def _seatbelt(denied: Collection[Path], allowed: Collection[Path]) -> tuple[str, ...]:
    """The last rule that matches decides. Paths are parameters, so they need no quoting."""
    rules = [*(("deny", path) for path in denied), *(("allow", path) for path in allowed)]
    words, profile = [_SANDBOX_EXEC], "(version 1)(allow default)"
    for number, (verb, path) in enumerate(rules):
        words += ["-D", f"P{number}={path}"]
        profile += f'({verb} file-write* (subpath (param "P{number}")))'
    return (*words, "-p", profile)
