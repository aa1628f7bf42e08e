"""Numbering and keeping a task's events, and passing them to a listener."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from assay.task.events import REWINDABLE, STREAMED, EventKind, TaskEvent

_NOT_KEPT = (EventKind.CHANGED, EventKind.PHASE, EventKind.ACTION, EventKind.HUNK)
_GATHER_SECONDS = 0.05


@dataclass
class Transcript:
    """A task's events, in order."""

    events: list[TaskEvent] = field(default_factory=list)
    listener: Callable[[TaskEvent], None] = lambda event: None
    _gathered: TaskEvent | None = None

    def add(self, event: TaskEvent) -> None:
        """Add an event. Streamed text that arrives within 50 ms is joined into one event."""
        gathered = self._gathered
        if gathered and gathered.kind is event.kind:
            self._gathered = replace(gathered, text=gathered.text + event.text)
            return
        if event.kind is not EventKind.CHANGED:
            self.flush()
        if event.kind in STREAMED:
            self._gathered = event
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)
        else:
            self._send(event)

    def ends_with(self, kind: EventKind) -> bool:
        last = self._gathered or (self.events[-1] if self.events else None)
        return last is not None and last.kind is kind

    def flush(self) -> None:
        gathered, self._gathered = self._gathered, None
        if gathered:
            self._send(gathered)

    def _send(self, event: TaskEvent) -> None:
        if event.kind not in _NOT_KEPT:
            event = replace(event, seq=len(self.events) + 1, rewindable=event.kind in REWINDABLE)
            self.events.append(event)
        self.listener(event)


def in_force(events: Sequence[TaskEvent]) -> list[TaskEvent]:
    """A transcript's events, without those that a rewind has taken back."""
    kept, seq = [], len(events)
    while seq > 0:
        kept.append(event := events[seq - 1])
        seq = min(event.to or seq, seq) - 1
    return kept[::-1]
