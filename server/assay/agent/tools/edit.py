"""Editing, writing, deleting and moving the draft's files."""

import asyncio
import os

from assay.agent import prompts
from assay.agent.editing import Rewritten, any_file, change_file, change_mode, move_file
from assay.agent.reading import digest, existing, locate
from assay.agent.tools.tool import Arguments, Effect, ExactArguments, Tool
from assay.agent.workbench import Workbench
from assay.context.syntax import new_syntax_error
from assay.draft import matching, rewriting
from assay.draft.binary import is_binary
from assay.draft.diff import diff
from assay.draft.lines import Lines, split_lines
from assay.draft.notebook import notebook_in
from assay.errors import AssayError
from assay.task.records import Shown
from assay.workspace.paths import named

_READ_FIRST = "Nothing was changed: you have not read {path}. Call read_file on it first."
_READ_AGAIN = (
    "Nothing was changed: you have not read all of {path} as it is now, so rewriting it could lose "
    "the user's work. Read it again to its end, or use edit_file."
)
_MAX_LINES_NAMED = 30


class EditFile(Arguments):
    path: str
    old: str
    new: str
    all: bool = False


class WriteFile(ExactArguments):
    path: str
    content: str


class DeleteFile(Arguments):
    path: str


class MoveFile(Arguments):
    path: str
    to: str


class SetExecutable(Arguments):
    path: str
    executable: bool = True


async def _edit_file(bench: Workbench, call: EditFile) -> str:
    path = locate(bench, call.path)
    await existing(bench, path)
    if path not in bench.task.shown:
        raise AssayError(_READ_FIRST.format(path=path))

    def replace(text: str) -> str:
        return (matching.replace_all if call.all else matching.replace)(text, call.old, call.new)

    def change(text: str | None) -> str:
        if text is None:
            raise AssayError(prompts.NO_SUCH_FILE.format(path=path))
        notebook = notebook_in(path, [text])
        return notebook.edited(replace(notebook.view())) if notebook else replace(text)

    done = await change_file(bench, path, change)
    told = await _reported(bench, path, done)
    changes = await asyncio.to_thread(diff, done.before or (), done.after or ()) if call.all else []
    if rows := [str(row + 1) for c in changes for row in range(c.new_start, c.new_end)]:
        more = " and more" if len(rows) > _MAX_LINES_NAMED else ""
        told += f"\nChanged lines: {', '.join(rows[:_MAX_LINES_NAMED])}{more}."
    return told


async def _write_file(bench: Workbench, call: WriteFile) -> str:
    path = locate(bench, call.path)
    await bench.task.live.read(path)
    shown = bench.task.shown.get(path)

    def change(text: str | None) -> str:
        if text is None:
            return call.content.removeprefix("\ufeff")
        if shown is None:
            raise AssayError(_READ_FIRST.format(path=path))
        if not _knows_all(shown, split_lines(text)):
            raise AssayError(_READ_AGAIN.format(path=path))
        return rewriting.rewrite(text, call.content)

    return await _reported(bench, path, await change_file(bench, path, change))


async def _delete_file(bench: Workbench, call: DeleteFile) -> str:
    path = _no_link(bench, call.path)
    readable = not is_binary(await any_file(bench, path))
    if readable and bench.task.shown.get(path, Shown(glimpsed=True)).glimpsed:
        raise AssayError(_READ_FIRST.format(path=path))
    await change_file(bench, path, lambda _: None)
    return f"Deleted {path} in the draft."


async def _move_file(bench: Workbench, call: MoveFile) -> str:
    path, to = _no_link(bench, call.path), locate(bench, call.to)
    await move_file(bench, path, to)
    return f"Moved {path} to {to} in the draft."


async def _set_executable(bench: Workbench, call: SetExecutable) -> str:
    await any_file(bench, path := locate(bench, call.path))
    if not await change_mode(bench, path, call.executable):
        return f"That leaves {path} as it was."
    return f"Made {path} {'' if call.executable else 'not '}executable in the draft."


async def _reported(bench: Workbench, path: str, done: Rewritten) -> str:
    before, after = done.before, done.after or ()
    if before == after:
        return f"That leaves {path} as it was."
    shown = bench.task.shown.get(path, Shown())
    bench.task.shown[path] = await asyncio.to_thread(_still_shown, shown, before, after)
    old = None if before is None else "".join(before)
    error = await asyncio.to_thread(new_syntax_error, path, old, "".join(after))
    broken = f"\nThe file no longer parses. The syntax error is at {error}" if error else ""
    return f"Changed {path} in the draft.{broken}"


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


EDIT_FILE = Tool(
    "edit_file",
    "Replace old with new in a file that you have seen, in an excerpt, a search or a read. Copy "
    "old from the file, without line numbers. It must occur exactly once, unless all is true, "
    "which replaces every occurrence.",
    EditFile,
    _edit_file,
    Effect.EDITS,
    "Editing {path}",
)
WRITE_FILE = Tool(
    "write_file",
    "Create a file, or replace all of one that you have read to its end. content is the complete "
    "text.",
    WriteFile,
    _write_file,
    Effect.EDITS,
    "Writing {path}",
)
DELETE_FILE = Tool(
    "delete_file",
    "Delete a file that you have read, or a binary one.",
    DeleteFile,
    _delete_file,
    Effect.EDITS,
    "Deleting {path}",
)
MOVE_FILE = Tool(
    "move_file",
    "Move or rename a file to a path that is free.",
    MoveFile,
    _move_file,
    Effect.EDITS,
    "Moving {path} to {to}",
)
SET_EXECUTABLE = Tool(
    "set_executable",
    "Make a file executable, or with executable false no longer so.",
    SetExecutable,
    _set_executable,
    Effect.EDITS,
    "Changing the mode of {path}",
)
