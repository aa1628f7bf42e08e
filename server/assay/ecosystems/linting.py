"""Telling the checks that only look at code from those that build or run it. It blocks."""

import re
from enum import Enum, auto
from itertools import takewhile
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.commands import CheckCommands
from assay.ecosystems.registry import ECOSYSTEMS, RUNNERS
from assay.sandbox.shell import Invocation

_LINTERS = [
    tuple(takewhile(str.isalnum, linter.run.removeprefix("! ").split()))
    for ecosystem in ECOSYSTEMS
    for linter in ecosystem.linters
]
"""The words that start each, such as `cargo clippy`."""
_OTHER_LINTERS = re.compile(
    r"\S*(lint|fmt|format)\S*|pyflakes|pycodestyle|pydocstyle|isort|ty|pyre|bandit|codespell|ruff"
    r"|pre-commit|compileall|py_compile|standard|xo|rubocop|staticcheck|shellcheck|phpstan|phpcs"
)
_ONLY_PASSES_ON = re.compile(r"p?npm|yarn|g?make|(ba|da|z)?sh|cd|echo|set|export|grep|true")
_NAMED_FOR_LINT = re.compile(r"(?i)(.*[\W_])?(lint\w*|format|fmt|style|type-?checks?|types)")


class Linting(Enum):
    NONE = auto()
    """It has no linter, or it also has a step that may build the code."""
    BESIDE_TESTS = auto()
    """It is linters and test runners."""
    ONLY = auto()


def linting_of(check: Check, root: Path) -> Linting:
    steps = CheckCommands(root, [check]).steps
    rest = [step for step in steps if not _only_looks(step)]
    others = [step for step in rest if not any(each.is_started_by(step) for each in RUNNERS)]
    has_tests = len(others) < len(rest)
    if len(rest) < len(steps) and all(_ONLY_PASSES_ON.fullmatch(s.program) for s in others):
        return Linting.BESIDE_TESTS if has_tests else Linting.ONLY
    return Linting.ONLY if _NAMED_FOR_LINT.fullmatch(check.name) and not has_tests else Linting.NONE


def is_linter(step: Invocation) -> bool:
    """Whether it is one of those that the ecosystems describe."""
    words = (step.program, *step.words[1:])
    return any(words[: len(start)] == start for start in _LINTERS)


def _only_looks(step: Invocation) -> bool:
    if step.program == "tsc":
        return "--noEmit" in step.words
    return is_linter(step) or _OTHER_LINTERS.fullmatch(step.program) is not None
