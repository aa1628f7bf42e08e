"""The model's tools: their arguments, and how a call reads to the user."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from assay.agent import prompts
from assay.errors import AssayError
from assay.models.conversation import Tool
from assay.plain import one_line


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ReadFile(Arguments):
    path: str
    start_line: int | None = None
    end_line: int | None = None


class ListFiles(Arguments):
    glob: str | None = None
    offset: int | None = None


class Search(Arguments):
    pattern: str
    glob: str | None = None
    offset: int | None = None


class PlanStep(Arguments):
    text: str
    done: bool = False


class SetPlan(Arguments):
    steps: list[PlanStep]


class EditFile(Arguments):
    path: str
    old: str
    new: str


class WriteFile(Arguments):
    path: str
    content: str


class DeleteFile(Arguments):
    path: str


class MoveFile(Arguments):
    path: str
    to: str


class RunChecks(Arguments):
    pass


class RunCommand(Arguments):
    command: str


class Finish(Arguments):
    summary: str


_TOOLS: dict[str, tuple[type[Arguments], str]] = {
    "read_file": (ReadFile, "Reading {path}"),
    "list_files": (ListFiles, "Listing files"),
    "search": (Search, "Searching for {pattern}"),
    "set_plan": (SetPlan, "Planning"),
    "edit_file": (EditFile, "Editing {path}"),
    "write_file": (WriteFile, "Writing {path}"),
    "delete_file": (DeleteFile, "Deleting {path}"),
    "move_file": (MoveFile, "Moving {path} to {to}"),
    "run_checks": (RunChecks, "Asking for the checks"),
    "run_command": (RunCommand, "Running {command}"),
    "finish": (Finish, "Finishing"),
}
LOOKING = ("read_file", "list_files", "search")
_READ_ONLY = (*LOOKING, "set_plan", "finish")


@cache
def tool_list(*, ask: bool = False) -> tuple[Tool, ...]:
    return tuple(
        Tool(name, prompts.TOOLS[name], _plain(schema := kind.model_json_schema(), schema))
        for name, (kind, _) in _TOOLS.items()
        if not ask or name in _READ_ONLY
    )


def parse(name: str, arguments: Mapping[str, Any], *, ask: bool) -> Arguments:
    if name not in _TOOLS:
        names = ", ".join(tool.name for tool in tool_list(ask=ask))
        raise AssayError(prompts.NO_SUCH_TOOL.format(name=one_line(name), names=names))
    if ask and name not in _READ_ONLY:
        raise AssayError(prompts.READ_ONLY)
    try:
        return _TOOLS[name][0].model_validate(arguments)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        raise AssayError(prompts.BAD_ARGUMENTS.format(name=name, problems=problems)) from error


def describe(name: str, arguments: Arguments) -> str:
    return one_line(_TOOLS[name][1].format(**dict(arguments)), 120)


def _plain(schema: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """A schema with no references, titles or null types, which small models and servers misread."""
    if "$ref" in schema:
        return _plain(top["$defs"][schema["$ref"].rpartition("/")[2]], top)
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0], top)
    plain = {
        key: schema[key] for key in ("type", "required", "additionalProperties") if key in schema
    }
    if "items" in schema:
        plain["items"] = _plain(schema["items"], top)
    if "properties" in schema:
        plain["properties"] = {key: _plain(each, top) for key, each in schema["properties"].items()}
    return plain
