"""The moments that a task can be rewound to, as the command line and the Python API list them."""

from collections.abc import Iterable
from dataclasses import dataclass

from assay.task.events import TaskEvent


@dataclass(frozen=True, kw_only=True)
class Moment:
    """An event that a task can be rewound to just before."""

    seq: int
    kind: str
    """`user` for a message of yours, `attempt`, or `rewind` for a rewind that can be taken back."""
    text: str


def as_moments(events: Iterable[TaskEvent]) -> list[Moment]:
    return [Moment(seq=event.seq, kind=event.kind.value, text=event.text) for event in events]
