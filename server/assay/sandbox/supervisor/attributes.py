"""Guarding what Landlock does not: files' modes, owners and times, and before Linux 6.2, sizes."""

import errno
import os

from . import seccomp

_AT_CWD, _NO_FOLLOW, _LONGEST_PATH = 2**32 - 100, 0x100, 4096
_CALLS: dict[str, tuple[int | None, int | None, int | None]] = {
    "truncate": (None, 0, None),
    "chmod": (None, 0, None),
    "chown": (None, 0, None),
    "lchown": (None, 0, None),
    "fchmod": (0, None, None),
    "fchown": (0, None, None),
    "fchmodat": (0, 1, None),
    "fchmodat2": (0, 1, 3),
    "fchownat": (0, 1, 4),
    "utimensat": (0, 1, 3),
}
"""Which of a call's arguments are its file descriptor, its path and its flags."""


def answers(writable: list[str]) -> "dict[str, seccomp.Answer]":
    allowed = tuple(f"{path}/" for path in writable)

    def answer(call: str, process: int, arguments: tuple[int, ...]) -> int:
        try:
            file = _file(call, process, arguments)
        except OSError:
            return 0
        # A pipe or a deleted file has a name that leads nowhere.
        return errno.EACCES if os.path.lexists(file) and not f"{file}/".startswith(allowed) else 0

    return dict.fromkeys(_CALLS, answer)


def _file(call: str, process: int, arguments: tuple[int, ...]) -> str:
    descriptor, pointer, flags = (None if at is None else arguments[at] for at in _CALLS[call])
    descriptor = _AT_CWD if descriptor is None else descriptor & 0xFFFFFFFF
    start = f"/proc/{process}/" + ("cwd" if descriptor == _AT_CWD else f"fd/{descriptor}")
    written = seccomp.read(process, pointer, _LONGEST_PATH) if pointer else b""
    path = os.fsdecode(written.partition(b"\0")[0]).replace("/proc/self/", f"/proc/{process}/")
    if not path:
        return os.readlink(start)
    folder, name = os.path.split(os.path.join(start, path))
    if (call == "lchown" or (flags or 0) & _NO_FOLLOW) and name not in ("", ".", ".."):
        return os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(os.path.join(folder, name))
