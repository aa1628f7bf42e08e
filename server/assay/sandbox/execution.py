"""One run of one command, from laying out the draft to clearing up."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from assay.config.settings import format_command
from assay.sandbox import installs, other_checkouts
from assay.sandbox.brought_back import BroughtBack
from assay.sandbox.command import Command, Launch, PreparedRun, RunContext
from assay.sandbox.denials import Observed
from assay.sandbox.environment import environment
from assay.sandbox.install_layer import keep
from assay.sandbox.missing import require_found, require_well_formed, working_folder
from assay.sandbox.output import Output
from assay.sandbox.policy.limits import Limits, limits_for
from assay.sandbox.policy.policy import Enforcement, Gap
from assay.sandbox.process import ProcessResult, run_process, to_the_end
from assay.sandbox.reads import Reads, watch_reads
from assay.sandbox.result import Execution
from assay.sandbox.steps import with_run_name
from assay.workspace.snapshot import Snapshot


class Method(Protocol):
    """The overlay or the mirror."""

    @property
    def name(self) -> str: ...

    @property
    def enforcement(self) -> Enforcement: ...

    def place(self, root: Path, *, lasting: bool) -> AbstractAsyncContextManager[Path]:
        """A folder in which to lay out a draft. Only a brief run may wait for one."""

    def stage(self, setting: RunContext, launch: Launch) -> PreparedRun:
        """Lay out the draft, and turn a launch in the real workspace into one there. It blocks."""

    def unwrapped(self, command: Command, ending: ProcessResult) -> ProcessResult:
        """The command's own result, given that of the wrapper around it, such as bubblewrap."""


async def execute(
    method: Method, snapshot: Snapshot, command: Command, on_progress: Callable[[str], object] = str
) -> Execution:
    require_well_formed(command)
    snapshot, command, launch = await asyncio.to_thread(_resolve, snapshot, command)
    loop, held, abandoned = asyncio.get_running_loop(), ExitStack(), threading.Event()

    def tell(text: str) -> None:
        loop.call_soon_threadsafe(on_progress, text)

    def prepare(setting: RunContext) -> tuple[PreparedRun, Limits, Callable[[], Reads]]:
        staged = method.stage(setting, launch)
        reads = watch_reads(snapshot, staged.layer, command.runner_reports, held)
        return staged, limits_for(command.policy, staged.disks), reads

    async with method.place(snapshot.root, lasting=bool(command.dialogue)) as place:
        setting = RunContext(snapshot, command, place, held, abandoned, tell)
        preparing = loop.run_in_executor(None, prepare, setting)
        try:
            staged, limits, reads = await asyncio.shield(preparing)
            command.on_start()
            output = Output(command.on_line, staged.to_workspace)
            back = BroughtBack(setting, staged)
            if command.dialogue:
                command.dialogue.folder = staged.folder
            ending = await run_process(
                staged.launch, command.timeout, output, limits, back.between_steps, command.dialogue
            )
            seen = reads()
            concluding = asyncio.to_thread(
                _conclude, method, setting, launch, staged, limits, ending, back
            )
            return replace(await to_the_end(concluding), reads=seen)
        finally:
            abandoned.set()
            await to_the_end(_release(held, preparing))


def _resolve(snapshot: Snapshot, command: Command) -> tuple[Snapshot, Command, Launch]:
    installed = None if command.installs else snapshot.installed
    snapshot = replace(snapshot, root=snapshot.root.resolve(), installed=installed)
    cwd = working_folder(snapshot, command)
    command = with_run_name(replace(command, cwd=cwd.relative_to(snapshot.root).as_posix()))
    return (
        snapshot,
        command,
        Launch(
            command.run,
            cwd,
            environment(snapshot.root, cwd, command, installed),
            steps=command.steps,
        ),
    )


def _conclude(
    method: Method,
    setting: RunContext,
    launch: Launch,
    staged: PreparedRun,
    limits: Limits,
    ending: ProcessResult,
    back: BroughtBack,
) -> Execution:
    command, enforcement = setting.command, method.enforcement
    ending = method.unwrapped(command, ending)
    ending, setup_failure = _after_steps(command, ending)
    if not setup_failure:
        require_found(launch, ending)
    refusal = (
        f"{format_command(command.run)}: {os.strerror(ending.errno)}\n" if ending.errno else ""
    )
    if ending.limit:
        setting.held.callback(staged.drop)
    files = back.files(was_stopped=bool(ending.limit))
    installed, changed = None, files.changed
    if command.installs and ending.exit_code == 0:
        installed, changed = keep(setting, launch, staged, changed)
    elif command.installs:
        changed = {}
    return Execution(
        exit_code=ending.exit_code,
        output=ending.output + refusal,
        seconds=ending.seconds,
        method=method.name,
        folder=staged.folder,
        collected=files.reports,
        artifacts=files.artifacts,
        changed=changed,
        installed=installed,
        steps=ending.steps,
        setup_failure=setup_failure,
        doubt=staged.doubt
        or installs.doubt(setting.snapshot, launch)
        or other_checkouts.doubt(setting.snapshot),
        protection=enforcement.protection,
        observed=Observed(
            ending._replace(output=""),
            limits,
            None if Gap.READS in enforcement.gaps else staged.access,
            launch.env.get("HOME", ""),
            offline=not (command.policy.network or Gap.NETWORK in enforcement.gaps),
            watched=enforcement.seccomp,
            is_copy=staged.folder != setting.snapshot.root,
            to_workspace=staged.to_workspace,
        ),
        warning=enforcement.warning(command.policy),
    )


def _after_steps(command: Command, ending: ProcessResult) -> tuple[ProcessResult, str | None]:
    """The result of the step that ended the run and, if that was the setup, how it ended."""
    if not (command.steps and ending.steps):
        return ending, None
    status = ending.steps.setup
    if status == 0 or (status and command.steps.setup_may_fail):
        errno = next(map(int, ending.refused.get("unstarted", ())), None)
        return ending._replace(exit_code=126, errno=errno) if errno else ending, None
    how = f"exited with status {ending.exit_code}"
    if ending.limit or ending.exit_code is None:
        how = (
            "was stopped at a limit" if ending.limit else f"timed out after {ending.seconds:.0f} s"
        )
    return ending._replace(output=ending.steps.setup_output + ending.output), f"setup {how}"


async def _release(held: ExitStack, preparing: asyncio.Future[Any]) -> None:
    await asyncio.gather(preparing, return_exceptions=True)
    await asyncio.to_thread(held.close)
