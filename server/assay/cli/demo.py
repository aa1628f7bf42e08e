"""`assay demo`: the real loop and real checks on a small project, with no key."""

import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from assay.cli.running import run_to_end
from assay.cli.terminal import Terminal
from assay.config.settings import Check
from assay.engine.running.request import TaskRequest
from assay.models.conversation import OnDelta, OnRetry, Reply, Request, ToolCall
from assay.system.temporary import temporary_folder
from assay.task.records import TaskDescription
from assay.verdicts.requirements import Requirements

_TASK = "The last few results never get a page of their own. Fix page_count."
_SOURCE = '''\
def page_count(results, per_page):
    """How many pages it takes to show every result."""
    return results // per_page
'''
_TESTS = """\
import unittest

from paging import page_count


class PageCount(unittest.TestCase):
    def test_a_partly_filled_page_counts(self):
        self.assertEqual(page_count(21, 10), 3)

    def test_full_pages_need_no_extra_one(self):
        self.assertEqual(page_count(20, 10), 2)

    def test_no_results_need_no_page(self):
        self.assertEqual(page_count(0, 10), 0)
"""
_CHECK = Check("tests", (sys.executable, "-m", "unittest"))
_PLAN = "Round up instead of down"
_BUG, _WRONG = "results // per_page", "results // per_page + 1"
_RIGHT = "(results + per_page - 1) // per_page"

# Model-written turns: a wrong fix, and then the right one.
_TURNS: list[list[tuple[str, dict[str, object]]]] = [
    [("read_file", {"path": "paging.py"}), ("read_file", {"path": "test_paging.py"})],
    [("set_plan", {"steps": [{"text": _PLAN, "done": False}]})],
    [("edit_file", {"path": "paging.py", "old": _BUG, "new": _WRONG})],
    [("finish", {"summary": "Fixed. All the tests pass."})],
    [("edit_file", {"path": "paging.py", "old": _WRONG, "new": _RIGHT})],
    [
        ("set_plan", {"steps": [{"text": _PLAN, "done": True}]}),
        ("finish", {"summary": "page_count now rounds up, and leaves exact multiples alone."}),
    ],
]


class _Script:
    """A stand-in for the model that replays the demo's turns."""

    def __init__(self) -> None:
        self._turns = enumerate(_TURNS)

    async def uses_tools(self) -> bool:
        return True

    async def context_window(self) -> int:
        return 100_000

    async def reply(
        self, request: Request, on_retry: OnRetry, on_delta: OnDelta | None = None
    ) -> Reply:
        turn, calls = next(self._turns, (0, []))
        return Reply(
            "" if calls else "The demo's script has no more turns.",
            tuple(ToolCall(f"call-{turn}-{n}", *call) for n, call in enumerate(calls)),
        )

    async def close(self) -> None:
        """A script holds no connection."""


def demo(*, live: bool, keep: bool) -> int:
    with ExitStack() as stack:
        if keep:
            root = _write(Path(tempfile.mkdtemp(prefix="assay-demo-")))
        else:
            folder = stack.enter_context(temporary_folder())
            # The journal and the caches of a project that is thrown away go with it.
            os.environ.update(XDG_STATE_HOME=f"{folder}/state", XDG_CACHE_HOME=f"{folder}/cache")
            root = _write(Path(folder, "paging"))
        return Terminal().run(lambda terminal: _play(terminal, root, live, keep))


async def _play(terminal: Terminal, root: Path, live: bool, keep: bool) -> int:
    screen = terminal.screen
    screen.line(f"A small project with a real bug is in {root}.")
    if live:
        screen.line("The configured model will work on it.")
    else:
        screen.line("The model's turns are scripted, and no model is called. The rest is real:")
        screen.line("the loop, the draft, the isolation and the tests.")
    screen.line(f"\nTask: {_TASK}", "bold")
    settings = {} if live else {"approval": "hunks", "max_attempts": 5}
    request = TaskRequest(
        TaskDescription(_TASK),
        Requirements(checks=(_CHECK,)),
        settings,
        None if live else _Script(),
    )
    handle = terminal.engine.start(root, request)
    status = await run_to_end(terminal, handle, next_steps=keep)
    if keep:
        screen.line(f"\nThe project stays in {root}. Go on there, or open it in your editor.")
    else:
        screen.line("\nThe project is now removed. `assay demo --keep` leaves it for your editor.")
    return status


def _write(root: Path) -> Path:
    root.mkdir(exist_ok=True)
    settings = f'[[checks]]\nname = "tests"\nrun = {json.dumps(_CHECK.run, ensure_ascii=False)}\n'
    files = {"paging.py": _SOURCE, "test_paging.py": _TESTS, "assay.toml": settings}
    for name, text in files.items():
        (root / name).write_text(text, "utf-8")
    return root.resolve()
