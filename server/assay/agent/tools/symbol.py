"""Finding where a name is defined and used."""

import asyncio
import re
from contextlib import suppress
from functools import cache

from assay.agent import prompts, servers
from assay.agent.reading import glimpse, numbered
from assay.agent.tool import Effect, tool
from assay.agent.workbench import Workbench
from assay.context.references import definitions
from assay.context.search import MAX_MATCH_CHARS, Match, matches_in, name_pattern
from assay.core.errors import AssayError
from assay.core.text import count
from assay.draft.lines import body
from assay.language_servers.answers import RefusedError
from assay.language_servers.symbols import Place, references
from assay.workspace.paths import listed

_MAX_MATCHES = 2000
_MAX_PARSED = 60
_DEFINITION_LINES = 60
_MAX_USES = 100
_MAX_RESOLVED = 10
WAIT_SECONDS = 10
_LEFT_OUT = (
    "The name is on {lines}, which the language server does not link to it: comments, strings, "
    "namesakes or uses on values of unknown type. search shows them."
)


@tool(
    Effect.LOOKS,
    "Looking up {name}",
    "Show the definitions of a function, class or method, such as parse or Parser.parse, and every "
    "line that uses its name.",
)
async def find_symbol(bench: Workbench, name: str) -> str:
    words = re.findall(r"[\w$]+", name)
    if not words:
        raise AssayError("`name` is a name in the code, such as parse or Parser.parse.")
    root, files = bench.task.live.workspace.root, await bench.files()
    matches = await asyncio.to_thread(
        matches_in, root, files, bench.unsaved(), name_pattern(words[-1]), _MAX_MATCHES
    )
    if not matches:
        return f"No file has the name {words[-1]}."
    # A definition has a word before the name and none that calls it, so such files go first.
    declared = re.compile(rf"^[^.=(]*[\w)*] +{re.escape(words[-1])}\b")
    likely = sorted(matches, key=lambda match: not declared.match(match.text))
    found, places, room = [], [], bench.room // 2
    for path in list(dict.fromkeys(match.path for match in likely))[:_MAX_PARSED]:
        with suppress(AssayError):
            lines = await bench.task.live.read(path) or ()
            for each in await asyncio.to_thread(definitions, path, "".join(lines), name):
                end = min(each.last_line, each.first_line - 1 + _DEFINITION_LINES)
                page = numbered(bench, lines, each.first_line - 1, end, room)
                scope = f", in {each.scope}" if each.scope else ""
                heading = f"{listed(path)}, lines {each.first_line} to {each.last_line}{scope}:"
                found.append("\n".join([heading, *page]))
                places.append(Place(path, each.first_line, each.last_line))
                room -= len(found[-1])
    heads = {(place.path, place.first_line) for place in places}
    named = [match for match in matches if (match.path, match.line) not in heads]
    resolved = await _references(bench, words[-1], places, named)
    uses = [use for use in resolved or named if (use.path, use.line) not in heads]
    title = "References, and lines in other languages" if resolved else "Other lines with that name"
    left_out = len({use[:2] for use in named} - {use[:2] for use in uses})
    glimpse(bench, [path for path, _ in heads] + [use.path for use in uses[:_MAX_USES]])
    text = "\n".join(f"{listed(use.path)}:{use.line}:{use.text}" for use in uses[:_MAX_USES])
    parts = [
        "Definitions:\n" + prompts.data("\n\n".join(found))
        if found
        else "No definition was found.",
        f"{title}:\n{prompts.data(text, bench.room // 2)}" if uses else "",
        "There are more. Use search with a glob to see them." if len(uses) > _MAX_USES else "",
        _LEFT_OUT.format(lines=count(left_out, "more line")) if left_out else "",
    ]
    return "\n".join(filter(None, parts))


async def _references(
    bench: Workbench, name: str, places: list[Place], named: list[Match]
) -> list[Match]:
    """The lines that refer to the definitions, and those of `named` that the server cannot judge.

    Empty unless one server can answer for all of the definitions.
    """
    if not 0 < len(places) <= _MAX_RESOLVED:
        return []
    session = await servers.session_for(bench, places[0].path)
    if session is None or not all(session.server.serves(place.path) for place in places):
        return []
    lookup = await servers.lookup(bench, session.server, name)
    try:
        question = references(session, lookup, places)
        found = await servers.answer(bench, session, question, WAIT_SECONDS)
    except RefusedError:
        return []
    visible, read = set(await bench.files(recent_will_do=True)), cache(lookup.view.lines)

    def quoted() -> list[Match]:
        return [
            Match(path, line, bench.secrets.redact(body(text))[:MAX_MATCH_CHARS])
            for path, line in found
            if path and path in visible
            for text in (read(path) or ())[line - 1 : line]
        ]

    others = [match for match in named if not session.server.serves(match.path)]
    return [*sorted(await asyncio.to_thread(quoted)), *others]
