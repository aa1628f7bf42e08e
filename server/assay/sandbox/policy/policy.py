"""What a command may read, write, reach and use, and how much of that a system can enforce."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from assay.config.settings import Check
from assay.sandbox.policy.access import Access, Level


@dataclass(frozen=True)
class Policy:
    """The exceptions to the default.

    By default a command writes only to the draft, temporary folders and the tools' caches. Of the
    home folder it reads only what its tools need, and it reaches no server that it did not start.
    """

    network: bool = False
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    memory: str | None = None
    disk: str | None = None

    @classmethod
    def of(cls, check: Check) -> "Policy":
        return cls(check.network, check.writable, check.readable, check.memory, check.disk)


class Gap(StrEnum):
    """A part of the policy that a system cannot enforce, as what a command can then do."""

    WRITES = "change your files"
    READS = "read your credentials"
    NETWORK = "reach your servers and the network"


class Sharing(Enum):
    """What a run has in common with other runs, and with the user."""

    NOTHING = auto()
    """It may overlap with any other run."""
    SCRATCH = auto()
    """Temporary folders, ports or a copy of the workspace, so it takes turns with other runs."""
    SERVICES = auto()
    """The user's real servers or files. It takes turns, and runs only for a verdict."""


@dataclass(frozen=True)
class Enforcement:
    """The means that this system has of enforcing a policy."""

    protection: str
    """What keeps a command from writing to the real workspace, by its name in a verdict."""
    gaps: frozenset[Gap] = frozenset()
    namespaces: bool = False
    """Each run gets its own temporary folders, processes and ports."""
    layered: bool = False
    """Overlays can be mounted on the tools' folders, so that writes there are thrown away."""
    landlock: int = 0
    """Landlock's version, if it is used."""
    seccomp: bool = False

    def sharing(self, policy: Policy) -> Sharing:
        if policy.network or policy.writable or self.gaps & {Gap.WRITES, Gap.NETWORK}:
            return Sharing.SERVICES
        return Sharing.NOTHING if self.namespaces else Sharing.SCRATCH

    def warning(self, policy: Policy) -> str | None:
        """What a command could do that it did not ask for."""
        gaps = [
            gap for gap in Gap if gap in self.gaps and (gap, policy.network) != (Gap.NETWORK, 1)
        ]
        if not gaps:
            return None
        said = " and ".join(filter(None, [", ".join(gaps[:-1]), gaps[-1]]))
        return f"Here the sandbox cannot be enforced in full, so a check can {said}."


def connection_rules(
    enforcement: Enforcement, policy: Policy, access: Access
) -> tuple[bool, list[str]] | None:
    """The value of `Launch.connections`: None if the supervisor need not filter them."""
    if policy.network or not enforcement.seccomp:
        return None
    own = [str(path) for path, level in access.rules.items() if level is Level.WRITE]
    return enforcement.namespaces, own
