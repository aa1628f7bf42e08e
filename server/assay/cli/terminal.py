"""The engine, for the length of one command."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from assay.cli import keyboard
from assay.cli.screen import Screen
from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.system.background import on_signal_to_end
from assay.system.storage import diagnose
from assay.task.events import EventKind, QuestionKind, TaskEvent
from assay.task.records import Outcome
from assay.workspace.paths import find_root

_Command = Callable[["Terminal"], Awaitable[int | None]]
REFUSED = 2
_EXIT = {Outcome.PASSED: 0, Outcome.ANSWERED: 0, Outcome.ERROR: 3, Outcome.CANCELLED: 130}


def exit_status(outcome: Outcome | None) -> int:
    return _EXIT.get(outcome, 1) if outcome else 1


class Terminal:
    """What every command is given: the project's root, an engine and the screen."""

    def __init__(self) -> None:
        self.root = find_root(Path.cwd())
        self.screen = Screen()
        askable = set(QuestionKind if keyboard.someone_is_there() else ())
        self.engine = Engine(self._on_event, askable=askable)
        self._asking: asyncio.Task[None] | None = None
        # Opening the project takes back a write that was cut short.
        self.engine.project(self.root)

    async def open(self, task_id: str | None) -> TaskHandle:
        return await self.engine.open(self.root, task_id)

    def run(self, command: _Command) -> int:
        """Carry out `command`, and return the process's exit status."""
        return asyncio.run(self._run(command))

    async def _run(self, command: _Command) -> int:
        work = asyncio.ensure_future(command(self))
        on_signal_to_end(work.cancel)
        try:
            return await work or 0
        except asyncio.CancelledError:
            return exit_status(Outcome.CANCELLED)
        except AssayError as error:
            self.screen.error(error)
            return REFUSED
        except OSError as error:
            if (cause := diagnose(error)) is None:
                raise
            self.screen.error(cause)
            return REFUSED
        finally:
            self.screen.idle()
            await self.engine.close()

    def _on_event(self, event: TaskEvent) -> None:
        self.screen.event(event)
        if event.kind is EventKind.QUESTION:
            self._asking = asyncio.create_task(self._ask())

    async def _ask(self) -> None:
        question = self.engine.questions.open[-1]
        answer = await keyboard.answer(self.screen, question)
        with suppress(AssayError):
            self.engine.questions.answer(question.id, answer)
