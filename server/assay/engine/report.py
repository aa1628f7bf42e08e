"""A task's report, built from facts. The model's own words are set apart as such."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.draft.diff import diff
from assay.draft.lines import unified
from assay.plain import count, one_line
from assay.runners.results import Failure
from assay.task.task import UNFINISHED, Outcome, Task
from assay.verify.verdict import Evidence, Verdict, VerdictStatus
from assay.workspace.patches import FileChange, file_changes

_MAX_FAILURES = 10
_EVIDENCE = {
    Evidence.RED_TO_GREEN: "red to green: something fails without this change and passes with it",
    Evidence.GREEN_TO_GREEN: "green to green: the checks cannot tell this change from no change",
}


@dataclass(frozen=True)
class Section:
    heading: str
    lines: tuple[str, ...]


def report(task: Task, *, in_editor: bool) -> list[Section]:
    changes = file_changes(task.draft, task.live.undo)
    sections = {
        "Answer" if task.brief.ask else "The model says": task.summary.splitlines(),
        "Changed": [] if task.brief.ask else [_describe(each) for each in changes] or ["Nothing."],
        "Attempts": [f"{n}. {a.status}. {a.summary}" for n, a in enumerate(task.attempts, 1)],
        "Blocked": list(_blocked(task)),
        "Warnings": warnings(task),
        "Outcome": list(_outcome(task)),
        "Next": [] if task.outcome is None else list(_next_steps(task, in_editor)),
        "Used": [usage(task)] if task.has_model else [],
    }
    return [Section(heading, tuple(lines)) for heading, lines in sections.items() if lines]


def label(task: Task) -> str:
    """The verdict in a few words, to stand beside a hunk."""
    verdict = task.verdict
    if verdict is None:
        return "untested"
    if verdict.stale:
        return "untested since the last change"
    said = verdict.status.replace("_", " ")
    if task.accepted and task.draft.hunks:
        total = task.accepted + len(task.draft.hunks)
        return f"{said} as a whole, partly accepted ({task.accepted} of {total})"
    return said


def warnings(task: Task) -> list[str]:
    return [*task.warnings, *(task.verdict.warnings if task.verdict else ())]


def usage(task: Task) -> str:
    used = task.usage
    cost = "cost unknown" if task.cost is None else f"${task.cost:.4f}"
    return (
        f"{used.input_tokens:,} tokens in ({used.cached_tokens:,} cached), "
        f"{used.output_tokens:,} out, {cost}. Left: {task.left}."
    )


def failure_lines(verdict: Verdict) -> Iterator[str]:
    failures = verdict.failures
    yield from map(_failure, failures[:_MAX_FAILURES])
    if len(failures) > _MAX_FAILURES:
        yield f"… and {count(len(failures) - _MAX_FAILURES, 'more failure')}."


def check_lines(verdict: Verdict) -> Iterator[str]:
    for check in verdict.checks:
        yield f"{check.name}: {check.summary or check.status} ({check.seconds:.1f} s)"
    if verdict.isolation:
        yield f"Isolation: {verdict.isolation}."


def commit_message(task: Task, subject: str | None) -> tuple[str, dict[str, list[str]]]:
    verdict = task.verdict
    trailers = {"Assay-Verdict": [label(task)]}
    if verdict is not None and not verdict.stale:
        trailers["Assay-Evidence"] = [verdict.evidence] if verdict.evidence else []
        trailers["Assay-Check"] = [one_line(f"{c.name}: {c.summary}") for c in verdict.checks]
    return subject or one_line(task.brief.objective, 72), trailers | {"Assay-Task": [task.id]}


def _describe(change: FileChange) -> str:
    found = diff(unified(change.old or ()), unified(change.new or ()))
    added = sum(each.new_end - each.new_start for each in found)
    removed = sum(each.end - each.start for each in found)
    name = change.path if change.to == change.path else f"{change.path} → {change.to}"
    kind = " (new)" if change.old is None else " (deleted)" if change.new is None else ""
    return f"{name}{kind}  +{added} -{removed}"


def _failure(failure: Failure) -> str:
    place = f"{failure.path}:{failure.line or 1}: " if failure.path else ""
    old = " (failed before too)" if failure.preexisting else ""
    return f"{place}{one_line(failure.id, 160)}{old}: {one_line(failure.message, 200)}"


def _blocked(task: Task) -> Iterator[str]:
    if task.verdict is not None and not task.verdict.stale:
        yield from failure_lines(task.verdict)
    for hunk in task.draft.stale:
        yield f"{hunk.path}:{hunk.start + 1}: a hunk went stale when those lines changed."
    if task.outcome not in (None, Outcome.PASSED, Outcome.ANSWERED):
        yield from (f"Not ticked off: {step.text}" for step in task.plan if not step.done)


def _outcome(task: Task) -> Iterator[str]:
    verdict = task.verdict
    yield f"{task.outcome or f'not finished ({task.phase})'}. {task.reason}".rstrip()
    if verdict is None:
        if task.draft.hunks:
            yield "The hunks are untested."
        return
    if verdict.stale:
        yield "The draft has changed since the checks last ran, so this verdict is stale."
    elif task.outcome is None or not task.outcome.from_checks:
        yield f"The checks last said: {verdict.status}. {verdict.reason}"
    if verdict.evidence and task.outcome is Outcome.PASSED:
        yield f"Evidence: {_EVIDENCE[verdict.evidence]}."
    if verdict.status is VerdictStatus.NO_NEW_FAILURES:
        yield f"{count(verdict.fixed, 'old failure')} fixed."
    if task.accepted and task.draft.hunks:
        yield f"Only {count(task.accepted, 'hunk')} of the draft that was checked are accepted."
    yield from check_lines(verdict)


def _next_steps(task: Task, in_editor: bool) -> Iterator[str]:
    def how(action: str, command: str) -> str:
        return action if in_editor else f"Run `assay {command} {task.id}`"

    if task.verdict is not None and task.verdict.needs_agreement and task.draft.hunks:
        yield "Review the changes to tests. Accepting them is your agreement that they are right."
    if task.outcome in UNFINISHED and task.has_model:
        yield f"{how('Resume the task', 'resume')} to go on, with a fresh budget."
    if task.draft.hunks:
        hunks = count(len(task.draft.hunks), "pending hunk")
        if in_editor:
            yield f"Accept or reject {hunks}."
        else:
            yield f"Run `assay apply {task.id}` to bring {hunks} into your files."
    elif task.live.undo.hunks:
        yield f"The change is in your files. {how('Undo the task', 'undo')} to take it out."
    elif task.outcome not in UNFINISHED and not task.brief.ask:
        yield "There is nothing to review."
