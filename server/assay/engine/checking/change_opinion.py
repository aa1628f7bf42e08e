"""A second opinion on a change that is already in the user's files."""

from collections.abc import Callable

from assay.agent.second_opinion import disagreement
from assay.core.errors import SetupError
from assay.engine.checking.own_changes import VerifiedChange
from assay.engine.opinion.asking import OpinionRequest, ask_for_opinion
from assay.engine.project import Project
from assay.engine.running.request import TaskRequest
from assay.models.conversation import Model
from assay.task.budget import Budget
from assay.task.parts import Budgets
from assay.task.records import TaskDescription
from assay.verdicts.opinion.records import Opinion, OpinionStatus
from assay.verdicts.verdict import VerdictStatus


def require_task(text: str | None, where: str) -> str:
    """`where` names the option that takes it."""
    if not (isinstance(text, str) and text.strip()):
        raise SetupError(f"A second opinion needs the task. Say what the change is for in {where}.")
    return text.strip()


async def ask_about(
    project: Project,
    change: VerifiedChange,
    task: str,
    model: Model | None = None,
    on_progress: Callable[[str], object] = str,
) -> Opinion:
    """Set the change's `opinion`. No tokens are spent where the checks have spoken already."""
    verdict, budget = change.verdict, Budget.of(change.settings)
    if change.verifier is None or not verdict.checks or verdict.status is VerdictStatus.FAILED:
        why = "the checks fail" if verdict.status is VerdictStatus.FAILED else "no check ran"
        found = Opinion(OpinionStatus.UNKNOWN, f"None was asked for, since {why}.")
    else:
        limits = Budgets(budget, budget)
        request = OpinionRequest(
            TaskDescription(task), change.settings, limits, change.spent, model, on_progress
        )
        found = await ask_for_opinion(project, await change.verifier.trial(change.view), request)
    change.opinion = found
    return found


def task_to_settle(opinion: Opinion) -> TaskRequest:
    """A task for the agent, to mend the user's change where the opinion disagrees with it."""
    return TaskRequest(TaskDescription(opinion.task, context=(disagreement(opinion),)))
