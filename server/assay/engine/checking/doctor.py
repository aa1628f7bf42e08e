"""Whether a project is ready for a task: its settings, model, checks, trust and isolation."""

import asyncio
import shutil
from collections.abc import AsyncIterator

from assay.agent.external import known
from assay.config.load import LoadedSettings, user_file
from assay.config.settings import Settings
from assay.core.errors import AssayError
from assay.ecosystems.linters import offers
from assay.engine.project import Project, describe_checks
from assay.models.connect import check_credentials, key_advice, ping
from assay.sandbox.advice import on_enforcement
from assay.sandbox.missing import require_programs
from assay.store.trust import Trust
from assay.system.folders import cache_folder, state_folder
from assay.system.storage import require_room


async def check_setup(
    project: Project, request: bool
) -> AsyncIterator[tuple[str, bool | None, str]]:
    """Yields each subject, its state (True is fine, False a problem, None a note) and details."""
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
    async for finding in _driver(settings, request):
        yield finding
    for line, check in zip(describe_checks(settings.checks), settings.checks, strict=True):
        try:
            await asyncio.to_thread(require_programs, project.root, [check])
            shown = project.secrets(settings).redact(line)
            yield "checks", True, shown + ("" if loaded.checks_configured else " (detected)")
        except AssayError as error:
            yield "checks", False, str(error)
    if not settings.checks:
        yield "checks", False, "There are none, so nothing can pass. Run `assay init` and add one."
    elif untrusted := Trust(project.root).untrusted(settings.checks):
        names = ", ".join(check.name for check in untrusted)
        yield "trust", False, f"Not trusted: {names}. Run `assay trust`."
    else:
        yield "trust", True, "Every check is trusted."
    for line in await asyncio.to_thread(_unused_linters, project, loaded):
        yield "linters", None, line
    try:
        isolation = project.isolation(settings)
        yield "isolation", True, f"{await isolation.method()}: {await isolation.explain()}"
        enforcement = await isolation.enforcement()
        yield "sandbox", None if enforcement.gaps else True, on_enforcement(enforcement)
    except AssayError as error:
        yield "isolation", False, str(error)
    for folder in (state_folder(), cache_folder()):
        try:
            await asyncio.to_thread(require_room, folder)
        except AssayError as error:
            yield "storage", False, str(error)
    git = shutil.which("git")
    yield "git", bool(git), git or "git is not on PATH. Install it."


def _unused_linters(project: Project, loaded: LoadedSettings) -> list[str]:
    found = [offer for offer in offers(project.root, loaded.settings.checks) if not offer.run_by]
    lines = [
        f"{line}. First {offer.lacks}." if offer.lacks else line
        for offer, line in zip(found, describe_checks(offer.check for offer in found), strict=True)
    ]
    how = "Add them under [[checks]]" if loaded.checks_configured else "`assay init` offers them"
    return [f"The project uses these, and no check runs them. {how}.", *lines] if lines else []


def agents() -> list[dict[str, object]]:
    """The agents that `agent` can name, for an editor to offer. It blocks."""
    return [
        {"name": name, "title": each.title, "installed": each.is_installed, "install": each.install}
        for name, each in known.KNOWN.items()
    ]


async def _driver(settings: Settings, request: bool) -> AsyncIterator[tuple[str, bool | None, str]]:
    if settings.agent:
        try:
            agent = await asyncio.to_thread(known.find, settings.agent)
            yield "agent", True, f"{agent.title}, at {agent.command[0]}. It signs in by itself."
        except AssayError as error:
            yield "agent", False, str(error)
    else:
        yield "model", *await _model(settings, request)
        for offer in await asyncio.to_thread(known.offers):
            yield "agent", None, offer
    for name, server in settings.mcp_servers.items():
        if server.command and not shutil.which(server.command[0], path=server.env.get("PATH")):
            yield "mcp", False, f"{name}: {server.command[0]} was not found. Install it."
        else:
            yield "mcp", None, f"{name} is connected when a task starts."


async def _model(settings: Settings, request: bool) -> tuple[bool, str]:
    # A URL may hold a password before its host, and a key in its query.
    address = (settings.base_url or "").rpartition("@")[2].partition("?")[0]
    where = address or f"{settings.provider}'s own API"
    try:
        check_credentials(settings)
        proof = await ping(settings) if request else "No request was sent: --request sends one."
    except AssayError as error:
        return False, f"{settings.model}: {error}"
    advice = "" if request else key_advice(settings)
    return True, f"{settings.model} ({settings.provider}) at {where}. {proof} {advice}".rstrip()
