"""Noticing, before any check runs, that a check's program does not exist."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from assay.config.settings import Check
from assay.errors import SetupError
from assay.sandbox.command import Command
from assay.sandbox.environment import environment
from assay.sandbox.missing import not_found

_BUILT_IN = """
    . : alias builtin case cd command echo eval exec exit export false for function hash if printf
    pushd pwd read readonly set shopt source test time trap true type ulimit umask unset until
    wait while
""".split()  # noqa: SIM905
_FIRST_WORD = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:-]*\s+)*([\w./+-]+)(?:\s+(?!\s*\()|$)")


def require_programs(root: Path, checks: Iterable[Check]) -> None:
    """It blocks. Where there is any doubt it says nothing, and the first run will tell."""
    for check in checks:
        program, cwd = _program(check), root / check.cwd
        if program is None or not cwd.is_dir():
            continue
        search = environment(root, cwd, Command(check.run, check.timeout, env=check.env))["PATH"]
        folders = os.pathsep.join(str(cwd / entry) for entry in search.split(os.pathsep))
        name = str(cwd / program) if Path(program).name != program else program
        if not shutil.which(name, os.F_OK, folders):
            raise SetupError(not_found(check.run, program))


def _program(check: Check) -> str | None:
    if not isinstance(check.run, str):
        return next(iter(check.run), None)
    first = _FIRST_WORD.match(check.run)
    # `a || b` may well be written for machines that lack `a`. cmd.exe has built-ins of its own.
    if first is None or first[1] in _BUILT_IN or "||" in check.run or os.name == "nt":
        return None
    return first[1]
