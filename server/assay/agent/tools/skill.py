"""Loading one of the user's skills, or a file that belongs to it."""

import asyncio
import os
from pathlib import Path

from assay.agent import prompts, skills
from assay.agent.reading import locate, numbered
from assay.agent.tool import Effect, tool
from assay.agent.workbench import Workbench
from assay.context.skills import Skill, called
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.draft.lines import split_lines
from assay.workspace.content import decode, read_bytes
from assay.workspace.paths import resolve


async def _allowed(bench: Workbench) -> list[Skill]:
    """Those that the model may choose, and those that the user has called for."""
    used = bench.task.work.skills
    return [each for each in await skills.skills_of(bench) if each.for_model or each.name in used]


async def _usable(bench: Workbench) -> bool:
    # A skill that the task names counts as used, even one that the model may not choose.
    await skills.invoked(bench, [bench.task.description.objective])
    return bool(await _allowed(bench))


@tool(
    Effect.LOOKS,
    "Using the skill {name}",
    "Load a skill: the user's instructions for one kind of work. Do so before you begin work that "
    "its description fits. With file, read another of that skill's files, from start_line.",
    usable=_usable,
)
async def use_skill(
    bench: Workbench, name: str, file: str | None = None, start_line: int | None = None
) -> str:
    allowed = await _allowed(bench)
    skill = called(allowed, name.strip("/ "))
    if skill is None or skill.folder is None:
        names = ", ".join(each.name for each in allowed) or "none"
        raise AssayError(f"There is no skill called {one_line(name)}. The skills are: {names}.")
    if not file:
        return await skills.instructions(bench, skill)
    await skills.learn_secrets(bench, skill)
    lines = split_lines(await asyncio.to_thread(_text, bench, skill.folder, file))
    start = max(start_line or 1, 1) - 1
    page = numbered(bench, lines, start, len(lines), bench.room)
    last = start + len(page)
    more = f"\nPass start_line={last + 1} to read on." if last < len(lines) else ""
    return prompts.data("\n".join(page)) + more


def _text(bench: Workbench, folder: Path, name: str) -> str:
    root, real = bench.task.live.workspace.root, Path(os.path.realpath(folder))
    try:
        path = resolve(real, name)
    except AssayError:
        raise AssayError(f"{one_line(name)} is not in the skill's folder.") from None
    if real.is_relative_to(root):
        locate(bench, (real / path).relative_to(root).as_posix())
    if bench.secrets.hides(path):
        raise AssayError(f"{name} is a secret file. It is hidden from you.")
    if (data := read_bytes(real / path, name)) is None:
        raise AssayError(f"The skill has no file {one_line(name)}.")
    if "\0" in (text := decode(data, name)[0]):
        raise AssayError(f"{name} is a binary file.")
    return text
