"""Asking a server for a symbol's references, or for the edits that rename it."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from assay.draft.lines import split_lines
from assay.language_servers.answers import Json, RefusedError, edited, only_renames, position
from assay.language_servers.session import Session
from assay.workspace.view import View

if TYPE_CHECKING:
    from assay.language_servers.documents import Documents

_Edits = dict[str, list[Json]]


class Place(NamedTuple):
    """Lines of a file, counted from 1, on which a symbol's name stands."""

    path: str
    first_line: int
    last_line: int


class Lookup(NamedTuple):
    view: View
    hidden: frozenset[str]
    name: str
    mentions: Collection[str]
    """Files that have the name. They are opened, since a server may not have loaded them."""


def whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")


async def references(
    session: Session, lookup: Lookup, definitions: Iterable[Place]
) -> set[tuple[str | None, int]]:
    """The paths and lines that refer to any of the definitions."""
    found = set()
    async with session.turn():
        for place in definitions:
            documents = await session.show(
                lookup.view, lookup.hidden, [place.path, *lookup.mentions]
            )
            for at in _positions(documents.texts.get(place.path, ""), place, lookup.name):
                if lines := await documents.references(place.path, at):
                    found.update(lines)
                    break
            else:
                raise RefusedError("it does not know the symbol")
    return found


async def rename(
    session: Session, lookup: Lookup, place: Place, to: str
) -> dict[str, tuple[str, str]]:
    """The text of each file that changes, before and after."""
    wanted = {place.path, *lookup.mentions}
    async with session.turn():
        while True:
            documents = await session.show(lookup.view, lookup.hidden, wanted)
            texts = documents.texts
            edits: _Edits = {}
            for at in _positions(texts.get(place.path, ""), place, lookup.name):
                edits = edits or await _edits(documents, place.path, at, lookup.name, to)
            # Positions in a file that the server read from disk depend on how it decoded that.
            if edits.keys() <= wanted:
                break
            wanted |= edits.keys()
        if not edits:
            raise RefusedError("it finds no symbol there that can be renamed")
        if not edits.keys() <= texts.keys():
            raise RefusedError("it would change a file that cannot be edited")
        made = {path: (texts[path], edited(texts[path], edits[path])) for path in sorted(edits)}
        for path, (old, new) in made.items():
            if not only_renames(old, new, lookup.name, to):
                raise RefusedError(f"its edits to {path} change more than the name")
        return made


async def _edits(documents: "Documents", path: str, at: Json, name: str, to: str) -> _Edits:
    """The edits of a rename that goes through imports and exports.

    TypeScript's server stops at each of those, where it writes `name as to` or `to as name`. So it
    is asked again from the definition, and from the other side of each such alias.
    """
    aliases = (f"{name} as {to}", f"{to} as {name}")

    def stops(edits: _Edits) -> list[tuple[str, Json]]:
        return [
            (file, each["range"]["start"])
            for file in edits
            for each in edits[file]
            if each["newText"] in aliases
        ]

    first = await documents.rename(path, at, to)
    if not (places := stops(first)):
        return first
    defined = [
        (file, start)
        for file, start in await documents.definitions(*places[0])
        if file in documents.texts and (file, start) not in places
        for row in [start["line"] + 1]
        if start in _positions(documents.texts[file], Place(file, row, row), name)
    ]
    if not defined:
        # An alias is right for a library's name.
        return first
    places += defined
    answers = [first]
    for place in places:  # The list grows on the way.
        answers.append(await documents.rename(*place, to))
        places += [each for each in stops(answers[-1]) if each not in places]
    merged: _Edits = {}
    for file, edits in (item for answer in answers for item in answer.items()):
        plain = (each | {"newText": to} if each["newText"] in aliases else each for each in edits)
        merged.setdefault(file, []).extend(plain)
    return merged


def _positions(text: str, place: Place, name: str) -> list[Json]:
    """Where the name stands on the first of the lines that has it."""
    rows = enumerate(
        split_lines(text)[place.first_line - 1 : place.last_line], place.first_line - 1
    )
    for row, line in rows:
        if found := list(whole_word(name).finditer(line)):
            return [position(text, row, each.start()) for each in found]
    return []
