"""`trust`, `init` and `doctor`."""

import asyncio
import json
import shutil
from collections.abc import AsyncIterator

from assay.cli import keyboard
from assay.cli.terminal import REFUSED, Terminal
from assay.config.load import user_file
from assay.config.settings import Settings
from assay.engine.project import Project, describe_checks
from assay.errors import AssayError
from assay.models.connect import check_credentials
from assay.runners.detect import detect
from assay.sandbox.preflight import require_programs
from assay.store.trust import Trust

_STARTER = """\
# Assay's settings for this project. A task is done only when every check passes on its draft.
# A check also takes: timeout (seconds), cwd, env, network, paths, junit and fix.
"""
_NO_CHECKS = """
# No checks were detected. Describe yours like this:
# [[checks]]
# name = "tests"
# run = "make test"
"""


async def trust(terminal: Terminal, yes: bool) -> int:
    screen, project = terminal.screen, terminal.engine.project(terminal.root)
    checks = (await project.settings()).settings.checks
    if not checks:
        screen.line(f"{project.root} has no checks to trust. `assay init` helps you write one.")
        return 0
    screen.line(f"Commands from {project.root}:", "bold")
    for line in describe_checks(checks):
        screen.line(f"  {line}")
    if not yes and Trust(project.root).untrusted(checks):
        prompt = "They run the project's code as you. Trust them?"
        if await keyboard.choose(screen, prompt, {"y": "yes", "n": "no"}, at_end="n") == "n":
            screen.error("Nothing was trusted. Answer y, or pass --yes.")
            return REFUSED
    project.trust(checks)
    screen.line("Trusted. A command that changes will need it again.", "green")
    return 0


async def init(terminal: Terminal) -> int:
    file = terminal.root / "assay.toml"
    shared = terminal.root / "pyproject.toml"
    if shared.is_file() and b"tool.assay" in shared.read_bytes():
        raise AssayError(f"{shared} already has Assay's settings, under [tool.assay]. Edit those.")
    checks = await asyncio.to_thread(detect, terminal.root)
    tables = [f"\n[[checks]]\nname = {_toml(c.name)}\nrun = {_toml(c.run)}\n" for c in checks]
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_STARTER + ("".join(tables) or _NO_CHECKS))
    except FileExistsError as error:
        raise AssayError(f"{file} already exists. Edit it, or remove it first.") from error
    except OSError as error:
        raise AssayError(f"{file} could not be written: {error.strerror}.") from error
    terminal.screen.line(f"Wrote {file}.")
    for line in describe_checks(checks):
        terminal.screen.line(f"  {line}")
    first = "`assay trust`, then " if Trust(terminal.root).untrusted(checks) else ""
    terminal.screen.line(f"Run {first}`assay check`." if checks else "Add a check to it.")
    return 0


def _toml(value: object) -> str:
    """A string or a list of strings, which JSON and TOML write alike."""
    return json.dumps(value, ensure_ascii=False)


async def doctor(terminal: Terminal) -> int:
    problems = 0
    async for subject, well, finding in _examine(terminal.engine.project(terminal.root)):
        problems += not well
        mark = "ok" if well else "problem"
        terminal.screen.line(f"{mark:<8} {subject:<10} {finding}", "" if well else "red")
    return 1 if problems else 0


async def _examine(project: Project) -> AsyncIterator[tuple[str, bool, str]]:
    yield "root", True, str(project.root)
    try:
        loaded = await project.settings()
    except AssayError as error:
        yield "settings", False, str(error)
        return
    settings = loaded.settings
    yield "settings", True, f"The user's are in {user_file()}."
    for warning in loaded.warnings:
        yield "settings", False, warning
    yield "model", *_model(settings)
    for line, check in zip(describe_checks(settings.checks), settings.checks, strict=True):
        try:
            await asyncio.to_thread(require_programs, project.root, [check])
            yield "checks", True, line + ("" if loaded.checks_configured else " (detected)")
        except AssayError as error:
            yield "checks", False, str(error)
    if not settings.checks:
        yield "checks", False, "There are none, so nothing can pass. Run `assay init` and add one."
    elif untrusted := Trust(project.root).untrusted(settings.checks):
        names = ", ".join(check.name for check in untrusted)
        yield "trust", False, f"Not trusted: {names}. Run `assay trust`."
    else:
        yield "trust", True, "Every check is trusted."
    try:
        isolation = project.isolation(settings)
        yield "isolation", True, f"{await isolation.method()}: {await isolation.explain()}"
    except AssayError as error:
        yield "isolation", False, str(error)
    git = shutil.which("git")
    yield "git", bool(git), git or "git is not on PATH. Install it."


def _model(settings: Settings) -> tuple[bool, str]:
    # A URL may hold a password before its host.
    where = (settings.base_url or "").rpartition("@")[2] or f"{settings.provider}'s own API"
    try:
        check_credentials(settings)
    except AssayError as error:
        return False, f"{settings.model}: {error}"
    return True, f"{settings.model} ({settings.provider}) at {where}. No request was sent."
