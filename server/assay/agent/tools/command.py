"""Running the model's own shell command, where the user allows it."""

import asyncio
import os

from assay.agent import prompts, skills
from assay.agent.command_setup import for_the_question, lending_check, model_command
from assay.agent.commands import run_on_draft
from assay.agent.denylist import denying_rule
from assay.agent.tool import Effect, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.sandbox.policy.policy import Policy
from assay.task.events import QuestionKind, ToolStatus
from assay.verdicts.requirements import Requirements

_REMEDIES = {
    True: "If the task needs that, call run_command again with network set to true.",
    False: "A command cannot have that lifted, so find another way or tell the user.",
}
"""By whether it was the network that the sandbox denied."""


async def require_approval(
    bench: Workbench, title: str, command: str, *, on_draft: bool, if_nobody: str = ""
) -> None:
    """Only what runs `on_draft` can be isolated. `if_nobody` is a warning for the user."""
    trust = bench.approvals()
    # With step approval, the user has just been shown this very command.
    approved = bench.settings.approval == "steps" or trust.remembers(command)
    if approved or (on_draft and await _needs_no_approval(bench)):
        return
    confined = on_draft and await bench.isolation.confines()
    answer = await bench.ask(QuestionKind.COMMAND, title, command, isolated=confined)
    if answer is None:
        if if_nobody:
            bench.task.warn(if_nobody)
        raise AssayError(prompts.NOBODY_TO_ASK)
    if not answer.approve:
        raise AssayError(prompts.declined(answer))
    if answer.isolated and confined:
        trust.allow_isolated()
    elif answer.remember:
        trust.remember(command)


async def _require_network(bench: Workbench, command: str, note: str) -> None:
    """Ask the user to allow the network. No setting or earlier answer replaces this question."""
    title = "Run this command with the network? It can reach the internet and your own servers."
    answer = await bench.ask(QuestionKind.COMMAND, title + note, f"[with the network] {command}")
    if answer is None:
        raise AssayError(prompts.NOBODY_TO_ASK)
    if not answer.approve:
        raise AssayError(prompts.declined(answer))


async def _needs_no_approval(bench: Workbench) -> bool:
    """Whether the user lets every isolated command run, and this one would be isolated."""
    trust = bench.approvals()
    allowed = bench.settings.commands == "isolated" or trust.allows_isolated()
    return allowed and await bench.isolation.confines()


async def _usable(bench: Workbench) -> bool:
    if bench.settings.commands == "never":
        return False
    remembered = bench.approvals().remembered
    return (
        QuestionKind.COMMAND in bench.askable
        or bool(remembered())
        or await _needs_no_approval(bench)
    )


@tool(
    Effect.RUNS,
    "Running {command}",
    f"Run a {'cmd.exe' if os.name == 'nt' else 'POSIX sh'} command on the draft, in isolation. "
    "It may need the user's approval. Files that it changes become hunks. Use the other tools "
    "where they will do. Set network only if it must reach a server: that always asks the user. "
    "If a check has a setup, the command gets it too; setup can name another check, or none.",
    usable=_usable,
    exact=True,
)
async def run_command(
    bench: Workbench, command: str, network: bool = False, setup: str = ""
) -> ToolOutcome:
    if bench.settings.commands == "never":
        raise AssayError("It was not run: the user allows no commands. Use the other tools.")
    if rule := denying_rule(command, bench.settings.deny_commands):
        raise AssayError(f"It was not run: `{rule}` is on the denylist, whoever approves.")
    checks = (bench.task.setup.requirements or Requirements()).checks
    unasked = not network and await _needs_no_approval(bench)
    lender = lending_check(checks, setup, network=network, unasked=unasked)
    if network:
        await _require_network(bench, command, for_the_question(lender))
    else:
        title = f"Run this command on the draft?{for_the_question(lender)}"
        await require_approval(bench, title, command, on_draft=True)
    policy = Policy(network, readable=await skills.folders_in_use(bench))
    to_run = model_command(command, policy, checks, lender)
    # A command may help the survey, but it is no way to edit before planning.
    execution, notes = await run_on_draft(bench, to_run, only=None if bench.task.work.plan else ())
    if execution.changed and not bench.task.work.plan:
        notes.append(prompts.PLAN_FIRST)
    status = f"The command exited with status {execution.exit_code}."
    if execution.exit_code is None:
        status = "The command was stopped at its time limit."
    if execution.setup_failure:
        status = f"The command did not run, because the {execution.setup_failure}."
    elif execution.steps and execution.steps.setup:
        said = prompts.data(bench.secrets.redact(execution.steps.setup_output), bench.room // 4)
        notes.append(f"It ran although the setup had failed, with this output:\n{said}")
    if trouble := execution.teardown_failure:
        bench.task.warn(bench.secrets.redact(f"After the model's command, the {trouble}"))
    failed, observed = execution.exit_code != 0, execution.observed
    if observed and (
        denial := await asyncio.to_thread(observed.denial, execution.output, failed=failed)
    ):
        bench.task.warn(f"{denial.cause}, in the model's command `{one_line(command)}`.")
        notes.append(f"{denial.cause}. {_REMEDIES[denial.setting == 'network']}")
    output = prompts.data(bench.secrets.redact(execution.output), bench.room)
    return ToolOutcome(
        "\n".join([status, output, *notes, *filter(None, [execution.doubt])]),
        status=ToolStatus.FAILED if failed else ToolStatus.OK,
        note="timed out" if execution.exit_code is None else f"exit status {execution.exit_code}",
    )
