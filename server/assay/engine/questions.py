"""The questions that wait for the user's answer."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from assay.core.errors import AssayError
from assay.task.events import Answer, EventKind, QuestionKind, TaskEvent

_READ_NOTES = (QuestionKind.ASK, QuestionKind.PLAN)
"""The tools that ask these put the user's words in their own result."""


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
        self,
        listener: Callable[[TaskEvent], None],
        askable: Collection[QuestionKind],
        on_note: Callable[[str, str], None] = lambda task, note: None,
    ) -> None:
        """`on_note` is given a task's id, and what the user wrote as they allowed its action."""
        self._on_note = on_note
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
                if task and given.approve and given.feedback.strip() and kind not in _READ_NOTES:
                    self._on_note(task, given.feedback)
            return given
        finally:
            del self._open[question]
            self._listener(TaskEvent(EventKind.CHANGED, task))

    def find(self, question_id: str) -> Question:
        for question in self.open:
            if question.id == question_id:
                return question
        raise AssayError(f"Question {question_id} is no longer open, so nothing was done.")

    def answer_in_words(self, task: str, text: str) -> bool:
        """Take a message as the answer to a task's open question. Returns whether there was one.

        Words never approve an action: they decline it, and tell the model what to do instead.
        """
        for question in self.open:
            if question.task == task and question.kind is not QuestionKind.TRUST:
                self.answer(question.id, Answer(question.kind is QuestionKind.ASK, text))
                return True
        return False

    def answer(self, question_id: str, answer: Answer | None) -> None:
        """Answer an open question. None means that there was nobody to ask after all."""
        self._open[self.find(question_id)].set_result(answer)
