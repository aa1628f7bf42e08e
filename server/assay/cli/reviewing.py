"""Reviewing a task's hunks one by one on a terminal."""

from assay.cli import keyboard
from assay.cli.screen import Screen
from assay.core.errors import AssayError
from assay.core.text import count
from assay.draft.hunk import Hunk
from assay.draft.patch import hunk_patch
from assay.engine.handle import TaskHandle
from assay.engine.reports.state import TaskState
from assay.engine.review.applying import Expect, NotPassedError

_CHOICES = {
    "y": "accept",
    "n": "reject",
    "r": "reject and say why",
    "c": "keep it and comment",
    "a": "accept the rest",
    "q": "leave the rest",
}


async def review_hunks(screen: Screen, handle: TaskHandle) -> None:
    """Nothing is written until the last hunk is decided, so that what is left is checked first.

    It returns early if the user's words have set the agent to work again.
    """
    await handle.refresh()
    task, accepted = handle.state, []
    hunks, evidence = task.draft.hunks, task.evidence
    for number, hunk in enumerate(hunks):
        _show(screen, task, hunk, f"{number + 1} of {len(hunks)}, {task.label}")
        evidence = evidence or handle.state.evidence
        found, choices = evidence.get(hunk.id), dict(_CHOICES)
        if found and found.note:
            said = [f"{found.summary[0].upper()}{found.summary[1:]}.", *found.details]
            screen.line("\n".join(said), "yellow" if found.has_gap else "green")
            choices |= {"t": "have the missing test written"} if found.has_gap else {}
        choice = await keyboard.choose(screen, "Accept?", choices, at_end="q")
        if choice in "aq":
            accepted += [each.id for each in hunks[number:]] if choice == "a" else []
            break
        if choice == "y":
            accepted.append(hunk.id)
        elif found and choice == "t":
            handle.comment([hunk], found.missing_test)
        elif choice != "c":
            why = await keyboard.read_line(screen, "Why? ") if choice == "r" else ""
            handle.reject([hunk], why or "")
        elif comment := await keyboard.read_line(screen, "Comment: "):
            handle.comment([hunk], comment)
        if handle.state.running:
            return
    if accepted:
        await _write(screen, handle, accepted)
        await offer_install(screen, handle)
    await handle.catch_up()
    if accepted and handle.state.needs_agreement:
        await review_tests(screen, handle)


async def review_opinion(screen: Screen, handle: TaskHandle) -> None:
    """If a second opinion disagrees, show its tests and ask what to do with them."""
    opinion = handle.state.opinion
    if opinion is None or not opinion.is_open or handle.state.opinion_is_stale:
        return
    screen.diff(opinion.diff)
    choices = {"s": "send it to the agent", "k": "keep the tests", "d": "dismiss it", "q": "later"}
    match await keyboard.choose(screen, "The second opinion disagrees.", choices, at_end="q"):
        case "s":
            await handle.opinion.do("send")
        case "k":
            await handle.opinion.do("keep")
            await handle.catch_up()
        case "d":
            await handle.opinion.do("dismiss")


async def review_tests(screen: Screen, handle: TaskHandle, *, yes: bool = False) -> bool:
    """Show the changes to tests that the pass depends on. Returns whether the user agreed."""
    patch = await handle.test_changes()
    screen.line(f"\n{handle.state.reason}", "bold")
    screen.diff(patch)
    if agreed := yes or await keyboard.confirm(screen, "Are these changes to tests right?"):
        await handle.agree()
    return agreed


async def offer_install(screen: Screen, handle: TaskHandle) -> None:
    """If the change that was just written needs packages, install them or say how."""
    if not (command := handle.state.install):
        return
    screen.note("This change needs packages that only its draft has.", "yellow")
    if keyboard.someone_is_there() and await keyboard.confirm(screen, f"Run `{command}`?"):
        try:
            await install(screen, handle)
        except AssayError as error:
            screen.error(error)
    else:
        screen.note(f"`assay install {handle.id}` runs `{command}`.")


async def install(screen: Screen, handle: TaskHandle) -> None:
    said = await handle.install()
    screen.idle()
    screen.line(said, "green")


async def _write(screen: Screen, handle: TaskHandle, ids: list[str]) -> None:
    try:
        written = await handle.apply(Expect.REPORTED, ids)
    except NotPassedError:
        if not await keyboard.confirm(screen, "What is left no longer passes. Write it anyway?"):
            return
        written = await handle.apply(Expect.ANYTHING, ids)
    screen.line(f"Wrote {count(written, 'hunk')}.", "green")


def _show(screen: Screen, task: TaskState, hunk: Hunk, position: str) -> None:
    screen.line(f"\n{hunk.title}  [{position}]", "bold")
    if hunk.id in task.flagged:
        screen.line("This changes existing tests or how they run.", "yellow")
    screen.diff(hunk_patch(hunk, task.draft.files[hunk.path].live))
