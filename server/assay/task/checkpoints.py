"""The moments that a task can be rewound to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_GROWING = ("attempts", "instructions", "images", "rejections")
"""Values that mostly gain items at their end, so that only those need storing."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """How a task's journal values differ from those at the checkpoint before.

    Since it is made from the journal, a new stored field is rewound without being listed here.
    """

    changed: Mapping[str, Any]
    appended: Mapping[str, Any]
    dropped: tuple[str, ...]


@dataclass
class Checkpoints:
    """A task as it was just before some of its events, by their `seq`."""

    by_seq: dict[int, Checkpoint] = field(default_factory=dict)
    latest: Mapping[str, Any] = field(default_factory=dict)
    """The values at the last checkpoint."""

    def add(self, seq: int, values: Mapping[str, Any]) -> None:
        before, changed, appended = self.latest, {}, {}
        for key, value in values.items():
            old = before.get(key)
            if key in before and (old is value or old == value):
                continue
            if key in _GROWING and old and value[: len(old)] == old:
                appended[key] = value[len(old) :]
            else:
                changed[key] = value
        dropped = tuple(sorted(before.keys() - values.keys()))
        self.by_seq[seq], self.latest = Checkpoint(changed, appended, dropped), values

    def values_at(self, seq: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for number, checkpoint in self.by_seq.items():
            if number <= seq:
                for key in checkpoint.dropped:
                    values.pop(key, None)
                values |= checkpoint.changed
                values |= {key: (*values[key], *more) for key, more in checkpoint.appended.items()}
        return values
