"""Finding the user's skills and saved prompts. It blocks, so call it off the event loop."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.context.front_matter import split_front_matter
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.sandbox.environment import project_folders
from assay.workspace.content import decode, read_bytes
from assay.workspace.paths import resolve

_MAX_DEPTH = 3
_YES = ("true", "yes", "on")
_MAX_DESCRIPTION = 1024
_NAME = re.compile(r"[\w.:-]{1,100}")
_PLACEHOLDER = re.compile(
    r"\$ARGUMENTS(?:\[(?P<index>\d{1,2})\])?|\$(?P<digit>\d)(?![.,]?\d)|\$(?P<key>[A-Z][A-Z\d_]*)"
)
_WORD = re.compile(r"""(?:([A-Z][A-Z\d_]*)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")
_SKILLS = (".agents/skills", ".claude/skills", ".codex/skills", ".cursor/skills")
_PROMPTS = (".claude/commands", ".codex/prompts", ".cursor/commands")
_MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}


@dataclass(frozen=True)
class Skill:
    """Instructions with a name: a folder with a SKILL.md, or a saved prompt in a single file."""

    name: str
    description: str
    hint: str
    """What to type after its name."""
    body: str
    file: Path
    folder: Path | None
    """Where its scripts and other files are. A saved prompt has none."""
    for_model: bool
    """Whether the model may choose it by itself."""
    for_user: bool

    def with_arguments(self, arguments: str) -> str:
        """Its text, with the placeholders filled.

        One that has no value stays, as it may be shell code or a price. So does `$1` in a skill.
        """
        given = [(each[1], "".join(each.groups("")[1:])) for each in _WORD.finditer(arguments)]
        words = [f"{key}={word}" if key else word for key, word in given]
        # Agents differ on whether the first word is `$0` or `$1`.
        first = int(all(each["digit"] != "0" for each in _PLACEHOLDER.finditer(self.body)))

        def filled(found: re.Match[str]) -> str:
            if found["key"]:
                return dict(given).get(found["key"], found[0])
            if found["digit"]:
                index = int(found["digit"]) - first
                return found[0] if self.folder or index >= len(words) else words[index]
            return "".join(words[int(found["index"]) :][:1]) if found["index"] else arguments

        return _PLACEHOLDER.sub(filled, self.body)


def called(skills: Sequence[Skill], name: str) -> Skill | None:
    """The one with this name, or else with this name on its folder or its file."""
    names = [(each.name, each) for each in skills]
    names += [(each.folder.name if each.folder else each.file.stem, each) for each in skills]
    return next((skill for each, skill in names if each.lower() == name.lower()), None)


def find_skills(root: Path, hides: Callable[[str], bool]) -> list[Skill]:
    """The project's, its repository's, then the home folder's. Of two namesakes, the first."""
    found: dict[str, Skill] = {}
    for place, top in _places(root):
        for file in _files(place, place.name == "skills", _MAX_DEPTH):
            with suppress(AssayError):
                # A project's link must not bring in a secret, or a file from outside it.
                if top and hides(resolve(top, file.relative_to(top).as_posix())):
                    continue
                if skill := _read(file, place):
                    found.setdefault(skill.name.lower(), skill)
    return [*found.values()]


def _places(root: Path) -> Iterator[tuple[Path, Path | None]]:
    """Each folder to look in. One of the project's comes with the folder that it must stay in."""
    for top in project_folders(root, root):
        yield from ((top / place, top) for place in (*_SKILLS, *_PROMPTS))
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    for agent, kind in (place.split("/") for place in (*_SKILLS, *_PROMPTS)):
        yield Path(os.environ.get(_MOVED_BY.get(agent, "")) or home / agent, kind), None


def _files(folder: Path, has_folders: bool, depth: int) -> Iterator[Path]:
    """Skills are often sorted into groups, so this looks a few folders down."""
    with suppress(OSError):
        entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
        if not has_folders:
            yield from (each for each in entries if each.suffix.lower() == ".md")
        elif main := next((each for each in entries if each.name.lower() == "skill.md"), None):
            yield main
            entries = entries if depth == _MAX_DEPTH else []
        for entry in entries if depth else ():
            yield from _files(entry, has_folders, depth - 1)


def _read(file: Path, place: Path) -> Skill | None:
    folder = file.parent if place.name == "skills" else None
    keys, body = split_front_matter(decode(read_bytes(file, file.name) or b"", file.name)[0])
    if "\0" in body or not (body or keys.get("description")):
        return None
    name = keys.get("name", "") if folder else ""
    if not _NAME.fullmatch(name):
        # A saved prompt in a subfolder is called as in `/git:commit`.
        name = folder.name if folder else ":".join(file.relative_to(place).with_suffix("").parts)
        name = "-".join(one_line(name, 100).split())
    said = [keys.get("description") or body.partition("\n")[0].strip("# "), keys.get("when-to-use")]
    return Skill(
        name,
        description=one_line(" ".join(filter(None, said)), _MAX_DESCRIPTION),
        hint=one_line(keys.get("argument-hint", "")),
        body=body or keys["description"],
        file=file,
        folder=folder,
        for_model=bool(folder) and keys.get("disable-model-invocation", "").lower() not in _YES,
        for_user=keys.get("user-invocable", "true").lower() in _YES,
    )
