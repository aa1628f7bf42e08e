"""Giving the model the user's skills: their list, and the text of one that is used."""

import asyncio
import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from assay.agent import prompts
from assay.agent.workbench import Workbench
from assay.context.skills import Skill, find_skills
from assay.core.errors import AssayError, SetupError
from assay.core.text import listed, one_line
from assay.redaction.sources import secrets_of_file
from assay.workspace.content import decode, read_bytes
from assay.workspace.listing import TOOL_FOLDERS
from assay.workspace.secrets import is_secret_name

_MAX_FILES_NAMED = 40
_MAX_FILES = 2000
_SLASH = re.compile(
    rf"(?:{prompts.STEERING.format(text='')})?(?:On .+?:\d+-\d+: )?\s*/([\w.:-]+)(?:\s+((?s:.*)))?"
)
"""A task, a follow-up or the news of one, that starts with `/name`."""


async def skills_of(bench: Workbench) -> list[Skill]:
    return await asyncio.to_thread(find_skills, bench.task.live.workspace.root, bench.secrets.hides)


async def catalogue(bench: Workbench) -> str:
    """The names and descriptions of the skills that the model may choose."""
    skills = [skill for skill in await skills_of(bench) if skill.for_model]
    share = max(bench.room // 2 // max(len(skills), 1), 60)
    return prompts.section(
        "skills", [f"{s.name}: {one_line(s.description, share)}" for s in skills]
    )


async def invoked(bench: Workbench, texts: Sequence[str]) -> str:
    """The skills that the user's `texts` call for with `/name`."""
    calls = [found for text in texts if (found := _SLASH.fullmatch(text))]
    skills = await skills_of(bench) if calls else []
    sections = []
    for name, arguments in (call.groups("") for call in calls):
        if skill := next((each for each in skills if each.is_called(name)), None):
            text = await instructions(bench, skill, arguments.strip())
            sections.append(prompts.section("skill", text, name=skill.name))
            continue
        # Text such as "/health returns 500" is an ordinary task.
        names = [skill.name for skill in skills if skill.for_user]
        close = difflib.get_close_matches(name, names, n=1, cutoff=0.75)
        remedy = f"Did you mean /{close[0]}?" if close else f"There are: {listed(names) or 'none'}."
        if (
            bench.task.description.objective.strip() == f"/{name}"
            and not bench.task.review.instructions
        ):
            raise SetupError(f"There is no skill or saved prompt called {name}. {remedy}")
        if close:
            bench.task.warn(f"There is no skill called {name}, so it was sent as text. {remedy}")
    return "".join(sections)


async def instructions(bench: Workbench, skill: Skill, arguments: str | None = None) -> str:
    """A skill's text and where its files are. From now on, commands may read those."""
    work, root = bench.task.work, bench.task.live.workspace.root
    text = skill.body if arguments is None else skill.with_arguments(arguments)
    text = bench.secrets.redact(text)
    if len(text) > bench.room:
        rest = f"Read {skill.file.name} with use_skill for the rest." if skill.folder else ""
        text = f"{text[: bench.room]}\n[The text is cut here. {rest}]"
    if (folder := skill.folder) is None:
        return text
    work.skills = tuple(dict.fromkeys([*work.skills, skill.name]))
    place = (folder.relative_to(root) if folder.is_relative_to(root) else folder).as_posix()
    files = await asyncio.to_thread(_other_files, bench, skill, folder)
    text = text.replace("${CLAUDE_SKILL_DIR}", place)
    return text + prompts.SKILL_FILES.format(place=place, files=", ".join(files)) if files else text


async def folders_in_use(bench: Workbench) -> tuple[str, ...]:
    """The folders of the skills that the task has used, if the sandbox would hide them."""
    used, root = bench.task.work.skills, bench.task.live.workspace.root
    skills = [skill for skill in await skills_of(bench) if skill.name in used] if used else []
    folders = [s.folder for s in skills if s.folder and not s.folder.is_relative_to(root)]

    def learn_secrets() -> None:
        for file in (f for folder in folders for f in _walk(folder) if is_secret_name(f.name)):
            with suppress(AssayError):
                text = decode(read_bytes(file, file.name) or b"", file.name)[0]
                bench.secrets.add(secrets_of_file(text))

    if folders:
        await asyncio.to_thread(learn_secrets)
    return tuple(map(str, folders))


def _other_files(bench: Workbench, skill: Skill, folder: Path) -> list[str]:
    names = (file.relative_to(folder).as_posix() for file in _walk(folder) if file != skill.file)
    return [*islice((name for name in names if not bench.secrets.hides(name)), _MAX_FILES_NAMED)]


def _walk(folder: Path) -> list[Path]:
    def below(parent: Path) -> Iterator[Path]:
        with suppress(OSError):
            for entry in sorted(parent.iterdir()):
                if entry.is_file():
                    yield entry
                elif not (entry.is_symlink() or entry.name in (".git", *TOOL_FOLDERS)):
                    yield from below(entry)

    return [*islice(below(folder), _MAX_FILES)]
