"""Renaming a symbol in every file, through a language server."""

import asyncio
import re

from assay.agent import prompts, servers
from assay.agent.editing import change_files
from assay.agent.reading import existing, glimpse, locate
from assay.agent.tool import Effect, tool
from assay.agent.tools.edit import note_edited
from assay.agent.workbench import Workbench
from assay.context.search import matches_in, name_pattern
from assay.core.errors import AssayError
from assay.core.text import count
from assay.core.text import listed as first_few
from assay.draft.lines import split_lines
from assay.language_servers.answers import RefusedError
from assay.language_servers.known import Server, in_project
from assay.language_servers.symbols import Lookup, Place, rename, whole_word
from assay.task.events import QuestionKind
from assay.workspace.paths import listed

WAIT_SECONDS = 30
_MAX_LEFT = 20


async def _usable(bench: Workbench) -> bool:
    may_ask = QuestionKind.TRUST in bench.askable
    found = [s for s in await servers.all_servers(bench) if may_ask or servers.is_trusted(bench, s)]
    files = await bench.files(recent_will_do=True) if found else []
    return bool(await asyncio.to_thread(in_project, found, files))


@tool(
    Effect.EDITS,
    "Renaming {name} to {to}",
    "Rename a function, class, method, field or variable in every file that refers to it, and "
    "nothing else of that name. path and line, from 1, are any place where name stands.",
    usable=_usable,
)
async def rename_symbol(bench: Workbench, path: str, line: int, name: str, to: str) -> str:
    lines = await existing(bench, path := locate(bench, path))
    if not all(re.fullmatch(r"#?(?!\d)[\w$]+[?!]?", each) for each in (name, to)) or name == to:
        raise AssayError("`name` and `to` are two different plain names, such as parse and read.")
    rows = [row for row, text in enumerate(lines, 1) if whole_word(name).search(text)]
    if line not in rows:
        near = sorted(sorted(rows, key=lambda row: abs(row - line))[:5])
        hint = f" These lines do: {', '.join(map(str, near))}." if near else ""
        raise AssayError(f"Nothing was changed: line {line} of {path} does not have {name}.{hint}")
    if (session := await servers.session_for(bench, path, may_ask=True)) is None:
        raise AssayError(f"Nothing was changed: no language server runs for {path}. Use edit_file.")
    await bench.task.live.sync()
    lookup = await servers.lookup(bench, session.server, name)
    if await asyncio.to_thread(_is_in_secret_file, session.server, lookup):
        raise AssayError(f"Nothing was changed: a secret file may use {name}. Tell the user.")
    try:
        question = rename(session, lookup, Place(path, line, line), to)
        texts = await servers.answer(bench, session, question, WAIT_SECONDS)
    except RefusedError as error:
        said = prompts.data(bench.secrets.redact(str(error)))
        raise AssayError(
            f"Nothing was changed: the language server {session.server.name} did not rename it. "
            f"The reason:\n{said}"
        ) from error
    visible = set(await bench.files())
    if any(each != path and (each not in visible or locate(bench, each) != each) for each in texts):
        raise AssayError("Nothing was changed: that would edit an ignored file or a link.")
    for each, done in (await change_files(bench, texts)).items():
        glimpse(bench, [each])
        await note_edited(bench, each, done)
    places = (f"{listed(each)}: {_changed_lines(*texts[each])}" for each in texts)
    told = f"Renamed {name} to {to} in {count(len(texts), 'file')} of the draft, on these lines:\n"
    told += prompts.data("\n".join(places), bench.room // 4)
    if taken := [each for each, (old, _) in texts.items() if whole_word(to).search(old)]:
        # Not every server notices that the new name hides another, or is hidden by it.
        names = prompts.data("\n".join(map(listed, taken)), bench.room // 8)
        told += f"\nThese already had the word {to}. Check that it does not clash:\n{names}"
    return told + await _still_named(bench, name)


def _changed_lines(old: str, new: str) -> str:
    pairs = zip(split_lines(old), split_lines(new), strict=False)
    return first_few(str(row) for row, (was, now) in enumerate(pairs, 1) if was != now)


def _is_in_secret_file(server: Server, lookup: Lookup) -> bool:
    """The server does not see secret files, so it would leave their references behind."""
    texts = (lookup.view.text(path) or "" for path in lookup.hidden if server.serves(path))
    return any(map(whole_word(lookup.name).search, texts))


async def _still_named(bench: Workbench, name: str) -> str:
    """A server misses strings, documentation, and calls on values whose type it cannot tell."""
    root, files = bench.task.live.workspace.root, await bench.files()
    pattern = name_pattern(name)
    left = await asyncio.to_thread(matches_in, root, files, bench.unsaved(), pattern, _MAX_LEFT + 1)
    if not left:
        return ""
    glimpse(bench, (each.path for each in left[:_MAX_LEFT]))
    text = "\n".join(f"{listed(each.path)}:{each.line}:{each.text}" for each in left[:_MAX_LEFT])
    more = "\nThere are more. Use search to see them." if len(left) > _MAX_LEFT else ""
    shown = prompts.data(bench.secrets.redact(text), bench.room // 4)
    return f"\nThese lines still have the old name. Check whether they mean it:\n{shown}{more}"
