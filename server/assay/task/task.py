"""One objective with its plan, conversation, hunks, budget and outcome.

Only the agent and the engine hold one. A door gets a `TaskHandle`.
"""

import time
from dataclasses import dataclass, field

from assay.core.remedies import Remedy
from assay.draft.draft import Draft
from assay.models.images import Image
from assay.task.checkpoints import Checkpoints
from assay.task.events import Detail, EventKind, TaskEvent, VerdictExcerpt
from assay.task.parts import Budgets, EvidenceSearch, Review, Setup, Spending, TaskStatus, Work
from assay.task.passed_draft import PassedDraft
from assay.task.records import Outcome, Phase, TaskDescription, standing
from assay.task.tracked_verdict import TrackedVerdict
from assay.task.transcript import Transcript
from assay.verdicts.verdict import Verdict, VerdictStatus
from assay.workspace.live_draft import LiveDraft

_MAX_RED_TESTS = 20


@dataclass(slots=True)
class Task:
    """A piece of work from its start to its report. `parts.py` says who writes each part."""

    id: str
    live: LiveDraft
    description: TaskDescription
    created: float = field(default_factory=time.time)
    setup: Setup = field(default_factory=Setup)
    status: TaskStatus = field(default_factory=TaskStatus)
    limits: Budgets = field(default_factory=Budgets)
    spent: Spending = field(default_factory=Spending)
    work: Work = field(default_factory=Work)
    review: Review = field(default_factory=Review)
    on_draft: TrackedVerdict = field(default_factory=TrackedVerdict)
    """The verdict on the user's files with every pending hunk."""
    on_files: TrackedVerdict = field(default_factory=TrackedVerdict)
    """The verdict on the user's files alone, after a partial accept or an undo."""
    evidence: EvidenceSearch = field(default_factory=EvidenceSearch)
    passed_draft: PassedDraft | None = None
    """Set while the agent, after a pass, deals with the lines that no test runs."""
    warnings: tuple[str, ...] = ()
    transcript: Transcript = field(default_factory=Transcript)
    checkpoints: Checkpoints = field(default_factory=Checkpoints)

    @property
    def verdict(self) -> Verdict | None:
        return self.on_draft.verdict

    @property
    def draft(self) -> Draft:
        return self.live.draft

    @property
    def images(self) -> tuple[Image, ...]:
        """All that the user has attached."""
        return tuple(dict.fromkeys(self.description.images + self.review.images))

    @property
    def changed(self) -> bool:
        """Whether the task has any hunks, pending or accepted."""
        return bool(self.draft.hunks or self.live.undo.hunks)

    @property
    def is_split(self) -> bool:
        """Whether some hunks are pending after others were accepted or undone."""
        return bool(self.draft.hunks) and bool(self.review.accepted or self.review.undone)

    @property
    def passes(self) -> Verdict | None:
        """The verdict, if it is a pass and is not stale."""
        fresh = self.on_draft.fresh
        return fresh if fresh and fresh.status is VerdictStatus.PASSED else None

    @property
    def holds_its_pass(self) -> bool:
        """Whether the agent is on its extra go after a pass, and the task could end as it is."""
        earlier = self.passed_draft
        is_same = earlier and self.passes and earlier.draft.made == self.draft.made
        return bool(earlier and is_same and not earlier.is_superseded(self.review))

    @property
    def has_evidence(self) -> bool:
        passed, findings = self.passes, self.evidence.findings
        return bool(passed and findings and findings.fingerprint == passed.fingerprint)

    @property
    def summary(self) -> str:
        """The model's closing words, unless it has been stopped since, or is at work again."""
        cut_short = self.status.outcome in (None, Outcome.CANCELLED, Outcome.ERROR)
        return "" if cut_short else self.work.summary

    @property
    def standing(self) -> str:
        rejected = self.review.just_rejected and not self.changed
        return standing(self.status.outcome, interrupted=self.status.interrupted, rejected=rejected)

    @property
    def ended(self) -> TaskEvent:
        """The event that announces the task's outcome."""
        passed = self.verdict if self.status.outcome is Outcome.PASSED else None
        status, evidence = self.status.outcome or "", passed and passed.evidence
        red = passed.red_before[:_MAX_RED_TESTS] if passed else ()
        judged = VerdictExcerpt(
            status, self.status.reason, (), evidence or None, self.summary, self.standing, red
        )
        return TaskEvent(EventKind.ENDED, self.id, status, judged, remedies=self.status.remedies)

    def emit(self, kind: EventKind, text: str = "", detail: Detail | None = None) -> None:
        self.transcript.add(TaskEvent(kind, self.id, text, detail))

    def enter(self, phase: Phase) -> None:
        if phase is not self.status.phase:
            self.status.phase = phase
            self.emit(EventKind.PHASE, phase)

    def doing(self, activity: str) -> None:
        """Set the activity that the user is shown."""
        self.status.activity = activity
        self.emit(EventKind.ACTION, activity)

    def wait_for(self, whom: str) -> None:
        self.enter(Phase.ACT if self.work.plan else Phase.SURVEY)
        self.status.activity = f"Waiting for {whom}"
        self.emit(EventKind.CHANGED)

    def warn(self, warning: str, *remedies: Remedy) -> None:
        if warning not in self.warnings:
            self.warnings += (warning,)
            self.transcript.add(TaskEvent(EventKind.WARNING, self.id, warning, remedies=remedies))

    def draft_changed(self) -> None:
        if self.on_draft.mark_changed():
            self.emit(EventKind.CHANGED)
