"""Committing a task's change, with trailers that give the verdict on the committed tree."""

import asyncio
import re
import textwrap
from dataclasses import dataclass

from assay.core.errors import AssayError, SetupError
from assay.core.text import listed, one_line, printable
from assay.engine.review.applying import conflicts
from assay.engine.running.worker import Worker
from assay.task.task import Task
from assay.vcs.commit import Trailers, commit, restamp
from assay.vcs.prepare import prepare
from assay.vcs.tree import Tree
from assay.verdicts.verdict import Verdict
from assay.verdicts.verifier import not_checked
from assay.workspace.snapshot import Content
from assay.workspace.view import View

_SUBJECT_CHARS = 72


@dataclass(frozen=True)
class Commit:
    """A commit that was made, its verdict, and the files that were left out of it."""

    id: str
    verdict: Verdict
    left_out: tuple[str, ...]


async def commit_task(worker: Worker, branch: str | None, subject: str | None) -> Commit:
    task, live = worker.task, worker.task.live
    await live.sync()
    if task.draft.hunks:
        raise AssayError(
            f"Only part of task {task.id} is in your files. Run `assay apply {task.id}` first, or "
            f"reject the rest with `assay resume {task.id}`."
        )
    if live.undo.stale:
        raise AssayError(f"{conflicts(live.undo)} Commit it with git instead.")
    if not live.undo.hunks:
        raise AssayError(f"Task {task.id} has no change to commit.")
    with worker.store.claimed():
        tree = await asyncio.to_thread(prepare, worker.project.root, live.undo, live.forms, branch)
        absent = dict.fromkeys(tree.left_out)
        verdict = await _verdict_on(worker, tree, absent)
        made = await asyncio.to_thread(commit, tree, _message(task, subject), _stamp(task, verdict))
        if made.tree != tree.tree:
            verdict = await _verdict_on(worker, made, absent)
            made = await asyncio.to_thread(restamp, made, _stamp(task, verdict))
        task.review.commit = made.id
        await worker.store.save()
    return Commit(made.id, verdict, tuple(f"{p}: {why}" for p, why in tree.left_out.items()))


async def _verdict_on(worker: Worker, tree: Tree, absent: dict[str, None]) -> Verdict:
    task = worker.task
    files, others = await asyncio.to_thread(tree.differences)
    if others:
        return not_checked(
            f"Your uncommitted changes to {listed(others)} cannot be kept from the checks."
        )
    await asyncio.to_thread(task.live.workspace.snapshots.scanner.confirm)
    view = _view_of(task, {**files, **absent})
    fingerprint = (await asyncio.to_thread(view.snapshot)).fingerprint
    if task.verdict is not None and task.verdict.fingerprint == fingerprint:
        return task.verdict
    try:
        async with worker.checking() as bench:
            verdict = await bench.verifier.verify(view, task.review.agreement)
    except SetupError as error:
        return not_checked(str(error))
    return verdict.redacted(bench.secrets.redact)


def _view_of(task: Task, contents: dict[str, Content | None]) -> View:
    """The tree, as the task's change on top of what is committed already."""
    live = task.live
    # A hook may have changed the task's own files, on disk or only in the tree.
    in_tree, undo = View(live.workspace, tree=contents), live.undo
    for path in live.undo.files:
        undo = undo.follow(path, {path: in_tree.lines(path)})[0]
    return View(live.workspace, None, undo, live.forms, contents, live.installed)


def _message(task: Task, subject: str | None) -> str:
    """The summary's first sentence is the subject, unless it is a mere "Done"."""
    if subject:
        return subject
    summary = printable(task.work.summary or task.work.earlier_summary).strip()
    first, *rest = re.split(r"(?<=[.!])\s+(?=[A-Z`])|\n", summary, maxsplit=1)
    if len(first.split()) < 2 or first.lower().startswith("assay-"):
        return one_line(task.description.objective, _SUBJECT_CHARS)
    first = first.lstrip("# ").removesuffix(".")
    body = summary if len(first) > _SUBJECT_CHARS else "".join(rest).strip()
    lines = (textwrap.fill(line, _SUBJECT_CHARS) for line in body.split("\n"))
    return "\n".join([textwrap.shorten(first, _SUBJECT_CHARS, placeholder="…"), "", *lines])


def _stamp(task: Task, verdict: Verdict) -> Trailers:
    return {
        "Assay-Verdict": verdict.status.words,
        "Assay-Evidence": [verdict.evidence] if verdict.evidence else [],
        "Assay-Check": [one_line(f"{check.name}: {check.summary}") for check in verdict.checks],
        "Assay-Agreed-Test-Changes": [one_line(path, 200) for path in verdict.agreed],
        "Assay-Task": task.id,
    }
