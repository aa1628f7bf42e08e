"""`assay trust` and `assay hook`."""

import asyncio

from assay.cli.hooks import AGENTS, edit_settings
from assay.cli.keyboard import confirm
from assay.cli.terminal import Terminal
from assay.config.settings import Check
from assay.core.errors import AssayError
from assay.engine.checking.base_checks import checks_where_branched
from assay.engine.project import describe_checks
from assay.engine.running.new_checks import checks_of
from assay.store.trust import Trust
from assay.workspace.view import View


async def trust(terminal: Terminal, yes: bool) -> None:
    screen, project = terminal.screen, terminal.engine.project(terminal.root)
    settings = (await project.settings()).settings
    own = settings.checks or await _offered_by_last_task(terminal)
    checks = (*own, *await project.others_to_trust(settings))
    if not checks:
        screen.line(f"{project.root} has no checks to trust. `assay init` helps you write one.")
        return
    screen.line(f"Commands from {project.root}:", "bold")
    for line in describe_checks(checks):
        screen.line(f"  {line}")
    if older := await asyncio.to_thread(checks_where_branched, project, settings.checks):
        screen.line("From the default branch, by which `assay verify` judges this one:", "bold")
        for line in describe_checks(older):
            screen.line(f"  {line}")
        checks += older
    must_ask = not yes and Trust(project.root).untrusted(checks)
    if must_ask and not await confirm(screen, "They run the project's code as you. Trust them?"):
        raise AssayError("Nothing was trusted. Answer y, or pass --yes.")
    project.trust(checks)
    screen.line("Trusted. A command that changes will need it again.", "green")


async def _offered_by_last_task(terminal: Terminal) -> tuple[Check, ...]:
    project = terminal.engine.project(terminal.root)
    try:
        task = (await terminal.open(None)).state
    except AssayError:
        return ()
    if checks := await checks_of(project, View(project.workspace, task.draft)):
        terminal.screen.line(f"The project has no checks, but the draft of {task.id} adds some.")
    return checks


async def hook(terminal: Terminal, agent: str, *, wanted: bool, for_user: bool) -> None:
    screen, root = terminal.screen, terminal.root
    file, changed = edit_settings(root, agent, wanted=wanted, for_user=for_user)
    first_step = AGENTS[agent].first_step if wanted else ""
    if not changed:
        screen.line(
            f"{file} {'already has the' if wanted else 'has no such'} hook. {first_step}".strip()
        )
        return
    screen.line(f"Added the hook to {file}." if wanted else f"Took the hook out of {file}.")
    screen.line(first_step or f"It takes effect in the next session of {agent}.")
    checks = (await terminal.engine.project(root).settings()).settings.checks
    if wanted and not for_user and (not checks or Trust(root).untrusted(checks)):
        screen.line(f"First run `assay {'trust' if checks else 'init'}`, so that checks can run.")
