"""What the user says to a task: follow-ups, comments and rejections."""

from collections.abc import Sequence
from dataclasses import replace

from assay.agent import prompts
from assay.core.errors import AssayError
from assay.draft.hunk import Hunk, Status
from assay.draft.patch import hunks_patch
from assay.engine.review.tracker import Tracker
from assay.engine.running.after_answer import allow_edits
from assay.engine.running.worker import Worker
from assay.models.images import Image, require_few_enough, with_labels
from assay.task.events import EventKind
from assay.task.records import Rejection, SelectedLines
from assay.task.transcript import in_force

_NOT_WORK = (EventKind.REWIND, EventKind.RECHECKED, EventKind.OUTPUT, EventKind.WARNING)


class Feedback:
    def __init__(self, worker: Worker, tracker: Tracker) -> None:
        self._worker, self._tracker = worker, tracker
        self._task, self._questions = worker.task, worker.project.questions

    def follow_up(
        self,
        text: str,
        at: SelectedLines | None = None,
        images: Sequence[Image] = (),
        *,
        edit: bool = False,
        answers: bool = False,
    ) -> None:
        """Steer a running task, or continue one that has ended.

        With `edit`, a question that has ended goes on as a task that may change files. With
        `answers`, the text is the answer to a question of the task's, if one is open.
        """
        task, worker = self._task, self._worker
        if images:
            require_few_enough([*task.images, *images])
            text = with_labels(text, images).strip()
        _require_words(text)
        about = f"On {at.path}:{at.start + 1}-{at.end}: " if at else ""
        is_first = all(event.kind in _NOT_WORK for event in in_force(task.transcript.events))
        is_answer = answers and self._questions.answer_in_words(task.id, about + text)
        if not is_answer:
            # An event comes before its effects, so that a rewind to it leaves them out.
            task.emit(EventKind.USER, about + text)
        if images:
            task.review.images += tuple(images)
            task.work.takes_no_images = ""
        if is_first and not worker.running:
            # The task was rewound to before its first message, and this takes that one's place.
            at = at or task.description.selection
            task.description = replace(task.description, objective=text, selection=at)
            worker.start()
        elif not is_answer:
            if edit and task.description.ask and not worker.running:
                allow_edits(task)
            self._tell(about + text, prompts.STEERING.format(text=about + text))

    def comment(self, hunks: Sequence[Hunk], text: str) -> None:
        """Send the model a follow-up about hunks, which stay in the draft."""
        _require_words(text)
        self._task.emit(EventKind.USER, said := f"On {_places(hunks)}: {text}")
        self._tell(said, prompts.commented(hunks_patch(hunks), text))

    def reject(self, hunks: Sequence[Hunk], feedback: str = "") -> None:
        task = self._task
        for hunk in hunks:
            if hunk.status is Status.APPLYING and task.live.in_flight(hunk.path):
                raise AssayError(f"That change to {hunk.path} is being applied. Undo it instead.")
        if feedback:
            task.emit(EventKind.USER, f"Rejected {_places(hunks)}: {feedback}")
        task.live.aside.keep_rejected(task.draft, [hunk.id for hunk in hunks])
        pending = [hunk for hunk in hunks if hunk.status is not Status.STALE]
        task.review.rejections += tuple(
            Rejection.of(hunk, task.draft, feedback) for hunk in pending
        )
        task.live.draft = task.draft.without([hunk.id for hunk in hunks])
        news = prompts.rejected(hunks_patch(hunks), feedback)
        task.review.just_rejected = not self._worker.running
        if pending:
            task.draft_changed()
        if feedback:
            self._worker.tell(news)
        elif pending:
            task.work.inbox += (news,)
            self._tracker.request_recheck()
        self._tracker.schedule_check()
        task.emit(EventKind.CHANGED)

    async def unreject(self) -> int:
        """Bring back the hunks of the last rejection, and return how many they are."""
        task, live = self._task, self._task.live
        if not live.aside.rejected:
            raise AssayError(f"Task {task.id} has no rejected hunks to bring back.")
        with self._worker.store.claimed():
            live.draft, hunks = live.aside.unreject(live.draft)
            ids, unheard = {hunk.id for hunk in hunks}, task.work.inbox
            task.review.rejections = tuple(
                r for r in task.review.rejections if r.hunk.id not in ids
            )
            await live.sync()
            # The tracker would put their return down to the user's typing.
            news = (
                each for each in task.work.inbox if each in unheard or prompts.CAME_BACK not in each
            )
            task.work.inbox = (*news, prompts.unrejected(hunks_patch(hunks)))
            task.draft_changed()
            self._tracker.request_recheck()
            task.emit(EventKind.CHANGED)
            await self._worker.store.save()
        return len(hunks)

    def _tell(self, said: str, news: str) -> None:
        self._task.review.instructions += (said,)
        self._worker.tell(news)


def _require_words(text: str) -> None:
    if not text.strip():
        raise AssayError("The message is empty. Say what you want done.")


def _places(hunks: Sequence[Hunk]) -> str:
    return ", ".join(f"{hunk.path}:{hunk.start + 1}" for hunk in hunks[:5])
