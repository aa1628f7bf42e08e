"""A tool that the model can call: its schema, its argument checks and its result."""

import inspect
import json
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BeforeValidator, ValidationError

from assay.core.errors import AssayError
from assay.core.signatures import arguments_of
from assay.models.conversation import ToolSpec
from assay.models.images import Image
from assay.task.events import ToolStatus
from assay.task.records import Ending

T = TypeVar("T")
_Run = Callable[..., Awaitable["ToolOutcome | str"]]
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def _as_list(value: object) -> list[object]:
    """Models send a list as JSON text or inside another, or one item for a list of one."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return [item for part in _items(value) for item in _items(part)]


def _items(value: object) -> list[object]:
    return [] if value is None else value if isinstance(value, list) else [value]


Many = Annotated[tuple[T, ...], BeforeValidator(_as_list)]


class ToolOutcome(NamedTuple):
    text: str
    is_error: bool = False
    ending: Ending | None = None
    halts: bool = False
    """The turn's other calls were made without knowing this, and must not run."""
    images: tuple[Image, ...] = ()
    status: ToolStatus | None = None
    """How the user is told that it ended, where `is_error` does not say."""
    note: str = ""
    """A few words on the result, for the user."""


class Effect(Enum):
    LOOKS = auto()
    TALKS = auto()
    """It speaks to the user. A question allows only this and looking."""
    RUNS = auto()
    EDITS = auto()
    """It needs a plan first."""


async def _always(_: object) -> bool:
    return True


@dataclass(frozen=True)
class Tool:
    """Something that the model may call."""

    name: str
    run: _Run
    """Takes the workbench and then the call's arguments. Raises AssayError to refuse the call."""
    effect: Effect
    doing: str
    """How a call reads to the user, with its arguments in braces."""
    description: str
    usable: Callable[..., Awaitable[bool]] = _always
    """Takes the workbench. False if no call could succeed, and then the tool is not offered."""
    exact: bool = False
    """Small models invent arguments and repeat a refused call, so unknown ones are passed over,
    unless the call would do harm without one such as `append` or `cwd`."""

    @cached_property
    def offer(self) -> ToolSpec:
        _, *parameters = inspect.signature(self.run).parameters.values()
        return ToolSpec(self.name, self.description, _object_of(parameters))

    def parse(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that it takes, checked."""
        model = arguments_of(self.run, "forbid" if self.exact else "allow")
        try:
            return vars(model.model_validate(arguments))
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
                for problem in error.errors()[:5]
            )
            takes = ", ".join(model.model_fields)
            raise AssayError(
                f"The arguments of {self.name} are wrong: {problems}. It takes: {takes}."
            ) from error


def tool(effect: Effect, doing: str, description: str, **more: Any) -> Callable[[_Run], Tool]:
    """Makes a function into the tool of its name."""
    return lambda run: Tool(run.__name__, run, effect, doing, description, **more)


def _object_of(parameters: Collection[inspect.Parameter]) -> dict[str, Any]:
    """A schema with no references, titles or null types, which small models and servers misread."""
    required = [each.name for each in parameters if each.default is each.empty]
    return {
        "type": "object",
        **({"required": required} if required else {}),
        "additionalProperties": False,
        "properties": {each.name: _schema(each.annotation) for each in parameters},
    }


def _schema(kind: Any) -> dict[str, Any]:
    if inner := get_args(kind):
        first = _schema(inner[0])
        return {"type": "array", "items": first} if get_origin(kind) is tuple else first
    if kind in _TYPES:
        return {"type": _TYPES[kind]}
    return _object_of(inspect.signature(kind).parameters.values())
