"""Telling a command that does not exist from one that ran and failed."""

import errno
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from assay.config.settings import Check, CommandLine, format_command
from assay.core.errors import SetupError
from assay.sandbox.command import Command, CommandNotFoundError, Launch
from assay.sandbox.environment import environment
from assay.sandbox.layer import draft_layer
from assay.sandbox.process import ProcessResult
from assay.sandbox.shell import invocations, tokens
from assay.workspace.snapshot import Snapshot

_SHELL_COMPLAINT = re.compile(
    r"/bin/sh: (?:(?:line )?\d+: )?(?:exec: )?(.+?): "
    r"(?:(?:command |cannot execute: required file )?not found|No such file or directory)$",
    re.MULTILINE,
)
_PREFIXES = frozenset({"exec", "command", "time"})
_CMD_NOT_FOUND = 9009
_BUILT_IN = """
    . : alias builtin case cd command echo eval exec exit export false for function hash if printf
    pushd pwd read readonly set shopt source test time trap true type ulimit umask unset until
    wait while
""".split()  # noqa: SIM905
_FIRST_WORD = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:-]*\s+)*([\w./+-]+)(?:\s+(?!\s*\()|$)")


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
        f"The folder `{command.cwd}`, where `{format_command(command.run)}` should run, {problem}. "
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
            f"{format_command(command.run)!r} cannot run. Remove any NUL character from its "
            "`run`, `cwd` and `env`, and give each variable a name without `=`."
        )


def require_programs(root: Path, checks: Iterable[Check]) -> None:
    """Raise if a check's program is certainly missing, without running anything.

    It blocks. Unclear cases are left for the real run to report.
    """
    for check in checks:
        program, cwd = _plain_program(check.run), root / check.cwd
        # A setup may build or install the program.
        if program is None or check.setup or not cwd.is_dir():
            continue
        search = environment(root, cwd, Command(check.run, check.timeout, env=check.env))["PATH"]
        folders = os.pathsep.join(str(cwd / entry) for entry in search.split(os.pathsep))
        name = str(cwd / program) if Path(program).name != program else program
        if not shutil.which(name, os.F_OK, folders):
            raise _not_found(check.run, program)


def _plain_program(run: CommandLine) -> str | None:
    if not isinstance(run, str):
        return next(iter(run), None)
    first = _FIRST_WORD.match(run)
    # `a || b` may well be written for machines that lack `a`. cmd.exe has built-ins of its own.
    if first is None or first[1] in _BUILT_IN or "||" in run or os.name == "nt":
        return None
    return first[1]


def require_found(launch: Launch, ending: ProcessResult) -> None:
    if program := _missing_program(launch, ending):
        raise _not_found(launch.run, program)


def _not_found(run: CommandLine, program: str) -> CommandNotFoundError:
    return CommandNotFoundError(
        f"`{format_command(run)}` cannot run: `{program}` was not found. Install it in the "
        "project's environment (.venv or node_modules) or on PATH, or correct the command."
    )


def _missing_program(launch: Launch, ending: ProcessResult) -> str | None:
    first = next(iter(tokens(launch.run)), "")
    if not isinstance(launch.run, str):
        return first if ending.errno in (errno.ENOENT, errno.ENOTDIR) else None
    if os.name == "nt":
        # cmd.exe complains in the user's language, and `cmd /c` often turns 9009 into 1.
        quoted = re.match(rf"""\W?["']{re.escape(first)}["']""", ending.output)
        blamed = ending.exit_code == _CMD_NOT_FOUND or (ending.exit_code == 1 and quoted)
        found = shutil.which(first, path=f"{launch.cwd}{os.pathsep}{launch.env['PATH']}")
        return first if blamed and not found else None
    named = _SHELL_COMPLAINT.findall(ending.output[-10_000:]) if ending.exit_code == 127 else []
    own = [
        _expanded(next((word for word in call.words if word not in _PREFIXES), ""), launch)
        for call in invocations(launch.run, ".")
    ]
    return next((name for name in named if name in own), None)


def _expanded(word: str, launch: Launch) -> str:
    word = re.sub(r"^~(?=/)", "$HOME", word)
    return re.sub(r"\$\{?(\w+)\}?", lambda name: launch.env.get(name[1], ""), word)
