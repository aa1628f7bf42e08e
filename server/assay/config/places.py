"""Finding the place in a settings file or table that an error is about."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.config.toml_file import read_text
from assay.config.validate import as_list, validate_settings
from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind

_KEY = re.compile(r"""\s*\[*\s*(?:[\w-]+\.)*["']?([\w-]+)["']?\s*[=\]]""")


def place_of(error: SetupError, table: Mapping[str, Any], source: Path | None) -> Remedy:
    """A remedy that opens the invalid entry of `table`: in the file `source`, or in the editor."""
    key = next((str(key) for key in table if not _is_valid({key: table[key]})), "")
    if source is None:
        return Remedy.setting(key)
    entries = as_list(table[key]) if key == "checks" else []
    nth = next((n for n, entry in enumerate(entries) if not _is_valid({key: [entry]})), 0)
    line = None
    with suppress(SetupError):
        line = _line(read_text(source) or "", key, nth, str(error))
    return Remedy(RemedyKind.FILE, path=str(source), line=line)


def _is_valid(table: Mapping[str, Any]) -> bool:
    try:
        validate_settings(table, "")
    except SetupError:
        return False
    return True


def _line(text: str, key: str, nth: int, message: str) -> int | None:
    """The line of the `nth` entry of `key`, or of the key inside it that `message` quotes."""
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines) if re.match(r"\s*\[+tool\.assay", line)), 0)
    keys = [(n, at[1]) for n, line in enumerate(lines, 1) if n > start and (at := _KEY.match(line))]
    entries = [n for n, name in keys if name == key]
    if not entries:
        return None
    first = entries[min(nth, len(entries) - 1)]
    if not lines[first - 1].lstrip().startswith("["):
        return first
    return next((n for n, name in keys if n > first and f"`{name}`" in message), first)
