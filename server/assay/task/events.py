"""What the engine tells its front doors, and what it asks of the user."""

from dataclasses import dataclass
from enum import StrEnum


class EventKind(StrEnum):
    CHANGED = "changed"
    """The state changed in a way that needs no words."""
    PHASE = "phase"
    PLAN = "plan"
    ACTION = "action"
    HUNK = "hunk"
    ATTEMPT = "attempt"
    QUESTION = "question"
    WARNING = "warning"
    RECHECKED = "rechecked"
    """The checks ran with no model: on live text, or on the draft of a task that has ended."""
    ENDED = "ended"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    task: str | None = None
    text: str = ""
    hunk: str | None = None
    """The id of the hunk that a `HUNK` event announces."""


class QuestionKind(StrEnum):
    TRUST = "trust"
    PLAN = "plan"
    STEP = "step"
    COMMAND = "command"
    ASK = "ask"
    """The model's own question. The answer is its `feedback`."""


@dataclass(frozen=True)
class Answer:
    approve: bool
    feedback: str = ""
    remember: bool = False
    plan: str | None = None
    """The Markdown checklist, if the user edited it."""
    isolated: bool = False
    """Also allow every isolated command in this project."""
