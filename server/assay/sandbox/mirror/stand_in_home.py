"""A private home folder, for a command that has no mounts of its own.

It holds links to what the command may see of the real one. So what is hidden is simply not there,
and what the command writes beside the links is thrown away.
"""

import os
from contextlib import suppress
from pathlib import Path

from assay.sandbox.mirror.relocation import Relocation
from assay.sandbox.policy.access import Access, Level, below
from assay.sandbox.visibility.home import MOVABLE
from assay.system.removal import remove


def stand_ins(
    access: Access, env: dict[str, str], folder: Path, relocation: Relocation
) -> dict[Path, Path]:
    """Create private home and XDG folders in `folder`, and point `env` at them.

    Returns a map from each real folder to its replacement.
    """
    made: dict[Path, Path] = {}
    names = ["HOME", *(name for name in MOVABLE if name.startswith("XDG_")), "XDG_RUNTIME_DIR"]
    for name in names:
        if not Path(env.get(name, "")).is_absolute():
            continue
        real = Path(os.path.realpath(env[name]))
        if above := next(filter(real.is_relative_to, made), None):
            stand_in = made[above] / real.relative_to(above)
        else:
            made[real] = stand_in = folder / name.lower()
            _clear(stand_in, keeps=name == "XDG_CACHE_HOME")
            _fill(real, stand_in, access, relocation)
        stand_in.mkdir(mode=0o700, parents=True, exist_ok=True)
        env[name] = str(stand_in)
    # Java asks the system for the home folder, whatever HOME says. Maven splits at any space.
    if made and " " not in (home := env.get("HOME", " ")):
        for name in ("MAVEN_OPTS", "GRADLE_OPTS"):
            env[name] = f"-Duser.home={home} {env.get(name, '')}".strip()
    return made


def _clear(folder: Path, *, keeps: bool) -> None:
    """Caches that tools have begun here are kept, or each run would build them afresh."""
    if folder.is_symlink() or not folder.is_dir():
        return remove(folder)
    for entry in folder.iterdir():
        if not keeps and entry.name == ".cache":
            _clear(entry, keeps=True)
        elif not keeps or entry.is_symlink():
            remove(entry)
    return None


def _fill(real: Path, stand_in: Path, access: Access, relocation: Relocation) -> None:
    # Through a link that an earlier run left, the real folder would be changed.
    if stand_in.is_symlink() or not stand_in.is_dir():
        remove(stand_in)
        stand_in.mkdir(mode=0o700)
    wanted = below(real, [*access.rules, *access.links])
    names = {path.relative_to(real).parts[0] for path in wanted}
    if access.level(real) is not Level.HIDDEN:
        with suppress(OSError):
            names.update(entry.name for entry in real.iterdir())
    for name in names:
        entry, place = real / name, stand_in / name
        is_hidden = access.level(entry) is Level.HIDDEN and entry not in access.links
        if access.is_sealed(entry):
            continue
        if entry in access.copies:
            remove(place)
            place.write_bytes(access.copies[entry])
        elif not relocation.place(entry) and _is_split(entry, access, is_hidden):
            _fill(entry, place, access, relocation)
        elif not is_hidden:
            remove(place)
            target = Path(os.path.realpath(entry))
            if target in access.copies:
                place.write_bytes(access.copies[target])
            else:
                place.symlink_to(relocation.place(target) or target)


def _is_split(folder: Path, access: Access, is_hidden: bool) -> bool:
    """Whether only a part of it is shown, or it is a tool's, which may add entries at its top."""
    if folder.is_symlink() or not folder.is_dir():
        return False
    if is_hidden or access.rules.get(folder) is Level.DISCARD:
        return True
    return any(access.rules[each] is Level.HIDDEN for each in access.inside(folder))
