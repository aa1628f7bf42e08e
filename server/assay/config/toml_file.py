"""Reading TOML files in whatever encoding and line endings an editor saved them."""

import re
import tomllib
from pathlib import Path
from typing import Any

from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.workspace.content import UnreadableError, decode, read_bytes

_REMEDY = (
    "Write each `key = value` once, with plain spaces, true or false in lower case, and text in "
    "straight quotes: single quotes if it has a backslash."
)


def read_text(file: Path) -> str | None:
    """The text of a settings file with LF line endings, or None if it is missing."""
    try:
        data = read_bytes(file, str(file))
        text = decode(data or b"", str(file))[0]
    except UnreadableError as error:
        raise SetupError(
            f"{error} Settings must be a readable file of UTF-8 text.",
            Remedy(RemedyKind.FILE, path=str(file)),
        ) from error
    text = re.sub("\r+\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a") + "\n")
    return None if data is None else text


def read_toml(file: Path) -> dict[str, Any] | None:
    """A TOML file however an editor may have saved it, or None if it is missing."""
    if (text := read_text(file)) is None:
        return None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        row = re.search(r"at line (\d+)", str(error))
        line = int(row[1]) if row else None
        # Only the key is quoted, since the value may be a password.
        key = line and re.match(r"\s*([\w.-]+)\s*[=:]", text.split("\n")[line - 1])
        subject = f"{file}: `{key[1]}`" if key else file
        raise SetupError(
            f"{subject} is not valid TOML. {error}. {_REMEDY}",
            Remedy(RemedyKind.FILE, path=str(file), line=line),
        ) from error
