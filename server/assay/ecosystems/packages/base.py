"""What Assay needs to know of one family of package managers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from assay.config.settings import Check


class Requirement(NamedTuple):
    """One package that a manifest asks for."""

    name: str
    """As the package manager compares names."""
    text: str
    """The whole requirement, as a person would read it."""
    group: str = ""
    """The optional group that it belongs to. Empty if it is installed by default."""


CONSTRAINT = "<constraint>"
"""The group of requirements that only say which version a package has, if it is there at all."""


class Environment(Protocol):
    """What is installed where a check runs."""

    def version(self, manifest: str, name: str) -> str | None:
        """The installed version of a package, as the code beside that manifest finds it."""

    def applies(self, requirement: Requirement) -> bool:
        """False if it is only for other platforms."""

    def satisfies(self, manifest: str, requirement: Requirement) -> bool: ...

    def is_imported(self, name: str, code: str) -> bool:
        """Whether `code` imports the package."""


class Probe(NamedTuple):
    """A command that is run on the draft, and writes what is installed there as JSON.

    It gets the path of a JSON file. That holds a list of manifests and package names, in pairs,
    and the answer takes its place.
    """

    words: tuple[str, ...]
    check: Check
    """The check whose folder and variables it runs with."""
    is_certain: bool
    """False if no check names a program of this family, so that perhaps none uses its packages."""


@dataclass(frozen=True)
class Packages:
    manifests: str
    """A pattern for the paths of the files that `read` understands."""
    read: Callable[[str, str], Iterable[Requirement]]
    """From a manifest's path and text. It raises ValueError if the manifest is not valid."""
    probes: Callable[[Path, Sequence[Check]], list[Probe]]
    """One for each environment that these checks use."""
    environment: Callable[[Any], Environment]
    """From a probe's answer."""
    install: Callable[[Path, Path], str | None]
    """From the root and a folder in it, the command that installs that folder's packages."""
    install_env: Callable[[Path], Mapping[str, str]]
    """From the root, the variables that make an install work in the sandbox."""


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table under `keys`. It is empty if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
