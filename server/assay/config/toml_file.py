"""TOML as people save it, and where in the file a key is."""

import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from assay.errors import SetupError
from assay.plain import one_line
from assay.workspace.content import UnreadableError, decode, read_bytes

_MAX_CANDIDATES = 100
_HINTS = {
    "[\u2018\u2019\u201c\u201d]": "Use straight quotes, not curly ones.",
    "[\u00a0\u200b\u3000]": "It holds an invisible special space. Type it again.",
    r"""^[^']*"[^"]*\\[^"\\nt]""": "Put a value with backslashes in single quotes.",
    r"^\s*[\w-]+\s*:": "Write `key = value`.",
    r"=\s*(True|False|TRUE|FALSE|yes|no|on|off)\s*$": "Write true or false.",
    r"""=\s*(?!true|false)[A-Za-z./][^"']*$""": "Put quotes around text.",
}

Key = str | int


@dataclass(frozen=True)
class Place:
    """Where a value came from. As a string, it opens an error message."""

    source: str
    text: str = ""
    """The TOML that holds the value, if it came from a file."""
    keys: tuple[Key, ...] = ()
    within: str = ""

    @staticmethod
    def of(source: "Place | str") -> "Place":
        return Place(source) if isinstance(source, str) else source

    def at(self, *keys: Key, within: str = "") -> "Place":
        return replace(self, keys=self.keys + keys, within=within or self.within)

    def __str__(self) -> str:
        line = _line_of(self.text, self.keys)
        parts = (self.source, line and f"line {line}", self.within and f"in {self.within}")
        return ", ".join(part for part in parts if part)


def read_toml(file: Path) -> tuple[dict[str, Any], Place] | None:
    """A TOML file however an editor may have saved it, or None if it is missing."""
    try:
        data = read_bytes(file, str(file))
        if data is None:
            return None
        text = decode(data, str(file))[0]
    except UnreadableError as error:
        raise SetupError(f"{error} Settings must be a readable file of UTF-8 text.") from error
    text = re.sub("\r+\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    try:
        return tomllib.loads(text), Place(str(file), text)
    except (ValueError, RecursionError) as error:
        raise SetupError(_syntax_error(file, text, str(error))) from error


def _syntax_error(file: Path, text: str, error: str) -> str:
    what, _, where = error.partition(" (at ")
    lines, number = text.rstrip().split("\n"), re.match(r"line (\d+)", where)
    row = min(int(number[1]), len(lines)) if number else len(lines)
    line = lines[row - 1][:200]
    hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, line)), "Correct it.")
    # Only the key is quoted, since the value may be a password.
    key = re.match(r"\s*([\w.-]+)\s*[=:]", line)
    subject = f"`{key[1]}`" if key else "this line"
    return f"{file}, line {row}: {subject} is not valid TOML ({one_line(what)}). {hint}"


def _line_of(text: str, keys: tuple[Key, ...]) -> int | None:
    """tomllib keeps no positions. A key is on the last line that names it with none before."""
    name = next((key for key in reversed(keys) if isinstance(key, str)), None)
    if name is None or not text:
        return None
    spelt = "[-_]".join(map(re.escape, name.split("_")))
    mention = rf"""(?m)^(?:[^#\n]{{0,200}}?[ \t\[.{{,"'])??{spelt}["']?[ \t]*[=.\]]"""
    starts = [found.start() for found in re.finditer(mention, text)][:_MAX_CANDIDATES]
    for start in reversed(starts):
        try:
            before = tomllib.loads(text[:start])
        except ValueError:
            continue
        if not _holds(before, keys) and _holds(before, _table_of(keys)):
            return text.count("\n", 0, start) + 1
    return _line_of(text, keys[:-1])


def _table_of(keys: tuple[Key, ...]) -> tuple[Key, ...]:
    """The entry of a list that `keys` lies in. Others have keys of the same names."""
    entries = [index + 1 for index, key in enumerate(keys[:-1]) if isinstance(key, int)]
    return keys[: max(entries, default=0)]


def _holds(value: Any, keys: tuple[Key, ...]) -> bool:
    for key in keys:
        if isinstance(value, dict):
            value = {name.replace("-", "_"): each for name, each in value.items()}
        try:
            value = value[key]
        except (LookupError, TypeError):
            return False
    return True
