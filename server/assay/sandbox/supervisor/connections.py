"""Letting a command reach the servers that it started itself, and no others."""

import _socket
import errno
import os
import stat
import struct
import sys
import time

from . import seccomp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

assert sys.platform == "linux"

_USER_DATABASES = ("/run/nscd/", "/run/systemd/userdb/", "/var/lib/sss/pipes/nss")
"""Through these the C library looks up the user's own name."""
_DNS, _LISTENING = 53, b"0A"
_REMEMBERED_SECONDS = 1
_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"


class Connections:
    """Answers the held calls that name an address, and reports what it refuses."""

    def __init__(
        self, own_network: bool, own_folders: list[str], report: "Callable[[str, str], None]"
    ) -> None:
        """In a network of its `own`, a command reaches no port anyway, and is only watched."""
        self._own_network, self._report = own_network, report
        self._own_folders = tuple(f"{folder}/" for folder in own_folders)
        self._sockets: set[bytes] = set()
        self._names: set[str] = set()
        self._checked: dict[int, float] = {}

    def answers(self) -> "dict[str, seccomp.Answer]":
        if self._own_network:
            return {"bind": self._answer, "connect": self._answer}
        sending = dict.fromkeys(("bind", "connect", "sendto", "sendmsg", "sendmmsg"), self._answer)
        # What goes through io_uring is no system call. Programs do without it, as in Docker.
        return {**sending, "io_uring_setup": lambda *_: errno.ENOSYS}

    def _answer(self, call: str, process: int, arguments: tuple[int, ...]) -> int:
        try:
            address = _address(call, process, arguments)
            link = os.readlink(os.fsencode(f"/proc/{process}/fd/{arguments[0]}"))
        except OSError:
            # Some programs, such as key agents, forbid a look at themselves.
            return 0 if self._own_network or call == "bind" else errno.EACCES
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == _socket.AF_UNIX:
            return self._unix(call, process, address[2:])
        if family not in (_socket.AF_INET, _socket.AF_INET6):
            return 0
        self._sockets.add(link.removeprefix(b"socket:[")[:-1])
        if call == "bind":
            return 0
        host = address[4:8] if family == _socket.AF_INET else address[8:24]
        port = int.from_bytes(address[2:4])
        error = self._internet(process, host.removeprefix(_IPV4_IN_IPV6), port)
        return 0 if self._own_network else error

    def _unix(self, call: str, process: int, written: bytes) -> int:
        if is_abstract := written[:1] in (b"\0", b""):
            name = f"@{os.fsdecode(written[1:])}"
        else:
            path = os.fsdecode(written.partition(b"\0")[0])
            name = os.path.realpath(os.path.join(os.readlink(f"/proc/{process}/cwd"), path))
        if call == "bind":
            if is_abstract or not os.path.exists(f"/proc/{process}/root{name}"):
                self._names.add(name)
            return 0
        if name in self._names or f"{name}/".startswith(self._own_folders + _USER_DATABASES):
            return 0
        if is_abstract:
            return 0 if self._own_network else errno.ECONNREFUSED
        if not (os.path.exists(name) and stat.S_ISSOCK(os.stat(name).st_mode)):
            return 0
        self._report("socket", name)
        return errno.ECONNREFUSED

    def _internet(self, process: int, host: bytes, port: int) -> int:
        family = _socket.AF_INET if len(host) == 4 else _socket.AF_INET6
        name = _socket.inet_ntop(family, host)
        if not _is_this_machine(family, name):
            self._report("remote", "" if port == _DNS else f"{name} port {port}")
            return errno.ENETUNREACH
        if time.monotonic() < self._checked.get(port, 0):
            return 0
        servers = _servers_on(port)
        if servers - self._sockets or (port == _DNS and not servers):
            if port == _DNS:
                self._report("remote", "")
            elif not (self._own_network and _servers_on(port, process)):
                self._report("local", str(port))
            return errno.ECONNREFUSED
        if servers or self._own_network:
            self._checked[port] = time.monotonic() + _REMEMBERED_SECONDS
        return 0


def _address(call: str, process: int, arguments: tuple[int, ...]) -> bytes:
    if call.endswith("msg"):
        pointer, size = struct.unpack("PI", seccomp.read(process, arguments[1], 12))
    else:
        pointer, size = arguments[4:6] if call == "sendto" else arguments[1:3]
    return seccomp.read(process, pointer, min(size & 0xFFFFFFFF, 128)) if pointer else b""


def _is_this_machine(family: int, host: str) -> bool:
    probe = _socket.socket(family, _socket.SOCK_DGRAM)
    try:
        probe.bind((host, 0))
    except OSError:
        return False
    finally:
        probe.close()
    first = _socket.inet_pton(family, host)[0]
    # Multicast and broadcast addresses can be bound too.
    return first < 224 if family == _socket.AF_INET else first != 0xFF


def _servers_on(port: int, process: int | str = "self") -> set[bytes]:
    """The sockets, by inode, that listen on this port in the network that a process is in."""
    found, suffix = set(), b":%04X" % port
    for table in ("tcp", "tcp6", "udp", "udp6"):
        if os.path.exists(file := f"/proc/{process}/net/{table}"):
            with open(file, "rb", buffering=256) as rows:
                for row in map(bytes.split, rows):
                    if row[0] == b"sl":
                        continue
                    # The sockets that listen come first, and the rest are slow to list.
                    if table.startswith("tcp") and row[3] != _LISTENING:
                        break
                    if row[1].endswith(suffix):
                        found.add(row[9])
    return found
