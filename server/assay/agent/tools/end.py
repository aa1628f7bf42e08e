"""The two ways in which the model stops."""

from assay.agent import attempts, prompts
from assay.agent.tool import Effect, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.core.text import one_line
from assay.task.records import Ending, Outcome


@tool(
    Effect.TALKS,
    "Finishing",
    "End the task. This runs the checks: if they fail, the failures come back and you go on. "
    "summary is for the user, and its first line should read as a commit's subject.",
)
async def finish(bench: Workbench, summary: str) -> ToolOutcome:
    text, ending = await attempts.finish(bench, summary)
    return ToolOutcome(text, ending=ending, halts=ending is not None)


@tool(
    Effect.TALKS,
    "Giving up",
    "End the task as failed, when it cannot be done. reason tells the user what is in the way.",
)
async def give_up(bench: Workbench, reason: str) -> ToolOutcome:
    task = bench.task
    if task.work.inbox:
        return ToolOutcome(prompts.NEWS_FIRST)
    task.work.summary, task.work.gave_up = reason, True
    ending = Ending(Outcome.FAILED, f"The model gave up: {one_line(reason, 300)}")
    return ToolOutcome(prompts.TASK_OVER.format(outcome=ending.outcome), ending=ending, halts=True)
