"""Running a command on the draft, and proposing what it changed."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import replace

from assay.agent.editing import change_file, change_mode
from assay.agent.failures import cut
from assay.agent.reading import locate
from assay.agent.uncommitted import keep_uncommitted
from assay.agent.workbench import Workbench
from assay.config.settings import Check, format_command
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.draft.lines import unified
from assay.sandbox.command import Command, Steps
from assay.sandbox.policy.policy import Policy
from assay.sandbox.result import Execution
from assay.workspace.content import load
from assay.workspace.snapshot import Content
from assay.workspace.view import View

_USER_CHANGED_IT = "the user changed that file while it ran."


async def run_fixes(
    bench: Workbench, checks: Iterable[Check], only: Collection[str] | None = None
) -> list[str]:
    """Run the checks' `fix` commands, keeping their changes to the files in `only` if given."""
    notes = []
    for check in checks:
        if check.fix is not None:
            command = Command(
                check.fix,
                check.timeout,
                check.cwd,
                check.env,
                policy=Policy.of(check),
                capture_changes=True,
                steps=Steps.of(check, is_check=False),
            )
            notes += (await run_on_draft(bench, command, only, is_fix=True))[1]
    return notes


async def run_on_draft(
    bench: Workbench, command: Command, only: Collection[str] | None = None, *, is_fix: bool = False
) -> tuple[Execution, list[str]]:
    """The run, and notes for the model on the files that it changed: those in `only`, if given."""
    bench.task.doing(f"Running {one_line(format_command(command.run))}")
    view = await bench.task.live.view()
    snapshot = await asyncio.to_thread(view.snapshot)
    execution = await bench.isolation.run(snapshot, replace(command, on_line=bench.live_output()))
    await bench.files()
    written = await asyncio.to_thread((await bench.task.live.view()).written_since, view)
    # A command that was stopped may have left a file half written.
    left = execution.changed if execution.exit_code is not None else {}
    wanted = {path: left[path] for path in left if only is None or path in only}
    files, notes = await keep_uncommitted(bench, view, wanted, is_fix=is_fix)
    changed = []
    for path in sorted(files):
        try:
            if path in written or locate(bench, path) != path:
                raise AssayError(_USER_CHANGED_IT)
            if await _propose(bench, view, path, files[path]):
                changed.append(path)
        except AssayError as error:
            notes.append(f"The command's change to {path} was dropped: {error}")
    if changed:
        notes.append(f"It changed these files, so read them before you edit: {', '.join(changed)}.")
    return execution, [cut("\n".join(notes), bench.room // 4)] if notes else []


async def _propose(bench: Workbench, view: View, path: str, content: Content | None) -> bool:
    saw = await asyncio.to_thread(view.lines, path)
    made, encoding = await asyncio.to_thread(load, content.data) if content else (None, None)
    is_open = bench.task.live.workspace.buffer(bench.task.draft.source(path)) is not None

    def change(now: str | None) -> str | None:
        if now != (None if saw is None else "".join(saw)):
            raise AssayError(_USER_CHANGED_IT)
        if made is None:
            return None
        # The command saw the endings that the file has on disk, which a buffer may not show.
        return "".join(unified(made) if is_open and "\r" not in (now or "") else made)

    done = await change_file(bench, path, change, encoding=encoding)
    chmodded = content is not None and await change_mode(bench, path, content.executable)
    return chmodded or done.before != done.after
