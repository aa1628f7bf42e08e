"""The interface between the loop and a model, whether or not the model can call tools."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from assay.models.conversation import Reply, ToolSpec
from assay.task.records import Ending

MAX_CORRECTIONS = 3
"""How many unusable replies in a row are answered before the task ends."""


class Finished(NamedTuple):
    """The model has stopped editing, so its draft is to be verified."""

    summary: str = ""


class ModelAdapter(Protocol):
    """What a model is asked, and how its replies become actions."""

    @property
    def system(self) -> str:
        """The system prompt."""

    @property
    def tools(self) -> Sequence[ToolSpec]:
        """The tools that the model is offered."""

    async def prepare(self) -> None:
        """Called before the first message of a task is written."""

    async def act(self, reply: Reply) -> Finished | Ending | None:
        """Carry out a reply. None means that the model gets another turn."""

    async def hear_verdict(self, message: str, *, is_over: bool) -> None:
        """Give the model the result of the attempt that `Finished` asked for."""
