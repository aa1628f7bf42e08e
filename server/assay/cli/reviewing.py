"""Reviewing a task's hunks one by one on a terminal."""

from assay.agent.editing import describe_hunk
from assay.cli import keyboard
from assay.cli.screen import Screen, outcome_style
from assay.draft.hunk import Hunk
from assay.draft.patch import hunk_patch
from assay.engine import applying
from assay.engine.report import label
from assay.engine.tracker import Watch
from assay.plain import count
from assay.task.task import Outcome

_CHOICES = {
    "y": "accept",
    "n": "reject",
    "r": "reject and say why",
    "a": "accept the rest",
    "q": "leave the rest",
}


async def review_hunks(screen: Screen, watch: Watch) -> bool:
    """Returns whether a rejection has set the agent to work again.

    Nothing is written until the last hunk is decided, so that what is left can be checked first.
    """
    task = watch.runner.task
    await watch.refresh()
    hunks, accepted = task.draft.hunks, []
    passed = task.outcome is Outcome.PASSED
    standing = label(task)
    for number, hunk in enumerate(hunks):
        _show(screen, watch, hunk, f"{number + 1} of {len(hunks)}, {standing}")
        choice = await keyboard.choose(screen, "Accept?", _CHOICES, at_end="q")
        if choice in "aq":
            accepted += [each.id for each in hunks[number:]] if choice == "a" else []
            break
        if choice == "y":
            accepted.append(hunk.id)
        else:
            feedback = await keyboard.read_line(screen, "Why? ") if choice == "r" else ""
            applying.reject(watch, [hunk], feedback or "")
            if feedback:
                return True
    await watch.refresh()
    if accepted and watch.recheck_due:
        await recheck(screen, watch)
        if passed and task.outcome is not Outcome.PASSED:
            prompt = "What is left no longer passes. Write it anyway?"
            if await keyboard.choose(screen, prompt, {"y": "yes", "n": "no"}, at_end="n") == "n":
                return False
    if accepted:
        kept = task.draft.only(accepted)
        await applying.write(watch.runner, kept)
        screen.line(f"Wrote {count(len(kept.hunks), 'hunk')}.", "green")
    if watch.recheck_due:
        await recheck(screen, watch)
    elif accepted and task.draft.hunks:
        screen.line("The checks ran on all the hunks together, not on these alone.", "yellow")
    return False


async def recheck(screen: Screen, watch: Watch) -> None:
    screen.note("  Running the checks", "dim")
    screen.busy("verify")
    await watch.recheck()
    task = watch.runner.task
    screen.note(f"The checks now say: {label(task)}.", outcome_style(label(task)))


def _show(screen: Screen, watch: Watch, hunk: Hunk, standing: str) -> None:
    task = watch.runner.task
    screen.line(f"\n{describe_hunk(hunk)}  [{standing}]", "bold")
    if hunk.id in task.flagged:
        screen.line("This changes existing tests or how they run.", "yellow")
    screen.diff(hunk_patch(hunk, task.draft.files[hunk.path].live))
