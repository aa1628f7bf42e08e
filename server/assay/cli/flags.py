"""The arguments and options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    pass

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
    bool, Option("--allow-test-changes", help="Allow a pass that depends on changed tests.")
]
Evidence = Annotated[
    bool, Option("--evidence", help="After a pass, find out which tests need each hunk.")
]
SecondOpinion = Annotated[
    bool | None,
    Option(
        "--second-opinion/--no-second-opinion",
        help="After a pass, have a new conversation write tests of the task, and run them.",
    ),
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
Model = Annotated[str | None, Option(metavar="NAME", help="The model for this task, from now on.")]
Images = Annotated[
    list[Path] | None, Option("--image", metavar="PATH", help="An image to send to the model.")
]
ModelFunction = Annotated[
    str | None, Option(metavar="MODULE:FUNCTION", help="Use a Python function as the model.")
]


def given_settings(flags: Mapping[str, object]) -> dict[str, object]:
    """The flags that were given and are named after a setting."""
    from assay.config.settings import Settings

    return {key: flags[key] for key in Settings.__annotations__ if flags.get(key) is not None}
