"""Gathering settings from their sources. It blocks, so call it off the event loop."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay.config.settings import ADDITIVE, USER_ONLY, Settings
from assay.config.validate import read_toml, validate_settings
from assay.errors import SetupError
from assay.folders import config_folder

FORMAT_VERSION = 1
_VARIABLES = ("provider", "model", "base_url", "isolation")


@dataclass(frozen=True)
class EditorSettings:
    values: Mapping[str, Any] = field(default_factory=dict)
    from_project: Mapping[str, Any] = field(default_factory=dict)
    """Settings that the editor may have read from the project's files."""


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    warnings: tuple[str, ...]
    checks_configured: bool


def user_file() -> Path:
    return config_folder() / "config.toml"


def load_settings(
    root: Path, editor: EditorSettings | None = None, flags: Mapping[str, Any] | None = None
) -> Loaded:
    editor = editor or EditorSettings()
    project_file, project = _project_table(root)
    # Weakest first. The last field says whether the source is the user's own word.
    sources: list[tuple[str, Mapping[str, Any], bool]] = [
        (str(user_file()), read_toml(user_file()) or {}, True),
        (project_file, project, False),
        ("The editor's workspace settings", editor.from_project, False),
        ("The editor's settings", editor.values, True),
    ]
    for key in _VARIABLES:
        if value := os.environ.get(f"ASSAY_{key.upper()}", "").strip():
            sources.append((f"ASSAY_{key.upper()}", {key: value}, True))
    sources.append(("The options given", flags or {}, True))

    merged: dict[str, Any] = {}
    warnings = []
    for where, table, users_own in sources:
        table = _without_version(table, where)
        if not users_own:
            refused = sorted(key for key in table if key.replace("-", "_") in USER_ONLY)
            warnings += [
                f"{where}: `{key}` is ignored, since a project may not choose it. "
                f"Set it in {user_file()}."
                for key in refused
            ]
            table = {key: value for key, value in table.items() if key not in refused}
        for key, value in validate_settings(table, where).items():
            merged[key] = merged.get(key, ()) + value if key in ADDITIVE else value
    return Loaded(Settings(**merged), tuple(warnings), "checks" in merged)


def _project_table(root: Path) -> tuple[str, Mapping[str, Any]]:
    own, shared = root / "assay.toml", root / "pyproject.toml"
    if (table := read_toml(own)) is not None:
        return str(own), table
    try:
        tools = (read_toml(shared) or {}).get("tool")
    except SetupError:
        # Mending a broken pyproject.toml may be the task, so it is an error only if it is ours too.
        if shared.is_file() and b"tool.assay" in shared.read_bytes().replace(b"\0", b""):
            raise
        tools = None
    table = tools.get("assay", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise SetupError(f"{shared}: `tool.assay` must be a table. Write it as [tool.assay].")
    return f"{shared} [tool.assay]", table


def _without_version(table: Mapping[str, Any], where: str) -> Mapping[str, Any]:
    if table.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise SetupError(
            f"{where}: `version` is {table['version']!r}, and this Assay reads {FORMAT_VERSION}. "
            "Upgrade Assay, or remove the key."
        )
    return {key: value for key, value in table.items() if key != "version"}
