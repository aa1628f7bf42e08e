"""Gathering settings from their sources. It blocks, so call it off the event loop."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay.config.settings import ADDITIVE, USER_ONLY, Settings
from assay.config.toml_file import Place, read_toml
from assay.config.validate import validate_settings
from assay.errors import SetupError
from assay.folders import config_folder
from assay.workspace.content import UnreadableError, read_bytes

FORMAT_VERSION = 1
_VARIABLES = ("provider", "model", "base_url", "api", "isolation")
_NOTHING: tuple[Mapping[str, Any], Place] = ({}, Place(""))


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
    warnings: list[str] = []
    # Weakest first. The last field says whether the source is the user's own word.
    sources: list[tuple[Mapping[str, Any], Place, bool]] = [
        (*(read_toml(user_file()) or _NOTHING), True),
        (*_project_table(root, warnings), False),
        (editor.from_project, Place("The editor's workspace settings"), False),
        (editor.values, Place("The editor's settings"), True),
    ]
    for key in _VARIABLES:
        if value := os.environ.get(f"ASSAY_{key.upper()}", "").strip():
            sources.append(({key: value}, Place(f"ASSAY_{key.upper()}"), True))
    sources.append((flags or {}, Place("The options given"), True))

    merged: dict[str, Any] = {}
    for table, where, users_own in sources:
        table = _without_version(table, where)
        if not users_own:
            refused = sorted(key for key in table if key.replace("-", "_") in USER_ONLY)
            warnings += [
                f"{where.at(key.replace('-', '_'))}: `{key}` is ignored, since a project may not "
                f"choose it. Set it in {user_file()}."
                for key in refused
            ]
            table = {key: value for key, value in table.items() if key not in refused}
        for key, value in validate_settings(table, where).items():
            merged[key] = merged.get(key, ()) + value if key in ADDITIVE else value
    return Loaded(Settings(**merged), tuple(warnings), "checks" in merged)


def _project_table(root: Path, warnings: list[str]) -> tuple[Mapping[str, Any], Place]:
    own, shared = read_toml(root / "assay.toml"), root / "pyproject.toml"
    try:
        whole, where = read_toml(shared) or _NOTHING
    except SetupError:
        # Mending a broken pyproject.toml may be the task, so it is an error only if it is ours too.
        if own is None and _mentions_assay(shared):
            raise
        whole, where = _NOTHING
    tools, where = whole.get("tool"), where.at("tool", "assay")
    table = tools.get("assay", {}) if isinstance(tools, dict) else {}
    if own is not None:
        if table:
            warnings.append(f"{where}: [tool.assay] is ignored, since there is an assay.toml.")
        return own
    if not isinstance(table, dict):
        raise SetupError(f"{where}: `tool.assay` must be a table. Write it as [tool.assay].")
    return table, where


def _mentions_assay(file: Path) -> bool:
    with suppress(UnreadableError):
        return b"tool.assay" in (read_bytes(file, file.name) or b"").replace(b"\0", b"")
    return False


def _without_version(table: Mapping[str, Any], where: Place) -> Mapping[str, Any]:
    if str(table.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise SetupError(
            f"{where.at('version')}: `version` is {table['version']!r}, and this Assay reads "
            f"{FORMAT_VERSION}. Upgrade Assay, or remove the key."
        )
    return {key: value for key, value in table.items() if key != "version"}
