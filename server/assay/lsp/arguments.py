"""Parsing a command's argument: one object, whose keys are its function's parameters."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, NonNegativeInt, ValidationError

from assay.config.validate import as_list
from assay.core.errors import AssayError
from assay.core.signatures import arguments_of
from assay.lsp.uris import file_of
from assay.models.images import Image, image_from_base64, image_from_file

Texts = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value or ()),
]
_BARE = {
    "assay.start": "task",
    "assay.followUp": "text",
    "assay.verify": "base",
    "assay.setModel": "model",
    "assay.secondOpinion": "text",
}
"""The key that a lone string stands for."""


class Position(BaseModel, extra="forbid", defer_build=True):
    line: NonNegativeInt
    character: NonNegativeInt


class Range(BaseModel, extra="forbid", defer_build=True):
    start: Position
    end: Position


class Attachment(BaseModel, extra="ignore", defer_build=True):
    """An image: pasted, as base64 or a `data:` URL in `data`, or a file at `uri`."""

    data: str | None = None
    uri: str | None = None
    name: str | None = None

    def read(self, number: int) -> Image:
        name = self.name or f"image {number}"
        if self.data is not None:
            return image_from_base64(name, self.data)
        if self.uri is None or (file := file_of(self.uri)) is None:
            raise AssayError(f"{name} needs `data`, or the `uri` of a file on disk.")
        return image_from_file(file)


def _attachments(value: Any) -> list[Any]:
    """A string stands for a file's URI, or else for the data."""
    return [
        {"uri" if each.startswith("file:") else "data": each} if isinstance(each, str) else each
        for each in as_list(value or None)
    ]


Attachments = Annotated[tuple[Attachment, ...], BeforeValidator(_attachments)]


def images_of(attachments: Attachments) -> tuple[Image, ...]:
    return tuple(each.read(number) for number, each in enumerate(attachments, 1))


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
