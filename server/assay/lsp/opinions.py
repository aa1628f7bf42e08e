"""A second opinion in any editor: its code actions, its diagnostics and its page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from assay.core.errors import AssayError
from assay.core.text import fenced, markdown_text, one_line
from assay.draft.hunk import Hunk, Kind
from assay.engine.checking.change_opinion import require_task, task_to_settle
from assay.engine.checking.live_checks import LiveChecks
from assay.engine.engine import Engine
from assay.engine.opinion.on_task import OpinionAction, require_for
from assay.engine.reports.state import TaskState
from assay.lsp.documents import Document
from assay.lsp.positions import Json
from assay.task.events import EventKind, TaskEvent
from assay.task.records import Outcome
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.verdict import VerdictStatus

_Offer = tuple[str, str, Json]
"""A code action's title, command and argument."""
_MAX_OFFERED, _MAX_MARKED = 3, 20
_ACTIONS = {
    "send": "send the second opinion to the agent",
    "keep": "keep the second opinion's tests as hunks",
    "dismiss": "dismiss the second opinion",
}


def is_about_change(engine: Engine, root: Path, text: str, action: OpinionAction) -> bool:
    """Whether a command that names no task means the verified change, and not the latest task."""
    live = engine.live_checks.get(root)
    change = live.change if live else None
    if action != "ask":
        return bool(change and change.opinion)
    return bool(text.strip()) or (change is not None and engine.focus(root) is None)


async def on_change(
    engine: Engine, root: Path, text: str, action: OpinionAction
) -> tuple[str | None, Opinion]:
    """The id of any task that this starts, and the opinion."""
    project = engine.project(root)
    live = engine.live_checks[root]
    await live.refresh()
    if (change := live.change) is None:
        raise AssayError("Your changes have not been verified as they are now. Verify them first.")
    if action == "ask":
        return None, await live.second_opinion(change, require_task(text, "`text`"))
    opinion, started = require_for(action, change.opinion), None
    if action == "keep":
        started, opinion = engine.keep_tests(root, opinion), replace(opinion, kept=True)
    else:
        started = engine.start(root, task_to_settle(opinion)) if action == "send" else None
        opinion = replace(opinion, dismissed=True)
    change.opinion = opinion
    project.listener(TaskEvent(EventKind.CHANGED))
    return started.id if started else None, opinion


def actions_on_task(task: TaskState) -> list[str]:
    """The values of `action` that are worth offering now."""
    if task.running or task.asking_opinion:
        return []
    has_one = task.opinion and task.opinion.tests and not task.opinion_is_stale
    passed = task.outcome is Outcome.PASSED and (task.draft.hunks or task.accepted)
    return _actions_on(task.opinion) + (["ask"] if passed and not has_one else [])


def actions_on_change(live: LiveChecks) -> list[str]:
    if (change := live.change) is None or live.asking_opinion:
        return []
    has_one = change.opinion and change.opinion.tests
    passed = change.verdict.status is VerdictStatus.PASSED and not change.is_empty
    return _actions_on(change.opinion) + (["ask"] if passed and not has_one else [])


def _actions_on(opinion: Opinion | None) -> list[str]:
    if opinion is None or opinion.dismissed or opinion.kept:
        return []
    wanted = {"send": opinion.failures, "keep": opinion.tests, "dismiss": opinion.failures}
    return [action for action in wanted if wanted[action]]


def offers(engine: Engine, document: Document, tasks: Sequence[TaskState]) -> Iterator[_Offer]:
    """For the first of `tasks`, and for the verified change."""
    for task in (each for each in tasks[:1] if not each.running):
        owner, opinion = {"task": task.id}, task.opinion
        if task.asking_opinion:
            yield "cancel the second opinion", "cancel", owner
            continue
        yield from _about(opinion, owner)
        if "ask" in actions_on_task(task):
            yield "get a second opinion", "secondOpinion", owner
    live = engine.live_checks.get(document.root)
    if live and live.change:
        yield from _about(live.change.opinion, {"uri": document.uri})


def _about(opinion: Opinion | None, owner: Json) -> Iterator[_Offer]:
    if opinion is None or opinion.dismissed or opinion.kept:
        return
    titles = [f"show the failing test {each.test.title}" for each in opinion.failures]
    for title in titles[:_MAX_OFFERED] or ["show the second opinion"]:
        yield title, "show", {"what": "opinion", **owner}
    for action in _actions_on(opinion):
        yield _ACTIONS[action], "secondOpinion", {"action": action, **owner}


def marks(engine: Engine) -> Iterator[tuple[Path, int, str]]:
    """Each disagreement, with a file and a line from 0. Its test is in no file of the user's, so
    it is shown where the change begins."""
    for task in engine.tasks:
        if task.opinion and not (task.running or task.asking_opinion or task.opinion_is_stale):
            yield from _marks(task.root, task.opinion, task.draft.hunks or task.undo.hunks)
    for root, live in engine.live_checks.items():
        if live.change and live.change.opinion:
            yield from _marks(root, live.change.opinion, live.change.view.hunks)


def _marks(root: Path, opinion: Opinion, hunks: Sequence[Hunk]) -> Iterator[tuple[Path, int, str]]:
    if opinion.is_open and hunks:
        first = min(hunks, key=lambda hunk: (hunk.kind is not Kind.EDIT, "test" in hunk.path))
        for failure in opinion.failures[:_MAX_MARKED]:
            said = f"Second opinion: {failure.test.title} fails. {one_line(failure.message, 500)}"
            yield root / first.path, first.start, said


def page(opinion: Opinion | None) -> str:
    if opinion is None:
        raise AssayError("There is no second opinion on this change. Ask for one first.")
    parts = [f"# Second opinion: {opinion.status}", markdown_text(opinion.reason)]
    for failure in opinion.failures:
        parts += [f"## {markdown_text(one_line(failure.id, 200))}"]
        parts += [fenced(failure.detail or failure.message)]
    parts += ["## The tests that it wrote", fenced(opinion.diff, "diff")] if opinion.diff else []
    return "\n\n".join(parts) + "\n"
