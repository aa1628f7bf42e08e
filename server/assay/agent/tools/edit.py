"""Editing, writing, deleting and moving the draft's files."""

import asyncio
import os

from assay.agent import editing, prompts
from assay.agent.editing import Rewritten, any_file, change_file, change_mode
from assay.agent.reading import digest, existing, locate
from assay.agent.tool import Effect, tool
from assay.agent.workbench import Workbench
from assay.context.syntax import new_syntax_error
from assay.core.errors import AssayError
from assay.draft import matching, rewriting
from assay.draft.binary import is_binary
from assay.draft.diff import diff
from assay.draft.lines import Lines, split_lines
from assay.draft.notebook import notebook_in
from assay.redaction.restoring import find_original
from assay.task.records import Shown
from assay.workspace.paths import named

_READ_FIRST = "Nothing was changed: you have not read {path}. Call read_file on it first."
_READ_AGAIN = (
    "Nothing was changed: you have not read all of {path} as it is now, so rewriting it could lose "
    "the user's work. Read it again to its end, or use edit_file."
)
_MAX_LINES_NAMED = 30


@tool(
    Effect.EDITS,
    "Editing {path}",
    "Replace old with new in a file that you have seen, in an excerpt, a search or a read. Copy "
    "old from the file, without line numbers. It must occur exactly once, unless all is true, "
    "which replaces every occurrence.",
)
async def edit_file(bench: Workbench, path: str, old: str, new: str, all: bool = False) -> str:
    path = locate(bench, path)
    await existing(bench, path)
    if path not in bench.task.work.shown:
        raise AssayError(_READ_FIRST.format(path=path))
    bench.secrets.allow_fixtures(new)  # The model made up any token in it.

    def replace(text: str) -> str:
        original = find_original(bench.secrets, text, old)
        return (matching.replace_all if all else matching.replace)(text, original, new)

    def change(text: str | None) -> str:
        if text is None:
            raise AssayError(prompts.NO_SUCH_FILE.format(path=path))
        notebook = notebook_in(path, [text])
        return notebook.edited(replace(notebook.view())) if notebook else replace(text)

    done = await change_file(bench, path, change)
    told = await _reported(bench, path, done)
    changes = await asyncio.to_thread(diff, done.before or (), done.after or ()) if all else []
    if rows := [str(row + 1) for c in changes for row in range(c.new_start, c.new_end)]:
        more = " and more" if len(rows) > _MAX_LINES_NAMED else ""
        told += f"\nChanged lines: {', '.join(rows[:_MAX_LINES_NAMED])}{more}."
    return told


@tool(
    Effect.EDITS,
    "Writing {path}",
    "Create a file, or replace all of one that you have read to its end. content is the complete "
    "text.",
    exact=True,
)
async def write_file(bench: Workbench, path: str, content: str) -> str:
    path = locate(bench, path)
    await bench.task.live.read(path)
    shown = bench.task.work.shown.get(path)
    bench.secrets.allow_fixtures(content)

    def change(text: str | None) -> str:
        if text is None:
            return content.removeprefix("\ufeff")
        if shown is None:
            raise AssayError(_READ_FIRST.format(path=path))
        if not _knows_all(shown, split_lines(text)):
            raise AssayError(_READ_AGAIN.format(path=path))
        return rewriting.rewrite(text, content)

    return await _reported(bench, path, await change_file(bench, path, change))


@tool(Effect.EDITS, "Deleting {path}", "Delete a file that you have read, or a binary one.")
async def delete_file(bench: Workbench, path: str) -> str:
    path = _no_link(bench, path)
    readable = not is_binary(await any_file(bench, path))
    if readable and bench.task.work.shown.get(path, Shown(glimpsed=True)).glimpsed:
        raise AssayError(_READ_FIRST.format(path=path))
    await change_file(bench, path, lambda _: None)
    return f"Deleted {path} in the draft."


@tool(Effect.EDITS, "Moving {path} to {to}", "Move or rename a file to a path that is free.")
async def move_file(bench: Workbench, path: str, to: str) -> str:
    path, to = _no_link(bench, path), locate(bench, to)
    await editing.move_file(bench, path, to)
    return f"Moved {path} to {to} in the draft."


@tool(
    Effect.EDITS,
    "Changing the mode of {path}",
    "Make a file executable, or with executable false no longer so.",
)
async def set_executable(bench: Workbench, path: str, executable: bool = True) -> str:
    await any_file(bench, path := locate(bench, path))
    if not await change_mode(bench, path, executable):
        return f"That leaves {path} as it was."
    return f"Made {path} {'' if executable else 'not '}executable in the draft."


async def _reported(bench: Workbench, path: str, done: Rewritten) -> str:
    before, after = done.before, done.after or ()
    if before == after:
        return f"That leaves {path} as it was."
    await note_edited(bench, path, done)
    old = None if before is None else "".join(before)
    error = await asyncio.to_thread(new_syntax_error, path, old, "".join(after))
    broken = f"\nThe file no longer parses. The syntax error is at {error}" if error else ""
    return f"{'Created' if before is None else 'Changed'} {path} in the draft.{broken}"


async def note_edited(bench: Workbench, path: str, done: Rewritten) -> None:
    """The model still knows a file that it has changed itself."""
    shown = bench.task.work.shown
    was = shown.get(path, Shown())
    shown[path] = await asyncio.to_thread(_still_shown, was, done.before, done.after or ())


def _still_shown(shown: Shown, before: Lines | None, after: Lines) -> Shown:
    if before is None or _knows_all(shown, before):
        return Shown(digest(after), len(after))
    return Shown(digest(after)) if shown.digest == digest(before) else shown


def _knows_all(shown: Shown, lines: Lines) -> bool:
    return shown.lines >= len(lines) and shown.digest == digest(lines)


def _no_link(bench: Workbench, name: str) -> str:
    path, link = locate(bench, name), named(bench.task.live.workspace.root, name)
    if os.path.lexists(link) and link.is_symlink():
        raise AssayError(f"{name} is a symbolic link, so edit, move or delete its target instead.")
    return path
