"""Keeping the files that a check's `artifacts` names, beside the journals."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from assay.core.text import listed
from assay.sandbox.files import modified
from assay.sandbox.written_files import ARTIFACT_LIMITS
from assay.store.journal import artifacts_folder
from assay.system.folders import make_private
from assay.system.removal import remove
from assay.verdicts.runs import Run
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot

_VERDICTS_KEPT = 3


class ArtifactStore(NamedTuple):
    """A place for the artifacts of the last few verdicts on one tree."""

    secrets: Secrets
    owner: str
    """The id of the task whose journal they are stored with, or a taskless command's name."""
    tree: str = "files"

    def keep(self, tree: Snapshot, runs: Sequence[Run]) -> tuple[list[Run], list[str]]:
        """Save the runs' artifacts.

        Returns the runs with the saved paths, and any warnings. It blocks.
        """
        self.secrets.learn(tree.files, {})
        store, kept, warnings = artifacts_folder(tree.root, self.owner), list(runs), []
        try:
            older = sorted(make_private(store).glob(f"{self.tree}-*"), key=modified, reverse=True)
            for folder in older[_VERDICTS_KEPT - 1 :]:
                remove(folder)
            batch = Path(tempfile.mkdtemp(prefix=f"{self.tree}-", dir=store))
            for number, run in enumerate(runs):
                files, name = run.artifacts.read() if run.artifacts else {}, run.result.name
                folder = batch / f"{number + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40]}"
                paths = [
                    self._write(folder / path, data)
                    for path, data in sorted(files.items())
                    if data is not None and not self.secrets.hides(path)
                ]
                kept[number] = run._replace(result=replace(run.result, artifacts=tuple(paths)))
                if left := [path for path, data in files.items() if data is None]:
                    warnings.append(
                        f"A check keeps at most {ARTIFACT_LIMITS} of artifacts, so {name} "
                        f"did not keep {listed(left)}."
                    )
        except OSError as error:
            warnings.append(f"Artifacts could not be kept in {store}: {error.strerror}.")
        return kept, warnings

    def _write(self, file: Path, data: bytes) -> str:
        if b"\0" not in data:
            text = self.secrets.redact(data.decode("utf-8", "surrogateescape"))
            data = text.encode("utf-8", "surrogateescape")
        (make_private(file.parent) / file.name).write_bytes(data)
        return str(file)


def workspace_path(artifact: str) -> str:
    """The path, relative to the root, at which the check wrote this saved artifact."""
    return re.sub(r"^.*?\.artifacts/[^/]+/[^/]+/", "", Path(artifact).as_posix())
