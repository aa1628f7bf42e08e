"""The policy as a profile for `sandbox-exec`, on macOS."""

import re
import subprocess
from pathlib import Path

from assay.sandbox.policy.access import Access, Level

PROGRAM = "/usr/bin/sandbox-exec"
NETSTAT = "/usr/sbin/netstat"

_ALWAYS = """(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))\
(allow process-exec (with no-sandbox) (literal "/bin/ps") (literal "/usr/bin/top"))"""
"""Seatbelt refuses setuid programs, such as `ps`, unless they may run outside it."""
_NO_NETWORK = """(deny network-outbound)(allow network-outbound (remote ip "localhost:*"))"""
_NO_KEYCHAIN = """(deny mach-lookup (global-name "com.apple.SecurityServer"))"""


def wrapper(access: Access, *, network: bool) -> tuple[str, ...]:
    """The last rule that matches decides. Paths are parameters, so they need no quoting."""
    words, profile = [PROGRAM], _ALWAYS
    # Checking a server's certificate goes through the service that also holds the keychain.
    profile += "" if network else _NO_KEYCHAIN + _NO_NETWORK
    for number, (path, level) in enumerate(sorted(access.rules.items())):
        words += ["-D", f"P{number}={path}"]
        place = f'(subpath (param "P{number}"))'
        if level is Level.HIDDEN:
            # Folders can still be listed, since tools search those above their own.
            profile += f"(deny file-read-data (require-all {place} (vnode-type REGULAR-FILE)))"
        else:
            profile += f"(allow file-read-data {place})"
        profile += f"({'allow' if level >= Level.CACHE else 'deny'} file-write* {place})"
        if level is Level.WRITE:
            profile += f"(allow network-outbound (remote unix-socket {place}))"
    for port in () if network else served_ports():
        profile += f'(deny network-outbound (remote ip "localhost:{port}"))'
    return (*words, "-p", profile)


def served_ports() -> list[int]:
    """Seatbelt cannot tell whose a server is, so those that are there before the run are denied."""
    table = subprocess.run([NETSTAT, "-an"], input=b"", capture_output=True, check=True, timeout=20)
    rows = re.findall(rb"(?m)^(?:tcp|udp)\S* +\d+ +\d+ +\S+\.(\d+) +\*\.\*", table.stdout)
    return sorted(set(map(int, rows)))


def shared_temporary_folders(temporary: Path) -> list[Path]:
    """Apple's tools ask the system for these, whatever TMPDIR says."""
    return [temporary.parent] if temporary.is_relative_to("/private/var/folders") else []
