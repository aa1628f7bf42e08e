"""The engine, for the length of one command."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from assay.cli import keyboard
from assay.cli.screen import Screen
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.errors import AssayError
from assay.task.events import Event, EventKind, QuestionKind
from assay.task.records import Outcome
from assay.workspace.paths import find_root

REFUSED = 2
_EXIT = {Outcome.PASSED: 0, Outcome.ANSWERED: 0, Outcome.ERROR: 3, Outcome.CANCELLED: 130}


def exit_status(outcome: Outcome | None) -> int:
    return _EXIT.get(outcome, 1) if outcome else 1


class Terminal:
    def __init__(self) -> None:
        self.root = find_root(Path.cwd())
        self.screen = Screen()
        self.engine = Engine(
            self._heard, askable=set(QuestionKind if keyboard.someone_is_there() else ())
        )
        self._asking: asyncio.Task[None] | None = None

    async def open(self, task_id: str | None) -> TaskHandle:
        return await self.engine.open(self.root, task_id)

    def run(self, command: Callable[["Terminal"], Awaitable[int]]) -> int:
        """Carry out `command`, and return the process's exit status."""
        return asyncio.run(self._run(command))

    async def _run(self, command: Callable[["Terminal"], Awaitable[int]]) -> int:
        loop, work = asyncio.get_running_loop(), asyncio.ensure_future(command(self))
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if number := getattr(signal, name, None):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(work.cancel))
        try:
            return await work
        except asyncio.CancelledError:
            return exit_status(Outcome.CANCELLED)
        except AssayError as error:
            self.screen.error(error)
            return REFUSED
        finally:
            self.screen.rest()
            await self.engine.close()

    def _heard(self, event: Event) -> None:
        self.screen.event(event)
        if event.kind is EventKind.QUESTION:
            self._asking = asyncio.create_task(self._ask())

    async def _ask(self) -> None:
        question = self.engine.questions.open[-1]
        answer = await keyboard.answer(self.screen, question)
        with suppress(AssayError):
            self.engine.questions.answer(question.id, answer)
