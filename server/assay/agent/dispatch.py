"""Running one tool call, under the rules that all tools share."""

import asyncio
import json
from collections import defaultdict
from dataclasses import replace

from assay.agent import edit_errors, prompts
from assay.agent.failures import cut
from assay.agent.reading import catch_up
from assay.agent.tool import Effect, ToolOutcome
from assay.agent.tools.registry import TOOLS, is_allowed, tools_of
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError, SetupError
from assay.core.text import count, one_line
from assay.draft.draft import Draft
from assay.models.conversation import ToolCall
from assay.task.events import EventKind, QuestionKind, TaskEvent, ToolStatus, ToolUse
from assay.task.records import Phase
from assay.workspace.view import View

_SHOWN_CHARS = 4000
_RUN_COMMANDS = ("run_command", "install_dependencies")
"""The task can go on if the program that these run is missing."""
_STOPPED = ToolOutcome("", status=ToolStatus.STOPPED)


async def dispatch(bench: Workbench, call: ToolCall, reasoning: str = "") -> ToolOutcome:
    """Run a tool call. An error becomes its result, except a SetupError, which is raised."""
    task = bench.task
    task.transcript.add(use := announced(task.id, call))
    try:
        done = await _run(bench, call, reasoning)
    except asyncio.CancelledError:
        task.transcript.add(answered(use, _STOPPED))
        raise
    except AssayError as error:
        if isinstance(error, SetupError) and call.name not in _RUN_COMMANDS:
            task.transcript.add(answered(use, _STOPPED))
            raise
        reason = bench.secrets.redact(str(error))
        task.doing(f"Refused {one_line(call.name, 30)}: {one_line(reason, 120)}")
        done = ToolOutcome(cut(reason, bench.room), is_error=True)
    task.transcript.add(answered(use, done._replace(text=bench.secrets.redact(done.text))))
    return done


def announced(task: str, call: ToolCall) -> TaskEvent:
    path = call.arguments.get("path")
    use = ToolUse(call.id, one_line(call.name, 60), path if isinstance(path, str) else None)
    return TaskEvent(EventKind.TOOL, task, title(call), use)


def answered(call: TaskEvent, done: ToolOutcome) -> TaskEvent:
    assert isinstance(call.detail, ToolUse)
    refusal = ToolStatus.DECLINED if done.text.startswith(prompts.DECLINED) else ToolStatus.REFUSED
    status = done.status or (refusal if done.is_error else ToolStatus.OK)
    use = replace(call.detail, error=done.is_error, status=status, note=one_line(done.note))
    return TaskEvent(
        EventKind.RESULT, call.task, cut(prompts.unwrapped(done.text), _SHOWN_CHARS), use
    )


def title(call: ToolCall) -> str:
    doing = TOOLS[call.name].doing if call.name in TOOLS else ""
    return one_line(doing.format_map(defaultdict(str, call.arguments)) or call.name, 120)


async def _run(bench: Workbench, call: ToolCall, reasoning: str) -> ToolOutcome:
    task, tool = bench.task, tools_of(bench).get(call.name)
    task.live.workspace.require_present()
    if tool is None:
        names = ", ".join(task.work.tools or TOOLS)
        raise AssayError(f"There is no tool called {one_line(call.name)}. The tools are: {names}.")
    if not is_allowed(tool, bench):
        raise AssayError(prompts.READ_ONLY)
    arguments = tool.parse(call.arguments)
    if bench.settings.approval == "steps":
        detail = f"{reasoning.strip()}\n\n{_in_full(call)}".strip()
        answer = await bench.ask(QuestionKind.STEP, title(call), detail)
        if answer is None or not answer.approve:
            return ToolOutcome(prompts.declined(answer), is_error=True, halts=True)
    if tool.name != "run_command":  # That one may yet be refused.
        task.doing(title(call))
    await catch_up(bench, arguments.get("path"))
    if tool.effect is Effect.EDITS:
        if not task.work.plan:
            raise AssayError(prompts.PLAN_FIRST)
        task.enter(Phase.ACT)
    before = await edit_errors.before_call(bench, edits=tool.effect is Effect.EDITS)
    draft = task.draft
    done = await tool.run(bench, **arguments)
    done = ToolOutcome(done) if isinstance(done, str) else done
    if task.draft is not draft:
        await flag_test_changes(bench, draft)
    if (made := task.draft.made - draft.made) and not done.note:
        done = done._replace(note=count(made, "hunk"))
    done = done._replace(text=done.text + await edit_errors.after_call(bench, draft, before))
    if unknown := one_line(", ".join(name for name in call.arguments if name not in arguments)):
        return done._replace(text=done.text + prompts.IGNORED.format(names=unknown, tool=tool.name))
    return done


async def flag_test_changes(bench: Workbench, before: Draft | None = None) -> None:
    """Flag the hunks that change existing tests, in the files that changed since `before`."""
    task, changed = bench.task, bench.task.draft.since(before or Draft())
    found = await asyncio.to_thread(bench.verifier.flagged, View(task.live.workspace, changed))
    task.work.flagged = task.work.flagged.difference(hunk.id for hunk in changed.hunks) | found
    bench.task.emit(EventKind.CHANGED)


def _in_full(call: ToolCall) -> str:
    """A call as the user is asked to approve it, with nothing left out."""
    lines = [call.name]
    for name, value in call.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"{name}:\n{text.rstrip()}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)
