"""Keeping the files that a check's `artifacts` names, beside the journals."""

import marshal
import re
import tempfile
import threading
import weakref
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from assay.core.text import listed
from assay.sandbox.files import modified
from assay.sandbox.written_files import ARTIFACT_LIMITS
from assay.store.journal import artifacts_folder
from assay.system.folders import make_private
from assay.system.removal import remove
from assay.verdicts.verdict import Verdict
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot

_VERDICTS_KEPT = 3


class RunArtifacts:
    """One run's artifacts, in a nameless file: most runs are never shown, and many are cached."""

    def __init__(self, files: Mapping[str, bytes | None]) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.write(marshal.dumps(dict(files)))

    def read(self) -> dict[str, bytes | None]:
        with self._lock:
            self._file.seek(0)
            return dict(marshal.loads(self._file.read()))


class ArtifactStore(NamedTuple):
    """A place for the artifacts of the last few verdicts on one tree."""

    secrets: Secrets
    owner: str
    """A task's id, with whose journal they go, or the name of a command that has no task."""
    tree: str = "files"

    def keep(
        self, verdict: Verdict, snapshot: Snapshot, spools: Mapping[str, RunArtifacts]
    ) -> Verdict:
        """The verdict, with the files of each check, by its name, kept and listed. It blocks."""
        self.secrets.learn(snapshot.files, {})
        artifact_store = artifacts_folder(snapshot.root, self.owner)
        checks, warnings = list(verdict.checks), list(verdict.warnings)
        try:
            older = sorted(
                make_private(artifact_store).glob(f"{self.tree}-*"), key=modified, reverse=True
            )
            for folder in older[_VERDICTS_KEPT - 1 :]:
                remove(folder)
            batch = Path(tempfile.mkdtemp(prefix=f"{self.tree}-", dir=artifact_store))
            for number, check in enumerate(checks):
                files = spools[check.name].read() if check.name in spools else {}
                folder = batch / f"{number + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', check.name)[:40]}"
                kept = [
                    self._write(folder / path, data)
                    for path, data in sorted(files.items())
                    if data is not None and not self.secrets.hides(path)
                ]
                checks[number] = replace(check, artifacts=tuple(kept))
                if left := [path for path, data in files.items() if data is None]:
                    warnings.append(
                        f"A check keeps at most {ARTIFACT_LIMITS} of artifacts, so {check.name} "
                        f"did not keep {listed(left)}."
                    )
        except OSError as error:
            warnings.append(f"Artifacts could not be kept in {artifact_store}: {error.strerror}.")
        return replace(verdict, checks=tuple(checks), warnings=tuple(warnings))

    def _write(self, file: Path, data: bytes) -> str:
        if b"\0" not in data:
            text = self.secrets.redact(data.decode("utf-8", "surrogateescape"))
            data = text.encode("utf-8", "surrogateescape")
        (make_private(file.parent) / file.name).write_bytes(data)
        return str(file)


def workspace_path(artifact: str) -> str:
    """Where the check wrote a kept file, from the root."""
    return re.sub(r"^.*?\.artifacts/[^/]+/[^/]+/", "", Path(artifact).as_posix())
