"""The text report of a task or a verified change. The model's words have their own heading."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from assay.core.text import count, listed, one_line
from assay.draft.diff import diff
from assay.draft.hunk import Hunk, Kind
from assay.ecosystems.base.results import Failure
from assay.engine.reports.state import TaskState
from assay.task.records import UNFINISHED, Outcome
from assay.verdicts.evidence.findings import Findings
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.verdict import Evidence, Verdict
from assay.workspace.patches import FileChange, file_changes

if TYPE_CHECKING:
    from assay.engine.checking.own_changes import VerifiedChange

_MAX_FAILURES = _MAX_ARTIFACTS = 10
_MAX_FILES = 30
MODELS_WORDS = ("Answer", "The model says")
"""The headings under which the words are the model's: of an answer, and of any other ending."""
_EVIDENCE = {
    Evidence.RED_TO_GREEN: "red to green: something fails without this change and passes with it",
    Evidence.GREEN_TO_GREEN: "green to green: the checks cannot tell this change from no change",
}


def report(task: TaskState, *, in_editor: bool) -> dict[str, list[str]]:
    """The lines under each heading."""
    changes = file_changes(task.draft, task.undo)
    is_answer = task.description.ask or task.outcome is Outcome.ANSWERED
    sections = {
        MODELS_WORDS[0 if is_answer else 1]: task.summary.splitlines(),
        "Changed": [] if is_answer else [_describe(each) for each in changes] or ["Nothing."],
        "Attempts": [f"{n}. {a.status}. {a.summary}" for n, a in enumerate(task.attempts, 1)],
        "Failures": list(failure_lines(task.fresh)) if task.fresh else [],
        "Hunks": list(finding_lines(task.findings)),
        "Second opinion": list(opinion_lines(task.opinion, stale=task.opinion_is_stale)),
        "Not done": list(_not_done(task)),
        "Warnings": list(task.warnings),
        "Outcome": list(_outcome(task)),
        "Next": [] if task.outcome is None else list(_next_steps(task, in_editor)),
        "Used": [_usage(task)] if task.has_model else [],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def change_report(change: "VerifiedChange", *, in_editor: bool = False) -> dict[str, list[str]]:
    """The lines under each heading, for a change that `verify` has judged."""
    verdict = change.verdict
    how = "verify again and allow them" if in_editor else "pass --allow-test-changes"
    sections = {
        "Changed": list(_changed_files(change.view.hunks)),
        "Failures": list(failure_lines(verdict)),
        "Hunks": list(finding_lines(change.findings)),
        "Second opinion": list(opinion_lines(change.opinion)),
        "Warnings": list(verdict.warnings),
        "Outcome": [f"{verdict.status}. {verdict.reason}", *_verdict_details(verdict, passed=True)],
        "Next": [f"If those changes are right, {how}."] if change.needs_agreement else [],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def opinion_lines(opinion: Opinion | None, *, stale: bool = False) -> Iterator[str]:
    if opinion is not None and not opinion.dismissed:
        yield f"{opinion.status}. {opinion.reason}"
        yield from (f"  {_failure(each)}" for each in opinion.failures[:_MAX_FAILURES])
        if opinion.kept:
            yield "You kept its tests."
        elif stale:
            yield "The draft has changed since its tests ran."


def finding_lines(findings: Findings | None) -> Iterator[str]:
    for each in findings.hunks if findings else ():
        if each.note:
            yield f"{each.path}:{each.line}: {each.summary}"
            yield from (f"  {line}" for line in each.details)


def _changed_files(hunks: Sequence[Hunk]) -> Iterator[str]:
    files = [list(some) for _, some in groupby(hunks, lambda hunk: hunk.path)]
    for some in files[:_MAX_FILES]:
        kind = {Kind.CREATE: " (new)", Kind.DELETE: " (deleted)"}.get(some[0].kind, "")
        added, removed = sum(len(h.new) for h in some), sum(len(h.old) for h in some)
        yield f"{some[0].path}{kind}  +{added} -{removed}"
    if files[_MAX_FILES:]:
        yield f"… and {count(len(files) - _MAX_FILES, 'more file')}."


def _usage(task: TaskState) -> str:
    used = task.usage
    if not used.total and task.cost is None:
        return f"No tokens were reported. Left: {task.left}."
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
        yield from (f"  Artifact: {file}" for file in check.artifacts[:_MAX_ARTIFACTS])
        if more := check.artifacts[_MAX_ARTIFACTS:]:
            yield f"  … and {len(more)} more in {os.path.commonpath(check.artifacts)}"
    if verdict.isolation:
        protection = f" Protection: {verdict.protection}." if verdict.protection else ""
        yield f"Isolation: {verdict.isolation}.{protection}"


def _describe(change: FileChange) -> str:
    old, new = change.readable
    found = diff(old or (), new or ())
    added = sum(each.new_end - each.new_start for each in found)
    removed = sum(each.end - each.start for each in found)
    name = change.path if change.to == change.path else f"{change.path} → {change.to}"
    kind = " (new)" if change.old is None else " (deleted)" if change.new is None else ""
    mode = {True: " (executable)", False: " (not executable)", None: ""}[change.executable]
    return f"{name}{kind}{mode if change.new is not None else ''}  +{added} -{removed}"


def _failure(failure: Failure) -> str:
    place = f"{failure.path}:{failure.line or 1}: " if failure.path else ""
    old = " (failed before too)" if failure.preexisting else ""
    return f"{place}{one_line(failure.id, 160)}{old}: {one_line(failure.message, 200)}"


def _not_done(task: TaskState) -> Iterator[str]:
    for hunk in task.draft.stale:
        yield f"{hunk.path}:{hunk.start + 1}: a hunk went stale when those lines changed."
    # A model that has finished need not have ticked its steps off.
    if task.gave_up or (task.outcome in UNFINISHED and task.outcome not in (None, Outcome.FAILED)):
        yield from (step.text for step in task.plan if not step.done)


def _outcome(task: TaskState) -> Iterator[str]:
    verdict = task.verdict
    if task.standing == "rejected":
        yield "rejected. You rejected every hunk."
        return
    standing = task.standing if task.outcome else f"not finished ({task.phase})"
    yield f"{standing}. {task.reason}".rstrip()
    if verdict is None:
        if task.draft.hunks:
            yield "The hunks are untested."
        return
    if task.stale:
        yield "The draft has changed since the checks last ran, so this verdict is stale."
    elif task.outcome is None or not task.outcome.from_checks:
        yield f"The checks last said: {verdict.status.words}. {verdict.reason}"
    yield from _verdict_details(verdict, passed=task.outcome is Outcome.PASSED)
    if task.draft.hunks and (task.accepted or task.undone):
        missing = count(len(task.draft.hunks), "hunk")
        own = (
            f"{task.files.status.words}. {task.files.reason}" if task.files else "not checked yet."
        )
        yield f"That is of the whole draft. Your files lack {missing} of it: {own}"


def _verdict_details(verdict: Verdict, *, passed: bool) -> Iterator[str]:
    if verdict.evidence and passed:
        yield f"Evidence: {_EVIDENCE[verdict.evidence]}."
        if verdict.red_before:
            yield f"Fails without it: {listed(verdict.red_before)}."
    if verdict.agreed:
        yield f"You agreed to the changes to tests in {listed(verdict.agreed)}."
    yield from check_lines(verdict)


def _next_steps(task: TaskState, in_editor: bool) -> Iterator[str]:
    def how(action: str, command: str) -> str:
        return action if in_editor else f"Run `assay {command} {task.id}`"

    if task.unsaved and not in_editor:
        yield "The task could not be saved, so later commands may lack its hunks. See the warning."
        return
    if task.needs_agreement:
        review = "Review" if in_editor else f"Run `assay agree {task.id}` to review"
        yield f"{review} the changes to tests. They count as a pass only once you agree to them."
    if task.outcome in UNFINISHED and task.has_model:
        yield f"{how('Resume the task', 'resume')} to go on, with a fresh budget."
    if task.install:
        yield f"{how('Install the dependencies', 'install')} to get its packages: `{task.install}`."
    for other in task.other_drafts:
        look = f"Open task {other}" if in_editor else f"Run `assay show {other}`"
        yield f"{look} to look at another of the race's drafts."
    if task.draft.hunks:
        hunks = count(len(task.draft.hunks), "pending hunk")
        if in_editor:
            yield f"Accept or reject {hunks}."
        else:
            yield f"Run `assay apply {task.id}` to bring {hunks} into your files."
    elif task.undo.hunks:
        yield f"The change is in your files. {how('Undo the task', 'undo')} to take it out."
    elif task.outcome not in UNFINISHED and not task.description.ask:
        yield "There is nothing to review."
