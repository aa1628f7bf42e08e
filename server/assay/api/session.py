"""`assay.Session`: one task, watched and steered while it runs."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from assay.api.background import Background
from assay.api.events import Action, Event
from assay.api.options import Entries, ModelFunction, PathLike, Texts, settings_for, with_functions
from assay.api.results import Result, agreed, result_of
from assay.api.steering import Steering
from assay.engine.request import order_for, root_for
from assay.verify.evaluator import Evaluator


class Session:
    """A task that starts at once and runs in the background, until it is closed.

    The options are those of `run`. Raises SetupError if the task cannot start.
    """

    def __init__(
        self,
        task: str | None = None,
        *,
        root: PathLike | None = None,
        file: PathLike | None = None,
        checks: Entries = (),
        cases: Entries = (),
        criteria: Texts = (),
        context: Texts = (),
        targets: Texts = (),
        ask: bool = False,
        allow_test_changes: bool = False,
        model: str | ModelFunction | None = None,
        evaluator: Evaluator | None = None,
        max_attempts: int | None = None,
        max_steps: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        settings: Mapping[str, Any] | None = None,
        approval: Literal["hunks", "plan", "steps"] | None = None,
    ) -> None:
        order = order_for(
            task,
            file=file,
            checks=checks,
            cases=cases,
            criteria=criteria,
            context=context,
            targets=targets,
            ask=ask,
            allow_test_changes=allow_test_changes,
            settings=settings_for(
                settings,
                max_attempts=max_attempts,
                max_steps=max_steps,
                max_tokens=max_tokens,
                max_cost=max_cost,
                approval=approval,
            ),
        )
        folder, order = root_for(root), with_functions(order, model, evaluator)
        self._steering = Steering()
        self._background = Background(self._steering.engine)
        self._final: Result | None = None
        try:
            self._task = self._background.wait(lambda: self._steering.start(folder, order))
        except BaseException:
            self._background.close()
            raise

    @property
    def task(self) -> str:
        """The id that `assay show` and `assay apply` take."""
        return self._task

    def events(self) -> Iterator[Event]:
        """Each event once, as it happens, until the task ends.

        Answer an event's `action` before you take the next. A command left unanswered is declined.
        """
        while event := self._background.wait(self._steering.next_event):
            yield event

    def next_action(self) -> Action | None:
        """Wait for the action that needs an answer. None means that the task has ended."""
        return self._background.wait(self._steering.next_action)

    def approve(self) -> None:
        """Let the action that you were last shown run."""
        self._background.wait(lambda: self._steering.answer(True))

    def reject(self, feedback: str = "") -> None:
        """Refuse the action that you were last shown, and the rest of its turn."""
        self._background.wait(lambda: self._steering.answer(False, feedback))

    def answer(self, text: str) -> None:
        """Answer the `ask_user` action that you were last shown. `approve` lets it choose."""
        self._background.wait(lambda: self._steering.answer(True, text))

    def follow_up(self, text: str) -> None:
        """Steer the task, or set it to work again on the same draft if it has ended."""
        self._background.wait(lambda: self._steering.follow_up(text))

    def cancel(self) -> None:
        """Stop the task and its processes. Its hunks are kept."""
        if not self._background.closed:
            self._background.wait(self._steering.cancel)

    def result(self) -> Result:
        """Wait for the task to end, declining any command that it asks to run."""
        return self._final or self._background.wait(self._steering.result)

    def apply(self, *, force: bool = False) -> Result:
        """Wait for the task to end, and write all of its hunks, or none.

        Raises AssayError if they no longer fit or, unless forced, if the outcome is not passed.
        """
        return self._background.wait(lambda: self._steering.apply(force))

    def test_changes(self) -> str:
        """The diff of the changes to tests that an `unverified` pass depends on, for a person."""
        return self._background.wait(lambda: self._steering.handle.test_changes())

    def agree(self) -> Result:
        """Say that the changes which `test_changes` returned are right. They are judged again."""
        return self._background.wait(lambda: agreed(self._steering.handle))

    def close(self) -> None:
        """Cancel the task if it still runs. After this, only `result` works."""
        self._background.close(self._keep_result)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def _keep_result(self) -> None:
        self._final = await result_of(self._steering.handle)
