"""The commands that run tasks and show them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from assay.cli.flags import (
    Agent,
    AllowTestChanges,
    Apply,
    Approval,
    Cases,
    Checks,
    Commands,
    Evidence,
    Images,
    Json,
    Latest,
    MaxAttempts,
    MaxCost,
    MaxSteps,
    MaxTokens,
    Model,
    ModelFunction,
    SecondOpinion,
    Targets,
    TaskFile,
    given_settings,
)

if TYPE_CHECKING:
    from assay.cli.terminal import Terminal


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
    image: Images = None,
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
    model: Model = None,
    agent: Agent = None,
    model_function: ModelFunction = None,
    apply: Apply = False,
    evidence: Evidence = False,
    second_opinion: SecondOpinion = None,
    json: Json = False,
) -> int:
    """Run one task. No file changes unless you accept a hunk or pass --apply."""
    from assay.cli.running import load_function, run_to_end
    from assay.engine.running.request import request_for

    flags = locals()
    request = request_for(
        **flags,
        checks=check,
        cases=case,
        targets=target,
        images=image,
        settings=given_settings(flags),
    )
    request = replace(request, model=load_function(model_function))
    handle = terminal.engine.start(terminal.root, request)
    return await run_to_end(terminal, handle, apply=apply, evidence=evidence, as_json=json)


async def resume(
    terminal: "Terminal",
    task: Latest = None,
    max_attempts: MaxAttempts = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    follow_up: Annotated[str | None, Option(metavar="TEXT", help="Tell it what next.")] = None,
    edit: Annotated[bool, Option("--edit", help="Let a follow-up to --ask change files.")] = False,
    image: Images = None,
    commands: Commands = None,
    model: Model = None,
    agent: Agent = None,
    model_function: ModelFunction = None,
    apply: Apply = False,
    evidence: Evidence = False,
    json: Json = False,
) -> int:
    """Bring a task back. Its hunks are checked against your files, and unfinished work goes on."""
    from assay.cli.running import load_function, run_to_end
    from assay.engine.running.request import read_images

    function, images = load_function(model_function), read_images(image)
    handle = await terminal.open(task)
    await handle.resume(given_settings(locals()), function)
    if follow_up is not None or images:
        handle.follow_up(follow_up or "", images=images, edit=edit)
    return await run_to_end(terminal, handle, apply=apply, evidence=evidence, as_json=json)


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


async def show(terminal: "Terminal", task: Latest = None, json: Json = False) -> None:
    """Print a task's diff, plan and report."""
    handle = await terminal.open(task)
    await handle.measure()
    if json:
        terminal.screen.json((await handle.result()).as_dict())
    else:
        terminal.screen.task(handle.state)


async def transcript(terminal: "Terminal", task: Latest = None) -> None:
    """Print a task's whole conversation."""
    from assay.engine.reports.conversation import conversation

    events = await terminal.engine.transcript(terminal.root, task)
    terminal.screen.line(conversation(events).rstrip())


async def rewind(
    terminal: "Terminal",
    task: Latest = None,
    to: Annotated[
        int | None, Option("--to", "--seq", metavar="SEQ", help="The moment, from the list.")
    ] = None,
    json: Json = False,
) -> int:
    """Take a task's draft and conversation back to an earlier moment, or list those moments."""
    from assay.cli.running import run_to_end
    from assay.engine.reports.moments import as_moments

    handle = await terminal.open(task)
    if to is None:
        moments = as_moments(handle.rewind_points)
        if json:
            terminal.screen.json(moments)
        else:
            terminal.screen.moments(handle.id, moments)
        return 0
    await handle.rewind(to)
    back = handle.rewind_points[-1]
    terminal.screen.note(f"{back.text} `assay rewind {handle.id} --to {back.seq}` undoes that.")
    await run_to_end(terminal, handle, as_json=json)
    return 0


async def unreject(terminal: "Terminal", task: Latest = None, json: Json = False) -> int:
    """Bring back the hunks that you last rejected, and check the draft again."""
    from assay.cli.running import run_to_end

    handle = await terminal.open(task)
    await handle.unreject()
    await run_to_end(terminal, handle, as_json=json)
    return 0
