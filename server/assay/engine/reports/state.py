"""A task at one moment, as every door sees it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from assay.core.remedies import Remedy, RemedyKind
from assay.draft.draft import Draft
from assay.engine.review.installing import install_due
from assay.models.conversation import Usage
from assay.task.budget import Budget
from assay.task.plan import Step
from assay.task.records import Attempt, Outcome, Phase, RaceDraft, TaskDescription
from assay.task.task import Task
from assay.verdicts.evidence.findings import Finding, Findings
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.verdict import Verdict, VerdictStatus
from assay.workspace.patches import readable_patch

_IN_A_SENTENCE = {
    VerdictStatus.PASSED: "The checks pass.",
    VerdictStatus.FAILED: "The checks fail.",
    VerdictStatus.NO_NEW_FAILURES: "No test that passed before fails now.",
    VerdictStatus.UNVERIFIED: "The change is not verified.",
}


@dataclass(frozen=True)
class TaskState:
    """A task at one moment, as the front doors see it."""

    id: str
    root: Path
    description: TaskDescription
    has_model: bool
    running: bool
    phase: Phase
    activity: str
    plan: tuple[Step, ...]
    outcome: Outcome | None
    standing: str
    reason: str
    remedies: tuple[Remedy, ...]
    model: str | None
    race: tuple[RaceDraft, ...]
    summary: str
    gave_up: bool
    other_drafts: tuple[str, ...]
    unsaved: bool

    draft: Draft
    undo: Draft
    accepted: int
    undone: bool
    can_unreject: bool
    flagged: frozenset[str]
    install: str | None
    """The command that the user has yet to run, to get the packages of an accepted change."""

    verdict: Verdict | None
    """Of the draft: the user's files with every pending hunk."""
    stale: bool
    checking: bool
    files: Verdict | None
    """Of the user's files as they are, where those are not the draft. It is never stale."""
    findings: Findings | None
    """The evidence on the hunks, while the pass that it is of is fresh."""
    gathering_evidence: bool
    opinion: Opinion | None
    asking_opinion: bool
    attempts: tuple[Attempt, ...]
    warnings: tuple[str, ...]
    usage: Usage
    cost: float | None
    left: Budget

    @classmethod
    def of(cls, task: Task, running: bool) -> "TaskState":
        status, work, verdict = task.status, task.work, task.verdict
        return cls(
            id=task.id,
            root=task.live.workspace.root,
            description=task.description,
            has_model=task.setup.has_model,
            running=running,
            phase=status.phase,
            activity=status.activity,
            plan=work.plan,
            outcome=status.outcome,
            standing=task.standing,
            reason=status.reason,
            remedies=status.remedies or _remedies_for_verdict(task),
            model=task.setup.chosen_model or status.model,
            race=status.race,
            summary=task.summary,
            gave_up=work.gave_up,
            other_drafts=status.other_drafts,
            unsaved=status.unsaved,
            draft=task.draft,
            undo=task.live.undo,
            accepted=task.review.accepted,
            undone=task.review.undone,
            can_unreject=bool(task.live.aside.rejected),
            flagged=work.flagged,
            install=None if running else install_due(task),
            verdict=verdict,
            stale=task.on_draft.stale,
            checking=task.on_draft.checking or task.on_files.checking,
            files=task.on_files.fresh if task.is_split else None,
            findings=task.evidence.findings if task.has_evidence else None,
            gathering_evidence=task.evidence.running,
            opinion=task.review.opinion,
            asking_opinion=status.asking_opinion,
            attempts=work.attempts,
            warnings=task.warnings + (verdict.warnings if verdict else ()),
            usage=task.spent.usage,
            cost=task.spent.cost,
            left=task.limits.left,
        )

    @property
    def fresh(self) -> Verdict | None:
        return None if self.stale else self.verdict

    @property
    def opinion_is_stale(self) -> bool:
        fresh, opinion = self.fresh, self.opinion
        return opinion is not None and (fresh is None or fresh.fingerprint != opinion.fingerprint)

    @property
    def patch(self) -> str:
        """The whole change, for a person to read."""
        return readable_patch(self.draft, self.undo)

    @property
    def needs_agreement(self) -> bool:
        return bool(self.verdict and self.verdict.to_agree) and not self.running

    @cached_property
    def evidence(self) -> dict[str, Finding]:
        """By the id of a pending hunk."""
        return self.findings.by_id(self.draft.hunks) if self.findings else {}

    @cached_property
    def label(self) -> str:
        """The verdict in a few words, and which tree it is true of."""
        if self.standing == "rejected":
            return self.standing
        if self.verdict is None or self.stale:
            said = "untested since the last change" if self.verdict else "untested"
        else:
            said = self.verdict.status.words
            if self.gave_up:
                said = f"The model gave up. {_IN_A_SENTENCE[self.verdict.status]}"
            elif self.draft.hunks and self.accepted:
                total = self.accepted + len(self.draft.hunks)
                said += f" as a whole, partly accepted ({self.accepted} of {total})"
            elif self.draft.hunks and self.undone:
                said += " as a draft, undone"
        if self.files is None:
            return said
        return f"{said.removesuffix('.')}; your files: {self.files.status.words}"


def _remedies_for_verdict(task: Task) -> tuple[Remedy, ...]:
    """The settings that may be why a task is unverified."""
    required, verdict = task.setup.requirements, task.verdict
    if task.standing != Outcome.UNVERIFIED or required is None or verdict is None:
        return ()
    if not required.has_checks:
        return (Remedy(RemedyKind.CHECKS),)
    lacks_a_test = required.require_tests and not verdict.to_agree
    return (Remedy.setting("require_tests"),) if lacks_a_test else ()
