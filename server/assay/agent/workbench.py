"""The task, settings and services that the loop and every tool are given."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from assay.agent.tool import Tool
from assay.config.settings import Settings
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from assay.language_servers.session import Sessions
from assay.language_servers.watch import ServersInUse
from assay.sandbox.isolation import Isolation
from assay.store.trust import Trust
from assay.task.events import Answer, EventKind, QuestionKind
from assay.task.task import Task
from assay.verdicts.verifier import Verifier
from assay.workspace.secrets import Secrets

_LIVE_CHARS = 30_000


class Ask(Protocol):
    async def __call__(
        self, kind: QuestionKind, title: str, detail: str, *, isolated: bool = False
    ) -> Answer | None:
        """The user's answer, or None if there is nobody to ask."""


async def _keep_checks(_bench: "Workbench", _may_ask: bool) -> None:
    return None


@dataclass(frozen=True)
class Role:
    """Work other than carrying out the task. It ends at `finish`, with no verdict."""

    system: str
    begin: str
    """The last words of the opening message."""
    tools: Mapping[str, Tool]
    """In place of the usual ones."""
    hidden: tuple[Path, ...]
    """The folders that an external agent's own process must not read."""
    root: Path
    """The user's project, whose approvals count. The task's own workspace is a copy."""


@dataclass
class Workbench:
    """One task, with the settings and services that it runs under."""

    task: Task
    settings: Settings
    secrets: Secrets
    isolation: Isolation
    verifier: Verifier
    ask: Ask
    askable: Collection[QuestionKind]
    """The kinds of question that somebody is there to answer."""
    save: Callable[[], Awaitable[None]]
    """Writes the task to its journal."""
    sessions: Sessions
    """The project's language servers."""
    servers: ServersInUse = field(default_factory=ServersInUse, init=False)
    room: int = MAX_TOOL_RESULT_CHARS
    """How many characters one tool result may take."""
    long_page: tuple[str, str, str] | None = None
    """The address asked for, the final address and the text of the page to read on in."""
    mcp_tools: dict[str, Tool] = field(default_factory=dict)
    """The tools of the user's MCP servers."""
    last_checked: tuple[str, ...] = ()
    """The hunks that the draft had when the model last had it checked."""
    early_failures: set[str] = field(default_factory=set)
    """The failures of the last attempt, if only the likeliest tests ran in it."""
    advised: set[str] = field(default_factory=set)
    """The topics of the advice that is given only once, and has been."""
    adopt_checks: Callable[["Workbench", bool], Awaitable[str | None]] = _keep_checks
    """Gives a task with no checks those of its draft. It is told whether it may ask the user."""
    role: Role | None = None

    def approvals(self) -> Trust:
        """The commands that the user allows. A role works on a copy, which has no such record."""
        return Trust(self.role.root if self.role else self.task.live.workspace.root)

    async def files(self, *, recent_will_do: bool = False) -> list[str]:
        """The draft's files that the model may see."""
        workspace = self.task.live.workspace
        listed = await workspace.files(recent_will_do=recent_will_do)
        buffers = {path: "".join(lines) for path, lines in workspace.buffers().items()}
        changed = self.task.draft.texts

        def visible() -> list[str]:
            hidden = self.secrets.learn(listed, buffers)
            gone = hidden | {path for path, text in changed.items() if text is None}
            unsaved = [path for path in buffers if not (workspace.root / path).exists()]
            added = {*changed, *unsaved}.difference(listed)
            return sorted(path for path in (*listed, *added) if path not in gone)

        return await asyncio.to_thread(visible)

    def live_output(self) -> Callable[[str], None]:
        """Shows the user the lines of one run as they are printed, up to a limit."""
        left = _LIVE_CHARS
        recent: deque[str] = deque(maxlen=200)

        def show(line: str) -> None:
            nonlocal left
            if left > 0:
                left -= len(line) + 1
                recent.append(line)
                self.secrets.note_private_keys("\n".join(recent))
                text = self.secrets.redact(line)[:_LIVE_CHARS] + "\n"
                self.task.emit(EventKind.OUTPUT, text + ("" if left > 0 else "[and more]\n"))

        return show

    def unsaved(self) -> dict[str, str]:
        """The draft's text wherever it may differ from the disk."""
        texts = {**self.task.live.workspace.buffers(), **self.task.draft.texts}
        return {path: "".join(lines) for path, lines in texts.items() if lines is not None}
