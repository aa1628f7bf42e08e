"""Giving a command its own mounts, processes and network, where bubblewrap is not used.

It takes the same steps that the overlay gives bubblewrap, and needs Linux 5.12.
"""

import _socket
import fcntl
import os
import struct
import sys

from .libc import call

assert sys.platform == "linux"

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = (1 << n for n in (17, 27, 28, 29, 30))
_NO_SETUID_NOR_DEVICES, _BIND, _RECURSIVE, _PRIVATE = 0x6, 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_FLAGS, _UP = 0x8914, 0x41
_SET_DEATH_SIGNAL, _DROP_CAPABILITY, _KILL = 1, 24, 9
_SHARED_MEMORY = "/dev/shm"


def enter(steps: list[tuple[str, str, str]], network: bool) -> None:
    """Enter new namespaces.

    This returns in a child process, while the calling process waits and exits with the child's
    status.
    """
    user, group = os.getuid(), os.getgid()
    kinds = _NEW_USERS | _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS
    call("unshare", kinds if network else kinds | _NEW_NETWORK)
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{user} {user} 1")
    _write("/proc/self/gid_map", f"{group} {group} 1")
    if not network:
        probe = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
        fcntl.ioctl(probe.fileno(), _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    _fork_and_wait()
    # When PID 1 dies, the whole namespace is killed. PID 1 ignores signals, so the command runs in
    # a further child.
    call("prctl", _SET_DEATH_SIGNAL, _KILL, 0, 0, 0)
    _lay_out(steps)
    _fork_and_wait()
    os.setsid()
    # Or else root would have the right to undo the mounts.
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            call("prctl", _DROP_CAPABILITY, capability, 0, 0, 0)


def _lay_out(steps: list[tuple[str, str, str]]) -> None:
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)
    # A step may cover the source of a later one.
    sources = {
        source: f"/proc/self/fd/{os.open(source, os.O_PATH)}"
        for kind, source, _ in steps
        if kind in ("bind", "ro-bind", "tmp-overlay") and os.path.exists(source)
    }
    _set_read_only("/", True)
    _mount("proc", "/proc", "proc", _NO_SETUID_NOR_DEVICES)
    _mount("tmpfs", _SHARED_MEMORY, "tmpfs", _NO_SETUID_NOR_DEVICES)
    layers = f"/proc/self/fd/{os.open(_SHARED_MEMORY, os.O_PATH)}"
    _mount("tmpfs", _SHARED_MEMORY, "tmpfs", _NO_SETUID_NOR_DEVICES)
    for number, (kind, source, target) in enumerate(steps):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if kind == "symlink":
            os.symlink(source, target)
        elif kind in ("dir", "tmpfs"):
            os.makedirs(target, exist_ok=True)
            if kind == "tmpfs":
                _mount("tmpfs", target, "tmpfs", _NO_SETUID_NOR_DEVICES)
        elif source in sources:
            _attach(kind, sources[source], target, f"{layers}/{number}")


def _attach(kind: str, source: str, target: str, layer: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.close(os.open(target, os.O_CREAT))
    if kind == "tmp-overlay":
        os.makedirs(f"{layer}/upper")
        os.mkdir(f"{layer}/work")
        options = f"lowerdir={source},upperdir={layer}/upper,workdir={layer}/work,userxattr"
        _mount("overlay", target, "overlay", _NO_SETUID_NOR_DEVICES, options)
    else:
        _mount(source, target, "", _BIND | _RECURSIVE)
        _set_read_only(target, kind == "ro-bind")


def _mount(source: str, target: str, system: str, flags: int, options: str = "") -> None:
    words = map(os.fsencode, (source, target, system))
    try:
        call("mount", *words, flags, options.encode())
    except OSError as error:
        raise OSError(error.errno, f"cannot mount {system or 'a folder'} on {target}") from None


def _set_read_only(path: str, wanted: bool) -> None:
    """Mounts below a writable one stay read-only."""
    change = struct.pack("QQQQ", _READ_ONLY * wanted, _READ_ONLY * (not wanted), 0, 0)
    depth = _AT_RECURSIVE if wanted else 0
    call("syscall", _MOUNT_SETATTR, _AT_CWD, os.fsencode(path), depth, change, len(change))


def _fork_and_wait() -> None:
    """Fork. Only the child returns."""
    if child := os.fork():
        ended = status = 0
        while ended != child:
            ended, status = os.wait()
        code = os.waitstatus_to_exitcode(status)
        os._exit(code if code >= 0 else 128 - code)


def _write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(text.encode())
