"""The events that a task sends to the front doors, and the questions that it asks the user."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from assay.core.remedies import Remedy
from assay.draft.hunk import Hunk
from assay.ecosystems.base.results import Failure
from assay.verdicts.verdict import Verdict

_MAX_FAILURES = 20
_MAX_MESSAGE = 500


class EventKind(StrEnum):
    """What an event is about. Editors see these values, so never change one."""

    USER = "user"
    TEXT = "text"
    """Some of the model's words. Those that follow each other make one message."""
    THINKING = "thinking"
    RETRY = "retry"
    """The request is being retried, so the text of this turn so far should be discarded."""
    TOOL = "tool"
    RESULT = "result"
    OUTPUT = "output"
    """Lines from a check or a command, as it prints them."""
    PLAN = "plan"
    ATTEMPT = "attempt"
    QUESTION = "question"
    WARNING = "warning"
    NOTE = "note"
    """Something that Assay did, which the user need not act on."""
    RECHECKED = "rechecked"
    """The checks ran with no model: on the user's files, or on an ended task's draft."""
    ENDED = "ended"
    REWIND = "rewind"
    """The task went back to how it was before the event `to`."""

    CHANGED = "changed"
    """The task's state changed. This kind and those below are not kept in the transcript."""
    PHASE = "phase"
    ACTION = "action"
    HUNK = "hunk"


STREAMED = (EventKind.TEXT, EventKind.THINKING, EventKind.OUTPUT)
REWINDABLE = (EventKind.USER, EventKind.ATTEMPT, EventKind.REWIND)


class ToolStatus(StrEnum):
    """How a tool call ended."""

    OK = "ok"
    FAILED = "failed"
    """It ran, and the command or the checks failed."""
    REFUSED = "refused"
    DECLINED = "declined"
    """The user did not allow it."""
    STOPPED = "stopped"


@dataclass(frozen=True)
class ToolUse:
    """The tool call that a `TOOL` event announces, or that a `RESULT` event answers."""

    call: str
    name: str
    path: str | None = None
    error: bool = False
    status: ToolStatus | None = None
    note: str = ""
    """A few words on the result, such as a command's exit status."""


@dataclass(frozen=True)
class CheckExcerpt:
    """As much of a check's result as a transcript keeps."""

    name: str
    status: str
    summary: str
    failures: tuple[Failure, ...]


@dataclass(frozen=True)
class VerdictExcerpt:
    """The excerpt of a verdict that is stored with an `ATTEMPT`, `RECHECKED` or `ENDED` event.

    At `ENDED` the status is the task's outcome. `engine/reports/verdict.py` makes the wire form.
    """

    status: str
    reason: str
    checks: tuple[CheckExcerpt, ...] = ()
    evidence: str | None = None
    summary: str = ""
    """At the end, the model's closing words or its answer."""
    standing: str | None = None
    fails_without: tuple[str, ...] = ()
    """At the end, the first few of the tests that make a pass `red_to_green`."""

    @classmethod
    def of(cls, verdict: Verdict) -> "VerdictExcerpt":
        checks = (
            CheckExcerpt(
                c.name, c.status, c.summary, tuple(map(_short, c.failures[:_MAX_FAILURES]))
            )
            for c in verdict.checks
        )
        return cls(verdict.status, verdict.reason, tuple(checks), verdict.evidence)


Detail = ToolUse | VerdictExcerpt | Hunk


@dataclass(frozen=True)
class TaskEvent:
    """Something that happened, for the front doors to show."""

    kind: EventKind
    task: str | None = None
    text: str = ""
    detail: Detail | None = None
    seq: int = 0
    """Its place in the task's transcript, from 1. It is 0 for an event that is not kept."""
    continues: bool = False
    """These words go on from the last of their kind, even if the user has spoken in between."""
    remedies: tuple[Remedy, ...] = ()
    rewindable: bool = False
    """The task has a checkpoint from just before it. Journals from earlier releases have none."""
    to: int | None = None


def _short(failure: Failure) -> Failure:
    return replace(failure, message=failure.message[:_MAX_MESSAGE], detail="")


class QuestionKind(StrEnum):
    """What the user is asked to approve or answer."""

    TRUST = "trust"
    PLAN = "plan"
    STEP = "step"
    COMMAND = "command"
    ASK = "ask"
    """The model's own question. The answer is its `feedback`."""


class Answer(NamedTuple):
    """The user's reply to a question."""

    approve: bool
    feedback: str = ""
    remember: bool = False
    plan: str | None = None
    """The Markdown checklist, if the user edited it."""
    isolated: bool = False
    """Also allow every isolated command in this project."""
