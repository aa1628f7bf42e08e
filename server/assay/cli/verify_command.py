"""`assay verify`, for a person or for CI."""

import asyncio
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from assay.cli import github
from assay.cli.terminal import Terminal, exit_status
from assay.core.errors import AssayError
from assay.engine.checking.own_changes import VerifyRequest, verify_change
from assay.engine.reports.report import change_report
from assay.engine.reports.result import change_result
from assay.task.records import Outcome

_ALLOWABLE = (Outcome.NO_NEW_FAILURES, Outcome.UNVERIFIED)


def allowed_outcomes(values: Iterable[str]) -> set[Outcome]:
    names = {name.strip().replace("-", "_") for value in values for name in value.split(",")}
    if unknown := sorted(names.difference(_ALLOWABLE)):
        raise AssayError(f"--allow takes {' or '.join(_ALLOWABLE)}, not {unknown[0]!r}.")
    return set(map(Outcome, names))


async def verify(
    terminal: Terminal,
    request: VerifyRequest,
    *,
    evidence: bool,
    task: str | None,
    as_json: bool,
    for_github: bool,
    allow_empty: bool,
    pre_commit: bool,
    checks: Sequence[str],
    allowed: Collection[Outcome],
) -> int:
    screen = terminal.screen
    if for_github and isinstance(request.base, str):
        base = await asyncio.to_thread(github.base_for_event, terminal.root, request.base)
        request = replace(request, base=base)
    screen.busy("Running the checks")
    change = await verify_change(
        terminal.engine.project(terminal.root), replace(request, trace=evidence)
    )
    # git gives this variable to a commit's hooks, so `pre-commit run --all-files` lacks it.
    if pre_commit and request.staged and change.is_empty and "GIT_INDEX_FILE" not in os.environ:
        from assay.cli import running

        screen.idle()
        screen.note("Nothing is staged, so the checks run on the files as they are.")
        return await running.check(terminal, checks, as_json)
    outcome = Outcome(change.verdict.status)
    if evidence and outcome is Outcome.PASSED:
        screen.verdict(f"{outcome}. {change.verdict.reason}", outcome)
        screen.busy("Finding out which tests need each hunk")
        await change.gather_evidence()
    if task and change.settings.second_opinion:
        from assay.engine.checking.change_opinion import ask_about

        if not evidence:
            screen.verdict(f"{outcome}. {change.verdict.reason}", outcome)
        screen.busy("Asking for a second opinion")
        await ask_about(terminal.engine.project(terminal.root), change, task, None, screen.busy)
    screen.idle()
    if task and not change.settings.second_opinion:
        screen.note("--task is only for a second opinion. Pass --second-opinion to get one.")
    excused = allow_empty and change.is_empty
    if as_json:
        screen.json((await asyncio.to_thread(change_result, change)).as_dict())
    else:
        with github.as_plain_text(screen.line) if for_github else nullcontext():
            if change.opinion and change.opinion.failures:
                screen.diff(change.opinion.diff)
            screen.sections(change_report(change))
    if for_github and not excused:
        shown, rest = github.annotations(change)
        for line in shown:
            (screen.note if as_json else screen.line)(line)
        github.write_summary(change, rest)
    return 0 if excused or outcome in allowed else exit_status(outcome)
