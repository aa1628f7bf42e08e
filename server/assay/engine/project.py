"""What the tasks of one workspace root share."""

import asyncio
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from assay.config.load import EditorSettings, LoadedSettings, load_settings
from assay.config.secrets import secrets_of_checks, secrets_of_settings
from assay.config.settings import Check, IsolationPolicy, Settings, format_command
from assay.context.repomap import RepoMap
from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.core.text import printable
from assay.engine.questions import Questions
from assay.language_servers.known import Server, in_project, servers_of
from assay.language_servers.session import Sessions
from assay.sandbox.isolation import Isolation
from assay.store.trust import Trust
from assay.task.events import Answer, EventKind, QuestionKind, TaskEvent
from assay.verdicts.baseline_cache import BaselineCache
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.requirements import Requirements
from assay.verdicts.scheduler import Scheduler
from assay.verdicts.tree_settings import settings_of
from assay.verdicts.verifier import Verifier
from assay.workspace.live import Workspace
from assay.workspace.rollback import recover
from assay.workspace.secrets import Secrets


class Project:
    """One workspace root, with the settings, sandbox, scheduler and caches that its tasks share."""

    def __init__(
        self,
        workspace: Workspace,
        listener: Callable[[TaskEvent], None],
        questions: Questions,
        editor_settings: Callable[[], EditorSettings],
    ) -> None:
        self.workspace = workspace
        self.root: Path = workspace.root
        self.listener = listener
        self.questions = questions
        self.repo_map = RepoMap(self.root)
        self.sessions = Sessions()
        self._scheduler, self._baselines = Scheduler(), BaselineCache(self.root)
        self.editor_settings = editor_settings
        self._isolations: dict[IsolationPolicy, Isolation] = {}
        self._secrets: tuple[tuple[str, ...], Secrets] | None = None
        self.warnings = tuple(filter(None, [recover(self.root)]))
        """For the next new task to repeat, since not every door listens."""
        for warning in self.warnings:
            listener(TaskEvent(EventKind.WARNING, text=warning))

    async def settings(
        self, overrides: Mapping[str, Any] | None = None, *, needs_checks: bool = True
    ) -> LoadedSettings:
        """The settings as they are now, with detected checks if none are configured."""
        editor = self.editor_settings()
        if needs_checks:
            return await asyncio.to_thread(settings_of, self.root, {}, editor, overrides)
        return await asyncio.to_thread(load_settings, self.root, editor, overrides)

    def isolation(self, settings: Settings) -> Isolation:
        if settings.isolation not in self._isolations:
            isolation = Isolation(self.root, settings.isolation, self._tell_progress)
            self._isolations[settings.isolation] = isolation
        return self._isolations[settings.isolation]

    def verifier(self, requirements: Requirements, settings: Settings) -> Verifier:
        isolation = self.isolation(settings)
        functions = FunctionMap(self.root, self.secrets(settings))
        return Verifier(
            self.root, requirements, isolation, self._scheduler, self._baselines, functions
        )

    def secrets(self, settings: Settings) -> Secrets:
        if self._secrets is None or self._secrets[0] != settings.secret_files:
            self._secrets = (settings.secret_files, Secrets(self.root, settings.secret_files))
        self._secrets[1].add(secrets_of_settings(settings))
        return self._secrets[1]

    async def known_secrets(self, settings: Settings) -> Secrets:
        """The secrets, with the values that the secret files hold now."""
        secrets = self.secrets(settings)
        await asyncio.to_thread(secrets.learn, await self.workspace.files(recent_will_do=True), {})
        return secrets

    async def language_servers(self, settings: Settings) -> list[Server]:
        """Those that are installed, and that have files to serve here."""
        found = await asyncio.to_thread(servers_of, self.root, settings)
        files = await self.workspace.files(recent_will_do=True) if found else []
        return await asyncio.to_thread(in_project, found, files)

    async def others_to_trust(self, settings: Settings) -> tuple[Check, ...]:
        """The commands, other than checks, that need the user's trust."""
        servers = await self.language_servers(settings)
        return (*settings.install_to_trust, *(c for each in servers for c in each.to_trust))

    async def require_trust(self, checks: Sequence[Check], task: str | None = None) -> None:
        untrusted = Trust(self.root).untrusted(checks)
        if not untrusted:
            return
        commands = "\n".join(describe_checks(untrusted))
        title = f"Trust these commands from {self.root.name}?"
        answer = await self.questions.ask(self.root, task, QuestionKind.TRUST, title, commands)
        if answer is None or not answer.approve:
            secrets = Secrets(self.root)
            secrets.add(secrets_of_checks(untrusted))
            raise SetupError(
                f"These commands come from the project and are not trusted, so nothing ran:\n"
                f"{secrets.redact(commands)}\n",
                Remedy(RemedyKind.TRUST, f"Run `assay trust` in {self.root} to allow them."),
            )
        self.trust(untrusted)

    def trust(self, checks: Sequence[Check]) -> None:
        """Trust `checks`, which also answers any question that asks about no others."""
        Trust(self.root).trust(checks)
        trusted = set(describe_checks(checks))
        for question in self.questions.open:
            ours = question.kind is QuestionKind.TRUST and question.root == self.root
            if ours and trusted.issuperset(question.detail.split("\n")):
                self.questions.answer(question.id, Answer(approve=True))

    def _tell_progress(self, text: str) -> None:
        self.listener(TaskEvent(EventKind.ACTION, text=text))

    async def close(self) -> None:
        await self.repo_map.close()
        await self.sessions.close()
        for isolation in self._isolations.values():
            await isolation.close()


def describe_checks(checks: Iterable[Check]) -> list[str]:
    """A line for each check, with all that trusting it covers."""
    lines = []
    for check in checks:
        variables = "".join(f"{name}={shlex.quote(value)} " for name, value in check.env.items())
        notes = [f"in {check.cwd}"] if check.cwd != "." else []
        notes += ["with network"] if check.network else []
        notes += [f"writes to {', '.join(check.writable)}"] if check.writable else []
        notes += [f"reads {', '.join(check.readable)}"] if check.readable else []
        others = {"setup": check.setup, "teardown": check.teardown, "fix": check.fix}
        notes += [f"{key}: {format_command(run)}" for key, run in others.items() if run]
        line = f"{check.name}: {variables}{format_command(check.run)}"
        lines.append(
            printable(line + (f" ({'; '.join(notes)})" if notes else "")).replace("\n", "\\n")
        )
    return lines
