"""`tasks`, `show`, `apply`, `agree`, `undo` and `commit`."""

import asyncio
import time
from dataclasses import asdict

from assay.cli.reviewing import review_tests
from assay.cli.screen import outcome_style
from assay.cli.terminal import Terminal, exit_status
from assay.engine.applying import Expect
from assay.engine.conversation import conversation
from assay.engine.journaling import past_tasks
from assay.engine.report import Section, report
from assay.errors import AssayError, SetupError
from assay.plain import count, one_line
from assay.task.plan import checklist
from assay.task.records import Outcome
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
    screen, handle = terminal.screen, await terminal.open(task_id)
    await handle.measure()
    task = handle.state
    if as_json:
        screen.json(await handle.result())
        return 0
    screen.line(f"{handle.id}: {task.brief.objective}\n", "bold")
    screen.diff(readable_patch(task.draft, task.undo))
    plan = [Section("Plan", (checklist(task.plan),))] if task.plan else []
    screen.sections(plan + report(task, in_editor=False))
    return 0


async def transcript(terminal: Terminal, task_id: str | None) -> int:
    _, events = await terminal.engine.transcript(terminal.root, task_id)
    terminal.screen.line(conversation(events).rstrip())
    return 0


async def apply(terminal: Terminal, task_id: str | None, force: bool) -> int:
    screen, handle = terminal.screen, await terminal.open(task_id)
    if not handle.state.draft.hunks:
        raise AssayError(f"Task {handle.id} has no pending hunks, so there is nothing to apply.")
    written = await handle.apply(Expect.ANYTHING if force else Expect.REPORTED)
    screen.line(f"Wrote {count(written, 'hunk')}. `assay undo {handle.id}` takes them out.")
    task = handle.state
    if task.outcome is not Outcome.PASSED or task.stale:
        screen.note(f"Warning: this change has not passed: it is {task.label}.", "yellow")
    if task.needs_agreement:
        screen.note(
            f"Applying it agreed to no change to tests. `assay agree {task.id}` shows them."
        )
    return 0


async def agree(terminal: Terminal, task_id: str | None, yes: bool) -> int:
    handle = await terminal.open(task_id)
    if not await review_tests(terminal.screen, handle, yes=yes):
        raise AssayError("Nothing was agreed. Answer y, or pass --yes.")
    return exit_status(handle.state.outcome)


async def undo(terminal: Terminal, task_id: str | None) -> int:
    screen, handle = terminal.screen, await terminal.open(task_id)
    screen.line(f"Undid the task's changes to {', '.join(await handle.undo())}.")
    screen.line(f"They are pending again: `assay apply {handle.id}` brings them back.")
    try:
        await handle.check_files()
    except SetupError as error:
        screen.note(f"Your files were not checked. {error}", "yellow")
    return 0


async def commit(
    terminal: Terminal, task_id: str | None, branch: str | None, subject: str | None
) -> int:
    screen = terminal.screen
    made = await (await terminal.open(task_id)).commit(branch, subject)
    screen.line(f"Committed {made.id}" + (f" on the new branch {branch}." if branch else "."))
    for path in made.left_out:
        screen.note(f"Left out {path}.", "yellow")
    status = made.verdict.status
    screen.note(f"The committed tree: {status.words}. {made.verdict.reason}", outcome_style(status))
    return 0
