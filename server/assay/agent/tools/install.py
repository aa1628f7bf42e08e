"""Installing the draft's dependencies, for that draft alone."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import replace

from assay.agent import prompts
from assay.agent.commands import run_on_draft
from assay.agent.denylist import denying_rule
from assay.agent.tool import Effect, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.config.settings import Check, CommandLine, format_command
from assay.core.errors import AssayError
from assay.core.text import one_line, printable
from assay.ecosystems.packages.registry import install_command, install_env, is_manifest
from assay.sandbox.command import Command
from assay.sandbox.policy.policy import Policy
from assay.sandbox.result import Execution
from assay.store.trust import Trust
from assay.system.storage import using
from assay.task.events import QuestionKind
from assay.verdicts.change import Change
from assay.verdicts.manifests import requested_packages
from assay.verdicts.requirements import Requirements
from assay.workspace.installed import Installed

_SECONDS = 900
_SHOWN_LINES = 30
_OUTPUT_CHARS = 1500
"""How much the model gets of what a successful install printed."""
_TITLE = "Install this draft's dependencies, with the network? Your environment stays as it is."
_UNKNOWN = (
    "It was not run: no install command is known for this project. The user can set `install` in "
    "assay.toml. Do without the package, or say in your summary what to install."
)
_DONE = "Installed. From now on this draft's checks and commands have these packages."
_NO_LAYER = (
    "It succeeded, but changed nothing in the project's environment. Either all was there already, "
    "or it installs outside the project and its virtualenv, where nothing lasts."
)
_NO_LOGIN = re.compile(r"\bE?40[13]\b.*(?:nauthori|orbidden)|ENEEDAUTH|\bE40[13]\b|User for ")
_LOGIN_HIDDEN = (
    " The sandbox hides the logins in the home folder. Give the registry's token in an environment "
    "variable, or name its file in a check's `readable`."
)


def _checks(bench: Workbench) -> tuple[Check, ...]:
    return (bench.task.setup.requirements or Requirements()).checks


async def _command(bench: Workbench) -> CommandLine | None:
    if bench.settings.commands == "never":
        return None
    root = bench.task.live.workspace.root
    return await asyncio.to_thread(install_command, root, bench.settings, _checks(bench))


async def _usable(bench: Workbench) -> bool:
    trust, command = Trust(bench.task.live.workspace.root), await _command(bench)
    if not command or denying_rule(format_command(command), bench.settings.deny_commands):
        return False
    return QuestionKind.COMMAND in bench.askable or trust.allows_install(command)


@tool(
    Effect.EDITS,
    "Installing the dependencies",
    "Install what the draft's manifest lists, for this draft alone. First add every package that "
    "you need to the manifest, then call this once: it asks the user. It updates the lock file, "
    "so do not edit that. A package that run_command installs does not last.",
    usable=_usable,
)
async def install_dependencies(bench: Workbench) -> ToolOutcome:
    live = bench.task.live
    if not (command := await _command(bench)):
        raise AssayError(_UNKNOWN)
    if rule := denying_rule(format_command(command), bench.settings.deny_commands):
        raise AssayError(f"It was not run: `{rule}` is on the denylist, whoever approves.")
    requirements = bench.task.setup.requirements or Requirements()
    change = await asyncio.to_thread(Change, requirements, await live.view())
    await _require_approval(bench, command, change)
    readable = tuple(dict.fromkeys(path for check in _checks(bench) for path in check.readable))
    to_run = Command(
        command,
        _SECONDS,
        env=await asyncio.to_thread(install_env, live.workspace.root),
        policy=Policy(network=True, readable=readable),
        capture_changes=True,
        installs=True,
    )
    execution, notes = await run_on_draft(bench, to_run)
    output = bench.secrets.redact(execution.output)
    if execution.exit_code != 0:
        why = await _why_it_failed(execution)
        bench.task.warn(f"{_failed(command)} {why}")
        said = f"{_failed(command)} {why} Nothing was installed or changed."
        return ToolOutcome(f"{said}\n{prompts.data(output, bench.room)}", is_error=True)
    await _adopt(bench, execution.installed, change)
    bench.task.warnings = tuple(w for w in bench.task.warnings if _failed(command) not in w)
    said = _DONE if execution.installed else _NO_LAYER
    return ToolOutcome("\n".join([said, prompts.data(output, _OUTPUT_CHARS), *notes]))


async def _require_approval(bench: Workbench, command: CommandLine, change: Change) -> None:
    trust = Trust(bench.task.live.workspace.root)
    if trust.allows_install(command):
        return
    lines = list(_manifest_changes(change))
    if more := lines[_SHOWN_LINES:]:
        lines[_SHOWN_LINES:] = [f"… and {len(more)} more lines, which are in the hunks."]
    detail = bench.secrets.redact("\n".join([format_command(command), *lines]))
    answer = await bench.ask(QuestionKind.COMMAND, _TITLE, printable(detail))
    if answer is None:
        raise AssayError(prompts.NOBODY_TO_ASK)
    if not answer.approve:
        raise AssayError(prompts.declined(answer))
    if answer.remember:
        trust.allow_install(command)


def _manifest_changes(change: Change) -> Iterator[str]:
    """The user sees what would be fetched, and any script that would run."""
    for hunk in change.hunks:
        if is_manifest(hunk.path):
            old, new = ([line.strip() for line in side] for side in (hunk.old, hunk.new))
            yield from (f"{hunk.path}: - {line}" for line in old if line and line not in new)
            yield from (f"{hunk.path}: + {line}" for line in new if line and line not in old)


def _failed(command: CommandLine) -> str:
    return f"`{one_line(format_command(command))}` failed on the draft."


async def _why_it_failed(execution: Execution) -> str:
    if execution.exit_code is None:
        return f"It was stopped after {_SECONDS // 60} minutes."
    said, observed = f"It exited with status {execution.exit_code}.", execution.observed
    if _NO_LOGIN.search(execution.output):
        return said + _LOGIN_HIDDEN
    if observed and (
        why := await asyncio.to_thread(observed.denial, execution.output, failed=True)
    ):
        return f"{said} {why.cause}."
    return said


async def _adopt(bench: Workbench, layer: Installed | None, change: Change) -> None:
    """Each install starts from the user's environment, so its layer replaces the last."""
    live = bench.task.live
    if layer is not None:
        manifests = tuple(sorted(filter(is_manifest, change.paths)))
        requested = await asyncio.to_thread(requested_packages, change)
        layer = replace(layer, manifests=manifests, requested=requested)
        with using(layer.folder):
            layer.save()
    await live.set_installed(layer)
    bench.task.draft_changed()
    await bench.save()
