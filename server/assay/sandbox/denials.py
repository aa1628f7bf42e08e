"""Telling from a run that the sandbox stopped something, and what would allow it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.config.sizes import format_size
from assay.core.text import listed, one_line
from assay.sandbox.policy.access import Access, Level
from assay.sandbox.policy.limits import Limits
from assay.sandbox.process import ProcessResult
from assay.sandbox.supervisor.watchdog import MAX_PROCESSES

_REFUSED = re.compile(
    r"(?i)connection refused|ECONNREFUSED|could ?n.t connect|failed to connect|cannot connect"
    r"|connect\b.{0,80}(?:not permitted|EPERM|no such file|ENOENT)"
)
_OFFLINE = re.compile(
    r"(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|failure in name resolution"
    r"|name or service not known|nodename nor servname|could ?n.t resolve host|dns error"
    r"|dial (?:tcp|udp)|fetch failed"
)
_NOT_WRITTEN = re.compile(r"(?i)read-only file|EROFS|permission denied|EACCES|not permitted|EPERM")
_NOT_FOUND = re.compile(
    r"(?i)no such file|ENOENT|not ?found|can.?(?:no)?t (?:find|open|read)|not exist"
    r"|\.exists|is_file|failed to (?:read|load|open)"
)
_PATH = re.compile(r"""(?<=['"`‘])/[^'"`’\n]+|(?<![\w./:-])/[^\s'"`’:,;()\[\]]+""")
_LONG_SOCKET = re.compile(
    r"(?i)AF_UNIX path too long|shorter than SUN_LEN|listen (?:EINVAL|ENAMETOOLONG).*/"
    r"|listen unix /.*invalid argument|socket path.{0,200}too long"
)
_MAX_LINES = 200


@dataclass(frozen=True)
class Denial:
    """Something that the sandbox kept a command from doing."""

    cause: str
    """A sentence, without its full stop."""
    setting: str = ""
    """The key of a check that would allow it, if one would."""
    value: str = ""
    """The path or the size to give that key."""
    certain: bool = True
    """Whether the command would have fared differently outside the sandbox."""

    def line(self, check: str) -> str:
        """The cause and the remedy."""
        if not self.setting:
            return f"{self.cause}."
        change = {
            "network": "set `network = true` on",
            "readable": f'add "{self.value}" to `readable` of',
            "writable": f'add "{self.value}" to `writable` of',
        }.get(self.setting, f'set `{self.setting} = "{self.value}"` on')
        remedy = f"If that is wanted, {change} the check {check} in assay.toml."
        if self.setting == "network" and self.certain:
            remedy += " If it changes your data, add a `setup` that makes a database for each run."
        return f"{self.cause}. {remedy}"

    def action(self, check: str) -> str | None:
        """The title of a button that carries out the remedy."""
        return {
            "": None,
            "network": f"Allow {check} to use the network",
            "readable": f"Allow {check} to read {self.value}",
            "writable": f"Allow {check} to write to {self.value}",
        }.get(self.setting, f"Raise the {self.setting} limit of {check} to {self.value}")


@dataclass(frozen=True)
class Observed:
    """What the sandbox knows of one run."""

    ending: ProcessResult
    limits: Limits
    access: Access | None
    """None where files are not guarded."""
    home: str
    offline: bool
    """The network was denied."""
    watched: bool
    """The supervisor saw the command's connections."""
    is_copy: bool
    to_workspace: Callable[[str], str]

    def denial(self, said: str, *, failed: bool, skipped: bool = False) -> Denial | None:
        """The likeliest cause of a run's failure or skipped tests. `said` is its output."""
        if limit := _past_limit(self.ending, self.limits):
            return limit
        if not failed:
            return _local_server(self.ending.refused) if skipped else None
        said = self.to_workspace(said)
        found = self._network(said) if self.offline else None
        if found and found.certain:
            return found
        return next(self._files(said), None) or self._long_socket(said) or found

    def _network(self, said: str) -> Denial | None:
        refused = self.ending.refused
        if local := _local_server(refused):
            return local
        if _REFUSED.search(said) and (sockets := refused.get("socket")):
            cause = f"The sandbox blocked a connection to your server at {listed(sockets)}"
            return Denial(cause, "network", "true")
        if _OFFLINE.search(said) and ("remote" in refused or not self.watched):
            return Denial("The sandbox blocked access to the network", "network", "true", False)
        if _REFUSED.search(said) and not self.watched:
            cause = "The sandbox blocks connections to servers that a check did not start"
            return Denial(cause, "network", "true", False)
        return None

    def _files(self, said: str) -> Iterator[Denial]:
        lines = (line[:2000] for line in said.split("\n") if "/" in line)
        signs = (line for line in lines if _NOT_WRITTEN.search(line) or _NOT_FOUND.search(line))
        for line in list(dict.fromkeys(signs))[:_MAX_LINES]:
            for path in _PATH.findall(line):
                if found := self._file(Path(os.path.realpath(path.rstrip("."))), line):
                    yield found

    def _file(self, path: Path, line: str) -> Denial | None:
        if self.access is None or path.is_relative_to("/proc") or path.is_relative_to("/dev"):
            return None
        level, exists = self.access.level(path), os.access(path, os.R_OK)
        if level is Level.HIDDEN and exists:
            if self.access.is_sealed(path):
                return Denial("The sandbox hid Assay's own files, which no check may read")
            if path.is_file() or path not in self.access.rules:
                name = self._short(path)
                return Denial(f"The sandbox hid {name}", "readable", name)
        target = path if exists else next(filter(os.path.exists, path.parents))
        is_guarded = level < Level.CACHE and not self.access.is_sealed(path)
        if is_guarded and _NOT_WRITTEN.search(line) and _could_write(target, path):
            cause = f"The sandbox blocked a write to {self._short(path)}"
            if any(map(path.is_relative_to, self.access.project)):
                return Denial(f"{cause}. Checks must write to the project by relative paths")
            return Denial(cause, "writable", self._short(path if path.is_dir() else path.parent))
        return None

    def _long_socket(self, said: str) -> Denial | None:
        if not (self.is_copy and _LONG_SOCKET.search(said)):
            return None
        return Denial(
            "The path of a Unix socket is too long in Assay's copy of the project. Put the socket "
            "in the temporary folder, or set XDG_CACHE_HOME to a short path such as /var/tmp/c"
        )

    def _short(self, path: Path) -> str:
        home = Path(os.path.realpath(self.home))
        inside = self.home and home != home.parent and path.is_relative_to(home)
        return one_line(str("~" / path.relative_to(home) if inside else path), 300)


def _could_write(target: Path, path: Path) -> bool:
    """Whether the write would have worked outside the sandbox.

    Executables are excluded: an error line usually names one as the program that failed, not as the
    file that it wrote.
    """
    return os.access(target, os.W_OK) and not (path.is_file() and os.access(path, os.X_OK))


def _local_server(refused: Mapping[str, list[str]]) -> Denial | None:
    if not (ports := refused.get("local")):
        return None
    servers = listed(f"localhost:{port}" for port in ports)
    return Denial(
        f"The sandbox blocked a connection to your server at {servers}", "network", "true"
    )


def _past_limit(ending: ProcessResult, limits: Limits) -> Denial | None:
    if ending.limit in ("memory", "disk"):
        size = limits.memory if ending.limit == "memory" else limits.disk
        cause = (
            f"The sandbox stopped the command at its {ending.limit} limit of {format_size(size)}"
        )
        return Denial(cause, ending.limit, format_size(2 * size))
    if ending.limit == "machine":
        return Denial("The sandbox stopped the command, since the machine was almost out of memory")
    if ending.limit:
        return Denial(
            f"The sandbox stopped the command at its limit of {MAX_PROCESSES:,} processes"
        )
    return None
