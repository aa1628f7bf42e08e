"""docs/walkthrough.md, typed at a real terminal, prints what the page says."""

import asyncio
import os
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.integration.sandbox.bench import need_overlay
from tests.support.calc import edit, finish, plan, read
from tests.support.cli import COMMAND
from tests.support.endpoint import Received
from tests.support.projects import commit_all, git, write

pytestmark = pytest.mark.slow

pty = pytest.importorskip("pty")

PAGE = (Path(__file__).parents[2] / "docs" / "walkthrough.md").read_text("utf-8")
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.S))
SESSION = "".join(re.findall(r"```console\n(.*?)```", PAGE, re.S))
ROOT = "/home/me/paging"
_DIALOGUE = re.compile(r"^(.*\? (?:\[.*\]|\(.*\))) ?(.*)$", re.M)
_ID_OR_TIME = re.compile(r"\bt-[0-9a-f]{6}\b|(?<=Committed )[0-9a-f]+|\d+\.\d s\b")

BUG, WRONG = "results // per_page", "results // per_page + 1"
RIGHT = "(results + per_page - 1) // per_page"
TURNS = (
    [read("paging.py"), plan("Round up"), edit(BUG, WRONG, "paging.py"), finish("Fixed.")],
    [edit(WRONG, RIGHT, "paging.py"), finish("Round the page count up.")],
)


def typed(line, shown, root, env):
    """What a plain terminal shows for a command, when it is given the answers in `shown`."""
    program, *arguments = shlex.split(line)
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [*(COMMAND if program == "assay" else [program]), *arguments]
    with subprocess.Popen(command, cwd=root, env=env, **streams) as process:
        os.close(theirs)
        screen, waiting = b"", _DIALOGUE.findall(shown)
        while select.select([ours], [], [], 120)[0] and (chunk := _read(ours)):
            screen += chunk
            if _DIALOGUE.fullmatch(screen.decode(errors="replace").split("\n")[-1]):
                # A question that the page lacks gets the end of input, and shows in the diff.
                os.write(ours, f"{waiting.pop(0)[1]}\n".encode() if waiting else b"\x04")
        os.close(ours)
    assert process.returncode == 0, screen.decode()
    return screen.decode().replace(str(root), ROOT)


def _read(stream):
    try:
        return os.read(stream, 65536)
    except OSError:
        return b""


def masked(text):
    return [line.rstrip() for line in _ID_OR_TIME.sub("…", text).strip().splitlines()]


async def test_the_walkthrough_is_what_a_terminal_shows(root, endpoint, monkeypatch):
    await need_overlay(root)
    commit_all(write(root, FILES))
    endpoint.script(*TURNS)
    # Or the page would change with every word of a prompt.
    monkeypatch.setattr(Received, "tokens", 2000)
    env = {**os.environ, **endpoint.env(), "TERM": "dumb", "GIT_PAGER": "cat"}

    for step in re.split(r"^\$ ", SESSION, flags=re.M)[1:]:
        line, _, shown = step.partition("\n")
        screen = await asyncio.to_thread(typed, line, shown, root, env)
        assert masked(screen) == masked(shown)

    assert git(root, "show", "HEAD:paging.py") == FILES["paging.py"].replace(BUG, RIGHT)
    assert not git(root, "status", "--porcelain")
