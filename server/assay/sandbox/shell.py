"""The programs that a command line starts, as far as reading it can tell."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from assay.config.settings import CommandLine

_ASSIGNMENT = re.compile(r"\w+=")
_PUNCTUATION = "();<>|&\n"
_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "while", "until", "!", "{"})


class Invocation(NamedTuple):
    words: tuple[str, ...]
    """The program and its arguments."""
    cwd: str
    """Relative to the root."""
    piped: bool = False
    """Its output goes to a file or to another program, which is then the one that judges."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]).removesuffix(".exe")

    @property
    def line(self) -> str:
        """Its words, with the program's folder left out."""
        return " ".join([self.program, *self.words[1:]])

    def path(self, word: str) -> str:
        return posixpath.normpath(posixpath.join(self.cwd, word))


def invocations(command: CommandLine, cwd: str) -> Iterator[Invocation]:
    if not isinstance(command, str):
        if command:
            yield Invocation(command, cwd)
        return
    words: list[str] = []
    for token in [*tokens(command), ";"]:
        if not token or token.strip(_PUNCTUATION):
            if words or not (_ASSIGNMENT.match(token) or token in _KEYWORDS):
                words.append(token)
        elif words:
            found = Invocation(tuple(words), cwd, piped=token in ("|", ">", ">>"))
            if found.program == "cd" and len(words) == 2:
                cwd = found.path(words[1])
            yield found
            words = []


def tokens(command: CommandLine) -> list[str]:
    """Its words without their quotes, and the punctuation between them."""
    if not isinstance(command, str):
        return list(command)
    text = re.sub(r"(?m)(^|\s)#.*", "", command.replace("\\\n", " "))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    lexer.escape = "" if os.name == "nt" else lexer.escape
    try:
        return list(lexer)
    except ValueError:
        return re.findall(r"[;|&\n]+|[^\s;|&'\"]+", text)
