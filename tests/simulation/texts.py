"""Awkward text. A mark such as `<u7>` (the user's) or `<a8>` (the agent's) is written only once."""

import re
from itertools import count

PATHS = ("a.txt", "b.txt", "c.txt", "sub/d.txt")
_BODIES = ("x", "x", "x", "", "", "}", "  y", "😀 é", "e\u0301𝒳", "\f", "p\u2028q", "\x85")
_ENDINGS = (
    ["\n"],
    ["\n"],
    ["\n"],
    ["\r\n"],
    ["\r\n"],
    ["\r"],
    ["\n", "\r\n"],
    ["\n", "\r\n", "\r"],
)


def lines_of(text):
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def with_lf(text):
    return re.sub(r"\r\n?", "\n", text)


def marks(author, *texts):
    return {mark for text in texts for mark in re.findall(f"<{author}\\d+>", text or "")}


def cuts(text):
    """The offsets at which a cursor can stand, leaving marks whole."""
    return [0, *(found.end() for found in re.finditer(r"<[ua]\d+>|\r\n|.", text, re.S))]


class Writer:
    def __init__(self, random):
        self._random = random
        self._numbers = count()

    def mark(self, author):
        return f"<{author}{next(self._numbers)}>"

    def lines(self, author, number, endings=("\n",)):
        choice = self._random.choice
        return "".join(
            choice(_BODIES) + (self.mark(author) if choice((0, 0, 1)) else "") + choice(endings)
            for _ in range(number)
        )

    def file(self, author):
        text = self.lines(
            author, self._random.choice((0, 1, 3, 8, 14)), self._random.choice(_ENDINGS)
        )
        return text.rstrip("\r\n") if self._random.random() < 0.25 else text

    def revised(self, author, text):
        """`text` with a few lines added, removed or replaced."""
        random, lines = self._random, lines_of(text)
        endings = re.findall(r"\r\n|\r|\n", text) or ["\n"]
        for _ in range(random.randint(1, 3)):
            at = random.randint(0, len(lines))
            new = self.lines(author, random.randint(0, 2), endings)
            lines[at : at + random.choice((0, 0, 1, 1, 2))] = [new]
        return "".join(lines)
