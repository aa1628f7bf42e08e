"""The checks on live text, with no task and no model."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from assay.config.settings import Check, Settings
from assay.core.errors import AssayError
from assay.draft.diff import LineChange
from assay.ecosystems.base.results import Failure
from assay.engine.project import Project
from assay.engine.review.tracker import PAUSE_SECONDS
from assay.store.trust import Trust
from assay.system.background import BackgroundTasks, cancel_once
from assay.task.events import EventKind, TaskEvent
from assay.task.tracked_verdict import TrackedVerdict
from assay.verdicts.artifacts import ArtifactStore
from assay.verdicts.evidence.findings import Finding
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Verdict
from assay.verdicts.verifier import Verifier
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View

if TYPE_CHECKING:
    from assay.engine.checking.own_changes import VerifiedChange, VerifyRequest

_log = logging.getLogger(__name__)
_SAVE_ALL_SECONDS = 0.05
"""Saves that are this close together start the first tests once."""


class LiveChecks:
    """Runs one project's checks on the user's files, and keeps the latest verdict."""

    def __init__(self, project: Project) -> None:
        self.tracked = TrackedVerdict()
        self.fixable = False
        """Whether a check of the last run has a `fix` command."""
        self.is_latest = self.was_asked = False
        """Whether the last run began after the user last dealt with a task, and at their word."""
        self._change: VerifiedChange | None = None
        self._lines: dict[Failure, int] = {}
        """The current line of each failure that has moved since the verdict `_moved_in`."""
        self._moved_in: Verdict | None = None
        self._project = project
        self._runs, self._saves, self._looks = (
            BackgroundTasks(),
            BackgroundTasks(),
            BackgroundTasks(),
        )
        self._gathering = BackgroundTasks()
        self._asking, self._mapping = BackgroundTasks(), BackgroundTasks()
        self._saved: set[str] = set()
        """The files that were saved since the last run ended."""

    async def run(self, typed: Sequence[Check] = (), *, pause: float = 0) -> Verdict:
        """Run `typed`, or else the project's checks once they are trusted. Raises SetupError.

        Only the first tests of what was saved start within `pause` seconds.
        """
        project, due = self._project, time.monotonic() + pause
        project.workspace.require_present()
        loaded = await project.settings()
        settings = loaded.settings
        if not typed:
            await project.require_trust(settings.checks)
        requirements = Requirements(checks=tuple(typed) or settings.checks)
        verifier = project.verifier(requirements, settings)
        self.fixable = any(check.fix for check in requirements.checks)
        with self._checking():
            await self._show_first_failures(verifier, settings)
            await asyncio.sleep(due - time.monotonic())
            view = View(project.workspace)
            artifact_store = ArtifactStore(project.secrets(settings), "check")
            verdict, secrets = await asyncio.gather(
                verifier.check(
                    view, fresh=True, artifact_store=artifact_store, warnings=loaded.warnings
                ),
                project.known_secrets(settings),
            )
            verdict = verdict.redacted(secrets.redact)
            await self.tracked.record(verdict, View(project.workspace).live)
            self._saved.clear()
            if settings.check_on_save and not typed:
                self._mapping.replace(verifier.map_functions(view))
            return verdict

    async def _show_first_failures(self, verifier: Verifier, settings: Settings) -> None:
        """Before a slow check runs whole, show what fails among the tests of what was saved."""
        project, last = self._project, self.tracked.verdict
        known, view = last.failures if last else (), View(project.workspace)

        def commit() -> Snapshot | None:
            from assay.engine.checking.own_changes import last_commit

            return last_commit(project)

        if self._saved and (
            found := await verifier.after_save.first_failures(
                view, sorted(self._saved), known, commit
            )
        ):
            found = found.redacted((await project.known_secrets(settings)).redact)
            await self.tracked.record(found, View(project.workspace).live)
            project.listener(TaskEvent(EventKind.CHANGED))

    @property
    def change(self) -> "VerifiedChange | None":
        """What `verify` last found, for as long as the files are as they were."""
        fresh, change = self.tracked.fresh, self._change
        return change if fresh and change and fresh is change.verdict else None

    @property
    def findings(self) -> tuple[Finding, ...]:
        change = self.change
        return change.findings.hunks if change and change.findings else ()

    @property
    def gathering_evidence(self) -> bool:
        return any(not each.done() for each in self._gathering.running)

    async def verify(self, request: "VerifyRequest") -> "VerifiedChange":
        """Judge the user's own change. The evidence follows. Raises AssayError."""
        self.is_latest = self.was_asked = True
        await self._gathering.stop()
        running = self._runs.start(self._verify(request))
        await asyncio.wait([running])
        if running.cancelled():
            raise AssayError("The checks were stopped.")
        return running.result()

    @property
    def asking_opinion(self) -> bool:
        return any(not each.done() for each in self._asking.running)

    async def second_opinion(self, change: "VerifiedChange", task: str) -> Opinion:
        """Get one on a verified change. Raises AssayError if that is stopped."""
        from assay.engine.checking.change_opinion import ask_about

        await self._asking.stop()
        asking = self._asking.start(ask_about(self._project, change, task))
        self._project.listener(TaskEvent(EventKind.CHANGED))
        await asyncio.wait([asking])
        self._project.listener(TaskEvent(EventKind.CHANGED))
        if asking.cancelled():
            raise AssayError("The second opinion was cancelled.")
        return asking.result()

    async def refresh(self, pause: float = 0) -> None:
        """Find out whether the verdict is true of the files as they are."""
        if self.tracked.verdict is not None:
            await asyncio.sleep(pause)
            await self.tracked.measure(View(self._project.workspace).live)
            self._project.listener(TaskEvent(EventKind.CHANGED))

    def touched(self) -> None:
        if self.tracked.fresh:
            self._looks.replace(self.refresh(PAUSE_SECONDS))

    def start(self, *, notify: bool = True, pause: float = 0) -> None:
        """Run in the background. A newer run replaces an older one."""
        self.is_latest, self.was_asked = True, notify or (self.is_latest and self.was_asked)
        self._runs.replace(self._run_after(list(self._runs.running), notify, pause))

    def learn(self, found: TrackedVerdict, *, unasked: bool = False) -> None:
        """Replace an outdated verdict with a task's fresh verdict on the same files."""
        known, news = self.tracked.verdict, found.fresh
        if news and (known.fingerprint != news.fingerprint if known else unasked):
            self.tracked.adopt(found)

    def saved(self, file: Path) -> None:
        self._saved.update(filter(None, [self._project.workspace.relative(file)]))
        self._saves.replace(self._start_if_wanted())

    def typed(self, path: str, within: LineChange | None) -> None:
        """Mark the verdict stale, and keep each failure on its line."""
        verdict, was_fresh = self.tracked.verdict, self.tracked.mark_changed()
        cancel_once(*self._gathering.running)
        if verdict is None:
            return
        has_moved = within is not None and within.growth != 0
        if within and has_moved:
            in_file = {
                each: self.moved(each).line for each in verdict.failures if each.path == path
            }
            for failure, line in in_file.items():
                if line and line > within.end:
                    self._moved_lines()[failure] = line + within.growth
        if was_fresh or has_moved:
            self._project.listener(TaskEvent(EventKind.CHANGED))

    def moved(self, failure: Failure) -> Failure:
        """A failure of the latest verdict, on the line to which typing has moved its code."""
        line = self._moved_lines().get(failure)
        return failure if line is None else replace(failure, line=line)

    def _moved_lines(self) -> dict[Failure, int]:
        if self._moved_in is not self.tracked.verdict:
            self._moved_in, self._lines = self.tracked.verdict, {}
        return self._lines

    async def stop(self) -> None:
        jobs = (self._saves, self._runs, self._looks, self._gathering, self._asking, self._mapping)
        await asyncio.gather(*(each.stop() for each in jobs))

    async def _verify(self, request: "VerifyRequest") -> "VerifiedChange":
        from assay.engine.checking.own_changes import verify_change

        project = self._project
        with self._checking():
            change = await verify_change(project, replace(request, trace=True))
            if change.verdict.fingerprint:
                self._change, self.tracked.verdict = change, change.verdict
                await self.tracked.measure(View(project.workspace).live)
            if change.settings.evidence_seconds and change.verdict.status == "passed":
                gathering_evidence = self._gathering.start(self._gather_evidence(change))
                gathering_evidence.add_done_callback(
                    lambda _: project.listener(TaskEvent(EventKind.CHANGED))
                )
            return change

    async def _gather_evidence(self, change: "VerifiedChange") -> None:
        try:
            await change.gather_evidence(asked=False)
        except AssayError as error:
            self._project.listener(TaskEvent(EventKind.WARNING, text=str(error)))

    @contextmanager
    def _checking(self) -> Iterator[None]:
        self.tracked.checking = True
        self._project.listener(TaskEvent(EventKind.CHANGED))
        try:
            yield
        finally:
            self.tracked.checking = False
            self._project.listener(TaskEvent(EventKind.CHANGED))

    async def _run_after(self, older: list[asyncio.Task[None]], notify: bool, pause: float) -> None:
        tell = self._project.listener
        if older:
            await asyncio.wait(older)
        try:
            verdict = await self.run(pause=pause)
            if notify:
                tell(TaskEvent(EventKind.RECHECKED, text=verdict.reason))
        except AssayError as error:
            tell(TaskEvent(EventKind.WARNING, text=str(error), remedies=error.remedies))

    async def _start_if_wanted(self) -> None:
        await asyncio.sleep(_SAVE_ALL_SECONDS)
        try:
            settings = (await self._project.settings()).settings
        except AssayError as error:
            # Whoever is in the middle of editing the settings hears of this at their next command.
            _log.info("No check on save: %s", error)
            return
        if settings.check_on_save and not Trust(self._project.root).untrusted(settings.checks):
            self.start(notify=False, pause=PAUSE_SECONDS)
