"""The commands that bring a task's change into the user's files, or take it out."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from assay.cli.flags import (
    Latest,
    Yes,
)
from assay.core.errors import AssayError, SetupError
from assay.core.text import count

if TYPE_CHECKING:
    from assay.cli.terminal import Terminal


async def apply(
    terminal: "Terminal",
    task: Latest = None,
    force: Annotated[
        bool, Option("--force", help="Write them even if they no longer pass.")
    ] = False,
) -> None:
    """Write a task's pending hunks to your files: all of them or none."""
    from assay.cli.reviewing import offer_install
    from assay.engine.review.applying import Expect

    screen, handle = terminal.screen, await terminal.open(task)
    if not handle.state.draft.hunks:
        raise AssayError(f"Task {handle.id} has no pending hunks, so there is nothing to apply.")
    written = await handle.apply(Expect.ANYTHING if force else Expect.REPORTED)
    screen.line(f"Wrote {count(written, 'hunk')}. `assay undo {handle.id}` takes them out.")
    now = handle.state
    if now.outcome != "passed" or now.stale:
        why = f". {now.label}" if now.gave_up and now.fresh else f": it is {now.label}."
        screen.note(f"Warning: this change has not passed{why}", "yellow")
    if now.needs_agreement:
        screen.note(f"Applying it agreed to no change to tests. `assay agree {now.id}` shows them.")
    await offer_install(screen, handle)


async def install(terminal: "Terminal", task: Latest = None) -> None:
    """Install in your own environment the packages that an applied task had in its draft."""
    from assay.cli import reviewing

    await reviewing.install(terminal.screen, await terminal.open(task))


async def agree(terminal: "Terminal", task: Latest = None, yes: Yes = False) -> int:
    """Show the changes to tests that a pass depends on, and agree to them."""
    from assay.cli.reviewing import review_tests
    from assay.cli.terminal import exit_status

    handle = await terminal.open(task)
    if not await review_tests(terminal.screen, handle, yes=yes):
        raise AssayError("Nothing was agreed. Answer y, or pass --yes.")
    return exit_status(handle.state.outcome)


async def undo(terminal: "Terminal", task: Latest = None) -> None:
    """Take a task's changes back out of your files, and leave your own."""
    screen, handle = terminal.screen, await terminal.open(task)
    screen.line(f"Undid the task's changes to {', '.join(await handle.undo())}.")
    screen.line(f"They are pending again: `assay apply {handle.id}` brings them back.")
    try:
        await handle.check_files()
    except SetupError as error:
        screen.note(f"Your files were not checked. {error}", "yellow")


async def commit(
    terminal: "Terminal",
    task: Latest = None,
    branch: Annotated[str | None, Option(metavar="NAME", help="Commit on a new branch.")] = None,
    message: Annotated[str | None, Option("--message", "-m", help="The subject line.")] = None,
) -> None:
    """Commit a task's changes, and none of your other work. The message has the verdict."""
    screen, handle = terminal.screen, await terminal.open(task)
    made = await handle.commit(branch, message)
    screen.line(f"Committed {made.id}" + (f" on the new branch {branch}." if branch else "."))
    for path in made.left_out:
        screen.note(f"Left out {path}.", "yellow")
    for warning in made.verdict.warnings:
        screen.note(f"Warning: {warning}", "yellow")
    status = made.verdict.status
    screen.verdict(f"The committed tree: {status.words}. {made.verdict.reason}", status)
