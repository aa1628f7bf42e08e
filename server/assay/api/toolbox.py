"""`assay.Toolbox`: the tools and their verdicts, for a harness that has its own loop."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from assay.api.hosted import HostedTask, blocking
from assay.api.options import Entries, PathLike, Texts, read_options
from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.tool_session import (
    UNNAMED_TASK,
    ToolResult,
    ToolSession,
    every_tool,
    instructions,
)
from assay.models import shapes
from assay.verdicts.evaluator import Evaluator


class Toolbox(HostedTask):
    """A draft that your own agent edits. It calls no model, and needs no key.

    After `apply`, its calls begin a new task.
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
        task = UNNAMED_TASK if task is None and file is None else task
        folder, self._request = read_options(locals())
        engine = Engine(lambda event: None)
        super().__init__(engine, lambda: self._open(engine, folder))

    @staticmethod
    def anthropic_tools() -> list[dict[str, Any]]:
        """The `tools` of a request to Anthropic's Messages API."""
        return shapes.anthropic_tools(every_tool())

    @staticmethod
    def openai_tools() -> list[dict[str, Any]]:
        """The `tools` of a request to OpenAI's Chat Completions API."""
        return shapes.openai_tools(every_tool())

    @blocking
    async def tools(self, api: Literal["anthropic", "openai"]) -> list[dict[str, Any]]:
        """The `tools` for this project, in the shape of that API.

        Unlike the two fixed lists, it has `rename_symbol`, `use_skill` and `fetch_url` if there is
        a trusted language server, a skill and an allowed host, and leaves out what cannot work.
        """
        shapers = {"anthropic": shapes.anthropic_tools, "openai": shapes.openai_tools}
        if api not in shapers:
            raise AssayError(f'api must be "anthropic" or "openai", not {api!r}.')
        return shapers[api](await self._tools.usable_tools())

    @property
    def instructions(self) -> str:
        """For the system prompt: how to use the tools, and the task and checks that were given."""
        return instructions(self._request)

    @blocking
    async def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Run one tool call. A call that is wrong or refused is a result with `is_error` set."""
        plain = dict(arguments) if isinstance(arguments, Mapping) else arguments
        return await self._tools.call(name, plain)

    @property
    def _handle(self) -> TaskHandle:
        return self._tools.handle

    def _at_rest(self) -> asyncio.Lock:
        return self._tools.turn

    async def _open(self, engine: Engine, root: Path) -> None:
        self._tools = ToolSession(engine, root, self._request)
        await self._tools.prepare()
