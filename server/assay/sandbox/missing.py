"""Telling a command that does not exist from one that ran and failed."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from assay.config.settings import CommandLine, spell
from assay.errors import SetupError
from assay.sandbox.command import Command, CommandNotFoundError
from assay.sandbox.layer import draft_layer
from assay.sandbox.process import Ending, Launch
from assay.sandbox.shell import invocations
from assay.workspace.snapshot import Snapshot

_SHELL_COMPLAINT = re.compile(
    r"/bin/sh: (?:(?:line )?\d+: )?(?:exec: )?(.+?): "
    r"(?:(?:command |cannot execute: required file )?not found|No such file or directory)$",
    re.MULTILINE,
)
_PREFIXES = frozenset({"exec", "command", "time"})
_CMD_NOT_FOUND = 9009


def working_folder(snapshot: Snapshot, command: Command) -> Path:
    """The folder of the real workspace that `command.cwd` names. The draft may be creating it."""
    root = snapshot.root
    folder = (root / command.cwd).resolve()
    if not folder.is_relative_to(root):
        problem = "is outside the workspace"
    elif folder == root or _in_draft(snapshot, folder):
        return folder
    elif folder.is_dir():
        problem = "is deleted by the proposed change"
    else:
        problem = "does not exist"
    raise CommandNotFoundError(
        f"The folder `{command.cwd}`, where `{spell(command.run)}` should run, {problem}. "
        f"Set the check's `cwd` to a folder in {root}."
    )


def _in_draft(snapshot: Snapshot, folder: Path) -> bool:
    layer = {snapshot.root / path: content for path, content in draft_layer(snapshot).items()}
    if any(content and folder in path.parents for path, content in layer.items()):
        return True
    return folder.is_dir() and not any(folder.is_relative_to(path) for path in layer)


def require_well_formed(command: Command) -> None:
    words = (command.run,) if isinstance(command.run, str) else command.run
    if not words or not words[0].strip():
        raise CommandNotFoundError("The command is empty. Give the check a `run`.")
    texts = (*words, command.cwd, *command.env, *command.env.values())
    if any("\0" in text for text in texts) or any(not name or "=" in name for name in command.env):
        raise SetupError(
            f"{spell(command.run)!r} cannot run. Remove any NUL character from its `run`, `cwd` "
            "and `env`, and give each variable a name without `=`."
        )


def require_program(command: Command, launch: Launch, ending: Ending) -> None:
    if program := _missing_program(command, launch, ending):
        raise CommandNotFoundError(not_found(command.run, program))


def not_found(run: CommandLine, program: str) -> str:
    return (
        f"`{spell(run)}` cannot run: `{program}` was not found. Install it in the "
        "project's environment (.venv or node_modules) or on PATH, or correct the command."
    )


def _missing_program(command: Command, launch: Launch, ending: Ending) -> str | None:
    if not isinstance(command.run, str):
        return command.run[0] if ending.errno in (errno.ENOENT, errno.ENOTDIR) else None
    if os.name == "nt":
        return _missing_for_cmd(command.run, launch, ending)
    if ending.exit_code != 127:
        return None
    named = _SHELL_COMPLAINT.findall(ending.output[-10_000:])
    own = [_expanded(word, launch) for word in _programs(command.run)]
    return next((name for name in named if name in own), None)


def _missing_for_cmd(line: str, launch: Launch, ending: Ending) -> str | None:
    # cmd.exe complains in the user's language, and `cmd /c` often turns 9009 into 1.
    first = re.match(r'\s*(?:"([^"]+)"|(\S+))', line)
    if first is None or ending.exit_code not in (1, _CMD_NOT_FOUND):
        return None
    program = first[1] or first[2]
    blamed = ending.exit_code == _CMD_NOT_FOUND or re.match(
        rf"""\W?["']{re.escape(program)}["']""", ending.output
    )
    found = shutil.which(program, path=f"{launch.cwd}{os.pathsep}{launch.env['PATH']}")
    return program if blamed and not found else None


def _programs(line: str) -> Iterator[str]:
    for invocation in invocations(line, "."):
        yield next((word for word in invocation.words if word not in _PREFIXES), "")


def _expanded(word: str, launch: Launch) -> str:
    word = re.sub(r"^~(?=/)", "$HOME", word)
    return re.sub(r"\$\{?(\w+)\}?", lambda name: launch.env.get(name[1], ""), word)
