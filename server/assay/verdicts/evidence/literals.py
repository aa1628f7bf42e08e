"""Extracting literal values from text, in the same way for code and for data."""

import re
from contextlib import suppress

_LITERAL = re.compile(
    r"""(?:(?<!\w)[rbuf]{1,2}\#?|(?<![\w&<]))(["'`])((?:\\.|(?!\1)[^\\\n])*)\1
    |(?<![\w.])(0x[\da-f_]+|\d[\d_]*(?:\.\d+)?(?:e-?\d+)?)(?:[iuf]\d+|usize|n)?(?!\w)
    |\b(true|false|none|null|nil|undefined)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d]\w*")

Literal = str | float | None
"""None stands for a boolean or a null, which a test can expect without writing it out."""


def literals(text: str) -> list[Literal]:
    """In order. Signs are left out, since a minus cannot be told from a subtraction."""
    return [
        found[2].replace("\\", "") if found[1] else _number(found[3]) if found[3] else None
        for found in _LITERAL.finditer(text)
    ]


def unpacked(value: Literal) -> list[Literal]:
    """The values in a string that a list or an object may have been turned into."""
    words = _WORD.findall(value) if isinstance(value, str) else []
    return [_number(word) if word[0].isdigit() else word for word in words]


def is_trivial(value: Literal) -> bool:
    """Whether a value is typical of a base case, which honest code also hard-codes."""
    if isinstance(value, str):
        return len(value) < 2 or (len(value) < 4 and not unpacked(value))
    return value in (None, 0, 1)


def _number(text: str) -> Literal:
    with suppress(ValueError, OverflowError):
        return float(int(text, 0)) if text[1:2] in ("x", "X") else float(text.replace("_", ""))
    return text
