"""Running the checks on a task's draft, and deciding whether the task is over."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from assay.agent import prompts, uncovered
from assay.agent.commands import run_fixes
from assay.agent.editing import change_file
from assay.agent.explanations import explains_test_changes
from assay.agent.tool import ToolOutcome
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.core.text import listed
from assay.draft.lines import body, ending, split_lines
from assay.task.events import EventKind, ToolStatus, VerdictExcerpt
from assay.task.records import Attempt, Ending, Outcome, Phase
from assay.task.tracked_verdict import TrackedVerdict
from assay.verdicts.artifacts import ArtifactStore, workspace_path
from assay.verdicts.evidence.findings import SPECIAL_CASED
from assay.verdicts.verdict import CheckStatus, Verdict, VerdictStatus
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View

MAX_RECHECKS = 2
"""How many times the checks run again at once, if files change while they run."""
_NAMED_ARTIFACTS = 20
_KEPT_CHANGING = (
    "The files kept changing while the checks ran. Run them again once nothing is writing there."
)


async def verify(
    bench: Workbench,
    view: View | None = None,
    *,
    fresh: bool = False,
    fail_fast: bool = False,
    trace: bool = False,
) -> Verdict:
    """Check the draft as it is now, or as in `view`, and record the verdict on the task."""
    task = bench.task
    # A check that runs by itself after the user has typed is no time for a question.
    obstacle = await bench.adopt_checks(bench, fresh or task.status.phase is Phase.VERIFY)
    judge = partial(
        bench.verifier.verify,
        obstacle=obstacle,
        agreement=task.review.agreement,
        fresh=fresh,
        fail_fast=fail_fast,
        trace=trace,
        on_line=bench.live_output(),
        artifact_store=ArtifactStore(bench.secrets, task.id, "draft"),
    )
    return await _record(bench, task.on_draft, judge, View.snapshot, view)


async def verify_files(bench: Workbench) -> Verdict:
    """The verdict on the user's own files, without the pending hunks."""
    judge = partial(
        bench.verifier.check, artifact_store=ArtifactStore(bench.secrets, bench.task.id)
    )
    return await _record(bench, bench.task.on_files, judge, View.live)


async def _record(
    bench: Workbench,
    tracked: TrackedVerdict,
    judge: Callable[[View], Awaitable[Verdict]],
    tree: Callable[[View], Snapshot],
    view: View | None = None,
) -> Verdict:
    task = bench.task
    tracked.checking = True
    task.emit(EventKind.CHANGED)
    try:
        verdict = await judge(view or await task.live.view())
        for _ in range(MAX_RECHECKS):
            if verdict.is_void:
                verdict = await judge(await task.live.view())
        if verdict.status is not VerdictStatus.PASSED:
            await bench.files()
        verdict = await asyncio.to_thread(verdict.redacted, bench.secrets.redact)
        if not verdict.partial:
            await tracked.record(verdict, partial(tree, await task.live.view()))
        return verdict
    finally:
        tracked.checking = False
        task.emit(EventKind.CHANGED)


async def on_fresh_verdict(bench: Workbench, ending: Ending) -> Ending:
    """Run the checks again if `ending` rests on a stale verdict. A stale pass is no pass."""
    task, verdict = bench.task, bench.task.verdict
    if verdict is None or not ending.outcome.from_checks or task.work.gave_up:
        return ending
    for _ in range(MAX_RECHECKS):
        if task.on_draft.stale and not verdict.is_void:
            verdict = await verify(bench)
    if task.on_draft.stale and verdict.status is VerdictStatus.PASSED:
        return Ending(Outcome.UNVERIFIED, _KEPT_CHANGING)
    return Ending.of(verdict)


async def start_early(bench: Workbench) -> None:
    """Start the checks in the background after an edit, since the next turn may finish."""
    task = bench.task
    if not bench.role and tuple(hunk.id for hunk in task.draft.hunks) != bench.last_checked:
        bench.verifier.start_early(await task.live.view(), task.review.agreement)


async def run_checks(bench: Workbench) -> ToolOutcome:
    await _remove_comment(bench)
    verdict = await _verify_for_model(bench)
    status = ToolStatus.OK if verdict.status is VerdictStatus.PASSED else ToolStatus.FAILED
    return ToolOutcome(_told(bench, verdict), status=status, note=summarise(verdict))


def _told(bench: Workbench, verdict: Verdict) -> str:
    if verdict.partial:
        return prompts.verdict(verdict, bench.room, stale=False) + prompts.PARTIAL
    told = prompts.verdict(verdict, bench.room, bench.task.on_draft.stale)
    if kept := [workspace_path(file) for file in verdict.artifacts]:
        more = [f"… and {len(kept) - _NAMED_ARTIFACTS} more."] if kept[_NAMED_ARTIFACTS:] else []
        names = prompts.data("\n".join([*kept[:_NAMED_ARTIFACTS], *more]))
        told += f"\nThe checks wrote these files, which read_file can show you:\n{names}"
    return told


async def finish(bench: Workbench, summary: str) -> tuple[str, Ending | None]:
    """Make one attempt. Returns the message for the model, and the ending if the task is over."""
    task = bench.task
    task.work.summary = uncovered.whole_summary(task, summary)
    if task.work.inbox:
        return prompts.NEWS_FIRST, None
    if bench.role or task.description.ask or (task.description.was_ask and not task.changed):
        return prompts.TASK_OVER.format(outcome=Outcome.ANSWERED), Ending(Outcome.ANSWERED, "")
    await _remove_comment(bench)
    view = await task.live.view()
    if objection := await _special_cases(bench, view):
        return objection, None
    verdict = await _verify_for_model(bench, view)
    if fixes := await _fix_what_fails(bench, verdict):
        verdict = await _verify_for_model(bench)
    if verdict.to_agree and explains_test_changes(summary, verdict.to_agree.files):
        # Sending it back would only have the model say so again. The user decides.
        verdict = replace(verdict, advice="", repairable=False)
    told = _told(bench, verdict)
    if fixes:
        told = f"{prompts.FIXED}{' '.join(fixes)}\n{told}"
    if task.work.inbox:
        return f"{told}\n{prompts.NEWS_FIRST}", None
    if _record_attempt(bench, verdict):
        return f"{told}\n{prompts.TRY_AGAIN}", None
    if notice := await uncovered.tell_once(bench, verdict):
        return f"{told}\n{notice}", None
    return f"{told}\n{prompts.TASK_OVER.format(outcome=verdict.status)}", Ending.of(verdict)


def summarise(verdict: Verdict) -> str:
    said = "; ".join(f"{c.name}: {c.summary or c.status}" for c in verdict.checks) or verdict.reason
    return f"{said}, of the likeliest tests" if verdict.partial else said


async def _special_cases(bench: Workbench, view: View) -> str:
    """Object once to code that hard-codes a test's answer. If it stays, warn the user."""
    task = bench.task
    places = await asyncio.to_thread(bench.verifier.special_cases, view)
    task.warnings = tuple(each for each in task.warnings if not each.startswith(SPECIAL_CASED))
    if places and task.setup.has_model and not task.work.warned_of_special_cases:
        task.work.warned_of_special_cases = True
        return prompts.SPECIAL_CASED.format(places=listed(places))
    if places:
        task.warn(f"{SPECIAL_CASED} {listed(places)}.")
    return ""


async def _verify_for_model(bench: Workbench, view: View | None = None) -> Verdict:
    task = bench.task
    task.enter(Phase.VERIFY)
    task.doing("Running the checks")
    hunks = tuple(hunk.id for hunk in task.draft.hunks)
    # A second request for the same draft runs every test, and a task never ends on a partial run.
    is_new = hunks != bench.last_checked and all(hunks != each.hunks for each in task.work.attempts)
    bench.last_checked = hunks
    can_go_on = (
        task.setup.has_model and not task.work.without_tools and task.limits.left.attempts > 1
    )
    trace = uncovered.is_due(bench, attempts=2) and not uncovered.is_one_line(task)
    return await verify(bench, view, fail_fast=is_new and can_go_on, trace=trace)


def _record_attempt(bench: Workbench, verdict: Verdict) -> bool:
    """Record an attempt, and return whether another is due.

    A full run completes the attempt of an earlier partial run on the same hunks.
    """
    task = bench.task
    hunks = tuple(hunk.id for hunk in task.draft.hunks)
    score = next((check.score for check in verdict.checks if check.score is not None), None)
    attempt = Attempt(verdict.status, summarise(verdict), verdict.fingerprint, hunks, score)
    has_tried = task.work.attempts and task.limits.left.attempts < task.limits.allowance.attempts
    failing = {failure.id for failure in verdict.failures}
    heard, bench.early_failures = bench.early_failures, failing if verdict.partial else set()
    completes = has_tried and heard and hunks == task.work.attempts[-1].hunks
    if completes:
        task.work.attempts = task.work.attempts[:-1]
    elif has_tried and attempt.repeats(task.work.attempts[-1]) and not verdict.partial:
        return False
    else:
        task.limits.left = task.limits.left.after_attempt()
    task.work.attempts += (attempt,)
    said = f"Attempt {len(task.work.attempts)}: {verdict.status}. {attempt.summary}"
    task.emit(EventKind.ATTEMPT, said, VerdictExcerpt.of(verdict))
    if completes and failing and failing <= heard:
        return False
    if topic := verdict.asks_once:
        is_news = topic not in bench.advised
        bench.advised.add(topic)
        return is_news and task.limits.left.attempts > 0
    return verdict.partial or (
        verdict.status is not VerdictStatus.PASSED
        and verdict.repairable
        and task.limits.left.attempts > 0
    )


async def _fix_what_fails(bench: Workbench, verdict: Verdict) -> list[str]:
    requirements = bench.task.setup.requirements
    failing = {check.name for check in verdict.checks if check.status is CheckStatus.FAILED}
    if requirements is None or not failing:
        return []
    # A formatter must not sweep the whole project into a task that is about something else.
    only = None if "*" in requirements.targets else set(bench.task.draft.texts)
    return await run_fixes(bench, [c for c in requirements.checks if c.name in failing], only)


async def _remove_comment(bench: Workbench) -> None:
    """Propose removing the `assay:` comment, once the model has done something about it."""
    task = bench.task
    comment, place = task.description.comment, task.description.selection
    if comment is None or place is None or not (task.draft.hunks or task.review.accepted):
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

    task.description = replace(task.description, comment=None)
    with suppress(AssayError):
        await change_file(bench, place.path, without_comment)
