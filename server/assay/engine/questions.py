"""The questions that wait for the user's answer."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from assay.core.errors import AssayError
from assay.task.events import Answer, EventKind, QuestionKind, TaskEvent


@dataclass(frozen=True)
class Question:
    """Something that waits for the user's answer."""

    id: str
    kind: QuestionKind
    root: Path
    task: str | None
    title: str
    detail: str
    isolated: bool = False
    """The command can reach neither the network nor the user's files."""


class Questions:
    """The open questions of all tasks. The engine asks, and a front door answers."""

    def __init__(
        self, listener: Callable[[TaskEvent], None], askable: Collection[QuestionKind]
    ) -> None:
        self.askable = askable
        self._listener = listener
        self._numbers = count(1)
        self._open: dict[Question, asyncio.Future[Answer | None]] = {}

    @property
    def open(self) -> list[Question]:
        return [question for question, answer in self._open.items() if not answer.done()]

    async def ask(
        self,
        root: Path,
        task: str | None,
        kind: QuestionKind,
        title: str,
        detail: str,
        *,
        isolated: bool = False,
    ) -> Answer | None:
        """The user's answer, or None if there is nobody to ask."""
        if kind not in self.askable:
            return None
        question = Question(f"q{next(self._numbers)}", kind, root, task, title, detail, isolated)
        answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        self._open[question] = answer
        self._listener(
            TaskEvent(EventKind.QUESTION, task, detail if kind is QuestionKind.ASK else title)
        )
        try:
            if (given := await answer) is not None:
                said = given.feedback
                if kind is not QuestionKind.ASK:
                    said = f"{'Yes' if given.approve else 'No'}. {said}".strip()
                self._listener(TaskEvent(EventKind.USER, task, said or "Choose for yourself."))
            return given
        finally:
            del self._open[question]
            self._listener(TaskEvent(EventKind.CHANGED, task))

    def find(self, question_id: str) -> Question:
        for question in self.open:
            if question.id == question_id:
                return question
        raise AssayError(f"Question {question_id} is no longer open, so nothing was done.")

    def answer(self, question_id: str, answer: Answer | None) -> None:
        """Answer an open question. None means that there was nobody to ask after all."""
        self._open[self.find(question_id)].set_result(answer)
