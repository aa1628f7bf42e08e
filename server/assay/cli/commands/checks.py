"""The commands that run the checks with no task and no model."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from assay.cli.flags import (
    Agent,
    AllowTestChanges,
    Checks,
    Evidence,
    Json,
    MaxCost,
    MaxSteps,
    MaxTokens,
    Model,
    SecondOpinion,
    Targets,
    given_settings,
)

if TYPE_CHECKING:
    from assay.cli.terminal import Terminal


async def check(terminal: "Terminal", check: Checks = None, json: Json = False) -> int:
    """Run the checks on your files as they are. They run isolated, with no model."""
    from assay.cli import running

    return await running.check(terminal, check or (), json)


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
    allow: Annotated[
        list[str] | None,
        Option(metavar="OUTCOME", help="Also exit with 0 for no_new_failures or unverified."),
    ] = None,
    pre_commit: Annotated[
        bool,
        Option(
            envvar="PRE_COMMIT", help="With no change and no commit under way, check the files."
        ),
    ] = False,
    evidence: Evidence = False,
    second_opinion: SecondOpinion = None,
    task: Annotated[
        str | None, Option(metavar="TEXT", help="What the change is for, for a second opinion.")
    ] = None,
    model: Model = None,
    agent: Agent = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    hook: Annotated[
        str | None, Option(metavar="AGENT", help="Be the stop hook of this agent.")
    ] = None,
    github: Annotated[
        bool, Option(envvar="GITHUB_ACTIONS", help="Annotate lines, and write the job's summary.")
    ] = False,
    json: Json = False,
) -> int | None:
    """Judge a change that is already in your files, whoever made it. No model is needed."""
    from assay.cli import hooks, verify_command
    from assay.engine.checking.own_changes import VerifyRequest
    from assay.engine.running.request import requirements_for

    requirements = requirements_for(
        checks=check, targets=target, allow_test_changes=allow_test_changes
    )
    request = VerifyRequest(base, staged, requirements, given_settings(locals()))
    if second_opinion or task is not None:
        from assay.engine.checking.change_opinion import require_task

        task = require_task(task, "--task")
    if hook is not None:
        await hooks.answer(terminal, hook, request)
        return None
    return await verify_command.verify(
        terminal,
        request,
        evidence=evidence,
        task=task,
        as_json=json,
        for_github=github,
        allow_empty=allow_empty,
        pre_commit=pre_commit,
        checks=check or (),
        allowed=verify_command.allowed_outcomes(allow or ()),
    )
