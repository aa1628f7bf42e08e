"""The commands and their flags. Each imports what it needs only when it runs."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from assay.core.errors import AssayError, SetupError
from assay.core.text import count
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
Targets = Annotated[
    list[str] | None, Option(metavar="TEST", help="A failing test that must end up passing.")
]
AllowTestChanges = Annotated[
    bool, Option("--allow-test-changes", help="Believe a pass that depends on changed tests.")
]
Evidence = Annotated[
    bool, Option("--evidence", help="After a pass, find out what vouches for each hunk.")
]
TaskFile = Annotated[Path | None, Option(metavar="TASK.toml", help="A task file.")]
MaxAttempts = Annotated[
    int | None, Option(metavar="N", min=1, help="Runs of the checks at finish.")
]
MaxSteps = Annotated[int | None, Option(metavar="N", min=1, help="Calls to the model.")]
MaxTokens = Annotated[int | None, Option(metavar="N", min=1, help="Input and output together.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="By the model's listed prices.")]
Approval = Annotated[str | None, Option(metavar="MODE", help="hunks, plan or steps.")]
Commands = Annotated[str | None, Option(metavar="MODE", help="ask, never or isolated.")]
Agent = Annotated[
    str | None, Option(metavar="NAME", help="claude, codex, opencode or an ACP agent's command.")
]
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


def _command(function: Callable[..., Awaitable[int | None]]) -> None:
    """Make a command whose flags are the parameters that follow the terminal."""

    def carry_out(**flags: object) -> None:
        from assay.cli.terminal import REFUSED, Terminal

        try:
            Path.cwd()
        except FileNotFoundError:
            typer.echo("The current folder has been deleted. Go to the project's folder.", err=True)
            raise typer.Exit(REFUSED) from None
        raise typer.Exit(Terminal().run(partial(function, **flags)))

    _, *parameters = inspect.signature(function).parameters.values()
    vars(carry_out)["__signature__"] = inspect.Signature(parameters)
    app.command(function.__name__, help=function.__doc__)(carry_out)


def _settings(flags: Mapping[str, object]) -> dict[str, object]:
    """The flags that were given and are named after a setting."""
    from assay.config.settings import Settings

    return {key: flags[key] for key in Settings.__annotations__ if flags.get(key) is not None}


@_command
async def run(
    terminal: "Terminal",
    task: Annotated[str | None, Argument(metavar="TASK", help="What you want done.")] = None,
    check: Checks = None,
    case: Cases = None,
    target: Targets = None,
    allow_test_changes: AllowTestChanges = False,
    ask: Annotated[bool, Option("--ask", help="Only answer a question.")] = False,
    criteria: Annotated[list[str] | None, Option(metavar="TEXT", help="What done means.")] = None,
    context: Annotated[list[str] | None, Option(metavar="TEXT", help="Background.")] = None,
    file: TaskFile = None,
    race: Annotated[
        int | None, Option(metavar="N", help="Write N drafts at once. The first to pass wins.")
    ] = None,
    max_attempts: MaxAttempts = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    approval: Approval = None,
    commands: Commands = None,
    agent: Agent = None,
    model_function: ModelFunction = None,
    apply: Apply = False,
    evidence: Evidence = False,
    json: Json = False,
) -> int:
    """Run one task. No file changes unless you accept a hunk or pass --apply."""
    from assay.cli.running import load_function, see_through
    from assay.engine.running.request import order_for

    flags = locals()
    order = order_for(**flags, checks=check, cases=case, targets=target, settings=_settings(flags))
    order = replace(order, model=load_function(model_function))
    handle = terminal.engine.start(terminal.root, order)
    return await see_through(terminal, handle, apply=apply, evidence=evidence, as_json=json)


@_command
async def resume(
    terminal: "Terminal",
    task: Latest = None,
    max_attempts: MaxAttempts = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    follow_up: Annotated[str | None, Option(metavar="TEXT", help="Tell it what next.")] = None,
    commands: Commands = None,
    agent: Agent = None,
    model_function: ModelFunction = None,
    apply: Apply = False,
    evidence: Evidence = False,
    json: Json = False,
) -> int:
    """Bring a task back. Its hunks are checked against your files, and unfinished work goes on."""
    from assay.cli.running import load_function, see_through

    model, handle = load_function(model_function), await terminal.open(task)
    await handle.resume(_settings(locals()), model)
    if follow_up is not None:
        handle.follow_up(follow_up)
    return await see_through(terminal, handle, apply=apply, evidence=evidence, as_json=json)


@_command
async def check(terminal: "Terminal", check: Checks = None, json: Json = False) -> int:
    """Run the checks on your files as they are. They run isolated, with no model."""
    from assay.cli import running

    return await running.check(terminal, check or (), json)


@_command
async def verify(
    terminal: "Terminal",
    base: Annotated[str, Option(metavar="REF", help="For a branch, its merge base.")] = "HEAD",
    staged: Annotated[bool, Option("--staged", help="Judge the index, not the files.")] = False,
    check: Checks = None,
    target: Targets = None,
    allow_test_changes: AllowTestChanges = False,
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="Exit with 0 if nothing has changed.")
    ] = False,
    evidence: Evidence = False,
    hook: Annotated[
        str | None, Option(metavar="AGENT", help="Be the stop hook of this agent.")
    ] = None,
    github: Annotated[
        bool, Option(envvar="GITHUB_ACTIONS", help="Annotate lines, and write the job's summary.")
    ] = False,
    json: Json = False,
) -> int | None:
    """Judge a change that is already in your files, whoever made it. It needs no model."""
    from assay.cli import hooks, verify_command
    from assay.engine.checking.own_changes import VerifyRequest
    from assay.engine.running.request import standard_for

    requirements = standard_for(checks=check, targets=target, allow_test_changes=allow_test_changes)
    request = VerifyRequest(base, staged, requirements)
    if hook is not None:
        await hooks.answer(terminal, hook, request)
        return None
    return await verify_command.verify(
        terminal,
        request,
        evidence=evidence,
        as_json=json,
        for_github=github,
        allow_empty=allow_empty,
    )


@_command
async def hook(
    terminal: "Terminal",
    action: Literal["install", "remove"],
    agent: Annotated[str, Argument(metavar="AGENT", help="claude, codex, gemini or cursor.")],
    user: Annotated[bool, Option("--user", help="For all of your projects.")] = False,
) -> None:
    """Have another agent's work verified whenever it stops, or no longer."""
    from assay.cli import setup

    await setup.hook(terminal, agent, wanted=action == "install", for_user=user)


@_command
async def trust(terminal: "Terminal", yes: Yes = False) -> None:
    """Show the project's commands, and trust them."""
    from assay.cli import setup

    await setup.trust(terminal, yes)


@_command
async def tasks(terminal: "Terminal", json: Json = False) -> None:
    """List this workspace's tasks, newest first."""
    from assay.engine.journal.saving import past_tasks

    found = await past_tasks(terminal.root)
    if json:
        terminal.screen.json(found)
    elif found:
        terminal.screen.tasks(found)
    else:
        terminal.screen.note(f"There are no tasks in {terminal.root} yet.")


@_command
async def show(terminal: "Terminal", task: Latest = None, json: Json = False) -> None:
    """Print a task's diff, plan and report."""
    handle = await terminal.open(task)
    await handle.measure()
    if json:
        terminal.screen.json((await handle.result()).as_dict())
    else:
        terminal.screen.task(handle.state)


@_command
async def transcript(terminal: "Terminal", task: Latest = None) -> None:
    """Print a task's whole conversation."""
    from assay.engine.reports.conversation import conversation

    events = await terminal.engine.transcript(terminal.root, task)
    terminal.screen.line(conversation(events).rstrip())


@_command
async def apply(
    terminal: "Terminal",
    task: Latest = None,
    force: Annotated[
        bool, Option("--force", help="Write them even if they no longer pass.")
    ] = False,
) -> None:
    """Write a task's pending hunks to your files: all of them or none."""
    from assay.engine.review.applying import Expect

    screen, handle = terminal.screen, await terminal.open(task)
    if not handle.state.draft.hunks:
        raise AssayError(f"Task {handle.id} has no pending hunks, so there is nothing to apply.")
    written = await handle.apply(Expect.ANYTHING if force else Expect.REPORTED)
    screen.line(f"Wrote {count(written, 'hunk')}. `assay undo {handle.id}` takes them out.")
    now = handle.state
    if now.outcome != "passed" or now.stale:
        screen.note(f"Warning: this change has not passed: it is {now.label}.", "yellow")
    if now.needs_agreement:
        screen.note(f"Applying it agreed to no change to tests. `assay agree {now.id}` shows them.")


@_command
async def agree(terminal: "Terminal", task: Latest = None, yes: Yes = False) -> int:
    """Show the changes to tests that a pass depends on, and agree to them."""
    from assay.cli.reviewing import review_tests
    from assay.cli.terminal import exit_status

    handle = await terminal.open(task)
    if not await review_tests(terminal.screen, handle, yes=yes):
        raise AssayError("Nothing was agreed. Answer y, or pass --yes.")
    return exit_status(handle.state.outcome)


@_command
async def undo(terminal: "Terminal", task: Latest = None) -> None:
    """Take a task's changes back out of your files, and leave your own."""
    screen, handle = terminal.screen, await terminal.open(task)
    screen.line(f"Undid the task's changes to {', '.join(await handle.undo())}.")
    screen.line(f"They are pending again: `assay apply {handle.id}` brings them back.")
    try:
        await handle.check_files()
    except SetupError as error:
        screen.note(f"Your files were not checked. {error}", "yellow")


@_command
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
    status = made.verdict.status
    screen.verdict(f"The committed tree: {status.words}. {made.verdict.reason}", status)


@_command
async def init(
    terminal: "Terminal",
    linters: Annotated[
        bool | None,
        Option(help="Add the project's linters, formatters and type checkers, without asking."),
    ] = None,
) -> None:
    """Write a starting assay.toml, with the checks that Assay detects."""
    from assay.cli import setup

    await setup.init(terminal, linters)


@_command
async def doctor(
    terminal: "Terminal",
    request: Annotated[
        bool, Option("--request", help="Send one small request, to prove the key and the model.")
    ] = False,
) -> int:
    """Explain the set-up, and what to do about each problem."""
    from assay.engine.checking.doctor import check_setup

    problems = 0
    async for subject, well, finding in check_setup(
        terminal.engine.project(terminal.root), request
    ):
        problems += well is False
        mark = {True: "ok", False: "problem", None: "note"}[well]
        terminal.screen.line(f"{mark:<8} {subject:<10} {finding}", "red" if well is False else "")
    return 1 if problems else 0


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
    file: TaskFile = None,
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
