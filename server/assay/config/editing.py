"""Changing a check in the project's settings file, with its comments and layout kept. It blocks."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomlkit

from assay.config.load import project_file
from assay.config.settings import Check
from assay.config.validate import validate_checks
from assay.core.errors import AssayError

_DEFAULTS = asdict(Check("", ""))


def with_check_changed(
    root: Path, text: str, old: Check, new: Check, every: Sequence[Check]
) -> str:
    """Return `text`, the project's settings file, with the check `old` changed to `new`.

    If the file lists no checks, all the checks in `every` are written to it.
    """
    file = project_file(root)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    table: Any = document if file.name == "assay.toml" else document["tool"]["assay"]
    written = validate_checks(table.unwrap().get("checks"), file) or tuple(every)
    if old not in written:
        raise AssayError(f"The check {old.name} is not in {file}. Change it where it is set.")
    entries = table.get("checks")
    entry = entries[written.index(old)] if isinstance(entries, list) and entries else None
    if isinstance(entry, dict):
        before = keys_of(old)
        entry.update(
            {key: value for key, value in keys_of(new).items() if value != before.get(key)}
        )
    else:
        # A bare command has no room for keys.
        table.pop("checks", None)
        table["checks"] = [keys_of(new if check == old else check) for check in written]
    changed = tomlkit.dumps(document)
    return changed.replace("\n", "\r\n") if "\r\n" in text else changed


def keys_of(check: Check) -> dict[str, Any]:
    """The keys that a settings file needs for this check."""
    return {key: value for key, value in asdict(check).items() if value != _DEFAULTS[key]}
