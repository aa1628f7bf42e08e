"""Building a Python package's compiled extension in place, so that its tests use the draft's."""

import os
import re
import shlex
from pathlib import Path

from assay.ecosystems.languages.python.suite import interpreter
from assay.sandbox.files import file_text, setting
from assay.workspace.listing import not_ignored

_BUILT_BY_SETUPTOOLS = r"\b(?:ext_modules|cythonize|cffi_modules|mypycify)\b"


def build(folder: Path) -> str | None:
    python, project = interpreter(folder), folder / "pyproject.toml"
    backend = str(setting(project, "build-system", "build-backend"))
    script = file_text(folder / "setup.py")
    if backend == "maturin":
        return "maturin develop --offline"
    if backend.startswith("scikit_build_core"):
        return f"{python} -m pip install --no-build-isolation --no-deps --editable ."
    start = "setup.py" if script else '-c "from setuptools import setup; setup()"'
    is_declared = setting(project, "tool", "setuptools", "ext-modules")
    if not (is_declared or re.search(_BUILT_BY_SETUPTOOLS, script)):
        return None
    # Without --force, a change to a header builds nothing.
    return f"{_removal_of_builds(folder)}{python} {start} build_ext --inplace --force"


def _removal_of_builds(folder: Path) -> str:
    """An optional extension that fails to compile would leave the tests with its last build."""
    suffix = "pyd" if os.name == "nt" else "so"
    places = (folder.glob(f"{place}*.{suffix}") for place in ("", "*/", "*/*/", "src/*/*/"))
    built = [file.relative_to(folder).as_posix() for files in places for file in files]
    ignored = set(built).difference(not_ignored(folder, built))
    # The part between the dots names this machine's Python.
    stems = sorted(re.sub(r"\.[^/]*$", "", path) for path in ignored if not path.startswith("."))
    if os.name == "nt":
        return "".join(f'del /q "{Path(stem)}.*pyd" & ' for stem in stems)
    return f"rm -f {' '.join(f'{shlex.quote(stem)}.*so' for stem in stems)} && " if stems else ""
