"""Running a detected check once, to learn whether it can start and what it lacks if not."""

import asyncio
import math
import re
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from assay.config.settings import Check, Settings, format_command
from assay.core.text import one_line
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.commands import CheckCommands
from assay.ecosystems.linting import is_linter
from assay.ecosystems.registry import ECOSYSTEMS, RUNNERS
from assay.engine.project import Project
from assay.sandbox.command import CommandNotFoundError
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.view import View

_NO_PROGRAM = re.compile(
    r"`([^`]+)` was not found|(?m:([\w.+-]+): (?:command )?not found$)"
    r"|'([\w.+-]+)' is not recognized|(?m:^g?make\S*: ([\w.+-]+): No such file)"
)
_NO_PACKAGE = re.compile(
    r"No module named '?([\w.]+)|Cannot find (?:module|package) '([@\w][^']*)'"
    r'|(?:Failed to resolve import|Could not resolve) "([@\w][^"]*)"'
    r"|no matching package named `(\S+)`"
    r"|failed to (?:get|download) `([\w-]+)|(?m:^(?:go: |\S+: )(\S+)@v\S+: )"
    r"|missing go.sum entry for module providing package (\S+)"
)
_NO_FILE = re.compile(r"(?i)cannot find (?:module|package)|(?:failed to|could not) resolve|ENOENT")
_NO_SERVICE = re.compile(r"(?i)connection refused|ECONNREFUSED|could not translate host name")
_PORT = re.compile(r"(?i)(?:\bport |localhost:|127\.0\.0\.1:|::1\]?:)(\d{2,5})\b")
_SERVICES = {"5432": "PostgreSQL", "3306": "MySQL", "6379": "Redis", "27017": "MongoDB"}
_PRIVATE_SERVERS = {
    "6379": "redis-server --port 6379 --save '' --daemonize yes"
    " && for _ in $(seq 100); do redis-cli ping && break; sleep 0.05; done"
}
"""By port, the servers that tests can use as soon as they start, with no account and no schema."""
_TOOLS = ("node", "npx", "bunx", "python", "make", "docker")
"""Programs that no project's own packages bring."""
_NO_BROWSER = "playwright install"
_ERROR = re.compile(
    r"(?im)^(?!(?:npm )?warn).{0,200}\b(?:\w*error|fatal|cannot|failed|no tests? )\b.*"
)
_MARGIN = 3
"""A check's time limit is at least this many times what it took."""


class Trial(NamedTuple):
    check: Check
    """As it should be written down."""
    account: str
    """What happened, and what to do about it if that was a failure."""
    starts: bool = True
    without_setup: Check | None = None
    """The check with the build that failed, if `check` had to do without it."""
    port: str | None = None
    """That of a server which its tests could not reach."""
    blocked: str | None = None
    """What the sandbox stopped, if `network` would allow it."""
    lacks_file: bool = False
    """Whether it failed to find a file or a module, which a build might make."""


Permit = Callable[[Check, str], Awaitable[bool]]
"""Asks whether a check may have the network, given what was blocked."""


async def try_check(project: Project, settings: Settings, check: Check, permit: Permit) -> Trial:
    """Run `check` on the user's files. Raises SetupError if nothing can run here.

    Tests that load their package's build get it in the setup. Those that need a server get one of
    their own where that is enough, or else the user's if `permit` agrees.
    """
    redact = (await project.known_secrets(settings)).redact
    attempt = partial(_try, project, settings, redact=redact)
    trial = await attempt(check)
    if trial.lacks_file and (build := await asyncio.to_thread(_own_build, project.root, check)):
        built = await attempt(_with_step(check, build))
        if built.starts and not built.lacks_file:
            trial, check = built, built.check
    if (server := _PRIVATE_SERVERS.get(trial.port or "")) and shutil.which(server.split()[0]):
        served = await attempt(_with_step(check, server))
        if served.starts and not served.port:
            trial, check = served, served.check
    if trial.blocked and await permit(check, trial.blocked):
        trial = await attempt(check := replace(check, network=True))
    if check.setup and not trial.starts and not trial.port:
        plain = await attempt(replace(check, setup=None))
        if plain.starts:
            account = f"{plain.account}, but only without its build. {trial.account}"
            return plain._replace(account=account, without_setup=check)
    return trial


def _with_step(check: Check, step: str) -> Check:
    return replace(
        check, setup=" && ".join(filter(None, [format_command(check.setup or ""), step]))
    )


def _own_build(root: Path, check: Check) -> str | None:
    builds = (each.packaging.own_build(root, check.cwd) for each in ECOSYSTEMS if each.packaging)
    return next(filter(None, builds), None)


async def _try(
    project: Project, settings: Settings, check: Check, redact: Callable[[str], str]
) -> Trial:
    verifier = project.verifier(Requirements(checks=(check,)), settings)
    try:
        verdict = await verifier.check(View(project.workspace), fresh=True)
    except CommandNotFoundError as error:
        lack = await asyncio.to_thread(_lack, project.root, check, str(error))
        return Trial(check, lack or str(error), starts=False)
    finally:
        await verifier.close()
    result = verdict.checks[0]
    trial = await asyncio.to_thread(_read, project.root, check, result)
    if not verdict.repairable and not verdict.is_void:
        trial = Trial(check, verdict.reason, starts=False)
    denial = result.denial
    blocked = denial.cause if denial and denial.setting == "network" else None
    lacks_file = bool(result.failures and _NO_FILE.search(_said(result)))
    return trial._replace(
        account=redact(trial.account), port=_port(result), blocked=blocked, lacks_file=lacks_file
    )


def _read(root: Path, check: Check, result: CheckResult) -> Trial:
    if (needed := 60 * math.ceil(_MARGIN * result.seconds / 60)) > check.timeout:
        check = replace(check, timeout=needed)
    account = f"{result.summary} in {result.seconds:.1f} s"
    if not result.failures:
        return Trial(check, account)
    lack = _lack(root, check, _said(result)) or _blocked(check, result)
    some_pass = TestStatus.PASSED in result.tests.values() or " passed" in result.summary
    if lack:
        return Trial(check, f"{account}. {lack}" if some_pass else lack, starts=some_pass)
    if result.status is CheckStatus.TIMEOUT:
        return Trial(check, f"{result.summary}, so its `timeout` was raised")
    # What fails in the project's own files is for a task to fix.
    is_own = any(f.path and not f.test.holds_all for f in result.failures)
    calls = CheckCommands(root, [check]).calls
    is_runner = any(runner.is_started_by(call) for call in calls for runner in RUNNERS)
    if is_own and is_runner and not result.tests and any(map(is_linter, calls)):
        remedy = "Fix those, or give each tool a check of its own."
        return Trial(check, f"{account}, which kept its tests from running. {remedy}")
    if is_own or some_pass or not (is_runner or result.tests or check.setup):
        return Trial(check, account)
    first = result.failures[0]
    named = first.message if result.tests else next(iter(_ERROR.findall(result.output)), "")
    cause = one_line(named or result.output.strip().rpartition("\n")[2] or first.message, 300)
    remedy = f"Run `{format_command(check.run)}`{_where(check)} to see why."
    return Trial(check, f"No test ran: {cause.rstrip('.')}. {remedy}", starts=False)


def _lack(root: Path, check: Check, said: str) -> str | None:
    """The program or package that `said` shows to be missing, and how to get it."""
    folder, install = root / check.cwd, _install_command(root, check)
    remedy = f"Run `{install}`{_where(check)}." if install else "Install it."
    if _NO_BROWSER in said:
        return f"Playwright's browsers are missing. Run `npx playwright install`{_where(check)}."
    if found := _NO_PROGRAM.search(said):
        program = "".join(found.groups(""))
        is_tool = install is None or program in (install.split()[0], *_TOOLS)
        return f"`{program}` is not installed. " + (
            "Install it, or add it to PATH." if is_tool else remedy
        )
    for found in _NO_PACKAGE.finditer(said):
        name = (
            "".join(found.groups("")).partition(".")[0] if found[1] else "".join(found.groups(""))
        )
        is_runner = any(name == runner.name for runner in RUNNERS)
        # With no manifest, it may be the module that the tests were written for.
        if is_runner or (install and not (folder / name).exists()):
            return f"The package {name} is not installed. {remedy}"
    return None


def _said(result: CheckResult) -> str:
    return "\n".join([*(f"{f.message}\n{f.detail}" for f in result.failures), result.output])


def _needs_server(result: CheckResult) -> bool:
    was_refused = result.failures and _NO_SERVICE.search(_said(result))
    return bool(was_refused or (result.denial and "your server" in result.denial.cause))


def _port(result: CheckResult) -> str | None:
    found = _PORT.search(f"{result.denial.cause if result.denial else ''}\n{_said(result)}")
    return found[1] if found and _needs_server(result) else None


def _blocked(check: Check, result: CheckResult) -> str | None:
    if not _needs_server(result):
        return result.denial.line(check.name) if result.denial else None
    port = _port(result)
    server = f"{_SERVICES.get(port, 'a server')} on port {port}" if port else "a server"
    if check.network:
        return f"Its tests need {server}, which refused them. Start it."
    return (
        f"Its tests need {server}. Start one for each run in the check's `setup`, or start "
        "your own and set `network = true` on the check."
    )


def _install_command(root: Path, check: Check) -> str | None:
    """That of the check's own language, where a folder has the manifests of several."""
    folder, command = root / check.cwd, format_command(check.run)
    present = [each for each in ECOSYSTEMS if each.packaging and each.packaging.is_in(folder)]
    own = [
        each
        for each in present
        if any(re.search(r.in_makefile or rf"\b{r.name}\b", command) for r in each.runners)
    ]
    packaging = next((each.packaging for each in (*own, *present)), None)
    return packaging.install(root, folder) if packaging else None


def _where(check: Check) -> str:
    return "" if check.cwd == "." else f" in {check.cwd}"
