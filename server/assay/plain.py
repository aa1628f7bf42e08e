"""Showing text from the model, the project or its tests without letting it act as markup."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~|#!$]")


def printable(text: str) -> str:
    """Text for a terminal or a message: control characters are spelt out, not obeyed."""
    return _CONTROL.sub(
        lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n")
    )


def one_line(text: str, width: int = 80) -> str:
    line = printable(" ".join(text[: width * 20].split()))
    return line if len(line) <= width else f"{line[: width - 1]}…"


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that `text` cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    shown = printable(text).rstrip("\n")
    return f"{fence}{language}\n{shown}\n{fence}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
