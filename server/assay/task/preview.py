"""Seeing what the files on disk would do to a task's hunks, without changing the task."""

from assay.workspace.live_draft import LiveDraft


async def preview(live: LiveDraft) -> LiveDraft:
    """A throwaway copy of `live`, with its hunks rebased onto the files as they are now."""
    copy = LiveDraft(live.workspace, "preview")
    copy.draft, copy.undo, copy.takes_back = live.draft, live.undo, live.takes_back
    copy.forms, copy.moves = dict(live.forms), dict(live.moves)
    copy.aside, copy.created = live.aside.copy(), live.created
    copy.installed = live.installed
    await copy.sync()
    return copy
