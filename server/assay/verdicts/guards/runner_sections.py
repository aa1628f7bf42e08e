"""The runners' own parts of files that also hold other settings."""

import json
import tomllib
from collections.abc import Collection, Iterable
from typing import Any

SHARED_FILES = frozenset({"pyproject.toml", "setup.cfg", "package.json", "Cargo.toml"})

_PYTHON_TOOLS = "assay black coverage flake8 isort mypy poe pylint pyright pytest ruff tox ty"
_PYPROJECT = (
    *(f"tool.{name}" for name in _PYTHON_TOOLS.split()),
    *("tool.basedpyright", "tool.hatch.envs", "tool.pdm.scripts", "project.entry-points.pytest11"),
)
_PACKAGE = (
    *("ava", "babel", "c8", "jest", "mocha", "nyc", "vitest", "workspaces"),
    *("eslintConfig", "eslintIgnore", "prettier"),
)
_CARGO = (
    *("lints", "workspace.lints", "workspace.exclude", "workspace.default-members"),
    *("package.autotests", "profile.test", "test", "lib.test", "lib.doctest", "lib.harness"),
)


def runner_settings(name: str, text: str, npm_scripts: Collection[str]) -> object:
    """A value that differs between two texts of a shared file if they set a runner differently."""
    try:
        if name == "setup.cfg":
            return _ini_sections(text)
        if name == "package.json":
            package = json.loads(text or "{}")
            scripts = _picked(package, ["scripts"]).get("scripts", {})
            return _picked(package, _PACKAGE), {key: scripts.get(key) for key in npm_scripts}
        table = tomllib.loads(text)
        if name == "pyproject.toml":
            return _picked(table, _PYPROJECT)
        programs = [_picked(program, ["test", "harness"]) for program in table.get("bin", [])]
        return _picked(table, _CARGO), list(filter(None, programs))
    except (ValueError, AttributeError, TypeError):
        return text


def _picked(table: object, paths: Iterable[str]) -> dict[str, Any]:
    found = {}
    for path in paths:
        value = table
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            found[path] = value
    return found


def _ini_sections(text: str) -> object:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return text
    tools = tuple(_PYTHON_TOOLS.split())
    return {
        name: dict(parser[name])
        for name in parser.sections()
        if name.removeprefix("tool:").startswith(tools)
    }
