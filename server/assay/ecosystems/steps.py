"""Finding what a check did not run: the steps after a failure, or tests that a tool left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, product

from assay.core.text import one_line
from assay.ecosystems.base.packaging import is_inside
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.commands import CheckCommands
from assay.ecosystems.linting import is_linter
from assay.ecosystems.monorepo import Monorepo
from assay.ecosystems.registry import ECOSYSTEMS
from assay.sandbox.shell import Invocation

_JUDGING_NAME = re.compile(r"(?!test$).*(?:test|check|verif|lint|valid)", re.I)
"""Of a program or a command. `test` alone is the shell's."""
_STOPS_EARLY = {key: remedy for e in ECOSYSTEMS for key, remedy in e.stops_early.items()}
_WATCHES = re.compile(r".* --watch(?:All|-all)?(?:=true)?(?: |$)|(?:nodemon|ptw|cargo watch)\b")


def left_out(
    commands: CheckCommands, adjusted: Collection[str], output: str, *, timed_out: bool
) -> str | None:
    """Why the run says nothing of the tests, and the remedy. None if nothing shows that.

    A probe has made the `adjusted` programs run once and to their end.
    """
    if shortcut := _shortcut(commands, output, after_failure=False):
        return shortcut
    for call in reversed(commands.calls) if timed_out and not adjusted else ():
        if _WATCHES.match(call.line):
            return f"{_shown(call)} is in watch mode, so it never ends. Make it run once."
    return None


def left_unrun(
    commands: CheckCommands, adjusted: Collection[str], tally: Tally, output: str
) -> str | None:
    """What may never have run and what to do about it, as a sentence. None if all of it ran."""
    steps = (*commands.steps, *commands.steps_in_packages)
    for step in (step for step in steps if step.program not in adjusted):
        for pattern, remedy in _STOPS_EARLY.items():
            if re.match(pattern, step.line) and _JUDGING_NAME.match(step.line):
                return f"{_shown(step)} does not go on past a failure. {remedy}"
    for step in chain(_after_the_failure(commands, tally), _in_failed_packages(commands, tally)):
        if not _was_echoed(step, output):
            return (
                f"{_shown(step)} comes after a step that fails, so it may never have run. "
                "Make it a check of its own."
            )
    if package := next(_skipped_dependents(commands, tally), None):
        return (
            f"pnpm may have skipped {package}, which depends on a package that fails. "
            "Give each package a check of its own."
        )
    return _shortcut(commands, output, after_failure=True)


def _skipped_dependents(commands: CheckCommands, tally: Tally) -> Iterator[str]:
    """pnpm leaves these out without a word, where it has to keep the packages in order."""
    for call, by_folder in () if commands.packages_only_test else commands.branches.items():
        if call.program == "pnpm":
            repo = Monorepo(tally.places.root)
            running = {folder for folder, steps in by_folder.items() if steps}
            silent = {folder for folder in running if not _any_in(folder, tally.tests)}
            suspects = silent | {folder for folder in running if _any_in(folder, tally.failures)}
            yield from (f for f in sorted(silent) if suspects.intersection(repo.dependencies(f)))


def _any_in(folder: str, tests: Iterable[str]) -> bool:
    return any(is_inside(name.partition(" > ")[0], folder) for name in tests)


def _shortcut(commands: CheckCommands, output: str, *, after_failure: bool) -> str | None:
    signs = [s for each in ECOSYSTEMS for s in each.shortcuts if s.after_failure == after_failure]
    for call, sign in product(commands.calls, signs):
        if re.match(sign.command, call.line) and re.search(sign.output, output):
            return f"{_shown(call)} {sign.account}"
    return None


def _after_the_failure(commands: CheckCommands, tally: Tally) -> Iterable[Invocation]:
    """The test runners that gave no report, and the other checks after the step that failed."""
    reports = Counter({e.name: sum(tally.runs[r.name] for r in e.runners) for e in ECOSYSTEMS})
    last_runner, steps = -1, commands.steps
    inner = {step: [*chain(*each.values())] for step, each in commands.branches.items()}
    for number, step in enumerate(steps):
        runners = (_language_tested_by(each) for each in inner.get(step, [step]) if not each.piped)
        for language, runs in Counter(filter(None, runners)).items():
            if reports[language] < 1:
                return [step]
            reports[language] -= runs
            last_runner = number
    later = [s for s in steps[last_runner + 1 :] if any(map(_judges, inner.get(s, [s])))]
    if TestStatus.FAILED in tally.tests.values():
        return later if last_runner >= 0 else []
    # Nothing tells which linter failed, so it may have been the first.
    linters = [step for step in later if any(map(is_linter, inner.get(step, [step])))]
    return later[later.index(linters[0]) + 1 :] if linters else []


def _in_failed_packages(commands: CheckCommands, tally: Tally) -> Iterable[Invocation]:
    """The last step of each package's script, where an earlier one may be what failed."""
    branches = [branch for each in commands.branches.values() for branch in each.items()]
    for folder, steps in branches:
        judging = [step for step in steps if _judges(step) or _language_tested_by(step)]
        runners = list(filter(_language_tested_by, judging))
        reported, failed = _any_in(folder, tally.tests), _any_in(folder, tally.failures)
        ran_to_the_end = reported and (not failed or runners == judging[-1:])
        if len(judging) > 1 and not ran_to_the_end:
            yield judging[-1]


def _language_tested_by(step: Invocation) -> str | None:
    return next((e.name for e in ECOSYSTEMS if any(r.is_started_by(step) for r in e.runners)), None)


def _judges(step: Invocation) -> bool:
    return is_linter(step) or bool(_JUDGING_NAME.match(step.program))


def _was_echoed(step: Invocation, output: str) -> bool:
    """make and `set -x` print each command as it starts."""
    words = re.escape(" ".join(step.words))
    return re.search(rf"(?m)^[^&;|\n]{{0,200}}(?<!\S){words}$", output) is not None


def _shown(step: Invocation) -> str:
    return f"`{one_line(step.line)}`"
