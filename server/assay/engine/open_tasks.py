"""The tasks that an engine holds in memory, and which of them the user is dealing with."""

from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from assay.engine.handle import TaskHandle
from assay.engine.review.tracker import Tracker
from assay.engine.running.worker import Worker

_KEPT_WITH_HUNKS = 25
_KEPT_WITHOUT = 10
"""How many ended tasks stay in memory. Older ones can be resumed from their journals."""
_WATCHED = 4
"""How many tasks of one root are checked again when the files change."""


class OpenTask(NamedTuple):
    """The objects that belong to one task while it is in memory."""

    handle: TaskHandle
    worker: Worker
    tracker: Tracker

    async def close(self) -> None:
        await self.handle.opinion.stop()
        await self.tracker.stop()
        await self.worker.close()
        # The task may have ended just now, and begun one.
        await self.handle.opinion.stop()

    async def discard(self) -> None:
        """Close the task and free its memory."""
        await self.close()
        self.worker.unlink()


class OpenTasks(Mapping[str, OpenTask]):
    """Tasks by id, oldest first."""

    def __init__(self) -> None:
        self._tasks: dict[str, OpenTask] = {}
        self._last_used: dict[str, int] = {}
        self._clock = count()

    def __getitem__(self, task_id: str) -> OpenTask:
        return self._tasks[task_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def add(self, opened: OpenTask) -> None:
        """Add a task as the newest, in place of any earlier copy of it."""
        task_id = opened.handle.id
        self._tasks.pop(task_id, None)
        self._tasks[task_id], self._last_used[task_id] = opened, next(self._clock)

    def owns(self, task_id: str) -> bool:
        """Whether the task is in memory, and no other process has taken it over."""
        return task_id in self._tasks and not self._tasks[task_id].worker.store.taken

    def in_root(self, root: Path | None) -> list[OpenTask]:
        """The tasks that this process owns in one root, or in all roots."""
        ours = (each for task_id, each in self._tasks.items() if self.owns(task_id))
        return [each for each in ours if root in (None, each.handle.root)]

    def by_last_use(self, root: Path) -> list[OpenTask]:
        """A root's tasks, starting with the one that the user dealt with last."""
        return sorted(self.in_root(root), key=lambda each: -self._last_used[each.handle.id])

    def put_first(self, handle: TaskHandle) -> None:
        """Mark a task as the last one used, and choose again which tasks are watched."""
        self._last_used[handle.id] = next(self._clock)
        first, *others = self.by_last_use(handle.root)
        busy = [each for each in others if each.worker.running or each.worker.task.draft.hunks]
        watched = [first, *busy[: _WATCHED - 1]]
        for each in (first, *others):
            if each in watched and not each.tracker.current:
                # Its verdict may have gone stale while it was not watched.
                each.tracker.schedule_check()
            each.tracker.current, each.worker.task.live.takes_back = each in watched, each is first

    def evict(self) -> list[OpenTask]:
        """Remove the oldest ended tasks beyond the limits, and return them to be discarded."""
        ended = [each for each in list(self._tasks.values())[:-1] if not each.worker.running]
        with_hunks = [each for each in ended if each.worker.task.draft.hunks]
        without = [each for each in ended if each not in with_hunks]
        evicted = with_hunks[:-_KEPT_WITH_HUNKS] + without[:-_KEPT_WITHOUT]
        for each in evicted:
            del self._tasks[each.handle.id], self._last_used[each.handle.id]
        return evicted
