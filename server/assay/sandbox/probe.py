"""Finding out whether the overlay works for a workspace, and what to do when it does not."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from assay.programs import find_program
from assay.sandbox.command import Command
from assay.sandbox.mounts import below, is_foreign
from assay.sandbox.overlay import Overlay, sweep
from assay.workspace.mount_table import mount_table
from assay.workspace.snapshot import Content, Snapshot

_MEMORY = Path("/dev/shm")
_ROOMY = 2**30
_INSTALL = (
    "Install bubblewrap 0.11 or later (from your distribution or conda-forge) and put it on PATH."
)


def obstacle(root: Path) -> str | None:
    """What rules the overlay out without trying it, and the remedy."""
    if sys.platform != "linux":
        return "the overlay needs Linux. To get it, run Assay in WSL 2 or a Linux virtual machine."
    if not find_program("bwrap"):
        return f"bubblewrap is not installed. {_INSTALL}"
    try:
        mounts = below(root, mount_table())
    except OSError:
        return "/proc is not mounted. Mount it to get the overlay."
    if mounts:
        return f"{mounts[0]} is a mount inside the workspace. Unmount it to get the overlay."
    with suppress(OSError):
        for entry in root.iterdir():
            if entry.is_dir() and os.access(entry, os.W_OK) and is_foreign(entry):
                return (
                    f"{entry} has another owner or group, so commands could not write there. "
                    "To get the overlay, `chown -R` the workspace to your user and main group."
                )
    return None


def candidates(root: Path) -> list[Overlay]:
    """Ways to mount the overlay, best first."""
    bwrap = find_program("bwrap") or "bwrap"
    places = [place for place in dict.fromkeys(_places()) if not place.is_relative_to(root)]
    for place in places:
        sweep(place)
    return [Overlay(bwrap, place, layered) for layered in (True, False) for place in places]


def trial(root: Path) -> tuple[Snapshot, Command]:
    """A draft that needs each kind of entry, and a command that reads and writes it."""
    name = f".probe-{secrets.token_hex(4)}"
    changes = {name: Content(b"draft"), f"{name}-deleted": None}
    script = f"test -s {name} && test ! -e {name}-deleted && echo written >> {name}"
    return Snapshot(root, name, changes, ()), Command(script, timeout=20, collect=name)


def remedy(cause: str) -> str:
    if "Unknown option" in cause:
        return f"this bubblewrap is too old to mount overlays. {_INSTALL}"
    if "overlay" in cause:
        advice = "It needs Linux 5.11 or later, and a workspace on a local file system."
    else:
        advice = (
            "Allow unprivileged user namespaces: on Ubuntu, give bwrap an AppArmor profile with "
            "`userns`; in a container, use a seccomp profile that permits them."
        )
    return f"bubblewrap could not mount the overlay ({cause}). {advice}"


def _places() -> Iterator[Path]:
    # Unmounting an overlay flushes the file system of its upper layer, which is free in memory.
    memory = os.access(_MEMORY, os.W_OK)
    if memory and shutil.disk_usage(_MEMORY).free >= _ROOMY:
        yield _MEMORY.resolve()
    yield Path(tempfile.gettempdir()).resolve()
    yield Path("/var/tmp").resolve()
    if memory:
        yield _MEMORY.resolve()
