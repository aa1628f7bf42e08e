"""Python's packages: uv, and pip in a virtualenv."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from assay.config.settings import Check
from assay.ecosystems.packages.base import Packages, Probe, Requirement
from assay.sandbox.command import Command
from assay.sandbox.environment import environment, site_folders
from assay.sandbox.files import file_text, setting
from assay.sandbox.shell import invocations

_REQUIREMENTS = (
    *("requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt"),
    *("requirements-test.txt", "test-requirements.txt", "requirements/dev.txt"),
)
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_OTHER_LOCKS = ("poetry.lock", "pdm.lock", "Pipfile.lock")
_LAUNCHERS = frozenset({"uv", "poetry", "pdm", "pipenv", "hatch"})
_PROGRAM = re.compile(r"python[\d.]*|pypy[\d.]*|py\.?test|coverage|mypy|django-admin")
_INSTALLS_ITS_OWN = frozenset({"tox", "nox", "docker", "docker-compose", "podman"})


class _Package(NamedTuple):
    version: str
    requires: Sequence[str] = ()
    modules: Sequence[str] = ()


class _Environment:
    """`packaging` is imported where it is used, since most tasks change no manifest."""

    def __init__(self, answer: Any) -> None:
        from packaging.utils import canonicalize_name

        self._markers: dict[str, str] = answer["markers"]
        # The first on the path is the one that is imported.
        self._packages: dict[str, _Package] = {
            canonicalize_name(name): _Package(*rest) for name, *rest in answer["packages"][::-1]
        }
        self._packages["python"] = _Package(self._markers["python_full_version"])

    def version(self, manifest: str, name: str) -> str | None:
        return self._packages[name].version if name in self._packages else None

    def applies(self, requirement: Requirement) -> bool:
        return self._applies(requirement.text, "")

    def satisfies(self, manifest: str, requirement: Requirement) -> bool:
        return self._has(requirement.text, with_extras=True)

    def is_imported(self, name: str, code: str) -> bool:
        modules = "|".join(self._packages[name].modules)
        imports = rf"(?:^\s*(?:from|import(?:.*,)?)\s+|import\w*\([\"'])(?:{modules})\b"
        return bool(modules and re.search(imports, code, re.MULTILINE))

    def _applies(self, text: str, extra: str) -> bool:
        from packaging.requirements import Requirement

        with suppress(ValueError, KeyError):
            marker = Requirement(text).marker
            return marker is None or marker.evaluate({**self._markers, "extra": extra})
        return False

    def _has(self, text: str, *, with_extras: bool) -> bool:
        from packaging.requirements import Requirement
        from packaging.utils import canonicalize_name

        wanted = Requirement(text)
        found = self._packages.get(canonicalize_name(wanted.name))
        if found is None or not wanted.specifier.contains(found.version, prereleases=True):
            return False
        return all(
            self._has(line, with_extras=False)
            for extra in (wanted.extras if with_extras else ())
            for line in found.requires
            if self._applies(line, extra) and not self._applies(line, "")
        )


def _read(path: str, text: str) -> list[Requirement]:
    from assay.ecosystems.packages.python_manifests import read

    return read(path, text)


def _probes(root: Path, checks: Sequence[Check]) -> list[Probe]:
    """A check that names no Python program, such as `make test`, is taken to use the first."""
    # A file of the project's must not stand in for a module that the probe imports.
    source = "import sys; sys.path[:] = filter(None, sys.path)\n"
    source += Path(__file__).with_name("python_probe.py").read_text("utf-8")
    named, others = [], []
    for check in checks:
        calls = list(invocations(check.run, check.cwd))
        if any(_INSTALLS_ITS_OWN.intersection([c.program, *c.words[:3]]) for c in calls):
            continue
        others.append((_python(root, check, "python"), check))
        for call in calls:
            there = replace(check, cwd=call.cwd)
            if call.program in _LAUNCHERS and "run" in call.words:
                is_program = [bool(_PROGRAM.fullmatch(word)) for word in call.words]
                end = is_program.index(True) if any(is_program) else call.words.index("run") + 1
                named.append(((*call.words[:end], "python"), there))
            elif _PROGRAM.fullmatch(call.program):
                named.append((_python(root, there, call.words[0]), there))
    found = {
        (words, check.cwd, repr(check.env)): (words, check) for words, check in named or others
    }
    return [Probe((*words, "-c", source), check, bool(named)) for words, check in found.values()]


def _python(root: Path, check: Check, program: str) -> tuple[str, ...]:
    """The interpreter behind a program."""
    cwd = root / check.cwd
    path = environment(root, cwd, Command(check.run, 0, env=check.env))["PATH"]
    if program == "python" and not shutil.which(program, path=path):
        return ("python3",)
    if Path(program).name.startswith(("python", "pypy")):
        return (program,)
    file = shutil.which(str(cwd / program) if os.sep in program else program, path=path)
    beside = file and shutil.which("python", path=str(Path(file).resolve().parent))
    return (beside,) if beside else _python(root, check, "python")


def _install(root: Path, folder: Path) -> str | None:
    if not any((folder / name).is_file() for name in (*_PROJECT_FILES, *_REQUIREMENTS)):
        return None
    env = environment(root, folder)
    has_uv = shutil.which("uv", path=env["PATH"])
    project = folder / "pyproject.toml"
    uses_uv = folder == root and setting(project, "tool", "uv") is not None
    if has_uv and (uses_uv or (folder / "uv.lock").is_file()):
        # Without the option, it would remove the extras and tools that the user has added.
        return "uv sync --inexact"
    virtualenv = Path(env["VIRTUAL_ENV"]) if env.get("VIRTUAL_ENV") else None
    if folder != root or not virtualenv or any((root / n).exists() for n in _OTHER_LOCKS):
        return None
    sources = [f"-r {name}" for name in _REQUIREMENTS if (root / name).is_file()]
    declares = setting(project, "project", "dependencies") is not None or any(
        "install_requires" in file_text(root / name) for name in _PROJECT_FILES
    )
    if declares or (not sources and setting(project, "project")):
        sources.insert(0, "-e .")
    has_pip = any((site / "pip").is_dir() for site in site_folders(virtualenv))
    if not sources or not (has_pip or has_uv):
        return None
    return f"{'python -m' if has_pip else 'uv'} pip install {' '.join(sources)}"


PACKAGES = Packages(
    manifests=r"(?:.*/)?(?:pyproject\.toml|setup\.cfg|setup\.py|uv\.lock"
    r"|(?:[\w.-]*(?:requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.(?:txt|in))",
    read=_read,
    probes=_probes,
    environment=_Environment,
    install=_install,
    # uv's cache and its Pythons are thrown away with the run, so nothing may lead there.
    install_env=lambda _: {"UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never"},
)
