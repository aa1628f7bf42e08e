"""Look-alike characters, such as curly quotes: matching them, and preserving them in an edit."""

import re
import unicodedata
from collections.abc import Sequence

from assay.draft.diff import LineChange, diff

_PLAIN = {
    "'": "\u2018\u2019\u201a\u201b\u2032",
    '"': "\u201c\u201d\u201e\u201f\u2033",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
    "...": "\u2026",
}
_TABLE = str.maketrans({char: plain for plain, chars in _PLAIN.items() for char in chars})
MARKS = "\u0300-\u036f\u3099\u309a"
"""Accents that stand after their letter, as a range for a regular expression."""
_TOKEN = re.compile(rf"[\w{MARKS}]+|\.\.\.|.")


def folded(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFD", text.translate(_TABLE))


def unfolded_column(line: str, column: int) -> int:
    """The place in `line` of what is at `column` in `folded(line)`."""
    if len(folded(line)) == len(line):
        return column
    for index, char in enumerate(line):
        if column <= 0:
            return index
        column -= len(folded(char))
    return len(line)


def restored(real: Sequence[str], old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Put the file's own characters (`real`) back wherever `new` leaves `old` unchanged.

    `old` is the model's approximate copy of `real`. The lines have no indentation or endings.
    """
    if not new or list(real) == list(old):
        return list(new)
    real_tokens, old_tokens, tokens = _tokens(real), _tokens(old), _tokens(new)
    if len(real_tokens) != len(old_tokens):
        return list(new)
    last = LineChange(len(old_tokens), len(old_tokens), len(tokens), len(tokens))
    at = new_at = 0
    for change in [*diff(old_tokens, tokens), last]:
        # A single equal token between changes may be a coincidence, such as a quote that is now
        # part of the syntax, so it is not restored.
        if change.start - at > 1 or at == 0 or (change is last and len(old) == len(new)):
            tokens[new_at : change.new_start] = real_tokens[at : change.start]
        at, new_at = change.end, change.new_end
    return "".join(tokens).split("\n")[:-1]


def _tokens(lines: Sequence[str]) -> list[str]:
    tokens = []
    for line in lines:
        content = line.rstrip()
        tokens += [*_TOKEN.findall(content), f"{line[len(content) :]}\n"]
    return tokens
