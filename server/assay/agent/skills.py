"""Giving the model the user's skills: their list, and the text of one that is used."""

import asyncio
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from assay.agent import prompts
from assay.agent.workbench import Workbench
from assay.context.skills import Skill, called, find_skills
from assay.core.errors import AssayError, SetupError
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from assay.core.text import listed, one_line
from assay.draft.lines import with_lf
from assay.redaction.sources import credentials_in, secrets_of_file
from assay.workspace.content import decode, read_bytes
from assay.workspace.listing import TOOL_FOLDERS
from assay.workspace.secrets import is_secret_name

_MAX_FILES_NAMED = 40
_MAX_FILES = 2000
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")
_MAX_SETTINGS_BYTES = 64_000
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`")
_NOT_RUN = "\n\n[Each !`command` above stands for its output. Run those that you need yourself.]"
_SLASH = re.compile(
    rf"(?:{prompts.STEERING.format(text='')})?(?:On .+?:\d+-\d+: )?\s*/([\w.:-]+)(?:\s+((?s:.*)))?"
)
"""A task, a follow-up or the news of one, that starts with `/name`."""


async def skills_of(bench: Workbench) -> list[Skill]:
    return await asyncio.to_thread(find_skills, bench.task.live.workspace.root, bench.secrets.hides)


def catalogue(skills: Iterable[Skill], room: int) -> str:
    """The names and descriptions of the skills that the model may choose."""
    offered = [skill for skill in skills if skill.for_model]
    share = max(room // 2 // max(len(offered), 1), 60)
    lines = [f"{skill.name}: {one_line(skill.description, share)}" for skill in offered]
    return prompts.section("skills", lines)


async def invoked(bench: Workbench, texts: Sequence[str]) -> str:
    """The skills that the user's `texts` call for with `/name`."""
    calls = [found for text in texts if (found := _SLASH.fullmatch(text))]
    skills = await skills_of(bench) if calls else []
    sections = []
    for name, arguments in (call.groups("") for call in calls):
        if skill := called(skills, name):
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
    await learn_secrets(bench, skill)
    text = skill.body if arguments is None else skill.with_arguments(arguments)
    text = bench.secrets.redact(text)
    # A saved prompt cannot be read in parts, so in a large window it gets the room of two results.
    is_roomy = not skill.folder and bench.room == MAX_TOOL_RESULT_CHARS
    if len(text) > (room := bench.room * (2 if is_roomy else 1)):
        text, rest = text[:room], ""
        if skill.folder:
            line = text.count("\n") + 1
            rest = f" For the rest, call use_skill with file={skill.file.name}, start_line={line}."
        else:
            bench.task.warn(
                f"The model got only the first {room:,} characters of /{skill.name}. "
                "Shorten it, or make it a skill, which is read in parts."
            )
        text += f"\n[The text is cut here.{rest}]"
    text += _NOT_RUN if _INLINE_COMMAND.search(text) else ""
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
    for skill in skills:
        await learn_secrets(bench, skill)
    return tuple(str(s.folder) for s in skills if s.folder and not s.folder.is_relative_to(root))


async def learn_secrets(bench: Workbench, skill: Skill) -> None:
    """A skill outside the project may keep its keys in its own folder."""

    def learn(folder: Path) -> None:
        for file in _walk(folder):
            with suppress(AssayError, OSError):
                if is_secret_name(file.name):
                    bench.secrets.add(secrets_of_file(_text(file)))
                elif file.suffix in _SETTINGS and file.stat().st_size <= _MAX_SETTINGS_BYTES:
                    bench.secrets.add(credentials_in(file.name, _text(file)))

    if skill.folder and not skill.folder.is_relative_to(bench.task.live.workspace.root):
        await asyncio.to_thread(learn, skill.folder)


def _text(file: Path) -> str:
    return with_lf(decode(read_bytes(file, file.name) or b"", file.name)[0])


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
