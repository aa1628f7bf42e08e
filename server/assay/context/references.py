"""Where a file defines a name. It blocks, so call it off the event loop."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from assay.context.symbols import Symbol, symbols_in
from assay.draft.diff import LineChange
from assay.system.parsing import call_in_child

_TIMEOUT_SECONDS = 10
_CONSTRUCTORS = ("__init__", "constructor")
# Go, C++ and JavaScript can define a method outside its type, which the signature then names.
_OWNER = re.compile(
    r"func \((?:\w+ )?\*?(\w+)|(?:[^(]*\W)?(\w+)(?:<[^(]*>)?(?:::~?|\.prototype\.)\w+ ?[(=]"
)


class Definition(NamedTuple):
    first_line: int
    """Counted from 1."""
    last_line: int
    scope: str
    """What encloses it, such as `Outer.Inner`. Empty at the top of a file."""
    signature: str


def definitions(path: str, text: str, name: str) -> list[Definition]:
    """`name` is `function`, `Class.method` or `Type::method`.

    What is local to a function is left out. A file in no known language defines nothing, and
    neither does one that the parser cannot get through.
    """
    found = call_in_child(_definitions, path, text, name, seconds=_TIMEOUT_SECONDS)
    return list(map(Definition._make, found or ()))


def names_around(path: str, text: str, changes: Sequence[LineChange]) -> list[str]:
    """The innermost definitions in `text` that these changes to it touch."""
    spans = call_in_child(_spans, path, text, seconds=_TIMEOUT_SECONDS) or ()
    names = []
    for change in changes:
        touched = [each for each in spans if each[0] <= change.end and change.start < each[1]]
        for first, last, name in touched:
            inner = [each for each in touched if first < each[0] and each[1] <= last]
            # A constructor is called by its class's name.
            if all(each[2] in _CONSTRUCTORS for each in inner) or change.start < first:
                names.append(name)
    return [name for name in names if name not in _CONSTRUCTORS]


def _spans(path: str, text: str) -> list[tuple[int, int, str]]:
    return [(symbol.line, symbol.last_line, symbol.name) for symbol in symbols_in(path, text)]


def _definitions(path: str, text: str, name: str) -> list[Definition]:
    wanted = re.findall(r"[\w$]+", name)
    symbols = symbols_in(path, text)
    return [
        Definition(symbol.line, symbol.last_line, ".".join(scopes), symbol.signature)
        for symbol in symbols
        if [symbol.name] == wanted[-1:]
        and [*(scopes := _scopes(symbol, symbols)), symbol.name][-len(wanted) :] == wanted
    ]


def _scopes(symbol: Symbol, symbols: Sequence[Symbol]) -> list[str]:
    owner = _OWNER.match(symbol.signature)
    scopes = [owner[1] or owner[2]] if owner else []
    while symbol.parent >= 0:
        symbol = symbols[symbol.parent]
        scopes.insert(0, symbol.name)
    return scopes
