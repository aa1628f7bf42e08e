"""Gathering settings from their sources. It blocks, so call it off the event loop."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from assay.config.places import place_of
from assay.config.settings import ADDITIVE, USER_ONLY, Settings
from assay.config.toml_file import read_toml
from assay.config.validate import validate_settings
from assay.core.errors import SetupError
from assay.system.folders import config_folder
from assay.workspace.content import UnreadableError, read_bytes

FORMAT_VERSION = 1
_VARIABLES = ("provider", "model", "base_url", "api", "isolation")


@dataclass(frozen=True)
class EditorSettings:
    """What the editor gives for the settings, before it is validated."""

    values: Mapping[str, Any] = field(default_factory=dict)
    from_project: Mapping[str, Any] = field(default_factory=dict)
    """Settings that the editor may have read from the project's files."""


class LoadedSettings(NamedTuple):
    settings: Settings
    warnings: tuple[str, ...]
    checks_configured: bool


def user_file() -> Path:
    return config_folder() / "config.toml"


def project_file(root: Path) -> Path:
    """The file that holds the project's settings, or that would."""
    table, file = _project_table(root, [])
    return file if table else root / "assay.toml"


def load_settings(
    root: Path, editor: EditorSettings | None = None, flags: Mapping[str, Any] | None = None
) -> LoadedSettings:
    editor = editor or EditorSettings()
    warnings: list[str] = []
    # Lowest priority first. The last field is true if the user, not the project, controls it.
    sources: list[tuple[Mapping[str, Any], object, bool]] = [
        (read_toml(user_file()) or {}, user_file(), True),
        (*_project_table(root, warnings), False),
        (editor.from_project, "The editor's workspace settings", False),
        (editor.values, "The editor's settings", True),
    ]
    for key in _VARIABLES:
        if value := os.environ.get(f"ASSAY_{key.upper()}", "").strip():
            sources.append(({key: value}, f"ASSAY_{key.upper()}", True))
    sources.append((flags or {}, "The options given", True))

    merged: dict[str, Any] = {}
    for table, where, users_own in sources:
        table = _without_version(table, where)
        if not users_own:
            refused = sorted(key for key in table if key.replace("-", "_") in USER_ONLY)
            warnings += [
                f"{where}: `{key}` is ignored, since a project may not choose it. "
                f"Set it in {user_file()}."
                for key in refused
            ]
            table = {key: value for key, value in table.items() if key not in refused}
        try:
            values = validate_settings(table, where)
        except SetupError as error:
            error.remedies = (place_of(error, table, where if isinstance(where, Path) else None),)
            raise
        for key, value in values.items():
            merged[key] = merged.get(key, ()) + value if key in ADDITIVE else value
    return LoadedSettings(Settings(**merged), tuple(warnings), "checks" in merged)


def _project_table(root: Path, warnings: list[str]) -> tuple[Mapping[str, Any], Path]:
    own, shared = read_toml(root / "assay.toml"), root / "pyproject.toml"
    try:
        tools = (read_toml(shared) or {}).get("tool")
    except SetupError:
        # The task may be to fix pyproject.toml, so raise only if it holds Assay's settings.
        if own is None and _mentions_assay(shared):
            raise
        tools = None
    table = tools.get("assay", {}) if isinstance(tools, dict) else {}
    if own is not None:
        if table:
            warnings.append(f"{shared}: [tool.assay] is ignored, since there is an assay.toml.")
        return own, root / "assay.toml"
    if not isinstance(table, dict):
        raise SetupError(f"{shared}: `tool.assay` must be a table. Write it as [tool.assay].")
    return table, shared


def _mentions_assay(file: Path) -> bool:
    with suppress(UnreadableError):
        return b"tool.assay" in (read_bytes(file, file.name) or b"").replace(b"\0", b"")
    return False


def _without_version(table: Mapping[str, Any], where: object) -> Mapping[str, Any]:
    if str(table.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise SetupError(
            f"{where}: `version` is {table['version']!r}, and this Assay reads "
            f"{FORMAT_VERSION}. Upgrade Assay, or remove the key."
        )
    return {key: value for key, value in table.items() if key != "version"}
