"""`assay trust`, `assay init` and `assay hook`."""

import asyncio
import json
import textwrap
from dataclasses import replace

from assay.cli.hooks import AGENTS, edit_settings
from assay.cli.keyboard import confirm, someone_is_there
from assay.cli.screen import Screen
from assay.cli.terminal import Terminal
from assay.config.settings import Check
from assay.core.errors import AssayError
from assay.ecosystems.detect import detect
from assay.ecosystems.linters import offers
from assay.engine.project import describe_checks
from assay.store.trust import Trust

_STARTER = """\
# Assay's settings for this project. A task is done only when every check passes on its draft.
# A check also takes: timeout (seconds), cwd, env, paths, junit, fix, and for the sandbox
# network, readable, writable, memory and disk.
"""
_NO_CHECKS = """
# No checks were detected. Describe yours like this:
# [[checks]]
# name = "tests"
# run = "make test"
"""


async def trust(terminal: Terminal, yes: bool) -> None:
    screen, project = terminal.screen, terminal.engine.project(terminal.root)
    checks = (await project.settings()).settings.checks
    if not checks:
        screen.line(f"{project.root} has no checks to trust. `assay init` helps you write one.")
        return
    screen.line(f"Commands from {project.root}:", "bold")
    for line in describe_checks(checks):
        screen.line(f"  {line}")
    must_ask = not yes and Trust(project.root).untrusted(checks)
    if must_ask and not await confirm(screen, "They run the project's code as you. Trust them?"):
        raise AssayError("Nothing was trusted. Answer y, or pass --yes.")
    project.trust(checks)
    screen.line("Trusted. A command that changes will need it again.", "green")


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


async def init(terminal: Terminal, linters: bool | None) -> None:
    """With `linters` unset, a person is asked about each, and a script gets none."""
    screen, file = terminal.screen, terminal.root / "assay.toml"
    shared = terminal.root / "pyproject.toml"
    if shared.is_file() and b"tool.assay" in shared.read_bytes():
        raise AssayError(f"{shared} already has Assay's settings, under [tool.assay]. Edit those.")
    if file.exists():
        raise AssayError(f"{file} already exists. Edit it, or remove it first.")
    checks = {check.name: check for check in await asyncio.to_thread(detect, terminal.root)}
    left = []
    for offer in await asyncio.to_thread(offers, terminal.root, [*checks.values()]):
        if offer.run_by:
            # All that is left to offer is its fix.
            owner = checks[offer.run_by]
            fixing = replace(owner, fix=offer.check.fix)
            if fixing.fix and not owner.fix and await _wanted(screen, fixing, linters):
                checks[owner.name] = fixing
        elif not offer.lacks and await _wanted(screen, offer.check, linters):
            checks[offer.check.name] = offer.check
        else:
            left.append(offer)
    text = "".join(map(_table, checks.values())) or _NO_CHECKS
    for offer in left:
        note = f"\nFirst {offer.lacks}." if offer.lacks else ""
        text += textwrap.indent(note + _table(offer.check), "# ")
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_STARTER + text)
    except OSError as error:
        raise AssayError(f"{file} could not be written: {error.strerror}.") from error
    screen.line(f"Wrote {file}.")
    for line in describe_checks(checks.values()):
        screen.line(f"  {line}")
    if left:
        screen.line("The project also uses these. To turn one on, uncomment it in that file.")
    for offer in left:
        screen.line(f"  {offer.check.name}" + (f" (first {offer.lacks})" if offer.lacks else ""))
    first = "`assay trust`, then " if Trust(terminal.root).untrusted(checks.values()) else ""
    screen.line(f"Run {first}`assay check`." if checks else "Add a check to it.")


async def _wanted(screen: Screen, check: Check, answer: bool | None) -> bool:
    if answer is not None or not someone_is_there():
        return bool(answer)
    return await confirm(screen, f"Use {describe_checks([check])[0]}?")


def _table(check: Check) -> str:
    fix = f"fix = {_toml(check.fix)}\n" if check.fix else ""
    return f"\n[[checks]]\nname = {_toml(check.name)}\nrun = {_toml(check.run)}\n{fix}"


def _toml(value: object) -> str:
    """A string or a list of strings, which JSON and TOML write alike."""
    return json.dumps(value, ensure_ascii=False)
