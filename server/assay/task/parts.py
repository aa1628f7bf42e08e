"""The mutable parts of a task, grouped by who writes them."""

from dataclasses import dataclass, field

from assay.core.remedies import Remedy
from assay.models.conversation import Message, Usage
from assay.models.images import Image
from assay.task.budget import Budget
from assay.task.plan import Step
from assay.task.records import Attempt, Ending, Outcome, Phase, RaceDraft, Rejection, Shown
from assay.verdicts.evidence.findings import Findings
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Agreement


@dataclass(slots=True)
class Setup:
    """How the task is run and checked. The engine writes it before the work starts."""

    requirements: Requirements | None = None
    """None until the task first leaves the queue and reads the settings."""
    needs_trust: bool = True
    """False when the user typed the checks."""
    has_model: bool = True
    """False when another program calls the tools, or the task only runs `fix` commands."""
    draft_of: str | None = None
    """For a draft that was kept from a race, the id of the task that it raced for."""
    chosen_model: str = ""
    """A model that the user named for this task alone."""
    chosen_over: str = ""
    """The provider and model that the settings named at the time."""

    def choose_model(self, name: str) -> None:
        self.chosen_model, self.chosen_over = name.strip(), ""


@dataclass(slots=True)
class TaskStatus:
    """How far the task has got. Its worker writes it, and the agent through `Task`'s methods."""

    phase: Phase = Phase.QUEUED
    activity: str = ""
    outcome: Outcome | None = None
    reason: str = ""
    remedies: tuple[Remedy, ...] = ()
    interrupted: bool = False
    model: str | None = None
    """The model or the external agent that last worked on it."""
    race: tuple[RaceDraft, ...] = ()
    other_drafts: tuple[str, ...] = ()
    """After a race that no draft won, the ids of the tasks that hold the other drafts."""
    asking_opinion: bool = False
    """A second opinion is under way. It is not stored."""
    unsaved: bool = False
    """The last write to the journal failed, so another process would see an older state."""

    def end(self, ending: Ending) -> None:
        self.outcome, self.reason, self.phase = ending.outcome, ending.reason, Phase.REPORT
        self.remedies, self.interrupted = ending.remedies, ending.interrupted


@dataclass(slots=True)
class Budgets:
    """The task's budget. The engine fills it and the agent spends it. A race's drafts share one."""

    allowance: Budget = field(default_factory=Budget)
    """What the task is given each time that it starts or resumes."""
    left: Budget = field(default_factory=Budget)


@dataclass(slots=True)
class Spending:
    """What the calls to the model have used so far. The agent writes it."""

    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    """In US dollars, or None if a price is unknown."""


@dataclass(slots=True)
class Work:
    """The agent's plan, conversation and attempts. A task takes over that of a race's winner."""

    plan: tuple[Step, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    summary: str = ""
    earlier_summary: str = ""
    """That of an earlier ending. It can describe a commit, but is no reply to the user."""
    gave_up: bool = False
    """The model gave up, so no later run of the checks changes the outcome."""
    flagged: frozenset[str] = frozenset()
    """The ids of the hunks that change existing tests."""
    warned_of_special_cases: bool = False
    told_of_uncovered: bool = False
    history: list[Message] = field(default_factory=list)
    inbox: tuple[str, ...] = ()
    """Messages for the model. The engine adds them, and the agent takes them between turns."""
    tools: tuple[str, ...] = ()
    """The tools that the conversation began with. They cannot change while it lasts."""
    without_tools: bool = False
    """The model is offered no tools, and writes its edits as code blocks."""
    shown: dict[str, Shown] = field(default_factory=dict)
    """What the model has seen of each file, by path."""
    agent: str = ""
    """The external agent that has worked on the task, if one has."""
    agent_session: str = ""
    notes: str = ""
    """What the model learned in earlier conversations, which no longer fit its window."""
    skills: tuple[str, ...] = ()
    """The names of the skills that have been used."""
    hosts: tuple[str, ...] = ()
    """Those whose pages the user has let this task read."""
    takes_no_images: str = ""
    """The model or agent that refused the user's images, if one did."""


@dataclass(slots=True)
class Review:
    """What the user has said about the task and done with its hunks."""

    instructions: tuple[str, ...] = ()
    """The user's follow-ups and comments."""
    images: tuple[Image, ...] = ()
    """Those that came with follow-ups, or were named with `@`."""
    rejections: tuple[Rejection, ...] = ()
    just_rejected: bool = False
    """The user has rejected a hunk since the model last worked."""
    agreement: Agreement = field(default_factory=Agreement)
    accepted: int = 0
    """How many hunks have reached the user's files."""
    undone: bool = False
    commit: str | None = None
    opinion: Opinion | None = None


@dataclass(slots=True)
class EvidenceSearch:
    """The evidence on the hunks of the last pass. The tracker writes it, and it is not stored."""

    findings: Findings | None = None
    running: bool = False
