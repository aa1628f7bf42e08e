"""Telling an agent, once, of the lines in its passing change that no test runs."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

from assay.agent import prompts
from assay.agent.workbench import Workbench
from assay.config.settings import Settings
from assay.core.errors import AssayError
from assay.core.text import count, one_line
from assay.task.events import EventKind
from assay.task.falling_back import keep_draft
from assay.task.records import Outcome
from assay.task.task import Task
from assay.verdicts.evidence.findings import named_lines
from assay.verdicts.verdict import Evidence, Verdict, VerdictStatus
from assay.verdicts.verifier import Verifier
from assay.workspace.view import View

_NAMED_FILES = 20
_GRACE_SECONDS = 10
_NOTICE = (
    "The checks pass, but no test runs these lines of your change:\n{places}\nCheck that they are "
    "right. Add tests that run them where that is worthwhile, or remove any that are not needed. "
    "If they should stay untested, change nothing. You are told this only once. {then}"
)
_FINISH = (
    "Then call finish again. If you edited anything, summarise the whole task. If not, your first "
    "summary is kept, so only say why."
)


async def find(
    verifier: Verifier, view: View, verdict: Verdict, settings: Settings
) -> dict[str, list[int]]:
    """By file, the uncovered lines of a pass. Empty if its tests cannot be traced in time."""
    if verdict.status is VerdictStatus.PASSED:
        # The traced run began with the verdict's, unless the two must take turns.
        patience = _GRACE_SECONDS + 2 * sum(check.seconds for check in verdict.checks)
        with suppress(TimeoutError, AssayError):
            async with asyncio.timeout(min(patience, settings.evidence_seconds)):
                found = await verifier.uncovered(view, verdict)
                return {path: lines for path, lines in found.items() if lines}
    return {}


def _places(found: Mapping[str, Sequence[int]]) -> list[str]:
    named = [f"{named_lines(found[path])} of {one_line(path, 200)}" for path in sorted(found)]
    more = [f"and {count(len(named) - _NAMED_FILES, 'more file')}"] if named[_NAMED_FILES:] else []
    return named[:_NAMED_FILES] + more


def for_the_user(found: Mapping[str, Sequence[int]]) -> str:
    return f"No test runs {'; '.join(_places(found))}."


def notice(found: Mapping[str, Sequence[int]], then: str) -> str:
    return _NOTICE.format(places=prompts.data("\n".join(_places(found))), then=then)


def whole_summary(task: Task, summary: str) -> str:
    """An agent that changed nothing after the notice only adds to what it said before."""
    if not (task.passed_draft and task.holds_its_pass):
        return summary
    first = task.passed_draft.summary
    return summary if summary.startswith(first) else f"{first}\n\n{summary}".strip()


def is_due(bench: Workbench, attempts: int) -> bool:
    """Whether the task's agent is yet to be told, and has that many `attempts` and a turn left."""
    task, left = bench.task, bench.task.limits.left
    can_answer = task.setup.has_model and not (task.work.without_tools or bench.role)
    has_room = left.attempts >= attempts and not left.spent
    is_wanted = bench.settings.evidence_seconds > 0 and not task.work.told_of_uncovered
    return can_answer and has_room and is_wanted


def is_one_line(task: Task) -> bool:
    """If such a change makes a failing test pass, then that test runs it."""
    return not task.review.accepted and [len(hunk.new) for hunk in task.draft.hunks] == [1]


async def tell_once(bench: Workbench, verdict: Verdict) -> str:
    """The notice for an attempt that has passed, if any. The user has the verdict by now."""
    task = bench.task
    if not (task.passes and is_due(bench, attempts=1)):
        return ""
    if is_one_line(task) and verdict.evidence is Evidence.RED_TO_GREEN:
        return ""
    task.passed_draft = keep_draft(task, Outcome.PASSED, "lines that no test runs")
    task.doing("Passed. Looking for lines that no test runs")
    found = await find(bench.verifier, await task.live.view(), verdict, bench.settings)
    if not (found and task.passes) or task.passed_draft.is_superseded(task.review):
        task.passed_draft = None
        return ""
    task.work.told_of_uncovered = True
    task.emit(EventKind.NOTE, f"{for_the_user(found)} The agent is being told.")
    return notice(found, _FINISH)
