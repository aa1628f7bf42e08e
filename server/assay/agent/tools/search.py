"""Listing and searching the draft's files."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from assay.agent import prompts
from assay.agent.reading import glimpse, numbered
from assay.agent.tool import Effect, tool
from assay.agent.workbench import Workbench
from assay.context.search import Match, matches_in
from assay.core.errors import AssayError
from assay.workspace.globs import matching
from assay.workspace.paths import listed, resolve

_PAGE_FILES = 500
_PAGE_MATCHES = 100
_MAX_CONTEXT = 50
_MAY_BE_OF_A_KEY = re.compile(r"[A-Za-z0-9+/]{40}|[A-Za-z0-9+/]{12}=")


@tool(
    Effect.LOOKS,
    "Listing files",
    "List the draft's files. glob uses gitignore syntax, such as *.py or src/**. Ignored folders "
    "are left out unless the glob names them.",
)
async def list_files(bench: Workbench, glob: str | None = None, offset: int | None = None) -> str:
    root, changed = bench.task.live.workspace.root, bench.unsaved()
    files = await _files(bench, glob)
    present = await asyncio.to_thread(
        lambda: [listed(path) for path in files if path in changed or _is_there(root, path)]
    )
    offset = max(offset or 0, 0)
    return _page(bench, present[offset:], offset, _PAGE_FILES)[0]


def _is_there(root: Path, path: str) -> bool:
    """git also lists deleted files, and links to folders or to what is outside the root."""
    with suppress(OSError, AssayError):
        file = root / path
        return file.is_file() and (not file.is_symlink() or bool(resolve(root, path)))
    return False


@tool(
    Effect.LOOKS,
    "Searching for {pattern}",
    "Search the draft's files for a regular expression, line by line. glob narrows the files, as "
    "in list_files. context is how many lines to show around each match.",
)
async def search(
    bench: Workbench,
    pattern: str,
    glob: str | None = None,
    context: int | None = None,
    offset: int | None = None,
) -> str:
    root, offset = bench.task.live.workspace.root, max(offset or 0, 0)
    files = await _files(bench, glob)
    if not files:
        return f"No file matches the glob {glob}, so nothing was searched."
    limit = offset + _PAGE_MATCHES + 1
    found = await asyncio.to_thread(matches_in, root, files, bench.unsaved(), pattern, limit)
    found = found[offset:]
    for path in {match.path for match in found if _MAY_BE_OF_A_KEY.search(match.text)}:
        with suppress(AssayError):
            bench.secrets.note_private_keys("".join(await bench.task.live.read(path) or ()))
    if context and context > 0:
        entries = await _with_context(bench, found, min(context, _MAX_CONTEXT))
    else:
        entries = [f"{listed(match.path)}:{match.line}:{match.text}" for match in found]
    text, shown = _page(bench, entries, offset, _PAGE_MATCHES)
    glimpse(bench, (match.path for match in found[:shown]))
    return text


async def _with_context(bench: Workbench, found: Sequence[Match], around: int) -> list[str]:
    """An entry for each match, with the lines that the entry before it has not shown."""
    entries, path, shown = [], "", 0
    for match in found:
        if match.path != path:
            path, shown, lines = match.path, -1, None
            with suppress(AssayError):
                lines = await bench.task.live.read(path)
        start = max(match.line - 1 - around, shown, 0)
        page = numbered(bench, lines or (), start, match.line + around, bench.room)
        heading = [f"{listed(path)}:"] if shown < 0 else ["…"] if start > shown else []
        entries.append(
            "\n".join(heading + page if lines else [f"{path}:{match.line}:{match.text}"])
        )
        shown = start + len(page)
    return entries


async def _files(bench: Workbench, glob: str | None) -> list[str]:
    files = await bench.files()
    if not glob:
        return files
    found = await asyncio.to_thread(matching, bench.task.live.workspace.root, files, glob)
    return [path for path in found if not bench.secrets.hides(path)]


def _page(bench: Workbench, entries: Sequence[str], offset: int, size: int) -> tuple[str, int]:
    """As many entries as fit, and their number."""
    page: list[str] = []
    room = bench.room
    for entry in entries[:size]:
        room -= len(entry) + 1
        if room < 0 and page:
            break
        page.append(entry)
    if not page:
        return "Nothing matches.", 0
    more = f"\nThere are more. Narrow the call, or pass offset={offset + len(page)}."
    text = prompts.data("\n".join(filter(None, page)))
    return text + (more if len(page) < len(entries) else ""), len(page)
