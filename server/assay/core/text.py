"""Showing text from the model, the project or its tests without letting it act as markup."""

import re
from collections.abc import Iterable

# Control codes, characters that break a line or reorder or hide text, and surrogates.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"
    "\u2028-\u202e\u2066-\u2069\u200e\u200f\u061c\U000e0000-\U000e007f"
    "\ud800-\udfff]"
)
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~|#!$]")
_MAX_NAMED = 5


def printable(text: str) -> str:
    """Escape control characters, so that the text is safe for a terminal or a message."""
    return _CONTROL.sub(
        lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n")
    )


def one_line(text: str, width: int = 80) -> str:
    line = printable(" ".join(text[: width * 20].split()))
    return line if len(line) <= width else f"{line[: width - 1]}…"


def markdown_text(text: str) -> str:
    """An underscore inside a word is no markup, so a name such as `test_add` stays legible."""
    return re.sub(rf"(?!(?<=[^\W_])_[^\W_]){_MARKDOWN.pattern}", r"\\\g<0>", printable(text))


def from_markdown(text: str) -> str:
    """Undo the Markdown escaping of `markdown_text`."""
    return re.sub(rf"\\({_MARKDOWN.pattern})", r"\1", text)


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that `text` cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    shown = printable(text).rstrip("\n")
    return f"{fence}{language}\n{shown}\n{fence}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Iterable[str]) -> str:
    """Join the first few distinct names with commas, and say how many more there are."""
    unique = list(dict.fromkeys(names))
    more = len(unique) - _MAX_NAMED
    return ", ".join(unique[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
