"""uv workspaces and Python packages in subfolders, and where their tests run from."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check, format_command
from assay.ecosystems.base.packaging import Layout, Packaging, is_inside, strings
from assay.ecosystems.languages.python.suite import python_tests
from assay.sandbox.environment import project_folders
from assay.sandbox.files import file_text, setting

_PYTEST_SETTINGS = {
    "pytest.ini": "^",
    "pytest.toml": "^",
    "conftest.py": "^",
    "pyproject.toml": r"^\[tool\.pytest",
    "setup.cfg": r"^\[tool:pytest",
    "tox.ini": r"^\[pytest",
}
_REQUIREMENTS = (
    *("project.dependencies", "project.optional-dependencies", "dependency-groups"),
    *("tool.uv.dev-dependencies", "tool.poetry.dependencies"),
)


def _members(root: Path) -> list[str]:
    workspace = (root / "pyproject.toml", "tool", "uv", "workspace")
    left_out = (f"!{glob}" for glob in strings(setting(*workspace, "exclude")))
    return [*strings(setting(*workspace, "members")), *left_out]


def _read(folder: Path) -> tuple[str, list[str]]:
    file, lines = folder / "pyproject.toml", []
    for key in _REQUIREMENTS:
        value = setting(file, *key.split("."))
        groups = value.values() if isinstance(value, dict) else ()
        lines += [*strings(value), *(line for group in groups for line in strings(group))]
    name = setting(file, "project", "name") or setting(file, "tool", "poetry", "name")
    return _canonical(str(name or folder.name)), list(map(_canonical, lines))


def _canonical(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _modules(folder: Path, _name: str) -> list[str]:
    found = [*folder.glob("*/__init__.py"), *folder.glob("src/*/"), *folder.glob("src/*.py")]
    names = (path.parent.name if path.name == "__init__.py" else path.stem for path in found)
    return [name for name in (*names, *(f.stem for f in folder.glob("*.py"))) if "test" not in name]


def _arrange(layout: Layout) -> Mapping[str, Sequence[Check]]:
    """A package's tests run in its own folder, unless the root is set up to run them."""
    root, own = layout.root, layout.checks["."]
    split = [
        package.folder
        for package in layout.packages
        if layout.checks[package.folder] and any(python_tests(root / package.folder))
        if not (own and _runs_from_root(root, package.folder))
    ]
    checks = {folder: layout.checks[folder] for folder in split}
    tests = (file.relative_to(root).as_posix() for file in python_tests(root))
    if split and all(any(is_inside(test, folder) for folder in split) for test in tests):
        return checks
    if [check.name for check in own] != ["pytest"]:
        return {".": own} if own else checks
    ignored = format_command(tuple(f"--ignore={folder}" for folder in split))
    return {".": [replace(own[0], run=f"{own[0].run} {ignored}".strip())], **checks}


def _runs_from_root(root: Path, folder: str) -> bool:
    ours = _pytest_settings(root)
    if ours is None or _pytest_settings(root / folder) is not None:
        return False
    listed = re.search(r"testpaths *=(.*(?:\n[ \t]+.*)*)", ours)
    return not listed or folder.partition("/")[0] in listed[1]


def _pytest_settings(folder: Path) -> str | None:
    texts = {
        name: file_text(folder / name) for name in _PYTEST_SETTINGS if (folder / name).is_file()
    }
    found = [text for name, text in texts.items() if re.search(_PYTEST_SETTINGS[name], text, re.M)]
    return "\n".join(found) if found else None


def _install(root: Path, folder: Path) -> str:
    for each in project_folders(root, folder):
        if _members(each):
            return "uv sync --all-packages"
        for tool, command in (("uv", "sync"), ("poetry", "install"), ("pdm", "install")):
            if (each / f"{tool}.lock").is_file():
                return f"{tool} {command}"
    files = sorted(file.name for file in folder.glob("requirements*.txt"))
    wanted = " ".join(f"-r {name}" for name in files) or "-e . pytest"
    python = ".venv\\Scripts\\python" if os.name == "nt" else ".venv/bin/python"
    new = "" if (folder / ".venv").is_dir() else "python3 -m venv .venv && "
    return f"{new}{python} -m pip install {wanted}"


PACKAGING = Packaging(
    manifests=("pyproject.toml", "setup.py", "requirements.txt", "manage.py", "Pipfile"),
    members=_members,
    read=_read,
    imports=r"(?m)^[ \t]*(?:from|import) +(\w+)",
    imported_as=_modules,
    arrange=_arrange,
    install=_install,
    is_run_from_root=False,
)
