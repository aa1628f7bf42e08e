"""What a session reports while its task runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

EventKind = Literal["phase", "activity", "plan", "hunk", "attempt", "proposal", "warning", "ended"]


@dataclass(frozen=True, kw_only=True)
class Action:
    """A tool call that the model has proposed, and that has not run."""

    name: str
    arguments: Mapping[str, Any]
    reasoning: str
    """What the model thought and said in the turn that made the call."""


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: EventKind
    """Later releases may add kinds."""
    text: str
    action: Action | None = None
    """Set on a `proposal` that waits for `approve` or `reject`."""
