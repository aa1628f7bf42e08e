"""Writing tasks to their journals, and listing the tasks that are stored."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.engine.journal.format_v1 import encode, values_of
from assay.store.journal import Journal, task_ids
from assay.store.moves import follow_move
from assay.task.records import standing
from assay.task.task import Task


class JournalWriter:
    """Appends to a journal what has changed in a task since the last save."""

    def __init__(self, journal: Journal, task: Task | None = None) -> None:
        """`task` is what the journal holds already."""
        self.journal = journal
        self._saved = values_of(task) if task else {}
        self._implied = {key for key in self._saved if key.startswith("event:")} - journal.keys
        """Events that were worked out on loading. Later ones need them stored."""
        self._in_order = asyncio.Lock()

    async def save(self, task: Task, seal: Callable[[str], str]) -> None:
        # A cancel must not let the next write overtake this one, which its thread would finish.
        await asyncio.shield(self._save(task, seal))

    async def _save(self, task: Task, seal: Callable[[str], str]) -> None:
        async with self._in_order:
            values, saved = values_of(task), self._saved
            changed = {k: v for k, v in values.items() if k not in saved or saved[k] != v}
            dropped = sorted(saved.keys() - values.keys())

            def write() -> None:
                self.journal.write({k: encode(k, v, seal) for k, v in changed.items()}, dropped)

            if changed or dropped:
                changed |= {key: values[key] for key in self._implied}
                await asyncio.to_thread(write)
                self._saved, self._implied = values, set()


@dataclass(frozen=True)
class PastTask:
    """The summary of a stored task that `assay tasks` lists."""

    task: str
    outcome: str | None
    objective: str
    created: float
    pending: int
    draft_of: str | None
    """For a draft that was kept from a race, the task that it raced for."""
    standing: str
    """As a task's, but `unfinished` with no outcome: it was killed, or another process runs it."""

    @classmethod
    def of(cls, task: Task) -> "PastTask":
        facts = task.status.outcome, task.description.objective, task.created
        return cls(task.id, *facts, len(task.draft.hunks), task.setup.draft_of, task.standing)


async def past_tasks(root: Path) -> list[PastTask]:
    """The workspace's tasks, newest first."""
    return await asyncio.to_thread(_read_all, root)


def _read_all(root: Path) -> list[PastTask]:
    follow_move(root)
    found = []
    for task in task_ids(root):
        # One damaged journal must not hide the others. Opening it by its id says what is wrong.
        with suppress(AssayError, KeyError, TypeError):
            values = Journal(root, task).read()
            pending = pending_hunks(values)
            objective = values["brief"]["objective"]
            facts = values["outcome"], objective, values["created"], pending, values.get("draft_of")
            found.append(PastTask(task, *facts, _standing(values)))
    return sorted(found, key=lambda past: past.created, reverse=True)


def _standing(values: Mapping[str, Any]) -> str:
    if values["outcome"] is None:
        return "unfinished"
    changed = values["draft"]["paths"] or values["undo"]["paths"]
    rejected = values.get("just_rejected", False) and not changed
    return standing(
        values["outcome"], interrupted=values.get("interrupted", False), rejected=rejected
    )


def pending_hunks(values: Mapping[str, Any]) -> int:
    return sum(len(hunks) for key, hunks in values.items() if key.startswith("draft.hunks:"))


async def latest_task(root: Path) -> str:
    if past := await past_tasks(root):
        return past[0].task
    raise AssayError("This workspace has no earlier task. Start one.")
