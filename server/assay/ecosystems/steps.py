"""Finding the part of a failing check that its failure may have kept from running."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

from assay.core.text import one_line
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.registry import ECOSYSTEMS
from assay.sandbox.shell import Invocation

_JUDGING_NAME = re.compile(r"(?!test$).*(?:test|check|verif|lint|valid)", re.I)
"""Of a program or a command. `test` alone is the shell's."""
_LINTERS = [
    tuple(takewhile(str.isalnum, linter.run.removeprefix("! ").split()))
    for ecosystem in ECOSYSTEMS
    for linter in ecosystem.linters
]
"""The words that start each, such as `cargo clippy`."""
_STOPS_EARLY = {key: remedy for e in ECOSYSTEMS for key, remedy in e.stops_early.items()}


def left_unrun(steps: Sequence[Invocation], tally: Tally, output: str) -> str | None:
    """What may never have run and what to do about it, as a sentence. None if all of it ran."""
    for step in steps:
        for pattern, remedy in _STOPS_EARLY.items():
            if re.match(pattern, step.line) and _JUDGING_NAME.match(step.line):
                return f"{_shown(step)} does not go on past a failure. {remedy}"
    for step in _after_the_failure(steps, tally):
        if not _was_echoed(step, output):
            return (
                f"{_shown(step)} comes after a step that fails, so it may never have run. "
                "Make it a check of its own."
            )
    return None


def _after_the_failure(steps: Sequence[Invocation], tally: Tally) -> Iterable[Invocation]:
    """The test runners that gave no report, and the other checks after the step that failed."""
    reports = Counter({e.name: sum(tally.runs[r.name] for r in e.runners) for e in ECOSYSTEMS})
    last_runner = -1
    for number, step in enumerate(steps):
        if (language := _language_tested_by(step)) and not step.piped:
            if reports[language] < 1:
                return [step]
            reports[language] -= 1
            last_runner = number
    later = [step for step in steps[last_runner + 1 :] if _judges(step)]
    if TestStatus.FAILED in tally.tests.values():
        return later if last_runner >= 0 else []
    # Nothing tells which linter failed, so it may have been the first.
    linters = list(filter(_is_linter, later))
    return later[later.index(linters[0]) + 1 :] if linters else []


def _language_tested_by(step: Invocation) -> str | None:
    return next((e.name for e in ECOSYSTEMS if any(r.is_started_by(step) for r in e.runners)), None)


def _judges(step: Invocation) -> bool:
    return _is_linter(step) or bool(_JUDGING_NAME.match(step.program))


def _is_linter(step: Invocation) -> bool:
    words = (step.program, *step.words[1:])
    return any(words[: len(start)] == start for start in _LINTERS)


def _was_echoed(step: Invocation, output: str) -> bool:
    """make and `set -x` print each command as it starts."""
    words = re.escape(" ".join(step.words))
    return re.search(rf"(?m)^[^&;|\n]{{0,200}}(?<!\S){words}$", output) is not None


def _shown(step: Invocation) -> str:
    return f"`{one_line(step.line)}`"
