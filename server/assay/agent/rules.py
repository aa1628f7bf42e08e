"""Reading AGENTS.md and CLAUDE.md. Each applies to its folder and everything below it."""

import asyncio
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress

from assay.agent import prompts
from assay.agent.reading import glimpse, locate
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.models.conversation import ToolCall
from assay.workspace.git import repository_prefix
from assay.workspace.live import read_saved
from assay.workspace.paths import resolve

NAMES = ("AGENTS.md", "CLAUDE.md")
_MAX_CHARS = 20_000


async def from_above(bench: Workbench) -> str:
    """The rules in the folders above the root, up to the top of the repository."""
    root = bench.task.live.workspace.root

    def read() -> Iterator[str]:
        for depth in reversed(range(repository_prefix(root).count("/"))):
            for name in NAMES:
                with suppress(AssayError):
                    path = resolve(root.parents[depth], name)
                    text = "".join(read_saved(root.parents[depth], path) or ())
                    if text.strip() and not bench.secrets.hides(path):
                        yield _section(bench, "../" * (depth + 1) + name, text)
                        break

    return await asyncio.to_thread("".join, read())


async def for_call(bench: Workbench, call: ToolCall) -> str:
    """The new rules for the files that `call` names, to follow its result."""
    touched = [call.arguments.get(key) for key in ("path", "to")]
    return f"\n\n{await for_paths(bench, touched)}".rstrip() if any(touched) else ""


async def for_paths(bench: Workbench, paths: Iterable[object], *, again: bool = False) -> str:
    """The rules that govern `paths`, outermost first, less those that the model has been shown."""
    folders = {""}
    for path in paths:
        with suppress(AssayError):
            folder = locate(bench, path) if isinstance(path, str) else ""
            while folder := posixpath.dirname(folder):
                folders.add(folder)
    sections = []
    for folder in sorted(folders):
        for name in (posixpath.join(folder, name) for name in NAMES):
            with suppress(AssayError):
                path = locate(bench, name)
                if (text := "".join(await bench.task.live.read(path) or ())).strip():
                    if again or path not in bench.task.work.shown:
                        sections.append(_section(bench, name, text))
                    glimpse(bench, [path])
                    break
    return "".join(sections)


def _section(bench: Workbench, name: str, text: str) -> str:
    text, room = bench.secrets.redact(text).strip(), min(_MAX_CHARS, bench.room)
    if len(text) > room:
        text = f"{text[:room]}\n[{name} is cut here. Read the file for the rest.]"
    return prompts.section("rules", text, name=name)
