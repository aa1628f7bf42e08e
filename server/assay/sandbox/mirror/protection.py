"""Enforcing a command's sandbox policy in the mirror, with whatever the system supports."""

import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from assay.sandbox import supervisor
from assay.sandbox.command import Launch
from assay.sandbox.mirror import seatbelt
from assay.sandbox.mirror.relocation import Relocation
from assay.sandbox.mirror.stand_in_home import stand_ins
from assay.sandbox.mounts import Mount, mounts_for
from assay.sandbox.policy.access import Access, Level
from assay.sandbox.policy.policy import Enforcement, Gap, Policy, connection_rules
from assay.sandbox.visibility.rules import TMP
from assay.system.temporary import temporary_folder

NONE, LANDLOCK, NAMESPACES, SEATBELT = "none", "landlock", "namespaces", "sandbox-exec"
UNPROTECTED = Enforcement(NONE, frozenset(Gap))

_SHARED_MEMORY = Path("/dev/shm")


class Copy(NamedTuple):
    """A copy of the workspace that is ready for a run."""

    slot: Path
    relocation: Relocation
    borrowed: list[Path]
    """The folders of the originals that the copy reads from, such as git's objects."""


def protected(
    enforcement: Enforcement,
    policy: Policy,
    access: Access,
    launch: Launch,
    copy: Copy,
    held: ExitStack,
) -> tuple[Launch, dict[Path, Path]]:
    """The launch under `policy`, and the folders that stand in for real ones."""
    if enforcement is UNPROTECTED or sys.platform == "win32":
        return launch, {}
    for original in copy.relocation.copies:
        for inner in access.inside(original):
            if access.rules[inner] is not Level.HIDDEN:
                del access.rules[inner]
        access.rules[original] = Level.READ
    (copy.slot / "run").mkdir(exist_ok=True)
    access.rules[copy.slot] = Level.READ
    access.rules |= dict.fromkeys((copy.slot / "tree", copy.slot / "run"), Level.WRITE)
    launch = launch._replace(env=dict(launch.env))
    spare = held.enter_context(temporary_folder())
    if enforcement.namespaces:
        return _in_namespaces(enforcement, policy, access, launch, copy, spare), {}
    made = stand_ins(access, launch.env, copy.slot / "run", copy.relocation)
    # Not in the slot, whose path may be too long for a socket's.
    launch.env["TMPDIR"] = str(spare)
    access.rules[spare] = Level.WRITE
    _share_temporary_folders(access, only_whole=enforcement.protection != SEATBELT)
    return _in_place(enforcement, policy, access, launch), made


def _in_namespaces(
    enforcement: Enforcement,
    policy: Policy,
    access: Access,
    launch: Launch,
    copy: Copy,
    spare: Path,
) -> Launch:
    # A command that finds the real path still reads the draft.
    fixed = [Mount("ro-bind", real, copied) for real, copied in copy.relocation.copies.items()]
    fixed += [Mount("ro-bind", folder, folder) for folder in copy.borrowed]
    mounts = mounts_for(access, fixed, spare, launch.env, layered=enforcement.layered)
    steps = [(str(each.kind), str(each.source or ""), str(each.target)) for each in mounts]
    # A read-only mount does not stop a write to a named pipe or a disk's device.
    writable = [str(_SHARED_MEMORY), *(str(each.target) for each in mounts if each.is_writable)]
    return launch._replace(
        namespaces=(steps, policy.network),
        landlock=(enforcement.landlock, ["/"], [*writable, *_devices()])
        if enforcement.landlock
        else None,
        connections=connection_rules(enforcement, policy, access),
    )


def _in_place(enforcement: Enforcement, policy: Policy, access: Access, launch: Launch) -> Launch:
    if enforcement.protection == SEATBELT:
        # The supervisor itself runs under the profile.
        for folder in (sys.base_prefix, sys.prefix, Path(supervisor.__file__).parent):
            access.show(Path(folder), Level.READ)
        return launch._replace(wrapper=seatbelt.wrapper(access, network=policy.network))
    launch = launch._replace(connections=connection_rules(enforcement, policy, access))
    if not enforcement.landlock:
        return launch
    writable = [*access.trees(Level.CACHE), *_devices()]
    return launch._replace(
        landlock=(enforcement.landlock, access.trees(Level.READ), writable),
        attributes=writable if enforcement.seccomp else None,
    )


def _share_temporary_folders(access: Access, *, only_whole: bool) -> None:
    """Tests often write to /tmp by name. Landlock can grant it only if none of it is guarded."""
    temporary = Path(tempfile.gettempdir()).resolve()
    folders = [TMP, Path("/var/tmp"), *seatbelt.shared_temporary_folders(temporary)]
    for folder in map(Path.resolve, [*folders, _SHARED_MEMORY]):
        guarded = (path for path in access.inside(folder) if access.rules[path] < Level.CACHE)
        if folder not in access.rules and not (only_whole and any(guarded)):
            access.show(folder, Level.CACHE)


def _devices() -> list[str]:
    """All but disks."""
    names = ("pts", "dri")
    found = (Path(entry) for entry in os.scandir("/dev") if not entry.is_symlink())
    return [str(each) for each in found if each.is_char_device() or each.name in names]
