"""The checks on live text, with no task and no model."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from assay.config.settings import Check
from assay.core.errors import AssayError
from assay.draft.diff import Change
from assay.engine.project import Project
from assay.engine.review.tracker import PAUSE_SECONDS
from assay.runners.results import Failure
from assay.store.trust import Trust
from assay.system.background import Chores, cancel_once
from assay.task.events import Event, EventKind
from assay.task.tracked_verdict import Standing
from assay.verdicts.artifacts import Shelf
from assay.verdicts.evidence.findings import Finding
from assay.verdicts.requirements import Standard
from assay.verdicts.verdict import Verdict
from assay.verdicts.verifier import Verifier
from assay.workspace.view import View

if TYPE_CHECKING:
    from assay.engine.checking.own_changes import Inquiry, Verified

_log = logging.getLogger(__name__)


class LiveChecks:
    def __init__(self, project: Project) -> None:
        self.standing = Standing()
        self.fixable = False
        """Whether a check of the last run has a `fix` command."""
        self._change: Verified | None = None
        self._project = project
        self._runs, self._saves, self._looks = Chores(), Chores(), Chores()
        self._weighing = Chores()

    async def run(self, typed: Sequence[Check] = ()) -> Verdict:
        """Run `typed`, or else the project's checks once they are trusted. Raises SetupError."""
        project = self._project
        project.workspace.require_present()
        loaded = await project.settings()
        settings = loaded.settings
        if not typed:
            await project.require_trust(settings.checks)
        standard = Standard(checks=tuple(typed) or settings.checks)
        verifier = Verifier(project.isolation(settings), project.root, standard, project.pool)
        self.fixable = any(check.fix for check in standard.checks)
        with self._checking():
            view = View(project.workspace)
            shelf = Shelf(project.secrets(settings), "check")
            verdict, secrets = await asyncio.gather(
                verifier.check(view, fresh=True, shelf=shelf), project.known_secrets(settings)
            )
            warnings = (*loaded.warnings, *verdict.warnings)
            verdict = replace(verdict.redacted(secrets.redact), warnings=warnings)
            await self.standing.record(verdict, view, View(project.workspace), View.live)
            return verdict

    @property
    def change(self) -> "Verified | None":
        """What `verify` last found, for as long as the files are as they were."""
        fresh, change = self.standing.fresh, self._change
        return change if fresh and change and fresh is change.verdict else None

    @property
    def findings(self) -> tuple[Finding, ...]:
        change = self.change
        return change.findings.hunks if change and change.findings else ()

    @property
    def weighing(self) -> bool:
        return any(not each.done() for each in self._weighing.running)

    async def verify(self, inquiry: "Inquiry") -> "Verified":
        """Judge the user's own change. The evidence follows. Raises AssayError."""
        await self._weighing.stop()
        running = self._runs.start(self._verify(inquiry))
        await asyncio.wait([running])
        if running.cancelled():
            raise AssayError("The checks were stopped.")
        return running.result()

    async def refresh(self, pause: float = 0) -> None:
        """Find out whether the verdict is true of the files as they are."""
        if self.standing.verdict is not None:
            await asyncio.sleep(pause)
            await self.standing.measure(View(self._project.workspace).live)
            self._project.listener(Event(EventKind.CHANGED))

    def touched(self) -> None:
        if self.standing.fresh:
            self._looks.replace(self.refresh(PAUSE_SECONDS))

    def start(self, *, aloud: bool = True) -> None:
        """Run in the background. A newer run replaces an older one."""
        self._runs.replace(self._run_after(list(self._runs.running), aloud))

    def learn(self, found: Standing, *, unasked: bool = False) -> None:
        """Replace outdated failures with what a task has found out about the same text."""
        known, news = self.standing.verdict, found.fresh
        if news and (known.fingerprint != news.fingerprint if known else unasked):
            self.standing.adopt(found)

    def saved(self) -> None:
        self._saves.replace(self._start_if_wanted())

    def typed(self, path: str, within: Change | None) -> None:
        """Mark the verdict stale, and keep each failure on its line."""
        verdict, was_fresh = self.standing.verdict, self.standing.doubt()
        cancel_once(*self._weighing.running)
        if verdict is None:
            return

        def moved(failure: Failure) -> Failure:
            if within and failure.path == path and failure.line and failure.line > within.end:
                return replace(failure, line=failure.line + within.growth)
            return failure

        if within and within.growth:
            checks = (replace(c, failures=tuple(map(moved, c.failures))) for c in verdict.checks)
            self.standing.verdict = replace(verdict, checks=tuple(checks))
        if was_fresh or self.standing.verdict is not verdict:
            self._project.listener(Event(EventKind.CHANGED))

    async def stop(self) -> None:
        chores = (self._saves, self._runs, self._looks, self._weighing)
        await asyncio.gather(*(each.stop() for each in chores))

    async def _verify(self, inquiry: "Inquiry") -> "Verified":
        from assay.engine.checking.own_changes import verify_change

        project = self._project
        with self._checking():
            change = await verify_change(project, inquiry)
            if change.verdict.fingerprint:
                self._change, self.standing.verdict = change, change.verdict
                await self.standing.measure(View(project.workspace).live)
            if change.settings.evidence_seconds and change.verdict.status == "passed":
                weighing = self._weighing.start(self._weigh(change))
                weighing.add_done_callback(lambda _: project.listener(Event(EventKind.CHANGED)))
            return change

    async def _weigh(self, change: "Verified") -> None:
        try:
            await change.weigh(asked=False)
        except AssayError as error:
            self._project.listener(Event(EventKind.WARNING, text=str(error)))

    @contextmanager
    def _checking(self) -> Iterator[None]:
        self.standing.checking = True
        self._project.listener(Event(EventKind.CHANGED))
        try:
            yield
        finally:
            self.standing.checking = False
            self._project.listener(Event(EventKind.CHANGED))

    async def _run_after(self, older: list[asyncio.Task[None]], aloud: bool) -> None:
        tell = self._project.listener
        if older:
            await asyncio.wait(older)
        try:
            verdict = await self.run()
            if aloud:
                tell(Event(EventKind.RECHECKED, text=verdict.reason))
        except AssayError as error:
            tell(Event(EventKind.WARNING, text=str(error)))

    async def _start_if_wanted(self) -> None:
        await asyncio.sleep(PAUSE_SECONDS)
        try:
            settings = (await self._project.settings()).settings
        except AssayError as error:
            # Whoever is in the middle of editing the settings hears of this at their next command.
            _log.info("No check on save: %s", error)
            return
        if settings.check_on_save and not Trust(self._project.root).untrusted(settings.checks):
            self.start(aloud=False)
