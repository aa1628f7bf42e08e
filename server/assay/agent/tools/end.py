"""The two ways in which the model stops."""

from assay.agent import prompts, verification
from assay.agent.tools.tool import Arguments, Done, Effect, Tool
from assay.agent.workbench import Workbench
from assay.plain import one_line
from assay.task.records import Ending, Outcome


class Finish(Arguments):
    summary: str


class GiveUp(Arguments):
    reason: str


async def _finish(bench: Workbench, call: Finish) -> Done:
    text, ending = await verification.finish(bench, call.summary)
    return Done(text, ending=ending, halts=ending is not None)


async def _give_up(bench: Workbench, call: GiveUp) -> Done:
    task = bench.task
    if task.inbox:
        return Done(prompts.NEWS_FIRST)
    task.summary, task.gave_up = call.reason, True
    ending = Ending(Outcome.FAILED, f"The model gave up: {one_line(call.reason, 300)}")
    return Done(prompts.TASK_OVER.format(outcome=ending.outcome), ending=ending, halts=True)


FINISH = Tool(
    "finish",
    "End the task. This runs the checks: if they fail, the failures come back and you go on. "
    "summary is for the user, and its first line should read as a commit's subject.",
    Finish,
    _finish,
    Effect.TALKS,
    "Finishing",
)
GIVE_UP = Tool(
    "give_up",
    "End the task as failed, when it cannot be done. reason tells the user what is in the way.",
    GiveUp,
    _give_up,
    Effect.TALKS,
    "Giving up",
)
