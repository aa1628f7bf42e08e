"""Finding the method of a command, and giving it its arguments."""

from collections.abc import Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from assay.core.errors import AssayError
from assay.lsp.arguments import parse
from assay.lsp.command_names import COMMANDS
from assay.lsp.commands.project import ProjectCommands
from assay.lsp.commands.show import ShowCommand
from assay.lsp.commands.tasks import TaskCommands

_METHODS = {f"assay.{name}": to_snake(name) for name in COMMANDS}


class Commands(TaskCommands, ProjectCommands, ShowCommand):
    async def execute(self, command: str, arguments: Sequence[Any]) -> Any:
        if command not in _METHODS:
            raise AssayError(f"There is no command {command}. There are: {', '.join(_METHODS)}.")
        method = getattr(Commands, _METHODS[command])
        return await method(self, **parse(command, method, arguments))
