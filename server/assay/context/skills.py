"""Finding the user's skills and saved prompts. It blocks, so call it off the event loop."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.context.front_matter import split_front_matter
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.workspace.content import decode, read_bytes
from assay.workspace.paths import resolve

_MAX_DEPTH = 3
_YES = ("true", "yes", "on")
_MAX_DESCRIPTION = 1024
_NAME = re.compile(r"[\w.:-]{1,100}")
_PLACEHOLDER = re.compile(r"\$ARGUMENTS(?:\[(\d{1,2})\])?|\$([1-9])(?!\d)")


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

    def is_called(self, name: str) -> bool:
        """Agents differ on whether the folder or the front matter names a skill."""
        return name.lower() in (self.name.lower(), self.folder and self.folder.name.lower())

    def with_arguments(self, arguments: str) -> str:
        """Its text, with the placeholders filled. In a skill, `$1` is left for its shell code."""
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', arguments)]

        def filled(found: re.Match[str]) -> str:
            if found[2] and self.folder:
                return found[0]
            index = int(found[1]) if found[1] else int(found[2]) - 1 if found[2] else None
            return arguments if index is None else "".join(words[index : index + 1])

        return _PLACEHOLDER.sub(filled, self.body)


def find_skills(root: Path, hides: Callable[[str], bool]) -> list[Skill]:
    """The project's, and then the home folder's. Of two with one name, the first is kept."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    project = [root / ".agents/skills", root / ".claude/skills", root / ".claude/commands"]
    own = [home / ".agents/skills", claude / "skills", codex / "skills"]
    own += [claude / "commands", codex / "prompts"]
    found: dict[str, Skill] = {}
    for place in (*project, *own):
        has_folders = place.name == "skills"
        for file in _files(place, has_folders, _MAX_DEPTH):
            with suppress(AssayError):
                # A project's link must not bring in a secret, or a file from outside it.
                if place in project and hides(resolve(root, file.relative_to(root).as_posix())):
                    continue
                if skill := _read(file, file.parent if has_folders else None):
                    found.setdefault(skill.name.lower(), skill)
    return [*found.values()]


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


def _read(file: Path, folder: Path | None) -> Skill | None:
    keys, body = split_front_matter(decode(read_bytes(file, file.name) or b"", file.name)[0])
    if "\0" in body or not (body or keys.get("description")):
        return None
    name = keys.get("name", "") if folder else ""
    if not _NAME.fullmatch(name):
        name = "-".join(one_line(folder.name if folder else file.stem, 100).split())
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
