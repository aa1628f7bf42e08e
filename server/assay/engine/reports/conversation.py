"""A task's events as a page of plain text."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from assay.core.text import one_line
from assay.task.events import STREAMED, EventKind, TaskEvent, ToolUse, VerdictExcerpt
from assay.task.transcript import in_force

_HEADINGS = {
    EventKind.USER: "You",
    EventKind.TEXT: "The model",
    EventKind.THINKING: "The model thinks",
    EventKind.OUTPUT: "Output",
    EventKind.PLAN: "Plan",
    EventKind.QUESTION: "Question",
    EventKind.WARNING: "Warning",
    EventKind.RETRY: "Trying again",
}


def conversation(events: Sequence[TaskEvent]) -> str:
    """Render the events. Model and program text is indented, so it cannot pass for Assay's."""
    return "".join(map(_told, _joined(in_force(events)))).strip("\n") + "\n"


def _joined(events: Iterable[TaskEvent]) -> Iterator[TaskEvent]:
    joined: list[TaskEvent] = []
    for event in events:
        if event.kind is EventKind.RETRY:
            while joined and joined[-1].kind in (EventKind.TEXT, EventKind.THINKING):
                joined.pop()
        if joined and event.kind in STREAMED and joined[-1].kind is event.kind:
            event = replace(event, text=joined.pop().text + event.text)
        joined.append(event)
    return iter(joined)


def _told(event: TaskEvent) -> str:
    detail = event.detail
    if event.kind is EventKind.RESULT:
        refused = isinstance(detail, ToolUse) and detail.error
        return _indented(f"Refused: {event.text}" if refused else event.text)
    if isinstance(detail, VerdictExcerpt) and event.kind is EventKind.ENDED:
        return f"\nEnded: {detail.status}\n{_indented(detail.reason)}{_indented(detail.summary)}"
    if event.kind in _HEADINGS:
        return f"\n{_HEADINGS[event.kind]}\n{_indented(event.text)}"
    mark = "> " if event.kind is EventKind.TOOL else ""
    return f"\n{mark}{one_line(event.text, 400)}\n"


def _indented(text: str) -> str:
    return textwrap.indent(text.strip("\n").rstrip(), "    ") + "\n" if text.strip() else ""
