"""Which of pytest, unittest and Django runs a project's tests, and under which interpreter."""

import os
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from assay.config.settings import Check
from assay.sandbox.environment import VIRTUALENV_NAMES, find_virtualenv, project_folders
from assay.sandbox.files import file_text, setting

SILENT = r" (?:-qq|-q -q|--co\b|--collect-?only|--version|--help|-h\b|-V\b|-p no:terminal)"
"""The options with which pytest or unittest prints no summary."""

_NOT_SOURCE = frozenset({"node_modules", "target", "vendor", "build", "dist", "venv", "env"})
_FOLDERS_SEARCHED = 300
_TESTS_SAMPLED = 40

_TEST_FILE = re.compile(r"(test_.*|.*_test|tests?)\.py")
_OWN_RUNNERS = ("runtests.py", "run_tests.py")
_PYTEST_FILES = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "Pipfile"),
    *("requirements*.txt", "requirements/*.txt"),
)


def python_tests(root: Path) -> Iterator[Path]:
    for folder, folders, files in islice(os.walk(root), _FOLDERS_SEARCHED):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        kept = (name for name in folders if name[0] not in "._" and name not in _NOT_SOURCE)
        folders[:] = sorted(kept, key=lambda name: (not name.startswith("test"), name))
        yield from (Path(folder, name) for name in sorted(files) if _TEST_FILE.fullmatch(name))


def suite(root: Path) -> Check | None:
    tests = list(islice(python_tests(root), _TESTS_SAMPLED))
    sources = [file_text(file) for file in tests]
    python = interpreter(root)
    if not _wants_pytest(root, sources):
        if tests and (root / "manage.py").is_file():
            return Check("django", f"{python} manage.py test")
        cases = [file for file, text in zip(tests, sources, strict=True) if "TestCase" in text]
        script = next((name for name in _OWN_RUNNERS if (root / name).is_file()), None)
        # Discovery would find nothing, or would lack the settings that the script gives Django.
        if script and (not cases or "django" in file_text(root / script)):
            return Check("unittest", f"{python} {script}")
        if not cases:
            return None
        if (arguments := _discovery(root, cases)) is not None:
            return Check("unittest", f"{python} -m unittest{arguments}")
    # `-m` puts the root on the import path, which a project with no packaging needs.
    return Check("pytest", f"{python} -m pytest --continue-on-collection-errors")


def _wants_pytest(root: Path, sources: list[str]) -> bool:
    own = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py")
    if any((root / name).is_file() for name in (*own, "tests/conftest.py")):
        return True
    manifests = (file for pattern in _PYTEST_FILES for file in root.glob(pattern))
    if any("pytest" in file_text(file) for file in manifests):
        return True
    style = re.compile(r"^((import|from) pytest|(async )?def test|class Test\w*:)", re.MULTILINE)
    return any(style.search(text) for text in sources)


def _discovery(root: Path, tests: list[Path]) -> str | None:
    """The arguments with which unittest finds all of `tests`, or None if there are none."""

    def reaches(start: Path, file: Path) -> bool:
        between = file.relative_to(start).parents[:-1]
        return all((start / folder / "__init__.py").is_file() for folder in between)

    pattern = "" if all(file.name.startswith("test") for file in tests) else ' -p "*test*.py"'
    if all(reaches(root, file) for file in tests):
        return pattern and f" discover{pattern}"
    shared = Path(os.path.commonpath([file.parent for file in tests]))
    name = shared.relative_to(root).as_posix()
    if re.fullmatch(r"\w[\w./-]*", name) and all(reaches(shared, file) for file in tests):
        return f" discover -s {name}{pattern}"
    return None


def interpreter(root: Path) -> str:
    # Checks run with the project's virtualenv first on PATH, and with no network to sync one.
    workspaces = (
        folder
        for folder in project_folders(root, root)
        if setting(folder / "pyproject.toml", "tool", "uv", "workspace")
    )
    uv = _uses(root, "uv") or _uses(next(workspaces, root), "uv")
    own = any((root / name / "pyvenv.cfg").is_file() for name in VIRTUALENV_NAMES)
    if own or find_virtualenv(root, root):
        return "uv run --no-sync python" if uv else "python"
    for tool, used in (("uv", uv), ("poetry", _uses(root, "poetry"))):
        if used:
            return f"{tool} run python"
    return "python3" if shutil.which("python3") and not shutil.which("python") else "python"


def _uses(root: Path, tool: str) -> bool:
    section = setting(root / "pyproject.toml", "tool", tool)
    return bool((section is not None or (root / f"{tool}.lock").is_file()) and shutil.which(tool))
