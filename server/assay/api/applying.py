"""Writing a task's hunks to the user's files, for a script that has looked at none of them."""

from assay.engine import applying
from assay.engine.tracker import Watch
from assay.errors import AssayError
from assay.task.task import Outcome, Task


async def apply_draft(watch: Watch, *, force: bool = False) -> None:
    """All hunks or none. Unless forced, only if the checks pass with the files as they are now."""
    task = watch.runner.task
    if watch.runner.running:
        raise AssayError(f"Task {task.id} is still running. Wait for its result, or cancel it.")
    if not force:
        _require_pass(task)
        await watch.refresh()
        if task.verdict is not None and task.verdict.stale:
            await watch.recheck()
        _require_pass(task)
    if task.draft.hunks:
        await applying.apply_all(watch.runner)


def _require_pass(task: Task) -> None:
    if task.outcome is not Outcome.PASSED:
        raise AssayError(
            f"Nothing was written, because the task's outcome is {task.outcome or 'still open'}. "
            f"To write it all the same, use apply(force=True) or `assay apply {task.id}`."
        )
