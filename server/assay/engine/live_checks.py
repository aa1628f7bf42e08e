"""The checks on live text, with no task and no model."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from assay.agent.verification import redacted
from assay.config.settings import Check
from assay.draft.diff import Change
from assay.engine.project import Project
from assay.engine.tracker import PAUSE_SECONDS
from assay.errors import AssayError
from assay.runners.results import Failure
from assay.store.trust import Trust
from assay.task.events import Event, EventKind
from assay.verify.requirements import Standard
from assay.verify.verdict import Verdict
from assay.verify.verifier import Verifier
from assay.workspace.view import View

_log = logging.getLogger(__name__)


class LiveChecks:
    def __init__(self, project: Project) -> None:
        self.verdict: Verdict | None = None
        self.checking = False
        self.fixable = False
        """Whether a check of the last run has a `fix` command."""
        self._project = project
        self._edits = 0
        self._runs: list[asyncio.Task[None]] = []
        self._saves: list[asyncio.Task[None]] = []

    async def run(self, typed: Sequence[Check] = ()) -> Verdict:
        """Run `typed`, or else the project's checks once they are trusted. Raises SetupError."""
        project = self._project
        loaded = await project.settings()
        settings = loaded.settings
        if not typed:
            await project.require_trust(settings.checks)
        standard = Standard(checks=tuple(typed) or settings.checks)
        verifier = Verifier(project.isolation(settings), project.root, standard)
        self.fixable = any(check.fix for check in standard.checks)
        self.checking, edits = True, self._edits
        project.listener(Event(EventKind.CHANGED))
        try:
            view = View(project.workspace)
            verdict, secrets = await asyncio.gather(
                verifier.check(view), project.known_secrets(settings)
            )
            torn = await asyncio.to_thread(View(project.workspace).written_since, view)
        finally:
            self.checking = False
            project.listener(Event(EventKind.CHANGED))
        self.verdict = replace(
            redacted(verdict, secrets),
            stale=bool(torn) or edits != self._edits,
            warnings=loaded.warnings + verdict.warnings,
        )
        return self.verdict

    def start(self, *, aloud: bool = True) -> None:
        """Run in the background. A newer run replaces an older one."""
        older = _cancelled(self._runs)
        self._runs = [*older, asyncio.create_task(self._run_after(older, aloud))]

    def learn(self, verdict: Verdict) -> None:
        """Replace outdated failures with what a task has found out about the same text."""
        if self.verdict is not None and self.verdict.stale and not verdict.stale:
            self.verdict = verdict

    def saved(self) -> None:
        self._saves = [*_cancelled(self._saves), asyncio.create_task(self._start_if_wanted())]

    def typed(self, path: str, within: Change | None) -> None:
        """Mark the verdict stale, and keep each failure on its line."""
        self._edits += 1
        if self.verdict is None:
            return

        def moved(failure: Failure) -> Failure:
            if within and failure.path == path and failure.line and failure.line > within.end:
                return replace(failure, line=failure.line + within.growth)
            return failure

        verdict = self.verdict
        if within and within.growth:
            checks = (replace(c, failures=tuple(map(moved, c.failures))) for c in verdict.checks)
            verdict = replace(verdict, checks=tuple(checks))
        if verdict is not self.verdict or not verdict.stale:
            self.verdict = replace(verdict, stale=True)
            self._project.listener(Event(EventKind.CHANGED))

    async def stop(self) -> None:
        await asyncio.gather(*_cancelled(self._saves + self._runs), return_exceptions=True)

    async def _run_after(self, older: list[asyncio.Task[None]], aloud: bool) -> None:
        tell = self._project.listener
        if older:
            await asyncio.wait(older)
        try:
            verdict = await self.run()
            tell(
                Event(EventKind.RECHECKED, text=verdict.reason)
                if aloud
                else Event(EventKind.CHANGED)
            )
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


def _cancelled(tasks: list[asyncio.Task[None]]) -> list[asyncio.Task[None]]:
    """Cancel those of `tasks` that still run, once each, and return them."""
    running = [task for task in tasks if not task.done()]
    for task in running:
        if not task.cancelling():
            task.cancel()
    return running
