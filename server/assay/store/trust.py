"""The commands that the user has trusted, for each workspace.

Each grant is a file of its own, named by a digest of all that it covers, so that two processes
never overwrite each other's grants.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from assay.config.settings import Check, CommandLine
from assay.core.errors import AssayError
from assay.system.folders import make_private, state_folder, workspace_key
from assay.workspace.worktrees import same_in_other_worktrees

FORMAT_VERSION = 1


class Trust:
    def __init__(self, root: Path) -> None:
        self._root = root

    def untrusted(self, checks: Iterable[Check]) -> tuple[Check, ...]:
        """The checks that are trusted neither here nor in another worktree of this repository."""
        left = [check for check in checks if not self._covers(check)]
        others = [Trust(root) for root in same_in_other_worktrees(self._root)] if left else []
        return tuple(check for check in left if not any(each._covers(check) for each in others))

    def trust(self, checks: Iterable[Check]) -> None:
        for check in checks:
            self._grant(_definition(check))

    def remembers(self, command: str) -> bool:
        """Whether the model may run exactly this command without asking."""
        return self._file({"command": command}).exists()

    def remember(self, command: str) -> None:
        self._grant({"command": command})

    def remembered(self) -> list[str]:
        return self._granted("command")

    def hosts(self) -> list[str]:
        """The hosts whose pages the model may read without asking."""
        return self._granted("host")

    def allow_host(self, host: str) -> None:
        self._grant({"host": host})

    def _granted(self, kind: str) -> list[str]:
        grants = []
        for file in sorted(self._file({}).parent.glob("*.json")):
            with suppress(OSError, ValueError):
                grants.append(json.loads(file.read_bytes()))
        return [grant[kind] for grant in grants if kind in grant]

    def allows_isolated(self) -> bool:
        """Whether the model may run any command that cannot reach the network or the files."""
        return self._file({"commands": "isolated"}).exists()

    def allow_isolated(self) -> None:
        self._grant({"commands": "isolated"})

    def allows_install(self, command: CommandLine) -> bool:
        """Whether the model may install a draft's dependencies with this command without asking."""
        return self._file({"install": command}).exists()

    def allow_install(self, command: CommandLine) -> None:
        self._grant({"install": command})

    def _covers(self, check: Check) -> bool:
        return self._file(_definition(check)).exists()

    def _grant(self, grant: dict[str, object]) -> None:
        file = self._file(grant)
        record = {"version": FORMAT_VERSION, "root": str(self._root), **grant}
        try:
            make_private(file.parent)
            file.touch(mode=0o600)
            file.write_text(json.dumps(record, indent=2) + "\n", "utf-8")
        except OSError as error:
            raise AssayError(
                f"Trust could not be stored in {file.parent}: {error.strerror}. "
                "Make that folder writable, or set XDG_STATE_HOME."
            ) from error

    def _file(self, grant: dict[str, object]) -> Path:
        digest = hashlib.sha256(json.dumps(grant, sort_keys=True).encode()).hexdigest()
        return state_folder() / "trust" / workspace_key(self._root) / f"{digest}.json"


def _definition(check: Check) -> dict[str, object]:
    """The parts of a check that trust covers.

    The optional ones are omitted when empty, so that older grants still match.
    """
    optional = {
        "writable": check.writable,
        "readable": check.readable,
        "setup": check.setup,
        "teardown": check.teardown,
    }
    return {key: value for key, value in optional.items() if value} | {
        "run": check.run,
        "env": dict(check.env),
        "cwd": check.cwd,
        "network": check.network,
        "fix": check.fix,
    }
