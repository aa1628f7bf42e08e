"""Running the checks on a task's draft, and deciding whether the task is over."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from assay.agent import prompts
from assay.agent.commands import run_fixes
from assay.agent.editing import change_file
from assay.agent.workbench import Workbench
from assay.draft.lines import body, ending, split_lines
from assay.errors import AssayError
from assay.task.events import EventKind
from assay.task.task import Attempt, Ending, Outcome, Phase
from assay.verify.verdict import CheckResult, CheckStatus, Verdict, VerdictStatus
from assay.workspace.secrets import Secrets


async def verify(bench: Workbench, *, fresh: bool = False) -> Verdict:
    """The verdict on the draft as it is now. It is stale if the draft changed during the run."""
    task = bench.task
    task.checking = True
    task.emit(EventKind.CHANGED)
    try:
        view = await task.live.view()
        verdict = await bench.verifier.verify(view, fresh=fresh)
        if verdict.status is not VerdictStatus.PASSED:
            await bench.files()
        after, revision = await task.live.view(), task.revision
        torn = bool(await asyncio.to_thread(after.written_since, view))
        if torn:
            bench.verifier.forget()
        now = await asyncio.to_thread(after.snapshot)
        verdict = await asyncio.to_thread(redacted, verdict, bench.secrets)
        stale = torn or now.fingerprint != verdict.fingerprint or revision != task.revision
        task.verdict = replace(verdict, stale=stale)
        return task.verdict
    finally:
        task.checking = False
        task.emit(EventKind.CHANGED)


async def run_checks(bench: Workbench) -> str:
    await _remove_comment(bench)
    return prompts.verdict(await _verify_aloud(bench), bench.room)


async def finish(bench: Workbench, summary: str) -> tuple[str, Ending | None]:
    """One attempt: what the model is told, and the task's ending if it has come."""
    task = bench.task
    task.summary = summary
    if task.inbox:
        return prompts.NEWS_FIRST, None
    if task.brief.ask:
        return prompts.TASK_OVER.format(outcome=Outcome.ANSWERED), Ending(Outcome.ANSWERED, "")
    await _remove_comment(bench)
    verdict = await _verify_aloud(bench)
    if fixes := await _fix_what_fails(bench, verdict):
        verdict = await _verify_aloud(bench)
    told = prompts.verdict(verdict, bench.room)
    if fixes:
        told = f"{prompts.FIXED}{' '.join(fixes)}\n{told}"
    if task.inbox:
        return f"{told}\n{prompts.NEWS_FIRST}", None
    if _record_attempt(bench, verdict):
        return f"{told}\n{prompts.TRY_AGAIN}", None
    return f"{told}\n{prompts.TASK_OVER.format(outcome=verdict.status)}", Ending.of(verdict)


def summarise(verdict: Verdict) -> str:
    return "; ".join(f"{c.name}: {c.summary or c.status}" for c in verdict.checks) or verdict.reason


def redacted(verdict: Verdict, secrets: Secrets) -> Verdict:
    checks = tuple(redacted_check(check, secrets) for check in verdict.checks)
    return replace(verdict, checks=checks, reason=secrets.redact(verdict.reason))


def redacted_check(check: CheckResult, secrets: Secrets) -> CheckResult:
    hide = secrets.redact
    failures = tuple(
        replace(each, id=hide(each.id), message=hide(each.message), detail=hide(each.detail))
        for each in check.failures
    )
    output, summary = hide(check.output), hide(check.summary)
    return replace(check, output=output, summary=summary, tests={}, failures=failures)


async def _verify_aloud(bench: Workbench) -> Verdict:
    task = bench.task
    task.enter(Phase.VERIFY)
    task.doing("Running the checks")
    return await verify(bench)


def _record_attempt(bench: Workbench, verdict: Verdict) -> bool:
    """Returns whether another attempt is due."""
    task = bench.task
    hunks = tuple(hunk.id for hunk in task.draft.hunks)
    score = next((check.score for check in verdict.checks if check.score is not None), None)
    attempt = Attempt(verdict.status, summarise(verdict), verdict.fingerprint, hunks, score)
    if task.left.attempts < task.allowance.attempts and attempt.repeats(task.attempts[-1]):
        return False
    task.attempts += (attempt,)
    task.left = task.left.after_attempt()
    task.emit(
        EventKind.ATTEMPT, f"Attempt {len(task.attempts)}: {verdict.status}. {attempt.summary}"
    )
    return (
        verdict.status is not VerdictStatus.PASSED and verdict.repairable and task.left.attempts > 0
    )


async def _fix_what_fails(bench: Workbench, verdict: Verdict) -> list[str]:
    standard = bench.task.standard
    failing = {check.name for check in verdict.checks if check.status is CheckStatus.FAILED}
    if standard is None or not failing:
        return []
    # A formatter must not sweep the whole project into a task that is about something else.
    only = None if "*" in standard.targets else set(bench.task.draft.texts)
    return await run_fixes(bench, [c for c in standard.checks if c.name in failing], only)


async def _remove_comment(bench: Workbench) -> None:
    """Propose removing the `assay:` comment, once the model has done something about it."""
    task = bench.task
    comment, place = task.brief.comment, task.brief.selection
    if comment is None or place is None or not (task.draft.hunks or task.accepted):
        return

    def without_comment(text: str | None) -> str | None:
        lines = list(split_lines(text or ""))
        found = [index for index, line in enumerate(lines) if comment in line]
        if not found:
            return text
        index = min(found, key=lambda index: abs(index - place.start))
        above, _, below = body(lines[index]).partition(comment)
        rest = above + below.lstrip() if below.strip() else above.rstrip()
        lines[index] = rest + ending(lines[index]) if rest else ""
        return "".join(lines)

    task.brief = replace(task.brief, comment=None)
    with suppress(AssayError):
        await change_file(bench, place.path, without_comment)
