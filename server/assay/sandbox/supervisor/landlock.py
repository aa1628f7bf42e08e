"""Landlock: the kernel denies a process, and its descendants, all files but those it is granted."""

import os
import stat
import struct
import sys

from .libc import call, forbid_new_privileges

assert sys.platform == "linux"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE, _READ, _TRUNCATE = 0x2, 0x4, 0x4000
_CHANGE_ENTRIES = 0x3FF0
"""Removing, making and moving the entries of a folder."""
_SCOPE_SIGNALS = 0x2


def version() -> int:
    """0 where the kernel has no Landlock, or a container hides it."""
    try:
        return call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def restrict(abi: int, readable: list[str], writable: list[str]) -> None:
    """Grant these trees and no others. Every folder can still be listed."""
    on_files = _READ | _WRITE | (_TRUNCATE if abi >= 3 else 0)
    everything = on_files | _CHANGE_ENTRIES
    handled = struct.pack("QQQ", everything, 0, _SCOPE_SIGNALS if abi >= 6 else 0)
    ruleset = call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for paths, granted in ((readable, _READ), (writable, everything)):
        for path in paths:
            try:
                handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:
                continue
            is_folder = stat.S_ISDIR(os.fstat(handle).st_mode)
            rule = struct.pack("=Qi", granted if is_folder else granted & on_files, handle)
            call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
            os.close(handle)
    forbid_new_privileges()
    call("syscall", _RESTRICT_SELF, ruleset, 0)
