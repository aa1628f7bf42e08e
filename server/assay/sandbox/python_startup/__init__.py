"""Running Assay's code as each Python process of a command starts."""

from pathlib import Path


def install_startup(folder: Path) -> None:
    """Make `folder`, once it is on PYTHONPATH, load the modules that `shim.py` lists."""
    (folder / "sitecustomize.py").write_bytes(Path(__file__).with_name("shim.py").read_bytes())
