"""One objective with its plan, conversation, hunks, budget and outcome.

Only the agent and the engine hold one. A door gets a `TaskHandle`.
"""

import time
from dataclasses import dataclass, field

from assay.draft.draft import Draft
from assay.models.conversation import Message, Usage
from assay.task.budget import Budget
from assay.task.events import Detail, EventKind, Judged, TaskEvent
from assay.task.plan import Step
from assay.task.records import Attempt, Outcome, Phase, Rejection, Shown, TaskDescription
from assay.task.tracked_verdict import TrackedVerdict
from assay.task.transcript import Transcript
from assay.verdicts.evidence.findings import Findings
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Agreement, Verdict, VerdictStatus
from assay.workspace.live_draft import LiveDraft


@dataclass
class Task:
    """A piece of work from its start to its report. The journal stores it."""

    id: str
    live: LiveDraft
    description: TaskDescription
    created: float = field(default_factory=time.time)
    requirements: Requirements | None = None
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
    without_tools: bool = False
    """The model is offered none, and writes its edits as blocks of code."""
    gave_up: bool = False
    """Then no later run of the checks changes the outcome."""
    plan: tuple[Step, ...] = ()
    on_draft: TrackedVerdict = field(default_factory=TrackedVerdict)
    on_files: TrackedVerdict = field(default_factory=TrackedVerdict)
    """The user's own files, once they hold some of the draft and not all, or no longer any."""
    agreement: Agreement = field(default_factory=Agreement)
    attempts: tuple[Attempt, ...] = ()
    accepted: int = 0
    undone: bool = False
    flagged: frozenset[str] = frozenset()
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    warnings: tuple[str, ...] = ()
    commit: str | None = None
    agent: str = ""
    """The outside agent that has worked on it, if one has."""
    agent_session: str = ""
    warned_of_special_cases: bool = False
    other_drafts: tuple[str, ...] = ()
    """After a race that no draft won, the tasks in which the others are kept."""
    draft_of: str | None = None
    """For one of those, the task that it raced for."""

    history: list[Message] = field(default_factory=list)
    tools: tuple[str, ...] = ()
    """Those that the conversation began with, which it must keep."""
    inbox: tuple[str, ...] = ()
    """News for the model, drained between turns."""
    instructions: tuple[str, ...] = ()
    """Everything that the user has said since the brief."""
    rejections: tuple[Rejection, ...] = ()
    shown: dict[str, Shown] = field(default_factory=dict)

    findings: Findings | None = None
    """The evidence on the hunks of the last pass. It is not stored."""
    gathering_evidence: bool = False
    unsaved: bool = False
    """The last write to its journal failed, so another process would not find it as it is."""
    proposer: "Task | None" = None
    """In a race, the draft whose question is open."""
    activity: str = ""
    transcript: Transcript = field(default_factory=Transcript)

    @property
    def verdict(self) -> Verdict | None:
        return self.on_draft.verdict

    @property
    def draft(self) -> Draft:
        return self.live.draft

    @property
    def changed(self) -> bool:
        return bool(self.draft.hunks or self.live.undo.hunks)

    @property
    def is_split(self) -> bool:
        """Whether the user's files have had some of the draft, and do not have all of it."""
        return bool(self.draft.hunks) and bool(self.accepted or self.undone)

    @property
    def passes(self) -> Verdict | None:
        """The verdict, if it is a pass and true of the draft as it is."""
        fresh = self.on_draft.fresh
        return fresh if fresh and fresh.status is VerdictStatus.PASSED else None

    @property
    def has_evidence(self) -> bool:
        passed = self.passes
        return bool(passed and self.findings and self.findings.fingerprint == passed.fingerprint)

    @property
    def ended(self) -> TaskEvent:
        passed = self.verdict if self.outcome is Outcome.PASSED else None
        status, evidence = self.outcome or "", passed and passed.evidence
        judged = Judged(status, self.reason, (), evidence or None, self.summary)
        return TaskEvent(EventKind.ENDED, self.id, status, judged)

    def emit(self, kind: EventKind, text: str = "", detail: Detail | None = None) -> None:
        self.transcript.add(TaskEvent(kind, self.id, text, detail))

    def enter(self, phase: Phase) -> None:
        if phase is not self.phase:
            self.phase = phase
            self.emit(EventKind.PHASE, phase)

    def doing(self, activity: str) -> None:
        self.activity = activity
        self.emit(EventKind.ACTION, activity)

    def wait_for(self, whom: str) -> None:
        self.enter(Phase.ACT if self.plan else Phase.SURVEY)
        self.activity = f"Waiting for {whom}"
        self.emit(EventKind.CHANGED)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings += (warning,)
            self.emit(EventKind.WARNING, warning)

    def draft_changed(self) -> None:
        if self.on_draft.doubt():
            self.emit(EventKind.CHANGED)
