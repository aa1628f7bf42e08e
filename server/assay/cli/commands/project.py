"""The commands that set up a project and diagnose its setup."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from assay.cli.flags import (
    Yes,
)

if TYPE_CHECKING:
    from assay.cli.terminal import Terminal


async def hook(
    terminal: "Terminal",
    action: Literal["install", "remove"],
    agent: Annotated[str, Argument(metavar="AGENT", help="claude, codex, gemini or cursor.")],
    user: Annotated[bool, Option("--user", help="For all of your projects.")] = False,
) -> None:
    """Install or remove a hook that verifies another agent's work whenever it stops."""
    from assay.cli import setup

    await setup.hook(terminal, agent, wanted=action == "install", for_user=user)


async def trust(terminal: "Terminal", yes: Yes = False) -> None:
    """Show the project's commands, and trust them."""
    from assay.cli import setup

    await setup.trust(terminal, yes)


async def init(
    terminal: "Terminal",
    linters: Annotated[
        bool | None,
        Option(help="Add the project's linters, formatters and type checkers, without asking."),
    ] = None,
    network: Annotated[
        bool | None,
        Option(help="Give the network to checks that need it or your servers, without asking."),
    ] = None,
    run: Annotated[bool, Option(help="Try each check in the sandbox first.")] = True,
) -> None:
    """Write a starting assay.toml, with the detected checks that can run."""
    from assay.cli.init import init

    await init(terminal, linters, network, run=run)


async def doctor(
    terminal: "Terminal",
    request: Annotated[
        bool, Option("--request", help="Send one small request, to prove the key and the model.")
    ] = False,
) -> int:
    """Explain the setup, and what to do about each problem."""
    from assay.engine.checking.doctor import check_setup

    problems = 0
    async for subject, well, finding, _ in check_setup(
        terminal.engine.project(terminal.root), request
    ):
        problems += well is False
        mark = {True: "ok", False: "problem", None: "note"}[well]
        terminal.screen.line(f"{mark:<8} {subject:<10} {finding}", "red" if well is False else "")
    return 1 if problems else 0
