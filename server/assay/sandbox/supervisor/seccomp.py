"""seccomp: the kernel holds some of a command's system calls until the supervisor has answered.

This guards against accidents. A program that changes an argument while its call is held, or that
uses another architecture's calls, gets past it.
"""

import _thread
import ctypes
import errno
import os
import struct
import sys

from .libc import call, forbid_new_privileges

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    Answer = Callable[[str, int, tuple[int, ...]], int]
    """From a call's name, process and arguments to its error number, or 0 to let it go ahead."""

assert sys.platform == "linux"

# fmt: off
_ARCHITECTURES = {
    "x86_64": (0xC000003E, {
        "seccomp": 317, "connect": 42, "sendto": 44, "sendmsg": 46, "sendmmsg": 307, "bind": 49,
        "io_uring_setup": 425, "truncate": 76, "chmod": 90, "fchmod": 91, "fchmodat": 268,
        "fchmodat2": 452, "chown": 92, "fchown": 93, "lchown": 94, "fchownat": 260,
        "utimensat": 280,
    }),
    "aarch64": (0xC00000B7, {
        "seccomp": 277, "connect": 203, "sendto": 206, "sendmsg": 211, "sendmmsg": 269, "bind": 200,
        "io_uring_setup": 425, "truncate": 45, "fchmod": 52, "fchmodat": 53, "fchmodat2": 452,
        "fchown": 55, "fchownat": 54, "utimensat": 88,
    }),
}
# fmt: on
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _HOLD = 0x7FFF0000, 0x7FC00000
_SET_FILTER, _NEW_LISTENER, _ALLOW_SPECULATION, _DEAF_WHILE_HELD = 1, 0x8, 0x4, 0x20
_RECEIVE, _SEND, _GO_AHEAD = 0xC0502100, 0xC0182101, 1


def hold(answers: "Mapping[str, Answer]") -> None:
    """Hold the named calls of this thread and its future children. Raises OSError."""
    machine = os.uname().machine
    if machine not in _ARCHITECTURES:
        raise OSError(errno.ENOSYS, f"the system calls of {machine} are not known")
    architecture, numbers = _ARCHITECTURES[machine]
    names = {numbers[name]: name for name in answers if name in numbers}
    code = _filter(architecture, names)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(code))
    listener: list[int] = []
    (ready := _thread.allocate_lock()).acquire()
    # A thread that starts after the filter would have its own calls held.
    _thread.start_new_thread(_serve, (ready, listener, names, answers))
    forbid_new_privileges()
    flags = _NEW_LISTENER | _ALLOW_SPECULATION
    install = ("syscall", numbers["seccomp"], _SET_FILTER)
    try:
        listener.append(call(*install, flags | _DEAF_WHILE_HELD, program))
    except OSError:
        # That flag came with Linux 5.19.
        listener.append(call(*install, flags, program))
    ready.release()


def read(process: int, address: int, size: int) -> bytes:
    """Up to `size` bytes of a held process's memory. Raises OSError."""
    memory = os.open(f"/proc/{process}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    finally:
        os.close(memory)


def _filter(architecture: int, names: dict[int, str]) -> "ctypes.Array[ctypes.c_char]":
    allow, hold = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _HOLD)
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), allow, (_LOAD, 0, 0, 0)]
    for number, name in names.items():
        # On a connected socket `sendto` has no address, and the length of that is argument 5.
        unless_connected = [(_LOAD, 0, 0, 16 + 5 * 8), (_IF_EQUAL, 0, 1, 0), allow]
        block = [*(unless_connected if name == "sendto" else []), hold]
        steps += [(_IF_EQUAL, 0, len(block), number), *block]
    code = b"".join(struct.pack("HBBI", *step) for step in (*steps, allow))
    return ctypes.create_string_buffer(code, len(code))


def _serve(
    ready: "_thread.LockType",
    listener: list[int],
    names: dict[int, str],
    answers: "Mapping[str, Answer]",
) -> None:
    ready.acquire()
    while True:
        request = ctypes.create_string_buffer(80)
        try:
            call("ioctl", listener[0], _RECEIVE, request)
            key, process, number, *arguments = struct.unpack("QI4xi12x6Q", request.raw)
            error = _answer(answers[names[number]], names[number], process, tuple(arguments))
            reply = struct.pack("QqiI", key, 0, -error, 0 if error else _GO_AHEAD)
            call("ioctl", listener[0], _SEND, reply)
        except OSError:
            # The process was interrupted or ended while it waited.
            continue


def _answer(answer: "Answer", name: str, process: int, arguments: tuple[int, ...]) -> int:
    try:
        return answer(name, process, arguments)
    except Exception:
        # A call that cannot be understood is refused. One with no answer would wait for ever.
        return errno.EACCES
