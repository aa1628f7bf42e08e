"""What the model may see of the draft, and what it has seen."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from assay.agent import prompts
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.draft.lines import Lines, body, unified
from assay.task.records import Shown
from assay.workspace import paths

_PAGE_LINES = 2000
_KEY_LINES = 200
"""The most lines that a private key has."""
LINE_CHARS = 2000
_CUT = " [{count:,} more characters in this line: read line {line} alone with column={column}] "


def locate(bench: Workbench, name: str) -> str:
    """The path that the model means by `name`, if it may use it."""
    path = paths.resolve(root := bench.task.live.workspace.root, name)
    if paths.ignores_case(root):
        path = paths.as_among(path, bench.task.draft.texts)
    if bench.secrets.hides(path) or bench.secrets.hides(name):
        raise AssayError(f"{name} is a secret file. It is hidden from you and cannot be changed.")
    return path


async def catch_up(bench: Workbench, name: object) -> None:
    """Follow the user's changes to the file that a call names, or to all if it names none."""
    path = None
    with suppress(AssayError):
        path = locate(bench, name) if isinstance(name, str) else None
    await bench.task.live.sync(path)


async def existing(bench: Workbench, path: str) -> Lines:
    lines = await bench.task.live.read(path)
    if lines is None:
        raise AssayError(prompts.NO_SUCH_FILE.format(path=path))
    return lines


def digest(lines: Lines) -> str:
    text = "".join(unified(lines))
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def numbered(
    bench: Workbench, lines: Lines, start: int, end: int, room: int, column: int = 0
) -> list[str]:
    """Lines `start:end`, each from `column`, as the model sees them, or as many as fit."""
    page: list[str] = []
    nearby = lines[max(start - _KEY_LINES, 0) : min(end, start + _PAGE_LINES) + _KEY_LINES]
    bench.secrets.note_private_keys("".join(nearby))
    # A line that is asked for alone gets all the room.
    fits = max(room - 200, LINE_CHARS) if end == start + 1 else LINE_CHARS
    for index in range(start, min(end, len(lines), start + _PAGE_LINES)):
        line = bench.secrets.redact(body(lines[index]))[column:]
        if len(line) > fits:
            head = fits * 3 // 4
            cut = _CUT.format(count=len(line) - fits, line=index + 1, column=column + head + 1)
            line = line[:head] + cut + line[head - fits :]
        room -= len(line) + 8
        if room < 0 and page:
            break
        page.append(f"{index + 1}\t{line}")
    return page


def glimpse(bench: Workbench, seen: Iterable[str]) -> None:
    """Note that the model has seen lines of these files, which is enough to edit them."""
    for path in seen:
        bench.task.work.shown.setdefault(path, Shown(glimpsed=True))
