"""`tasks`, `show`, `apply`, `undo` and `commit`."""

import asyncio
import time
from dataclasses import asdict

from assay.cli.screen import outcome_style
from assay.cli.terminal import Terminal
from assay.engine import applying
from assay.engine.journaling import past_tasks
from assay.engine.report import Section, label, report
from assay.engine.result import task_json
from assay.errors import AssayError
from assay.plain import count, one_line
from assay.task.plan import checklist
from assay.task.task import Outcome
from assay.workspace.patches import readable_patch


async def tasks(terminal: Terminal, as_json: bool) -> int:
    found = await asyncio.to_thread(past_tasks, terminal.root)
    if as_json:
        terminal.screen.json([asdict(past) for past in found])
        return 0
    for past in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(past.created))
        outcome = past.outcome or "not finished"
        pending = f" ({count(past.pending, 'hunk')} pending)" if past.pending else ""
        line = f"{past.task}  {when}  {outcome:<15}  {one_line(past.objective, 60)}{pending}"
        terminal.screen.line(line, outcome_style(outcome).removeprefix("bold "))
    if not found:
        terminal.screen.note(f"There are no tasks in {terminal.root} yet.")
    return 0


async def show(terminal: Terminal, task_id: str | None, as_json: bool) -> int:
    screen, task = terminal.screen, (await terminal.engine.open(terminal.root, task_id)).runner.task
    if as_json:
        screen.json(await task_json(task))
        return 0
    screen.line(f"{task.id}: {task.brief.objective}\n", "bold")
    screen.diff(readable_patch(task.draft, task.live.undo))
    plan = [Section("Plan", (checklist(task.plan),))] if task.plan else []
    screen.sections(plan + report(task, in_editor=False))
    return 0


async def apply(terminal: Terminal, task_id: str) -> int:
    watch = await terminal.engine.open(terminal.root, task_id)
    task = watch.runner.task
    if not task.draft.hunks:
        raise AssayError(f"Task {task.id} has no pending hunks, so there is nothing to apply.")
    written = await applying.apply_all(watch.runner)
    terminal.screen.line(f"Wrote {count(written, 'hunk')}. `assay undo {task.id}` takes them out.")
    if task.outcome is not Outcome.PASSED or label(task) != Outcome.PASSED:
        terminal.screen.note(f"Warning: this change has not passed: it is {label(task)}.", "yellow")
    return 0


async def undo(terminal: Terminal, task_id: str) -> int:
    paths = await applying.undo_all((await terminal.engine.open(terminal.root, task_id)).runner)
    terminal.screen.line(f"Undid the task's changes to {', '.join(paths)}.")
    return 0


async def commit(terminal: Terminal, task_id: str, branch: str | None, subject: str | None) -> int:
    runner = (await terminal.engine.open(terminal.root, task_id)).runner
    made = await applying.commit_task(runner, branch, subject)
    terminal.screen.line(f"Committed {made}" + (f" on the new branch {branch}." if branch else "."))
    return 0
