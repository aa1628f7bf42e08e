"""The immutable records that a task is made of."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from assay.core.remedies import Remedy
from assay.draft.draft import Draft
from assay.draft.hunk import Hunk
from assay.draft.lines import unified
from assay.models.images import Image
from assay.verdicts.verdict import Verdict, VerdictStatus


class Phase(StrEnum):
    """The step of the loop that a task is at."""

    QUEUED = "queued"
    SURVEY = "survey"
    PLAN = "plan"
    ACT = "act"
    VERIFY = "verify"
    REPORT = "report"


class Outcome(StrEnum):
    """How a task ended."""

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
        """Whether this is a verdict's status, and so can change when the checks run again."""
        return self.value in tuple(VerdictStatus)


UNFINISHED = (None, Outcome.CANCELLED, Outcome.ERROR, Outcome.EXHAUSTED, Outcome.FAILED)
"""The outcomes after which resuming a task sets the model to work again."""


def standing(outcome: str | None, *, interrupted: bool, rejected: bool) -> str:
    """The one word for a task that a person is shown. An outcome alone can mislead."""
    if outcome is None:
        return "running"
    return "rejected" if rejected else "interrupted" if interrupted else outcome


@dataclass(frozen=True)
class SelectedLines:
    """Lines `start:end` of a file, counted from 0."""

    path: str
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class TaskDescription:
    """What the user asked for, and what they were looking at."""

    objective: str
    criteria: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    selection: SelectedLines | None = None
    diagnostics: tuple[str, ...] = ()
    ask: bool = False
    comment: str | None = None
    """An `assay:` comment in the selection's file, whose removal is still to be proposed."""
    images: tuple[Image, ...] = ()
    was_ask: bool = False
    """It began as a question, so it ends as answered for as long as it changes nothing."""


@dataclass(frozen=True)
class Attempt:
    """One run of the checks after `finish`: its result, and the draft that was checked."""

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
class RaceDraft:
    """How far one draft of a race has got."""

    number: int
    activity: str = ""
    outcome: Outcome | None = None
    attempts: int = 0
    hunks: int = 0
    chosen: bool = False
    """The task went on with this draft, because it won or was the best."""
    won: bool = False
    task: str | None = None
    """The task that a draft which lost was kept as."""


@dataclass(frozen=True)
class Rejection:
    """A rejected hunk and the lines around it, which identify it if it is proposed again."""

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
        hunks = (self.hunk, other.hunk)
        ours, theirs = ((h.path, h.kind, h.old, h.new, h.to, h.executable) for h in hunks)
        return ours == theirs and (self.above == other.above or self.below == other.below)


@dataclass(frozen=True)
class Shown:
    """Which text of a file the model saw last, and how many of its lines from the top."""

    digest: str = ""
    lines: int = 0
    glimpsed: bool = False
    """It saw some lines in a search or an excerpt, and has not read the file."""


class Ending(NamedTuple):
    """An outcome and the reason for it."""

    outcome: Outcome
    reason: str
    remedies: tuple[Remedy, ...] = ()
    interrupted: bool = False
    """It was cancelled because Assay stopped, and not by the user."""

    @classmethod
    def of(cls, verdict: Verdict) -> "Ending":
        return cls(Outcome(verdict.status), verdict.reason)


INTERRUPTED = Ending(
    Outcome.CANCELLED, "Assay was stopped before the task ended.", interrupted=True
)
