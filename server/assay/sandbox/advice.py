"""What `assay doctor` says about isolation: what is enforced here, and how to get more."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from assay.sandbox.policy.policy import Enforcement, Policy
from assay.system.programs import find_program

_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_FROM_CONDA = "micromamba create -p ~/.local/bubblewrap -c conda-forge 'bubblewrap>=0.11'"


def on_installing() -> str:
    # Ubuntu's own is 0.6 in 22.04 and 0.9 in 24.04, and cannot mount overlays.
    install = (
        "Install bubblewrap 0.11 or later. Ubuntu 22.04 and 24.04 have only older ones, so there "
        f"run `{_FROM_CONDA}` and `sudo install ~/.local/bubblewrap/bin/bwrap /usr/local/bin`."
    )
    return f"{install} {_on_apparmor('/usr/local/bin/bwrap')}" if _is_restricted() else install


def on_failure(cause: str) -> str:
    """Why bubblewrap could not mount the overlay, with the remedy."""
    if "Unknown option" in cause:
        return f"this bubblewrap is too old to mount overlays. {on_installing()}"
    if "overlay" in cause:
        remedy = "It needs Linux 5.11 or later, and a workspace on a local file system."
    elif _is_restricted():
        remedy = _on_apparmor(os.path.realpath(find_program("bwrap") or "/usr/bin/bwrap"))
    else:
        remedy = (
            "Allow unprivileged user namespaces. In a container, use a seccomp profile that "
            "permits them."
        )
    return f"bubblewrap could not mount the overlay ({cause}). {remedy}"


def on_enforcement(enforcement: Enforcement) -> str:
    """What the sandbox does here."""
    if warning := enforcement.warning(Policy()):
        return (
            f"{warning} So checks run one at a time, never start early, and gather evidence only "
            "if you ask. For code that you do not trust, run Assay in a container."
        )
    sharing = "" if enforcement.namespaces else " Runs share /tmp and ports, so they take turns."
    return f"Checks cannot change your files, read your credentials or reach your servers.{sharing}"


def _on_apparmor(bwrap: str) -> str:
    profile = f'abi <abi/4.0>, profile assay-bwrap "{bwrap}" flags=(unconfined) {{ userns, }}'
    file = "/etc/apparmor.d/assay-bwrap"
    return (
        "AppArmor restricts user namespaces here. To let bubblewrap use them, run "
        f"`echo {shlex.quote(profile)} | sudo tee {file} && sudo apparmor_parser -r {file}`."
    )


def _is_restricted() -> bool:
    with suppress(OSError):
        return _APPARMOR.read_text().strip() == "1"
    return False
