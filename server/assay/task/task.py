"""One objective with its plan, conversation, hunks, budget and outcome."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from assay.draft.draft import Draft
from assay.draft.hunk import Hunk
from assay.draft.lines import unified
from assay.models.conversation import Message, Usage
from assay.task.budget import Budget
from assay.task.events import Event, EventKind
from assay.task.plan import Step
from assay.verify.requirements import Standard
from assay.verify.verdict import Verdict, VerdictStatus
from assay.workspace.live_draft import LiveDraft


class Phase(StrEnum):
    QUEUED = "queued"
    SURVEY = "survey"
    PLAN = "plan"
    ACT = "act"
    VERIFY = "verify"
    REPORT = "report"


class Outcome(StrEnum):
    PASSED = "passed"
    ANSWERED = "answered"
    FAILED = "failed"
    NO_NEW_FAILURES = "no_new_failures"
    UNVERIFIED = "unverified"
    EXHAUSTED = "exhausted"
    ERROR = "error"
    CANCELLED = "cancelled"

    @property
    def from_checks(self) -> bool:
        return self.value in tuple(VerdictStatus)


UNFINISHED = (None, Outcome.CANCELLED, Outcome.ERROR, Outcome.EXHAUSTED, Outcome.FAILED)
"""The outcomes after which resuming a task sets the model to work again."""


@dataclass(frozen=True)
class Selection:
    """Lines `start:end` of a file, counted from 0."""

    path: str
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Brief:
    """What the user asked for, and what they were looking at."""

    objective: str
    criteria: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    selection: Selection | None = None
    diagnostics: tuple[str, ...] = ()
    ask: bool = False
    comment: str | None = None
    """An `assay:` comment in the selection's file, whose removal is still to be proposed."""


@dataclass(frozen=True)
class Attempt:
    status: VerdictStatus
    summary: str
    fingerprint: str
    hunks: tuple[str, ...]
    score: float | None = None
    """The evaluator's, if there is one."""

    def repeats(self, earlier: "Attempt") -> bool:
        # With no edit by the model, typing changes the fingerprint and accepting the hunks.
        same_draft = self.fingerprint == earlier.fingerprint or self.hunks == earlier.hunks
        return same_draft and self.status is earlier.status


@dataclass(frozen=True)
class Rejection:
    """A hunk that the user turned down, known again by its text and a line beside it."""

    hunk: Hunk
    above: str
    below: str
    feedback: str = ""

    @classmethod
    def of(cls, hunk: Hunk, draft: Draft, feedback: str = "") -> "Rejection":
        live = draft.files[hunk.path].live or ()
        above, below = live[max(hunk.start - 1, 0) : hunk.start], live[hunk.end : hunk.end + 1]
        plain = replace(hunk, old=unified(hunk.old), new=unified(hunk.new))
        return cls(plain, "".join(above).strip(), "".join(below).strip(), feedback)

    def covers(self, other: "Rejection") -> bool:
        ours, theirs = ((h.path, h.kind, h.old, h.new, h.to) for h in (self.hunk, other.hunk))
        return ours == theirs and (self.above == other.above or self.below == other.below)


@dataclass(frozen=True)
class Shown:
    """Which text of a file the model saw last, and how many of its lines from the top."""

    digest: str = ""
    lines: int = 0
    glimpsed: bool = False
    """It saw some lines in a search or an excerpt, and has not read the file."""


@dataclass
class Task:
    id: str
    live: LiveDraft
    brief: Brief
    created: float = field(default_factory=time.time)
    standard: Standard | None = None
    """None until the task first leaves the queue and reads the settings."""
    needs_trust: bool = True
    """False when the user typed the checks."""
    has_model: bool = True
    """False when the tools are driven from outside, or by the checks' fix commands."""
    allowance: Budget = field(default_factory=Budget)
    """What the task is given each time that it is set to work."""
    left: Budget = field(default_factory=Budget)

    phase: Phase = Phase.QUEUED
    outcome: Outcome | None = None
    reason: str = ""
    summary: str = ""
    gave_up: bool = False
    """Then no later run of the checks changes the outcome."""
    plan: tuple[Step, ...] = ()
    verdict: Verdict | None = None
    attempts: tuple[Attempt, ...] = ()
    accepted: int = 0
    flagged: frozenset[str] = frozenset()
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    warnings: tuple[str, ...] = ()
    commit: str | None = None

    history: list[Message] = field(default_factory=list)
    tools: tuple[str, ...] = ()
    """Those that the conversation began with, which it must keep."""
    inbox: tuple[str, ...] = ()
    """News for the model, drained between turns."""
    instructions: tuple[str, ...] = ()
    """Everything that the user has said since the brief."""
    rejections: tuple[Rejection, ...] = ()
    shown: dict[str, Shown] = field(default_factory=dict)

    activity: str = ""
    checking: bool = False
    revision: int = 0
    """Counts the changes that may have made the draft differ."""
    listener: Callable[[Event], None] = lambda event: None

    @property
    def draft(self) -> Draft:
        return self.live.draft

    @property
    def changed(self) -> bool:
        return bool(self.draft.hunks or self.live.undo.hunks)

    def emit(self, kind: EventKind, text: str = "") -> None:
        self.listener(Event(kind, self.id, text))

    def enter(self, phase: Phase) -> None:
        if phase is not self.phase:
            self.phase = phase
            self.emit(EventKind.PHASE, phase)

    def doing(self, activity: str) -> None:
        self.activity = activity
        self.emit(EventKind.ACTION, activity)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings += (warning,)
            self.emit(EventKind.WARNING, warning)

    def draft_changed(self) -> None:
        self.revision += 1
        if self.verdict is not None and not self.verdict.stale:
            self.verdict = replace(self.verdict, stale=True)
            self.emit(EventKind.CHANGED)


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    reason: str

    @classmethod
    def of(cls, verdict: Verdict) -> "Ending":
        return cls(Outcome(verdict.status), verdict.reason)
