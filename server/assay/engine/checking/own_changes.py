"""Judging a change that is already in the user's files, whoever made it. It writes nothing."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from assay.config.secrets import secrets_of_checks
from assay.config.settings import Settings
from assay.core.errors import AssayError
from assay.core.text import listed
from assay.draft.lines import Lines
from assay.engine.checking.base_checks import with_base_checks
from assay.engine.checking.ignored_sources import ignored_sources
from assay.engine.project import Project
from assay.task.parts import Spending
from assay.vcs import tree
from assay.verdicts.artifacts import ArtifactStore
from assay.verdicts.evidence.findings import Findings
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.requirements import Requirements
from assay.verdicts.tree_settings import settings_of
from assay.verdicts.verdict import Verdict, VerdictStatus
from assay.verdicts.verifier import Verifier, not_checked
from assay.workspace.content import Form, UnreadableError
from assay.workspace.git import repository_prefix
from assay.workspace.snapshot import Snapshot
from assay.workspace.two_trees import Files, TwoTrees
from assay.workspace.view import as_saved


@dataclass(frozen=True)
class StartingPoint:
    """The files as they once were: a commit, and what differed from it then."""

    commit: str | None
    uncommitted: Files = field(default_factory=dict)
    unnoted: tuple[str, ...] = ()
    """These differed too, but were secret or too large to keep. They count as unchanged."""


@dataclass(frozen=True)
class VerifyRequest:
    """Which change to verify, and with which checks."""

    base: str | StartingPoint = "HEAD"
    staged: bool = False
    requirements: Requirements = field(default_factory=Requirements)
    """Checks given here replace the configured ones, and need no trust."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    trace: bool = False
    """Evidence will be wanted, so its traced run may start beside the verdict's."""


@dataclass
class VerifiedChange:
    """A change in the user's files, with its verdict and any evidence on its hunks."""

    view: TwoTrees
    verdict: Verdict
    settings: Settings
    findings: Findings | None = None
    verifier: Verifier | None = None
    _redact: Callable[[str], str] = str
    opinion: Opinion | None = None
    spent: Spending = field(default_factory=Spending)
    """On the second opinion."""

    @property
    def needs_agreement(self) -> bool:
        return self.verdict.to_agree is not None

    @property
    def is_empty(self) -> bool:
        return not self.view.hunks

    async def gather_evidence(self, *, asked: bool = True) -> None:
        """Gather the evidence on a pass's hunks."""
        if self.verifier and self.verdict.status is VerdictStatus.PASSED:
            budget = self.settings.evidence_seconds
            found = await self.verifier.evidence(self.view, self.verdict, budget, asked=asked)
            self.findings = found and found.redacted(self._redact)

    async def special_cases(self) -> list[str]:
        assert self.verifier is not None
        return await asyncio.to_thread(self.verifier.special_cases, self.view)


async def verify_change(project: Project, request: VerifyRequest) -> VerifiedChange:
    """Run the checks on the change and on its base. Raises SetupError."""
    view, unkept = await asyncio.to_thread(_trees, project, request, project.workspace.buffers())
    loaded = await asyncio.to_thread(
        settings_of, project.root, view.head, project.editor_settings(), request.settings
    )
    settings, asked = loaded.settings, request.requirements
    if not (view.hunks or asked.targets) or unkept:
        reason = _nothing(request)
        if unkept:
            reason = f"Your unstaged changes to {listed(unkept)} cannot be kept from the checks."
        return VerifiedChange(view, not_checked(reason, loaded.warnings), settings)
    if not asked.has_checks:
        await project.require_trust(settings.checks)
        if not asked.allow_test_changes:
            loaded = await with_base_checks(project, view, loaded, request.settings)
            settings = loaded.settings
    requirements = asked.completed_by(settings)
    project.secrets(settings).add(secrets_of_checks(requirements.checks))
    verifier = project.verifier(requirements, settings)
    await verifier.preflight()
    store, warnings = ArtifactStore(project.secrets(settings), "verify"), loaded.warnings
    if view.unknown:
        warnings += (f"The base was checked with {listed(view.unknown)} as it is now.",)
    if unread := view.unread:
        warnings += (f"The diff leaves out {listed(unread)}: too large, or not a readable file.",)
    if request.staged and (ignored := await asyncio.to_thread(ignored_sources, view)):
        warnings += (
            f"The change seems to use {listed(ignored)}, which git ignores. The checks could read "
            "that, but the commit will lack it.",
        )
    trace = request.trace and settings.evidence_seconds > 0
    verdict, secrets = await asyncio.gather(
        verifier.verify(view, artifact_store=store, warnings=warnings, trace=trace),
        project.known_secrets(settings),
    )
    verdict = verdict.redacted(secrets.redact)
    return VerifiedChange(view, verdict, settings, None, verifier, secrets.redact)


def last_commit(project: Project) -> Snapshot | None:
    """The files as they are at HEAD. None if git cannot give them. It blocks."""
    try:
        return _trees(project, VerifyRequest(), {})[0].live()
    except AssayError:
        return None


def _trees(
    project: Project, request: VerifyRequest, buffers: Mapping[str, Lines]
) -> tuple[TwoTrees, list[str]]:
    """The change, and the unstaged paths that cannot be hidden from the checks."""
    root, origin = project.root, request.base
    if isinstance(origin, str):
        origin = StartingPoint(tree.base_commit(root, origin))
    base, others = tree.committed(root, origin.commit, strays=not request.staged)
    base = {p: c for p, c in {**base, **origin.uncommitted}.items() if p not in origin.unnoted}
    head, unkept = tree.staged(root) if request.staged else ({}, [])
    if request.staged:
        head.update(dict.fromkeys(tree.removed_from_index(root, origin.commit)))
    for path, lines in () if request.staged else buffers.items():
        try:
            head[path] = as_saved(root, path, lines, Form())
        except UnreadableError:
            continue
    prefix = repository_prefix(root)
    inside = [path.removeprefix(prefix) for path in others if path.startswith(prefix)]
    view = TwoTrees(project.workspace, base, head, [p for p in inside if p not in origin.unnoted])
    view.read()
    return view, unkept


def _nothing(request: VerifyRequest) -> str:
    if request.staged:
        return "Nothing is staged, so there is no change to judge."
    if request.base == "HEAD":
        return "Nothing differs from HEAD. To judge commits, name their base, such as main."
    return f"Nothing differs from {request.base if isinstance(request.base, str) else 'the start'}."
