"""Letting the model look at the files that the checks wrote."""

import asyncio
import base64
import re
from pathlib import Path

from assay.agent import prompts
from assay.agent.reading import numbered
from assay.agent.tools.tool import Done
from assay.agent.workbench import Workbench
from assay.draft.lines import split_lines
from assay.errors import AssayError
from assay.lazy_regex import regex
from assay.verdicts.artifacts import workspace_path
from assay.workspace.content import decode, read_bytes

_MAX_IMAGE_BYTES = 3_750_000
"""In base64, the 5 MB that every provider takes."""
_IMAGE = regex(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)


async def read_artifact(bench: Workbench, name: str, start_line: int | None) -> Done | None:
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
    if kind := _IMAGE.match(data):
        if len(data) > _MAX_IMAGE_BYTES:
            raise AssayError(f"{path} is too large an image to show you.")
        url = f"data:image/{kind.lastgroup};base64,{base64.b64encode(data).decode()}"
        return Done(f"{path} is an image that the checks wrote. It is kept at {file}", image=url)
    if name != file and path in await bench.files(recent_will_do=True):
        return None
    lines, start = split_lines(decode(data, path)[0]), max(start_line or 1, 1) - 1
    page = numbered(bench, lines, start, len(lines), bench.room)
    return Done(
        f"The checks wrote {path}, of {len(lines)} lines.\n" + prompts.data("\n".join(page))
    )
