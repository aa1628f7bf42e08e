"""The tools that look at the draft."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from assay.agent import prompts
from assay.agent.tools import ListFiles, ReadFile, Search
from assay.agent.workbench import Workbench
from assay.context.notebook import as_cells, is_notebook
from assay.context.search import search
from assay.draft.lines import Lines, body, split_lines, unified
from assay.errors import AssayError
from assay.task.task import Shown
from assay.workspace.paths import listed, resolve

_PAGE_LINES = 2000
_PAGE_FILES = 500
_PAGE_MATCHES = 100
_LINE_CHARS = 2000


def locate(bench: Workbench, name: str) -> str:
    """The path that the model means by `name`, if it may use it."""
    path = resolve(bench.task.live.workspace.root, name)
    if bench.secrets.hides(path) or bench.secrets.hides(name):
        raise AssayError(prompts.SECRET_FILE.format(path=name))
    return path


async def existing(bench: Workbench, path: str) -> Lines:
    lines = await bench.task.live.read(path)
    if lines is None:
        raise AssayError(prompts.NO_SUCH_FILE.format(path=path))
    return lines


def digest(lines: Lines) -> str:
    text = "".join(unified(lines))
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def numbered(bench: Workbench, lines: Lines, start: int, end: int, room: int) -> list[str]:
    """Lines `start:end` as the model sees them, or as many as fit."""
    page: list[str] = []
    for index in range(start, min(end, len(lines), start + _PAGE_LINES)):
        line = bench.secrets.redact(body(lines[index]))
        if len(line) > _LINE_CHARS:
            line = line[:_LINE_CHARS] + prompts.LINE_CUT.format(cut=len(line) - _LINE_CHARS)
        room -= len(line) + 8
        if room < 0 and page:
            break
        page.append(f"{index + 1}\t{line}")
    return page


async def read_file(bench: Workbench, call: ReadFile) -> str:
    path = locate(bench, call.path)
    text = lines = await existing(bench, path)
    if path.endswith(".ipynb") and await asyncio.to_thread(is_notebook, path, "".join(text)):
        lines = split_lines(await asyncio.to_thread(as_cells, "".join(text)))
    start = max(call.start_line or 1, 1) - 1
    end = len(lines) if call.end_line is None or call.end_line < 0 else call.end_line
    page = numbered(bench, lines, start, end, bench.room)
    if lines and not page:
        raise AssayError(prompts.PAST_THE_END.format(path=path, lines=len(lines)))
    last = start + len(page)

    now = await asyncio.to_thread(digest, text)
    before = bench.task.shown.get(path, Shown())
    from_top = before.lines if before.digest == now else 0
    if (
        start <= from_top
        and lines is text
        and max(map(len, lines[start:last]), default=0) <= _LINE_CHARS
    ):
        from_top = max(from_top, last)
    bench.task.shown[path] = Shown(now, from_top)

    if not lines:
        return prompts.EMPTY_FILE.format(path=path)
    more = prompts.MORE_LINES.format(first=start + 1, last=last, total=len(lines), next=last + 1)
    return prompts.data("\n".join(page)) + (more if last < len(lines) else "")


async def list_files(bench: Workbench, call: ListFiles) -> str:
    root, changed = bench.task.live.workspace.root, bench.unsaved()
    files = await _matching(bench, call.glob)
    present = await asyncio.to_thread(
        lambda: [listed(path) for path in files if path in changed or _is_there(root, path)]
    )
    return _page(bench, present, max(call.offset or 0, 0), _PAGE_FILES)


def _is_there(root: Path, path: str) -> bool:
    """git also lists deleted files, and links to folders or to what is outside the root."""
    with suppress(OSError, AssayError):
        file = root / path
        return file.is_file() and (not file.is_symlink() or bool(resolve(root, path)))
    return False


async def search_files(bench: Workbench, call: Search) -> str:
    root, offset = bench.task.live.workspace.root, max(call.offset or 0, 0)
    files = await _matching(bench, call.glob)
    matches = await asyncio.to_thread(
        search, root, files, bench.unsaved(), call.pattern, offset + _PAGE_MATCHES + 1
    )
    found = [f"{listed(match.path)}:{match.line}:{match.text}" for match in matches]
    return _page(bench, found, offset, _PAGE_MATCHES)


async def _matching(bench: Workbench, glob: str | None) -> list[str]:
    files = await bench.files()
    pattern = (glob or "").removeprefix("./")
    if pattern in ("", "."):
        return files
    try:
        # Brackets are also part of real names, such as `app/[id]/`.
        spec = GitIgnoreSpec.from_lines([pattern, pattern.replace("[", "[[]")])
    except ValueError as error:
        raise AssayError(prompts.BAD_GLOB.format(glob=glob)) from error
    return await asyncio.to_thread(lambda: [p for p in files if p == pattern or spec.match_file(p)])


def _page(bench: Workbench, entries: Sequence[str], offset: int, size: int) -> str:
    page: list[str] = []
    room = bench.room
    for entry in entries[offset : offset + size]:
        room -= len(entry) + 1
        if room < 0 and page:
            break
        page.append(entry)
    if not page:
        return prompts.NOTHING_FOUND
    after = offset + len(page)
    more = prompts.MORE_RESULTS.format(offset=after) if after < len(entries) else ""
    return prompts.data("\n".join(page)) + more
