"""Putting the probes where a check's Python and node will load them."""

import re
import shlex
from importlib import resources
from pathlib import Path

from assay.runners.adapter import Launch

_PACKAGE = "_assay_probes"
_OWN_PATH = re.compile(r"(?:env )?(?:\w+=[^\s'\"]* +)*PYTHONPATH=[\w./:${}-]+(?= )")


def attach_python(launch: Launch) -> None:
    if "PYTHONPATH" in launch.env_additions:
        return
    folder = launch.env_additions["PYTHONPATH"] = str(_installed(launch.scratch))
    # Keep the probes on a PYTHONPATH that the command begins by setting.
    if isinstance(launch.run, str) and (found := _OWN_PATH.match(launch.run)):
        launch.run = f"{found[0]}:{shlex.quote(folder)}{launch.run[found.end() :]}"


def attach_node(launch: Launch) -> None:
    preload = (_installed(launch.scratch) / _PACKAGE / "preload.cjs").as_posix()
    launch.env_additions["NODE_OPTIONS"] = '--require "{}"'.format(preload.replace('"', '\\"'))


def _installed(scratch: Path) -> Path:
    folder = scratch / "python"
    if folder.exists():
        return folder
    package, metadata = folder / _PACKAGE, folder / "assay_probes-1.dist-info"
    package.mkdir(parents=True)
    metadata.mkdir()
    for source in resources.files("assay.runners.probes").iterdir():
        if source.is_file():
            (package / source.name).write_bytes(source.read_bytes())
    (package / "startup.py").rename(folder / "sitecustomize.py")
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: assay-probes\nVersion: 1\n")
    entry = f"{_PACKAGE} = {_PACKAGE}.pytest_plugin"
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{entry}\n")
    return folder
