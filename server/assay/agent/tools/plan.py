"""Setting the plan, which the user may have to approve."""

from typing import Annotated

from pydantic import BeforeValidator

from assay.agent import prompts
from assay.agent.tool import Effect, Many, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.task.events import EventKind, QuestionKind
from assay.task.plan import Step, checklist, parse_checklist
from assay.task.records import Phase

_Step = Annotated[Step, BeforeValidator(lambda s: {"text": s} if isinstance(s, str) else s)]


@tool(
    Effect.TALKS,
    "Planning",
    "Set the whole plan, as short steps that the user can follow. Required before any edit.",
)
async def set_plan(bench: Workbench, steps: Many[_Step]) -> ToolOutcome:
    task = bench.task
    plan = tuple(Step(" ".join(s.text.split()), s.done) for s in steps if s.text.strip())
    if not plan:
        raise AssayError("A plan needs at least one step with text.")
    told, edited = "The plan is set.", False
    if not task.work.plan:
        task.enter(Phase.PLAN)
    if bench.settings.approval == "plan" and not task.work.plan and not task.description.ask:
        answer = await bench.ask(QuestionKind.PLAN, "Go ahead with this plan?", checklist(plan))
        if answer is None or not answer.approve:
            return ToolOutcome(prompts.declined(answer), is_error=True, halts=True)
        theirs = parse_checklist(answer.plan or "")
        if edited := bool(theirs) and theirs != plan:
            plan = theirs
            told = "The user approved the plan after editing it. Follow their version:\n"
            told += checklist(plan)
        if answer.feedback:
            told += "\n" + prompts.STEERING.format(text=answer.feedback)
    task.work.plan = plan
    task.emit(EventKind.PLAN, checklist(plan))
    await bench.save()
    return ToolOutcome(told, halts=edited)
