"""The `assay` program: its commands, in the order in which `--help` lists them."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from assay.cli.commands import changes, checks, project, tasks
from assay.cli.flags import Cases, Checks, TaskFile
from assay.version import __version__

if TYPE_CHECKING:
    pass

app = typer.Typer(
    help="A coding agent whose edits are tested before they touch your files.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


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


def _add(function: Callable[..., Awaitable[int | None]]) -> None:
    """Add a command. Its flags are the parameters of `function` after the first, the terminal."""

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


_add(tasks.run)
_add(tasks.resume)
_add(checks.check)
_add(checks.verify)
_add(project.hook)
_add(project.trust)
_add(tasks.tasks)
_add(tasks.show)
_add(tasks.transcript)
_add(changes.apply)
_add(changes.install)
_add(changes.agree)
_add(changes.undo)
_add(tasks.rewind)
_add(tasks.unreject)
_add(changes.commit)
_add(project.init)
_add(project.doctor)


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
