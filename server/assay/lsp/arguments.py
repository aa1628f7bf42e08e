"""Parsing a command's argument: one object, whose keys are its function's parameters."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, NonNegativeInt, ValidationError

from assay.core.errors import AssayError
from assay.core.signatures import arguments_of

Texts = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value or ()),
]
_BARE = {"assay.start": "task", "assay.followUp": "text", "assay.verify": "base"}
"""The key that a lone string stands for."""


class Position(BaseModel, extra="forbid", defer_build=True):
    line: NonNegativeInt
    character: NonNegativeInt


class Range(BaseModel, extra="forbid", defer_build=True):
    start: Position
    end: Position


def parse(command: str, function: Callable[..., Any], arguments: Sequence[Any]) -> dict[str, Any]:
    if command in _BARE and arguments and all(isinstance(word, str) for word in arguments):
        # Helix passes each word of `:lsp-workspace-command` as an argument of its own.
        arguments = [{_BARE[command]: " ".join(arguments)}]
    # Lua has one empty table for both an object and a list.
    given = arguments[0] if arguments and arguments[0] not in (None, []) else {}
    model = arguments_of(function)
    takes = f"It takes one object with: {', '.join(model.model_fields)}."
    if len(arguments) > 1 or not isinstance(given, dict):
        raise AssayError(f"{command} got the wrong arguments. {takes}")
    try:
        return dict(model.model_validate(given))
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        raise AssayError(f"{command}: `{name}`: {problem['msg']}. {takes}") from error
