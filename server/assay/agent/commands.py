"""Running a command on the draft, and proposing what it changed."""

import asyncio
from collections.abc import Collection, Iterable
from functools import partial

from assay.agent import prompts
from assay.agent.denylist import denying_rule
from assay.agent.editing import change_file
from assay.agent.reading import locate
from assay.agent.tools import RunCommand
from assay.agent.workbench import Workbench
from assay.config.settings import Check, spell
from assay.draft.lines import split_lines, unified
from assay.errors import AssayError
from assay.plain import one_line
from assay.sandbox.command import Command, Execution
from assay.store.trust import Trust
from assay.task.events import QuestionKind
from assay.workspace.content import decode
from assay.workspace.view import View


async def run_command(bench: Workbench, call: RunCommand) -> str:
    await _approve(bench, call.command)
    command = Command(call.command, Check.timeout, capture_changes=True)
    # A command may help the survey, but it is no way to edit before planning.
    execution, notes = await _run(bench, command, only=None if bench.task.plan else ())
    if execution.changed and not bench.task.plan:
        notes.append(prompts.PLAN_FIRST)
    code = execution.exit_code
    status = prompts.TIMED_OUT if code is None else prompts.EXITED.format(code=code)
    output = prompts.data(bench.secrets.redact(execution.output), bench.room)
    return "\n".join([status, output, *notes, *filter(None, [execution.doubt])])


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
                network=check.network,
                capture_changes=True,
            )
            notes += (await _run(bench, command, only))[1]
    return notes


async def _approve(bench: Workbench, command: str) -> None:
    if rule := denying_rule(command, bench.settings.deny_commands):
        raise AssayError(prompts.DENIED.format(rule=rule))
    trust = Trust(bench.task.live.workspace.root)
    # With step approval, the user has just been shown this very command.
    if bench.settings.approval == "steps" or trust.remembers(command):
        return
    answer = await bench.ask(QuestionKind.COMMAND, "Run this command on the draft?", command)
    if answer is None:
        raise AssayError(prompts.NOBODY_TO_ASK)
    if not answer.approve:
        raise AssayError(prompts.DECLINED.format(reason=prompts.because(answer.feedback)))
    if answer.remember:
        trust.remember(command)


async def _run(
    bench: Workbench, command: Command, only: Collection[str] | None = None
) -> tuple[Execution, list[str]]:
    bench.task.doing(f"Running {one_line(spell(command.run))}")
    view = await bench.task.live.view()
    snapshot = await asyncio.to_thread(view.snapshot)
    execution = await bench.isolation.run(snapshot, command)
    await bench.files()
    written = await asyncio.to_thread((await bench.task.live.view()).written_since, view)
    changed, notes = [], []
    # A command that was stopped may have left a file half written.
    for path, data in sorted(execution.changed.items()) if execution.exit_code is not None else ():
        if only is not None and path not in only:
            continue
        try:
            if path in written or locate(bench, path) != path:
                raise AssayError(prompts.USER_GOT_THERE_FIRST)
            if await _propose(bench, view, path, data):
                changed.append(path)
        except AssayError as error:
            notes.append(prompts.CHANGE_DROPPED.format(path=path, reason=error))
    if changed:
        notes.append(prompts.CHANGED_FILES.format(paths=", ".join(changed)))
    return execution, [prompts.cut("\n".join(notes), bench.room // 4)] if notes else []


async def _propose(bench: Workbench, view: View, path: str, data: bytes | None) -> bool:
    saw = await asyncio.to_thread(view.text, path)
    made = None if data is None else decode(data, path)[0]
    done = await change_file(bench, path, partial(_carried_over, saw, made))
    return done.before != done.after


def _carried_over(saw: str | None, made: str | None, now: str | None) -> str | None:
    if now != saw:
        raise AssayError(prompts.USER_GOT_THERE_FIRST)
    if now is not None and made is not None and "\r" not in now:
        # The command saw the endings that the file has on disk, which a buffer may not show.
        return "".join(unified(split_lines(made)))
    return made
