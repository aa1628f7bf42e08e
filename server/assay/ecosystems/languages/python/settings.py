"""The runners' and linters' own parts of pyproject.toml and setup.cfg."""

import tomllib

from assay.ecosystems.base.ecosystem import picked

_PYTHON_TOOLS = "assay black coverage flake8 isort mypy poe pylint pyright pytest ruff tox ty"
_PYPROJECT = (
    *(f"tool.{name}" for name in _PYTHON_TOOLS.split()),
    *("tool.basedpyright", "tool.hatch.envs", "tool.pdm.scripts", "project.entry-points.pytest11"),
)


def in_pyproject(text: str, _scripts: object) -> object:
    return picked(tomllib.loads(text), _PYPROJECT)


def in_setup_cfg(text: str, _scripts: object) -> object:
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
