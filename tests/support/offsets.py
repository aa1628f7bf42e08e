"""An editor's position arithmetic, written apart from the server's so that it can check it."""

import re

from lsprotocol import types

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
ENCODINGS = tuple(_CODECS)


def position_at(text, offset, encoding):
    codec, unit = _CODECS[encoding]
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // unit)


def offset_at(text, position, encoding):
    codec, unit = _CODECS[encoding]
    starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]
    if position.line >= len(starts):
        return len(text)
    line = re.match(r"[^\r\n]*", text[starts[position.line] :])[0]
    return starts[position.line] + len(
        line.encode(codec)[: position.character * unit].decode(codec)
    )
