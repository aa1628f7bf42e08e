"""Asking the person at the terminal, without stopping the event loop."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from assay.cli.screen import Screen
from assay.engine.questions import Question
from assay.system.callbacks import call_back
from assay.system.temporary import temporary_folder
from assay.task.events import Answer, QuestionKind


def someone_is_there() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


async def choose(screen: Screen, prompt: str, choices: Mapping[str, str], at_end: str) -> str:
    """One of the keys of `choices`. `at_end` is what the end of input stands for."""
    menu = ", ".join(f"{key} {meaning}" for key, meaning in choices.items())
    while True:
        line = await read_line(screen, f"{prompt} [{menu}] ")
        if line is None:
            return at_end
        if (key := {"yes": "y", "no": "n"}.get(line.lower(), line.lower())) in choices:
            return key


async def confirm(screen: Screen, prompt: str) -> bool:
    return await choose(screen, prompt, {"y": "yes", "n": "no"}, at_end="n") == "y"


async def read_line(screen: Screen, prompt: str) -> str | None:
    screen.idle()
    screen.note(prompt, "bold", end="")
    line: bytes = await call_back(_typed)
    return line.decode(sys.stdin.encoding, "replace").strip() if line else None


def _typed() -> bytes:
    # Reading sys.stdin instead would hold its lock, and hang the exit after Ctrl-C.
    line = b""
    with suppress(OSError):
        while not line.endswith(b"\n") and (byte := os.read(0, 1)):
            line += byte
    return line


async def answer(screen: Screen, question: Question) -> Answer:
    screen.note(f"\n{question.detail}")
    if question.kind is QuestionKind.ASK:
        return Answer(True, await read_line(screen, "Your answer (Enter lets it choose): ") or "")
    choices = {"y": "yes", "n": "no"}
    choices |= {"a": "always, in this project"} if question.kind is QuestionKind.COMMAND else {}
    choices |= {"i": "all isolated commands, in this project"} if question.isolated else {}
    choices |= {"e": "edit it"} if question.kind is QuestionKind.PLAN else {}
    choice = await choose(screen, question.title, choices, at_end="n")
    if choice == "e":
        plan = await asyncio.to_thread(_edited, question.detail)
        if plan is None:
            screen.note("The editor failed. Set VISUAL or EDITOR to one that works.", "yellow")
            return await answer(screen, question)
        return Answer(approve=True, plan=plan)
    if choice == "n" and question.kind is not QuestionKind.TRUST:
        return Answer(False, await read_line(screen, "What should it do instead? ") or "")
    return Answer(approve=choice != "n", remember=choice == "a", isolated=choice == "i")


def _edited(text: str) -> str | None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    editor = editor or ("notepad" if os.name == "nt" else "vi")
    with temporary_folder() as folder:
        file = Path(folder, "plan.md")
        file.write_text(f"{text}\n", "utf-8")
        # The one child that gets the terminal: it is the user's own editor.
        failed = subprocess.call(f'{editor} "{file}"', shell=True)
        return None if failed else file.read_text("utf-8-sig", "replace")
