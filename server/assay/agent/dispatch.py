"""The dispatcher: it enforces the phases and runs one call at a time."""

import asyncio
import json
from dataclasses import dataclass

from assay.agent import commands, editing, prompts, reading, tools, verification
from assay.agent.workbench import Workbench
from assay.errors import AssayError, SetupError
from assay.models.conversation import ToolCall
from assay.plain import one_line
from assay.task.events import EventKind, QuestionKind
from assay.task.plan import Step, checklist, parse_checklist
from assay.task.task import Ending, Phase


@dataclass(frozen=True)
class Done:
    text: str
    is_error: bool = False
    ending: Ending | None = None
    halts: bool = False
    """The turn's other calls were made without knowing this, and must not run."""


async def dispatch(bench: Workbench, call: ToolCall, reasoning: str = "") -> Done:
    """Run a call. A refusal is a result; only a SetupError, which no model can mend, is raised."""
    task = bench.task
    try:
        arguments = tools.parse(call.name, call.arguments, ask=task.brief.ask)
        action = tools.describe(call.name, arguments)
        if bench.settings.approval == "steps":
            detail = f"{reasoning.strip()}\n\n{_in_full(call)}".strip()
            answer = await bench.ask(QuestionKind.STEP, action, detail)
            if answer is None or not answer.approve:
                reason = prompts.because(answer.feedback if answer else "")
                return Done(prompts.DECLINED.format(reason=reason), is_error=True, halts=True)
        if not isinstance(arguments, tools.RunCommand):  # That one may yet be refused.
            task.doing(action)
        await task.live.sync()
        return await _run(bench, arguments)
    except AssayError as error:
        if isinstance(error, SetupError) and call.name != "run_command":
            raise
        reason = bench.secrets.redact(str(error))
        task.doing(f"Refused {one_line(call.name, 30)}: {one_line(reason, 120)}")
        return Done(prompts.cut(reason, bench.room), is_error=True)


async def _run(bench: Workbench, call: tools.Arguments) -> Done:
    match call:
        case tools.ReadFile():
            return Done(await reading.read_file(bench, call))
        case tools.ListFiles():
            return Done(await reading.list_files(bench, call))
        case tools.Search():
            return Done(await reading.search_files(bench, call))
        case tools.SetPlan():
            return await _set_plan(bench, call)
        case tools.RunChecks():
            return Done(await verification.run_checks(bench))
        case tools.Finish():
            text, ending = await verification.finish(bench, call.summary)
            return Done(text, ending=ending, halts=ending is not None)
    if bench.task.plan:
        bench.task.enter(Phase.ACT)
    elif not isinstance(call, tools.RunCommand):
        raise AssayError(prompts.PLAN_FIRST)
    text = await _change(bench, call)
    await flag_test_changes(bench)
    return Done(text)


async def _change(bench: Workbench, call: tools.Arguments) -> str:
    match call:
        case tools.EditFile():
            return await editing.edit_file(bench, call)
        case tools.WriteFile():
            return await editing.write_file(bench, call)
        case tools.DeleteFile():
            return await editing.delete_file(bench, call)
        case tools.MoveFile():
            return await editing.move_file(bench, call)
        case tools.RunCommand():
            return await commands.run_command(bench, call)
    raise TypeError(call)


async def flag_test_changes(bench: Workbench) -> None:
    view = await bench.task.live.view()
    bench.task.flagged = await asyncio.to_thread(bench.verifier.flagged, view)
    bench.task.emit(EventKind.CHANGED)


async def _set_plan(bench: Workbench, call: tools.SetPlan) -> Done:
    task = bench.task
    plan = tuple(Step(" ".join(s.text.split()), s.done) for s in call.steps if s.text.strip())
    if not plan:
        raise AssayError(prompts.EMPTY_PLAN)
    told = prompts.PLAN_SET
    edited = False
    if not task.plan:
        task.enter(Phase.PLAN)
    if bench.settings.approval == "plan" and not task.plan and not task.brief.ask:
        answer = await bench.ask(QuestionKind.PLAN, "Go ahead with this plan?", checklist(plan))
        if answer is None or not answer.approve:
            reason = prompts.because(answer.feedback if answer else "")
            return Done(prompts.DECLINED.format(reason=reason), is_error=True, halts=True)
        theirs = parse_checklist(answer.plan or "")
        if edited := bool(theirs) and theirs != plan:
            plan, told = theirs, prompts.PLAN_EDITED.format(plan=checklist(theirs))
        if answer.feedback:
            told += "\n" + prompts.STEERING.format(text=answer.feedback)
    task.plan = plan
    task.emit(EventKind.PLAN, checklist(plan))
    await bench.save()
    return Done(told, halts=edited)


def _in_full(call: ToolCall) -> str:
    """A call as the user is asked to approve it, with nothing left out."""
    lines = [call.name]
    for name, value in call.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"{name}:\n{text.rstrip()}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)
