"""Noticing what changes on disk while an agent that could write there is at work."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from assay.agent.workbench import Workbench
from assay.core.text import listed
from assay.sandbox.process import to_the_end
from assay.task.records import Ending, Outcome
from assay.verdicts.guards.changed_checks import CheckGuard

Saves = Mapping[Path, int]
"""The files that the user has saved in the editor, each with the time that this gave it."""


async def on_disk(bench: Workbench, saves: Saves, work: Callable[[], Awaitable[Ending]]) -> Ending:
    """Run `work`, and warn of files that changed on disk. They may be the user's, so they stay."""
    task = bench.task
    before = await asyncio.to_thread(task.live.workspace.snapshots.scan)
    try:
        ending = await work()
    finally:
        changed = await to_the_end(_report(bench, saves, before))
    if not (changed and ending.outcome.from_checks and task.setup.requirements):
        return ending
    guard = CheckGuard(task.setup.requirements, await task.live.view())
    tests = await asyncio.to_thread(lambda: [path for path in changed if guard.decides(path)])
    if not tests:
        return ending
    # To the checks these are the user's own tests, so running them again would prove nothing.
    task.work.gave_up = True
    return Ending(
        Outcome.UNVERIFIED,
        f"The checks rest on {listed(tests)}, which changed on disk while the agent worked. "
        "Look at that change, then send a follow-up to go on.",
    )


async def _report(bench: Workbench, saves: Saves, before: Mapping[str, str]) -> list[str]:
    task, workspace = bench.task, bench.task.live.workspace
    # An editor may write a file as its hunk is accepted, and tell of no save.
    accepted = {*task.live.undo.files, *task.live.undo.texts}

    def is_users(path: str) -> bool:
        with suppress(OSError):
            file = workspace.root / path
            return saves.get(file) == file.stat().st_mtime_ns
        return False

    def compare() -> list[str]:
        written = {path for path, _ in before.items() ^ workspace.snapshots.scan().items()}
        return sorted(path for path in written - accepted if not is_users(path))

    if changed := await asyncio.to_thread(compare):
        task.warn(
            f"Changed on disk while the agent worked, outside the draft: {listed(changed)}. If "
            "that was not you, the agent wrote there. Nothing was undone: see `git status`."
        )
    return changed
