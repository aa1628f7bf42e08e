"""The images that the user has given a task, and which of them the model is still to be sent."""

import asyncio
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from assay.agent.reading import locate
from assay.agent.workbench import Workbench
from assay.config.settings import format_command
from assay.core.errors import AssayError, SetupError
from assay.models.images import Image, image_from_file, require_few_enough

_MENTION = re.compile(
    r"""(?i)(?<!\w)@["']?((?:(?<=\w)@|[^@\n]){1,300}?\.(?:png|jpe?g|gif|webp))(?!\.?[\w/-])"""
)
"""A name may have spaces, or an `@` as in `icon@2x.png`."""


def unsent(bench: Workbench, sent: Container[Image]) -> tuple[Image, ...]:
    task = bench.task
    waiting = tuple(image for image in task.images if image not in sent)
    if waiting and task.work.takes_no_images == _reader(bench):
        task.warn(f"The task goes on without its images, which {_reader(bench)} did not take.")
        return ()
    return waiting


def refusal(bench: Workbench, why: str) -> SetupError:
    """The error that stops the task. If it is resumed with the same model, it has no images."""
    bench.task.work.takes_no_images = _reader(bench)
    return SetupError(f"{why} Choose another model, or resume the task to go on without images.")


async def add_mentioned(bench: Workbench, text: str) -> None:
    """Add the images that `text` names as `@path`. Raises SetupError if one cannot be sent."""
    task = bench.task
    for written in _MENTION.findall(text):
        # A terminal escapes the spaces in the path of a file that is dropped on it.
        name = re.sub(r"\\([ ()])", r"\1", written)
        file = await asyncio.to_thread(_file, bench, name)
        if file is None:
            # Several words may be a sentence that only begins with the name of another file.
            is_whole_path = name.startswith(("/", "~", "../")) or PureWindowsPath(name).drive
            if is_whole_path or " " not in written.replace("\\ ", ""):
                task.warn(
                    f"@{name} was not sent, since it is not an image in the workspace. "
                    "Send one from elsewhere with --image, or paste it."
                )
        elif (image := await asyncio.to_thread(image_from_file, file)) not in task.images:
            require_few_enough([*task.images, image])
            task.review.images += (image,)
            task.work.takes_no_images = ""


def _file(bench: Workbench, name: str) -> Path | None:
    root = bench.task.live.workspace.root
    with suppress(AssayError):
        inside = (
            Path(name).relative_to(root).as_posix() if Path(name).is_relative_to(root) else name
        )
        if (file := root / locate(bench, inside)).is_file():
            return file
    return None


def _reader(bench: Workbench) -> str:
    return format_command(bench.settings.agent or bench.settings.model)
