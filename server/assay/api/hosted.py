"""What `Session` and `Toolbox` share: a task on the engine's thread, and its result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from assay.api.background import BackgroundEngine
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.reports.result import Result
from assay.engine.review.applying import Expect

H = TypeVar("H", bound="HostedTask")
P = ParamSpec("P")
T = TypeVar("T")


def blocking(
    method: Callable[Concatenate[H, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[H, P], T]:
    """The method runs on the engine's thread, and its caller waits."""

    @wraps(method)
    def wait(self: H, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._background.wait(partial(method, self, *args, **kwargs))

    return wait


class HostedTask(ABC):
    """The base class of `Session` and `Toolbox`."""

    def __init__(self, engine: Engine, start: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._final: Result | None = None
        self._background = BackgroundEngine(engine)
        try:
            self._background.wait(start)
        except BaseException:
            self._background.close()
            raise

    @property
    @abstractmethod
    def _handle(self) -> TaskHandle: ...

    @abstractmethod
    def _at_rest(self) -> AbstractAsyncContextManager[object]:
        """Waits until nothing is at work on the task."""

    def result(self) -> Result:
        """The task's result. A session waits for the end, declining any command that is asked."""
        return self._final or self._result()

    @blocking
    async def apply(self, *, force: bool = False) -> Result:
        """Wait as `result` does, and write all of the hunks, or none.

        Raises AssayError if they no longer fit or, unless forced, if the outcome is not passed.
        """
        async with self._at_rest():
            await self._handle.apply(Expect.ANYTHING if force else Expect.PASS)
            return await self._handle.result()

    @blocking
    async def evidence(self) -> Result:
        """Wait as `result` does.

        If the task passed, `hunks` then says which tests need each hunk.
        """
        async with self._at_rest():
            await self._handle.gather_evidence()
            return await self._handle.result()

    @blocking
    async def test_changes(self) -> str:
        """The diff of the changes to tests that an `unverified` pass depends on, for a person."""
        return await self._handle.test_changes()

    @blocking
    async def agree(self) -> Result:
        """Say that the changes which `test_changes` returned are right. They are judged again."""
        await self._handle.agree()
        return await self._handle.result()

    @blocking
    async def install(self) -> Result:
        """After `apply`, run the result's `install` command in your own environment."""
        async with self._at_rest():
            await self._handle.install()
            return await self._handle.result()

    def close(self) -> None:
        """End the task's work and its processes. After this, only `result` works."""
        self._background.close(self._keep_result)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @blocking
    async def _result(self) -> Result:
        async with self._at_rest():
            self._handle.require_set_up()
            return await self._handle.result()

    async def _keep_result(self) -> None:
        self._final = await self._handle.result()
