"""Reading a file of the draft, or one that the checks wrote."""

import asyncio
from pathlib import Path

from assay.agent import prompts
from assay.agent.reading import LINE_CHARS, digest, existing, locate, numbered
from assay.agent.tool import Effect, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.draft.lines import split_lines
from assay.draft.notebook import notebook_in
from assay.models.images import image_from_bytes, is_image
from assay.task.records import Shown
from assay.verdicts.artifacts import workspace_path
from assay.workspace.content import decode, read_bytes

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
) -> ToolOutcome | str:
    if artifact := await _artifact(bench, path, start_line):
        return artifact
    path = locate(bench, path)
    text = lines = await existing(bench, path)
    await asyncio.to_thread(bench.secrets.note_fixtures, path, "".join(text))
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
    before = bench.task.work.shown.get(path, Shown())
    from_top = before.lines if before.digest == now else 0
    uncut = max(map(len, lines[start:last]), default=0) <= LINE_CHARS
    if start <= from_top and lines is text and uncut and not column:
        from_top = max(from_top, last)
    bench.task.work.shown[path] = Shown(now, from_top)

    if not lines:
        return f"{path} is empty."
    more = f"\nShown: lines {start + 1} to {last} of {len(lines)}."
    more += f" Pass start_line={last + 1} to read on." if last < end else ""
    more = (more if last < len(lines) else "") + (_CELLS if notebook else "")
    return prompts.data("\n".join(page)) + more


async def _artifact(bench: Workbench, name: str, start_line: int | None) -> ToolOutcome | None:
    """What the last checks kept under that name. None if nothing, or if the draft has the file."""
    verdict = bench.task.verdict
    files = reversed(verdict.artifacts if verdict else ())
    kept = {spelling: file for file in files for spelling in (file, workspace_path(file))}
    if (file := kept.get(name.removeprefix("./"))) is None:
        return None
    path = workspace_path(file)
    data = await asyncio.to_thread(read_bytes, Path(file), path)
    if data is None:
        raise AssayError(f"{path} is no longer kept. Run the checks again.")
    if is_image(data):
        try:
            image = image_from_bytes(path, data)
        except AssayError:
            raise AssayError(f"{path} is too large an image to show you.") from None
        said = f"{path} is an image that the checks wrote. It is kept at {file}"
        return ToolOutcome(said, images=(image,))
    if name != file and path in await bench.files(recent_will_do=True):
        return None
    lines, start = split_lines(decode(data, path)[0]), max(start_line or 1, 1) - 1
    page = numbered(bench, lines, start, len(lines), bench.room)
    return ToolOutcome(
        f"The checks wrote {path}, of {len(lines)} lines.\n" + prompts.data("\n".join(page))
    )
