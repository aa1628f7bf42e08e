"""The `key: value` lines at the top of a Markdown file.

They are meant to be YAML, but many are not: a description with a bare `: ` in it is common, and
other agents accept it. So each top-level key is read by itself, as text.
"""

import json
import re
from contextlib import suppress

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*)["']?[ \t]*:(?!//)""", re.M)
_BLOCK_SCALAR = re.compile(r"[|>][+\d-]{0,2}[ \t]*(#.*)?\n")
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')( #.*)?""")


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The keys, each with its value on one line, and the rest of the text."""
    text = re.sub(r"\r\n?", "\n", text)
    if not (block := _BLOCK.match(text)):
        return {}, text.strip()
    _, *parts = _KEY.split(re.sub(r"(?m)^#.*", "", block[1]))
    pairs = zip(parts[::2], parts[1::2], strict=True)
    keys = {key.lower().replace("_", "-"): _value(value.lstrip(" \t")) for key, value in pairs}
    return keys, text[block.end() :].strip()


def _value(written: str) -> str:
    if header := _BLOCK_SCALAR.match(written):
        return " ".join(written[header.end() :].split())
    line = " ".join(written.split())
    if not (quoted := _QUOTED.fullmatch(line)):
        return re.sub(r"^(\S+) # .*", r"\1", line)
    if line[0] == "'":
        return quoted[1][1:-1].replace("''", "'")
    with suppress(ValueError):
        return " ".join(json.loads(quoted[1]).split())
    return quoted[1][1:-1]
