"""Keeping a task's draft before its agent has one more go, and going back to it."""

from dataclasses import replace

from assay.task.passed_draft import PassedDraft
from assay.task.records import Outcome
from assay.task.task import Task

_TAKEN_BACK = (
    "Your latest edits did not pass the checks, so the draft is again as it was when you last "
    "finished with a good result. Read a file again before you edit it."
)


def keep_draft(task: Task, outcome: Outcome, told_of: str) -> PassedDraft:
    return PassedDraft(outcome, task.draft, replace(task.review), task.work.summary, told_of)


async def fall_back(task: Task, earlier: PassedDraft) -> bool:
    """Restore that draft, as far as the user's accepts allow. Returns whether any edit was lost."""
    await task.live.quiet()
    task.work.gave_up, task.work.summary = False, earlier.summary
    draft = replace(earlier.draft, made=task.draft.made)
    if accepted := task.review.accepted - earlier.review.accepted:
        draft = task.draft.only({hunk.id for hunk in earlier.draft.hunks})
        if len(draft.hunks) + accepted != len(earlier.draft.hunks):
            return False
    if {hunk.id for hunk in draft.hunks} == {hunk.id for hunk in task.draft.hunks}:
        return False
    task.live.draft = draft
    task.draft_changed()
    task.work.inbox += (_TAKEN_BACK,)
    return True
