"""`assay.Toolbox`: the tools and their verdicts, for a harness that has its own loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from assay.api.background import Background
from assay.api.options import Entries, PathLike, Texts, settings_for, with_functions
from assay.api.results import Outcome, Result, agreed, applied, result_of
from assay.engine.engine import Engine
from assay.engine.outside_loop import UNNAMED_TASK, OutsideLoop, every_tool, instructions
from assay.engine.request import order_for, root_for
from assay.models import shapes
from assay.verify.evaluator import Evaluator


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    text: str
    """For the model."""
    is_error: bool
    """The call was refused. Failing checks are an answer, and no error."""
    task: str
    outcome: Outcome | None
    """Set once `finish` has ended the task, and None again after another edit."""


class Toolbox:
    """A draft that your own agent edits. It calls no model, and needs no key.

    The options are those of `run`. Raises SetupError if the checks cannot be run.
    """

    def __init__(
        self,
        task: str | None = None,
        *,
        root: PathLike | None = None,
        file: PathLike | None = None,
        checks: Entries = (),
        cases: Entries = (),
        targets: Texts = (),
        allow_test_changes: bool = False,
        evaluator: Evaluator | None = None,
        max_attempts: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        order = order_for(
            UNNAMED_TASK if task is None and file is None else task,
            file=file,
            checks=checks,
            cases=cases,
            targets=targets,
            allow_test_changes=allow_test_changes,
            settings=settings_for(settings, max_attempts=max_attempts),
        )
        folder, self._order = root_for(root), with_functions(order, None, evaluator)
        engine = Engine(lambda event: None)
        self._background = Background(engine)
        self._final: Result | None = None
        try:
            self._tools = self._background.wait(lambda: self._open(engine, folder))
        except BaseException:
            self._background.close()
            raise

    @staticmethod
    def anthropic_tools() -> list[dict[str, Any]]:
        """The `tools` of a request to Anthropic's Messages API."""
        return shapes.anthropic_tools(every_tool())

    @staticmethod
    def openai_tools() -> list[dict[str, Any]]:
        """The `tools` of a request to OpenAI's Chat Completions API."""
        return shapes.openai_tools(every_tool())

    @property
    def instructions(self) -> str:
        """For the system prompt: how to use the tools, and the task and checks that were given."""
        return instructions(self._order)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Run one tool call. A call that is wrong or refused is a result with `is_error` set."""
        plain = dict(arguments) if isinstance(arguments, Mapping) else arguments
        called = self._background.wait(lambda: self._tools.call(name, plain))
        outcome = cast(Outcome | None, called.outcome and called.outcome.value)
        return ToolResult(
            text=called.text, is_error=called.is_error, task=called.task, outcome=outcome
        )

    def result(self) -> Result:
        """The task as it stands."""
        return self._final or self._background.wait(self._result)

    def apply(self, *, force: bool = False) -> Result:
        """Write all of the hunks, or none. Later calls begin a new task.

        Raises AssayError if they no longer fit or, unless forced, if the outcome is not passed.
        """
        return self._background.wait(lambda: self._apply(force))

    def test_changes(self) -> str:
        """The diff of the changes to tests that an `unverified` pass depends on, for a person."""
        return self._background.wait(lambda: self._tools.handle.test_changes())

    def agree(self) -> Result:
        """Say that the changes which `test_changes` returned are right. They are judged again."""
        return self._background.wait(lambda: agreed(self._tools.handle))

    def close(self) -> None:
        """End the checks' processes. After this, only `result` works."""
        self._background.close(self._keep_result)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def _open(self, engine: Engine, root: Path) -> OutsideLoop:
        tools = OutsideLoop(engine, root, self._order)
        await tools.prepare()
        return tools

    async def _result(self) -> Result:
        async with self._tools.turn:
            return await result_of(self._tools.handle)

    async def _apply(self, force: bool) -> Result:
        async with self._tools.turn:
            return await applied(self._tools.handle, force)

    async def _keep_result(self) -> None:
        self._final = await self._result()
