"""Every family of package managers, and the questions that concern them all. It blocks."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from assay.config.settings import Check, CommandLine, Settings
from assay.ecosystems.packages import node, python
from assay.ecosystems.packages.base import Packages

_FAMILIES = (python.PACKAGES, node.PACKAGES)
_OTHER_MANIFESTS = re.compile(
    r"(?:.*/)?(?:Cargo\.toml|go\.mod|Gemfile|composer\.json|Pipfile|pom\.xml|build\.gradle(\.kts)?)"
)
_LOCK_FILES = re.compile(r".*(?:\.lockb?|-lock\.\w+|-shrinkwrap\.json|go\.sum)")


def family_of(path: str) -> Packages | None:
    """The family that can read this file, if it is a manifest or a lock file."""
    return next((each for each in _FAMILIES if re.fullmatch(each.manifests, path)), None)


def is_manifest(path: str) -> bool:
    """Whether people list their packages in this file. Assay may not be able to read it."""
    return bool(family_of(path) or _OTHER_MANIFESTS.fullmatch(path)) and not is_lock_file(path)


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILES.fullmatch(path))


def install_command(root: Path, settings: Settings, checks: Sequence[Check]) -> CommandLine | None:
    """The configured command, or else the detected one."""
    return _detected(root, checks) if settings.install is None else settings.install or None


def _detected(root: Path, checks: Sequence[Check]) -> str | None:
    """The command that installs the packages of the root, and of the folders where checks run."""
    commands = []
    for cwd in dict.fromkeys([".", *(check.cwd for check in checks)]):
        if found := [command for each in _FAMILIES if (command := each.install(root, root / cwd))]:
            there = f'"{cwd}"' if os.name == "nt" else shlex.quote(cwd)
            back = "/".join(".." for _ in Path(cwd).parts)
            commands += [f"cd {there}", *found, f"cd {back}"] if back else found
    if commands and commands[-1].startswith("cd "):
        commands.pop()
    return " && ".join(commands) or None


def install_env(root: Path) -> dict[str, str]:
    return {name: value for each in _FAMILIES for name, value in each.install_env(root).items()}
