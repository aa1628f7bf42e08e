"""Reading a file of the draft."""

import asyncio

from assay.agent import prompts
from assay.agent.artifacts import read_artifact
from assay.agent.reading import LINE_CHARS, digest, existing, locate, numbered
from assay.agent.tools.tool import Done, Effect, tool
from assay.agent.workbench import Workbench
from assay.draft.lines import split_lines
from assay.draft.notebook import notebook_in
from assay.errors import AssayError
from assay.task.records import Shown

_CELLS = (
    "\nEdit this view of the notebook with edit_file. A line `# %% [new: code]` or `# %% [new: "
    "markdown]` begins a new cell. To delete or move a cell, delete or move its `# %%` line with "
    "its text. Only a cell that is moved within one edit keeps its outputs."
)


@tool(
    Effect.LOOKS,
    "Reading {path}",
    "Read a file of the draft, with line numbers. start_line and end_line, counted from 1, choose "
    "a part, and column a part of a very long line. Paths are relative to the root.",
)
async def read_file(
    bench: Workbench,
    path: str,
    start_line: int | None = None,
    end_line: int | None = None,
    column: int | None = None,
) -> Done | str:
    if artifact := await read_artifact(bench, path, start_line):
        return artifact
    path = locate(bench, path)
    text = lines = await existing(bench, path)
    if notebook := await asyncio.to_thread(notebook_in, path, text):
        lines = split_lines(notebook.view())
    start = max(start_line or 1, 1) - 1
    end = len(lines) if end_line is None or end_line < 0 else end_line
    column = max(column or 1, 1) - 1
    page = numbered(bench, lines, start, min(end, len(lines)), bench.room, column)
    if lines and not page:
        raise AssayError(f"{path} has {len(lines)} lines, so there is nothing in that range.")
    last = start + len(page)

    now = await asyncio.to_thread(digest, text)
    before = bench.task.shown.get(path, Shown())
    from_top = before.lines if before.digest == now else 0
    uncut = max(map(len, lines[start:last]), default=0) <= LINE_CHARS
    if start <= from_top and lines is text and uncut and not column:
        from_top = max(from_top, last)
    bench.task.shown[path] = Shown(now, from_top)

    if not lines:
        return f"{path} is empty."
    more = f"\nShown: lines {start + 1} to {last} of {len(lines)}."
    more += f" Pass start_line={last + 1} to read on." if last < end else ""
    more = (more if last < len(lines) else "") + (_CELLS if notebook else "")
    return prompts.data("\n".join(page)) + more
