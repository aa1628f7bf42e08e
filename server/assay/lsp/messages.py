"""Messages and questions for an editor that has no plugin to show them."""

from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.core.errors import AssayError
from assay.core.text import count, one_line
from assay.engine.questions import Question
from assay.engine.reports.state import TaskState
from assay.lsp.client import Client, as_message
from assay.lsp.commands.dispatch import Commands
from assay.task.events import EventKind, QuestionKind, TaskEvent
from assay.task.records import Outcome

_Type = types.MessageType
_YES = {QuestionKind.ASK: "Let it choose", QuestionKind.TRUST: "Trust", QuestionKind.COMMAND: "Run"}
_MAX_DIALOG_CHARS = 400
_UNLOGGED = (EventKind.TEXT, EventKind.THINKING, EventKind.OUTPUT, EventKind.TOOL, EventKind.RESULT)


def tell(client: Client, event: TaskEvent, task: TaskState | None) -> None:
    if event.kind not in _UNLOGGED:
        client.log(f"{event.task or 'checks'} {event.kind}: {event.text}")
    if event.kind is EventKind.WARNING:
        client.say(
            event.text, _Type.Warning, event.remedies, task.root if task else None, event.task
        )
    elif event.kind is EventKind.ENDED and task and task.outcome is Outcome.ERROR:
        client.say(task.reason, _Type.Error, task.remedies, task.root, task.id)
    elif client.is_quiet:
        return
    elif event.kind is EventKind.ENDED and task:
        review = f" {count(len(task.draft.hunks), 'hunk')} to review." if task.draft.hunks else ""
        review += (
            " Review the changes to tests in the code action menu." if task.needs_agreement else ""
        )
        if task.draft.hunks and not client.says_it_applies_edits:
            review += f" This editor may not apply edits: `assay apply {task.id}` does."
        good = task.outcome in (Outcome.PASSED, Outcome.ANSWERED, Outcome.CANCELLED)
        said = task.summary if task.outcome is Outcome.ANSWERED else task.reason
        client.say(
            f"{task.outcome}. {one_line(said, 200)}{review}", _Type.Info if good else _Type.Warning
        )
    elif task and task.standing == "rejected":
        return
    elif event.kind in (EventKind.ATTEMPT, EventKind.RECHECKED):
        client.say(one_line(event.text, 200))


async def ask(client: Client, commands: Commands, question: Question) -> None:
    """Ask in a dialog. If none is shown or it is dismissed, the code action menu still asks."""
    text = f"{question.title} {question.detail}"
    choices = {_YES.get(question.kind, "Approve"): {"approve": True}, "Decline": {"approve": False}}
    if question.kind is QuestionKind.COMMAND:
        choices["Always run"] = {"approve": True, "remember": True}
    if question.isolated:
        choices["Allow all isolated commands"] = {"approve": True, "isolated": True}
    chosen = None
    # Nobody should approve from a message that had to leave part of the question out.
    if len(text) <= _MAX_DIALOG_CHARS:
        with suppress(JsonRpcException):
            items = [types.MessageActionItem(title) for title in choices]
            params = types.ShowMessageRequestParams(_Type.Info, as_message(text), items)
            chosen = await client.server.window_show_message_request_async(params)
    if chosen is None or chosen.title not in choices:
        client.say(f"{one_line(text, 160)} Answer in the code action menu.", _Type.Warning)
        return
    # It may have been answered through the menu meanwhile.
    with suppress(AssayError):
        await commands.execute("assay.answer", [{"question": question.id} | choices[chosen.title]])
