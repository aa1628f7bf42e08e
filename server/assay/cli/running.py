"""Running a task or the checks to the end, and printing the report."""

import asyncio
import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from assay.cli import keyboard
from assay.cli.reviewing import review_hunks, review_opinion
from assay.cli.screen import Screen
from assay.cli.terminal import REFUSED, Terminal, exit_status
from assay.config.validate import validate_checks
from assay.core.errors import SetupError
from assay.engine.handle import TaskHandle
from assay.engine.reports.report import check_lines, failure_lines, report
from assay.engine.reports.state import TaskState
from assay.models.conversation import Model
from assay.models.function import FunctionModel
from assay.task.records import Outcome

_EVIDENCE_SECONDS = 5
_FOLLOW_UP = "\nAnything more? (Enter ends) "


async def run_to_end(
    terminal: Terminal,
    handle: TaskHandle,
    *,
    apply: bool = False,
    evidence: bool = False,
    as_json: bool = False,
    next_steps: bool = True,
) -> int:
    """Wait for the task, review its hunks on a terminal, and return the exit status.

    Turn off `next_steps` for a project that is about to be deleted.
    """
    screen = terminal.screen
    reviewing = keyboard.someone_is_there() and sys.stdout.isatty() and not (apply or as_json)
    while (task := await _ended(handle)).outcome is not Outcome.CANCELLED and reviewing:
        screen.sections(report(task, in_editor=False), skip="Next")
        await review_opinion(screen, handle)
        if task.draft.hunks and not handle.state.running:
            await _gather_evidence(screen, handle, None if evidence else _EVIDENCE_SECONDS)
            await review_hunks(screen, handle)
        if handle.state.running:
            continue
        if next_steps:
            screen.sections({"Next": report(handle.state, in_editor=False).get("Next", [])})
        if not (more := next_steps and await keyboard.read_line(screen, _FOLLOW_UP)):
            return exit_status(handle.state.outcome)
        handle.follow_up(more, edit=True)
    if evidence:
        await _gather_evidence(screen, handle, None)
    refused = apply and not await handle.apply_if_passed()
    task = handle.state
    if as_json:
        if task.outcome is Outcome.ERROR:
            screen.error(task.reason)
        screen.json((await handle.result()).as_dict())
    else:
        screen.diff(task.patch)
        if task.opinion and task.opinion.is_open and not task.opinion_is_stale:
            screen.line("\nThe second opinion's tests, which are not in the change:", "bold")
            screen.diff(task.opinion.diff)
        screen.sections(report(task, in_editor=False), skip="" if next_steps else "Next")
    return REFUSED if refused else exit_status(task.outcome)


async def _gather_evidence(screen: Screen, handle: TaskHandle, max_seconds: float | None) -> None:
    """Evidence that takes longer than `max_seconds` is shown with the hunks that come after it."""
    if handle.state.outcome is Outcome.PASSED:
        screen.busy("Finding out which tests need each hunk")
        await handle.gather_evidence(max_seconds)
        screen.idle()


async def _ended(handle: TaskHandle) -> TaskState:
    try:
        await handle.wait()
    except asyncio.CancelledError:
        # Ctrl-C ends the task. Its hunks and its report are still worth having.
        await handle.stop()
        return handle.state
    try:
        handle.require_set_up()
    except SetupError as error:
        if not handle.state.draft.hunks:
            raise
        raise SetupError(
            f"{error}\nThe hunks are kept: `assay resume {handle.id}` goes on."
        ) from error
    if handle.state.outcome is not Outcome.ERROR and handle.checks_are_due:
        await handle.catch_up()
    return handle.state


async def check(terminal: Terminal, commands: Sequence[str], as_json: bool) -> int:
    screen = terminal.screen
    terminal.engine.project(terminal.root)
    typed = validate_checks(list(commands), "--check")
    screen.busy("Running the checks")
    checks = terminal.engine.live_checks[terminal.root]
    verdict = await checks.run(typed)
    screen.idle()
    outcome, reason = Outcome(verdict.status), verdict.reason
    if as_json:
        from assay.engine.reports.result import check_json

        screen.json(check_json(verdict))
        return exit_status(outcome)
    for failed in (result for result in verdict.checks if result.failures):
        screen.line(failed.output.rstrip(), "dim")
    screen.sections({"Failures": list(failure_lines(verdict)), "Warnings": verdict.warnings})
    screen.sections({"Outcome": [f"{outcome}. {reason}", *check_lines(verdict)]})
    return exit_status(outcome)


def load_function(name: str | None) -> Model | None:
    """The function that `module:function` names, found as `python -m` would find the module."""
    if name is None:
        return None
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise SetupError(f"--model-function takes module:function, and was given {name!r}.")
    sys.path.insert(0, here := str(Path.cwd()))
    # A __pycache__ folder would be a change to the user's tree.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    # A file that the user's code leaves open is only written if it is collected at exit.
    atexit.unregister(gc.freeze)
    try:
        function = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:
        raise SetupError(f"The model function {name} could not be loaded: {error!r}.") from error
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        # Last, so that a project's file cannot stand in for a module that Assay imports later.
        sys.path.remove(here)
        sys.path.append(here)
    if not callable(function):
        raise SetupError(f"{name} is not a function. Name one that takes the conversation.")
    return FunctionModel(function)
