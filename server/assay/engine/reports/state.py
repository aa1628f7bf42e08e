"""A task at one moment, as every door sees it."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from assay.draft.draft import Draft
from assay.models.conversation import Usage
from assay.task.budget import Budget
from assay.task.plan import Step
from assay.task.records import Attempt, Outcome, Phase, TaskDescription
from assay.task.task import Task
from assay.verdicts.evidence.findings import Finding, Findings
from assay.verdicts.verdict import Verdict
from assay.workspace.patches import readable_patch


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
    reason: str
    summary: str
    gave_up: bool
    other_drafts: tuple[str, ...]
    unsaved: bool

    draft: Draft
    undo: Draft
    accepted: int
    undone: bool
    flagged: frozenset[str]

    verdict: Verdict | None
    """Of the draft: the user's files with every pending hunk."""
    stale: bool
    checking: bool
    files: Verdict | None
    """Of the user's files as they are, where those are not the draft. It is never stale."""
    findings: Findings | None
    """The evidence on the hunks, while the pass that it is of is fresh."""
    gathering_evidence: bool
    attempts: tuple[Attempt, ...]
    warnings: tuple[str, ...]
    usage: Usage
    cost: float | None
    left: Budget

    @classmethod
    def of(cls, task: Task, running: bool) -> "TaskState":
        derived = {
            "root": task.live.workspace.root,
            "running": running,
            "undo": task.live.undo,
            "stale": task.on_draft.stale,
            "checking": task.on_draft.checking or task.on_files.checking,
            "files": task.on_files.fresh if task.is_split else None,
            "findings": task.findings if task.has_evidence else None,
            "warnings": task.warnings + (task.verdict.warnings if task.verdict else ()),
        }
        kept = {f.name: getattr(task, f.name) for f in fields(cls) if f.name not in derived}
        return cls(**kept, **derived)  # type: ignore[arg-type]

    @property
    def fresh(self) -> Verdict | None:
        return None if self.stale else self.verdict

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
        if self.verdict is None or self.stale:
            said = "untested since the last change" if self.verdict else "untested"
        else:
            said = self.verdict.status.words
            if self.gave_up:
                said = f"the model gave up (checks: {said})"
            elif self.draft.hunks and self.accepted:
                total = self.accepted + len(self.draft.hunks)
                said += f" as a whole, partly accepted ({self.accepted} of {total})"
            elif self.draft.hunks and self.undone:
                said += " as a draft, undone"
        return said + (f"; your files: {self.files.status.words}" if self.files else "")
