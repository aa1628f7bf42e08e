"""Making runners name their tests, without changing what a check's command means."""

from importlib import resources
from pathlib import Path

_PACKAGE = "_assay_probes"


def install_probes(scratch: Path) -> dict[str, str]:
    """Put the probes in `scratch`, and return the additions to the environment that load them."""
    python = scratch / "python"
    metadata = python / "assay_probes-1.dist-info"
    for folder in (python / _PACKAGE, metadata, scratch / "reports"):
        folder.mkdir(parents=True)
    for source in resources.files("assay.checks.results.probes").iterdir():
        if source.is_file():
            (python / _PACKAGE / source.name).write_bytes(source.read_bytes())
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: assay-probes\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        f"[pytest11]\n{_PACKAGE} = {_PACKAGE}.pytest_plugin\n"
    )
    return {"PYTHONPATH": str(python)}
