"""Finding out how commands can be isolated on this machine, by trying."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from assay.sandbox import advice
from assay.sandbox.command import Command, Launch
from assay.sandbox.mirror import seatbelt
from assay.sandbox.mirror.protection import LANDLOCK, NAMESPACES, NONE, SEATBELT
from assay.sandbox.mounts import is_foreign
from assay.sandbox.output import Output
from assay.sandbox.policy.access import Access, below
from assay.sandbox.policy.policy import Enforcement, Gap
from assay.sandbox.process import ConfinementError, run_process
from assay.system.mount_table import mount_table
from assay.system.programs import find_program
from assay.system.temporary import sweep, temporary_folder
from assay.workspace.snapshot import Content, Snapshot

_MEMORY = Path("/dev/shm")
_ROOMY = 2**30
_TIMEOUT_SECONDS = 20


def obstacle(root: Path) -> str | None:
    """What rules the overlay out without trying it, and the remedy."""
    if sys.platform != "linux":
        return "the overlay needs Linux. To get it, run Assay in WSL 2 or a Linux virtual machine."
    if not find_program("bwrap"):
        return f"bubblewrap is not installed. {advice.on_installing()}"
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


def layer_places(root: Path) -> list[Path]:
    """Where the overlay's layers might be put, best first."""
    places = [place for place in dict.fromkeys(_places()) if not place.is_relative_to(root)]
    for place in places:
        sweep(place)
    return places


def trial(root: Path) -> tuple[Snapshot, Command]:
    """A draft that needs each kind of entry, and a command that reads and writes it."""
    name = f".probe-{secrets.token_hex(4)}"
    changes = {name: Content(b"draft"), f"{name}-deleted": None}
    script = f"test -s {name} && test ! -e {name}-deleted && echo written >> {name}"
    return Snapshot(root, name, changes, ()), Command(
        script, timeout=_TIMEOUT_SECONDS, collect=name
    )


async def seccomp_works() -> bool:
    """Whether seccomp lets the supervisor see a command's connections."""
    return sys.platform == "linux" and await _runs(_nothing()._replace(connections=(False, [])))


async def for_mirror() -> Enforcement:
    if sys.platform == "darwin" and _seatbelt_works():
        return Enforcement(SEATBELT)
    if sys.platform != "linux":
        return Enforcement(NONE, frozenset(Gap))
    # Landlock's first version refuses every rename from one folder to another.
    landlock = version if (version := landlock_version()) >= 2 else 0
    enforcement = Enforcement(
        LANDLOCK if landlock else NAMESPACES, namespaces=True, landlock=landlock
    )
    with temporary_folder() as folder:
        steps = [("tmp-overlay", str(folder), str(folder))]
        everything = _nothing()._replace(namespaces=(steps, False), connections=(True, []))
        if await _runs(everything):
            return replace(enforcement, layered=True, seccomp=True)
        enforcement = replace(enforcement, seccomp=await seccomp_works())
        for layered in (True, False):
            if await _runs(_nothing()._replace(namespaces=(steps * layered, False))):
                return replace(enforcement, layered=layered)
    gaps = (set() if landlock else {Gap.WRITES, Gap.READS}) | (
        set() if enforcement.seccomp else {Gap.NETWORK}
    )
    # Before its third version, Landlock lets any file be emptied.
    gaps |= {Gap.WRITES} if landlock < 3 and not enforcement.seccomp else set()
    name = LANDLOCK if landlock else NONE
    return replace(enforcement, protection=name, gaps=frozenset(gaps), namespaces=False)


def landlock_version() -> int:
    if sys.platform != "linux":
        return 0
    from assay.sandbox.supervisor import landlock

    return landlock.version()


def _nothing() -> Launch:
    return Launch("exit 0", Path("/"), {})


async def _runs(launch: Launch) -> bool:
    try:
        return (await run_process(launch, _TIMEOUT_SECONDS, Output())).exit_code == 0
    except ConfinementError:
        return False


def _seatbelt_works() -> bool:
    """It fails inside another sandbox. A profile is believed only if it is seen to deny."""
    with suppress(OSError, subprocess.SubprocessError), ExitStack() as held:
        folder = held.enter_context(temporary_folder())
        port = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        (folder / "hidden").write_text("hidden")
        (access := Access()).hide(folder)
        script = f"! cat hidden && ! touch made && ! nc -z 127.0.0.1 {port}"
        words = [*seatbelt.wrapper(access, network=False), "/bin/sh", "-c", script]
        done = subprocess.run(
            words, cwd=folder, input=b"", capture_output=True, timeout=_TIMEOUT_SECONDS
        )
        return done.returncode == 0
    return False


def _places() -> Iterator[Path]:
    # Unmounting an overlay flushes the file system of its upper layer, which is free in memory.
    memory = os.access(_MEMORY, os.W_OK)
    if memory and shutil.disk_usage(_MEMORY).free >= _ROOMY:
        yield _MEMORY.resolve()
    yield Path(tempfile.gettempdir()).resolve()
    yield Path("/var/tmp").resolve()
    if memory:
        yield _MEMORY.resolve()
