"""The commands and their flags. Each imports what it needs only when it runs."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

from assay.version import __version__

if TYPE_CHECKING:
    from assay.cli.terminal import Terminal

app = typer.Typer(
    help="A coding agent whose edits are tested before they touch your files.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Latest = Annotated[str | None, Argument(metavar="[ID]", help="By default, the latest task.")]
Json = Annotated[bool, Option("--json", help="Print JSON. Progress goes to stderr.")]
Apply = Annotated[bool, Option("--apply", help="Write the hunks, if the outcome is passed.")]
Checks = Annotated[
    list[str] | None, Option("--check", metavar="CMD", help="Replaces the configured checks.")
]
Cases = Annotated[
    list[str] | None,
    Option("--case", metavar="FILE::EXPR", help="A Python expression that must hold."),
]
MaxAttempts = Annotated[
    int | None, Option(metavar="N", min=1, help="Runs of the checks at finish.")
]
MaxSteps = Annotated[int | None, Option(metavar="N", min=1, help="Calls to the model.")]
MaxTokens = Annotated[int | None, Option(metavar="N", min=1, help="Input and output together.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="By the model's listed prices.")]
Approval = Annotated[str | None, Option(metavar="MODE", help="hunks, plan or steps.")]
Commands = Annotated[str | None, Option(metavar="MODE", help="ask, never or isolated.")]
ModelFunction = Annotated[
    str | None, Option(metavar="MODULE:FUNCTION", help="Use a Python function as the model.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"assay {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _carry_out(command: "Callable[[Terminal], Awaitable[int]]") -> NoReturn:
    from assay.cli.terminal import Terminal

    raise typer.Exit(Terminal().run(command))


def _given(**settings: object) -> dict[str, object]:
    return {key: value for key, value in settings.items() if value is not None}


@app.command()
def run(
    task: Annotated[str | None, Argument(metavar="TASK", help="What you want done.")] = None,
    check: Checks = None,
    case: Cases = None,
    target: Annotated[
        list[str] | None, Option(metavar="TEST", help="A failing test that must end up passing.")
    ] = None,
    allow_test_changes: Annotated[
        bool, Option("--allow-test-changes", help="Believe a pass that depends on changed tests.")
    ] = False,
    ask: Annotated[bool, Option("--ask", help="Only answer a question.")] = False,
    criteria: Annotated[list[str] | None, Option(metavar="TEXT", help="What done means.")] = None,
    context: Annotated[list[str] | None, Option(metavar="TEXT", help="Background.")] = None,
    file: Annotated[Path | None, Option(metavar="TASK.toml", help="A task file.")] = None,
    max_attempts: MaxAttempts = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    approval: Approval = None,
    commands: Commands = None,
    model_function: ModelFunction = None,
    apply: Apply = False,
    json: Json = False,
) -> None:
    """Run one task. No file changes unless you accept a hunk or pass --apply."""
    from assay.cli import running
    from assay.engine.request import order_for

    settings = _given(
        max_attempts=max_attempts,
        max_steps=max_steps,
        max_tokens=max_tokens,
        max_cost=max_cost,
        approval=approval,
        commands=commands,
    )

    async def command(terminal: "Terminal") -> int:
        order = order_for(
            task,
            file=file,
            checks=check or (),
            cases=case or (),
            targets=target or (),
            criteria=criteria or (),
            context=context or (),
            ask=ask,
            allow_test_changes=allow_test_changes,
            settings=settings,
        )
        order = replace(order, model=running.model_function(model_function))
        handle = terminal.engine.start(terminal.root, order)
        return await running.see_through(terminal, handle, running.Output(apply, json))

    _carry_out(command)


@app.command()
def resume(
    task: Latest = None,
    max_attempts: MaxAttempts = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    follow_up: Annotated[str | None, Option(metavar="TEXT", help="Tell it what next.")] = None,
    commands: Commands = None,
    model_function: ModelFunction = None,
    apply: Apply = False,
    json: Json = False,
) -> None:
    """Bring a task back. Its hunks are checked against your files, and unfinished work goes on."""
    from assay.cli import running

    settings = _given(
        max_attempts=max_attempts,
        max_steps=max_steps,
        max_tokens=max_tokens,
        max_cost=max_cost,
        commands=commands,
    )

    async def command(terminal: "Terminal") -> int:
        model = running.model_function(model_function)
        handle = await terminal.open(task)
        await handle.resume(settings, model)
        if follow_up is not None:
            handle.follow_up(follow_up)
        return await running.see_through(terminal, handle, running.Output(apply, json))

    _carry_out(command)


@app.command()
def check(check: Checks = None, json: Json = False) -> None:
    """Run the checks on your files as they are. They run isolated, with no model."""
    from assay.cli import running

    _carry_out(lambda terminal: running.check(terminal, check or (), json))


@app.command()
def trust(yes: Yes = False) -> None:
    """Show the project's commands, and trust them."""
    from assay.cli import setup

    _carry_out(lambda terminal: setup.trust(terminal, yes))


@app.command()
def tasks(json: Json = False) -> None:
    """List this workspace's tasks, newest first."""
    from assay.cli import past

    _carry_out(lambda terminal: past.tasks(terminal, json))


@app.command()
def show(task: Latest = None, json: Json = False) -> None:
    """Print a task's diff, plan and report."""
    from assay.cli import past

    _carry_out(lambda terminal: past.show(terminal, task, json))


@app.command()
def transcript(task: Latest = None) -> None:
    """Print a task's whole conversation."""
    from assay.cli import past

    _carry_out(lambda terminal: past.transcript(terminal, task))


@app.command()
def apply(
    task: Latest = None,
    force: Annotated[
        bool, Option("--force", help="Write them even if they no longer pass.")
    ] = False,
) -> None:
    """Write a task's pending hunks to your files: all of them or none."""
    from assay.cli import past

    _carry_out(lambda terminal: past.apply(terminal, task, force))


@app.command()
def agree(task: Latest = None, yes: Yes = False) -> None:
    """Show the changes to tests that a pass depends on, and agree to them."""
    from assay.cli import past

    _carry_out(lambda terminal: past.agree(terminal, task, yes))


@app.command()
def undo(task: Latest = None) -> None:
    """Take a task's changes back out of your files, and leave your own."""
    from assay.cli import past

    _carry_out(lambda terminal: past.undo(terminal, task))


@app.command()
def commit(
    task: Latest = None,
    branch: Annotated[str | None, Option(metavar="NAME", help="Commit on a new branch.")] = None,
    message: Annotated[str | None, Option("--message", "-m", help="The subject line.")] = None,
) -> None:
    """Commit a task's changes, and none of your other work. The message has the verdict."""
    from assay.cli import past

    _carry_out(lambda terminal: past.commit(terminal, task, branch, message))


@app.command()
def init(
    linters: Annotated[
        bool | None,
        Option(help="Add the project's linters, formatters and type checkers, without asking."),
    ] = None,
) -> None:
    """Write a starting assay.toml, with the checks that Assay detects."""
    from assay.cli import setup

    _carry_out(lambda terminal: setup.init(terminal, linters))


@app.command()
def doctor(
    request: Annotated[
        bool, Option("--request", help="Send one small request, to prove the key and the model.")
    ] = False,
) -> None:
    """Explain the set-up, and what to do about each problem."""
    from assay.cli import setup

    _carry_out(lambda terminal: setup.doctor(terminal, request))


@app.command()
def demo(
    live: Annotated[bool, Option("--live", help="Use the configured model.")] = False,
    keep: Annotated[bool, Option("--keep", help="Leave the project, to try an editor on.")] = False,
) -> None:
    """Watch Assay fix a bug in a small project. It needs no key."""
    from assay.cli import demo

    raise typer.Exit(demo.demo(live=live, keep=keep))


@app.command()
def mcp(
    check: Checks = None,
    case: Cases = None,
    file: Annotated[Path | None, Option(metavar="TASK.toml", help="A task file.")] = None,
    root: Annotated[
        Path | None, Option(metavar="DIR", help="The project, if not the current folder's.")
    ] = None,
) -> None:
    """Serve the tools over MCP, on stdio. Another agent can then edit a draft and test it."""
    from assay.mcp.stdio import serve

    serve(root, file, check or (), case or ())


@app.command()
def serve(stdio: Annotated[bool, Option("--stdio", help="Accepted and ignored.")] = False) -> None:
    """Run the language server, on stdio."""
    from assay.lsp.stdio import serve

    serve()
