"""Finding where a name is defined and used."""

import asyncio
import re
from contextlib import suppress

from assay.agent import prompts
from assay.agent.reading import glimpse, numbered
from assay.agent.tool import Effect, tool
from assay.agent.workbench import Workbench
from assay.context.references import definitions
from assay.context.search import matches_in
from assay.core.errors import AssayError
from assay.workspace.paths import listed

_MAX_MATCHES = 2000
_MAX_PARSED = 60
_DEFINITION_LINES = 60
_MAX_USES = 100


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
    pattern = rf"(^|[^\w$]){re.escape(words[-1])}($|[^\w$])"
    matches = await asyncio.to_thread(
        matches_in, root, files, bench.unsaved(), pattern, _MAX_MATCHES
    )
    if not matches:
        return f"No file has the name {words[-1]}."
    # A definition has a word before the name and none that calls it, so such files go first.
    declared = re.compile(rf"^[^.=(]*[\w)*] +{re.escape(words[-1])}\b")
    likely = sorted(matches, key=lambda match: not declared.match(match.text))
    found, heads, room = [], set(), bench.room // 2
    for path in list(dict.fromkeys(match.path for match in likely))[:_MAX_PARSED]:
        with suppress(AssayError):
            lines = await bench.task.live.read(path) or ()
            for each in await asyncio.to_thread(definitions, path, "".join(lines), name):
                end = min(each.last_line, each.first_line - 1 + _DEFINITION_LINES)
                page = numbered(bench, lines, each.first_line - 1, end, room)
                scope = f", in {each.scope}" if each.scope else ""
                heading = f"{listed(path)}, lines {each.first_line} to {each.last_line}{scope}:"
                found.append("\n".join([heading, *page]))
                heads.add((path, each.first_line))
                room -= len(found[-1])
    uses = [match for match in matches if (match.path, match.line) not in heads]
    glimpse(bench, [path for path, _ in heads] + [use.path for use in uses[:_MAX_USES]])
    text = "\n".join(f"{listed(use.path)}:{use.line}:{use.text}" for use in uses[:_MAX_USES])
    parts = [
        "Definitions:\n" + prompts.data("\n\n".join(found))
        if found
        else "No definition was found.",
        f"Other lines with that name:\n{prompts.data(text, bench.room // 2)}" if uses else "",
        "There are more. Use search with a glob to see them." if len(uses) > _MAX_USES else "",
    ]
    return "\n".join(filter(None, parts))
