"""Turning a question that has been answered into a task that may edit."""

from dataclasses import replace

from assay.agent import prompts
from assay.task.events import EventKind, VerdictExcerpt
from assay.task.task import Task
from assay.task.transcript import in_force


def allow_edits(task: Task) -> None:
    """A conversation cannot gain tools, so a new one begins, with what was said in the old."""
    said = []
    for event in in_force(task.transcript.events):
        if event.kind is EventKind.USER:
            said.append(f"The user: {event.text}")
        elif isinstance(event.detail, VerdictExcerpt) and event.detail.summary:
            said.append(f"You: {event.detail.summary}")
    earlier = prompts.WAS_ASK.format(conversation="\n\n".join(said))
    context = (*task.description.context, earlier)
    task.description = replace(task.description, ask=False, was_ask=True, context=context)
    task.work.tools, task.work.history, task.work.agent_session = (), [], ""
    # A question has no checks, so they are settled now.
    task.setup.requirements = None
