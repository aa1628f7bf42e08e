"""What a tool is."""

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from assay.agent.workbench import Workbench
from assay.errors import AssayError
from assay.models.conversation import Tool as Offer
from assay.task.records import Ending


class Arguments(BaseModel):
    """Small models invent arguments and repeat a refused call, so unknown ones are passed over."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_list(cls, value: object, info: ValidationInfo) -> object:
        """Models send a list as JSON text or inside another, or one item for a list of one."""
        if get_origin(cls.model_fields[str(info.field_name)].annotation) is not list:
            return value
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        return [item for part in _items(value) for item in _items(part)]


class ExactArguments(Arguments):
    """For a call that would do harm without an argument such as `append` or `cwd`."""

    model_config = ConfigDict(extra="forbid")


def _items(value: object) -> list[object]:
    return [] if value is None else value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Done:
    text: str
    is_error: bool = False
    ending: Ending | None = None
    halts: bool = False
    """The turn's other calls were made without knowing this, and must not run."""
    image: str = ""


class Effect(Enum):
    LOOKS = auto()
    TALKS = auto()
    """It speaks to the user. A question allows only this and looking."""
    RUNS = auto()
    EDITS = auto()
    """It needs a plan first."""


async def _always(_: Workbench) -> bool:
    return True


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Workbench, Any], Awaitable[Done | str]]
    """Raises AssayError to refuse the call."""
    effect: Effect
    doing: str
    """How a call reads to the user, with its arguments in braces."""
    usable: Callable[[Workbench], Awaitable[bool]] = _always
    """Whether any call could succeed in this task. If not, the tool is not offered."""

    @cached_property
    def offer(self) -> Offer:
        schema = self.arguments.model_json_schema()
        return Offer(self.name, self.description, _plain(schema, schema))

    def parse(self, arguments: Mapping[str, Any]) -> Arguments:
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
                for problem in error.errors()[:5]
            )
            takes = ", ".join(self.arguments.model_fields)
            raise AssayError(
                f"The arguments of {self.name} are wrong: {problems}. It takes: {takes}."
            ) from error


def _plain(schema: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """A schema with no references, titles or null types, which small models and servers misread."""
    if "$ref" in schema:
        return _plain(top["$defs"][schema["$ref"].rpartition("/")[2]], top)
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0], top)
    plain = {key: schema[key] for key in ("type", "required") if key in schema}
    if "items" in schema:
        plain["items"] = _plain(schema["items"], top)
    if "properties" in schema:
        plain["additionalProperties"] = False
        plain["properties"] = {key: _plain(each, top) for key, each in schema["properties"].items()}
    return plain
