"""Whether a project is ready for a task: its settings, model, checks, trust and isolation."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from typing import NamedTuple

from assay.agent.external import known
from assay.config.load import LoadedSettings, user_file
from assay.config.settings import Settings
from assay.core.errors import AssayError
from assay.core.remedies import Remedy, RemedyKind
from assay.ecosystems.linters import offers
from assay.engine.project import Project, describe_checks
from assay.language_servers.known import Server
from assay.models.connect import check_credentials, key_advice, ping
from assay.sandbox.advice import on_enforcement
from assay.sandbox.missing import require_programs
from assay.store.trust import Trust
from assay.system.folders import cache_folder, state_folder
from assay.system.storage import require_room

_NO_REQUEST = "No request was sent: --request sends one."


class SetupFinding(NamedTuple):
    subject: str
    ok: bool | None
    """True is fine, False a problem and None a note."""
    text: str
    remedies: tuple[Remedy, ...] = ()


def _problem(subject: str, error: AssayError) -> SetupFinding:
    return SetupFinding(subject, False, str(error), error.remedies)


async def check_setup(project: Project, request: bool) -> AsyncIterator[SetupFinding]:
    """With `request`, one small request proves the key and the model."""
    yield SetupFinding("root", True, str(project.root))
    try:
        loaded = await project.settings()
    except AssayError as error:
        yield _problem("settings", error)
        return
    settings = loaded.settings
    yield SetupFinding("settings", True, f"The user's are in {user_file()}.")
    for warning in loaded.warnings:
        yield SetupFinding("settings", False, warning)
    async for finding in _driver(settings, request):
        yield finding
    for line, check in zip(describe_checks(settings.checks), settings.checks, strict=True):
        try:
            await asyncio.to_thread(require_programs, project.root, [check])
            shown = project.secrets(settings).redact(line)
            yield SetupFinding(
                "checks", True, shown + ("" if loaded.checks_configured else " (detected)")
            )
        except AssayError as error:
            yield _problem("checks", error)
    if not settings.checks:
        add = Remedy(RemedyKind.CHECKS, "Run `assay init` and add one.")
        yield _problem("checks", AssayError("There are none, so nothing can pass.", add))
    elif untrusted := Trust(project.root).untrusted(settings.checks):
        names = ", ".join(check.name for check in untrusted)
        trust = Remedy(RemedyKind.TRUST, "Run `assay trust`.")
        yield _problem("trust", AssayError(f"Not trusted: {names}.", trust))
    else:
        yield SetupFinding("trust", True, "Every check is trusted.")
    async for finding in _other_tools(project, loaded):
        yield finding
    try:
        isolation = project.isolation(settings)
        yield SetupFinding(
            "isolation", True, f"{await isolation.method()}: {await isolation.explain()}"
        )
        enforcement = await isolation.enforcement()
        yield SetupFinding(
            "sandbox", None if enforcement.gaps else True, on_enforcement(enforcement)
        )
    except AssayError as error:
        yield _problem("isolation", error)
    for folder in (state_folder(), cache_folder()):
        try:
            await asyncio.to_thread(require_room, folder)
        except AssayError as error:
            yield _problem("storage", error)
    git = shutil.which("git")
    yield SetupFinding("git", bool(git), git or "git is not on PATH. Install it.")


async def _other_tools(project: Project, loaded: LoadedSettings) -> AsyncIterator[SetupFinding]:
    for line in await asyncio.to_thread(_unused_linters, project, loaded):
        yield SetupFinding("linters", None, line)
    for server in await project.language_servers(loaded.settings):
        yield _language_server(project, server)


def _language_server(project: Project, server: Server) -> SetupFinding:
    if Trust(project.root).untrusted(server.to_trust):
        trust = Remedy(RemedyKind.TRUST, "Run `assay trust` to use it.")
        said = f"The language server {server.name} is not trusted. {trust.advice}"
        return SetupFinding("servers", None, said, (trust,))
    return SetupFinding("servers", True, f"The language server {server.name} starts when needed.")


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


async def _driver(settings: Settings, request: bool) -> AsyncIterator[SetupFinding]:
    if settings.agent:
        try:
            agent = await asyncio.to_thread(known.find, settings.agent)
            yield SetupFinding(
                "agent", True, f"{agent.title}, at {agent.command[0]}. It signs in by itself."
            )
        except AssayError as error:
            yield _problem("agent", error)
    else:
        yield await check_model(settings, request)
        for offer in await asyncio.to_thread(known.offers):
            yield SetupFinding("agent", None, offer, (Remedy(RemedyKind.MODEL),))
    for name, server in settings.mcp_servers.items():
        if server.command and not shutil.which(server.command[0], path=server.env.get("PATH")):
            yield SetupFinding(
                "mcp", False, f"{name}: {server.command[0]} was not found. Install it."
            )
        else:
            yield SetupFinding("mcp", None, f"{name} is connected when a task starts.")


async def check_model(settings: Settings, request: bool) -> SetupFinding:
    # A URL may hold a password before its host, and a key in its query.
    address = (settings.base_url or "").rpartition("@")[2].partition("?")[0]
    where = address or f"{settings.provider}'s own API"
    try:
        check_credentials(settings)
        proof = await ping(settings) if request else _NO_REQUEST
    except AssayError as error:
        return SetupFinding("model", False, f"{settings.model}: {error}", error.remedies)
    advice = "" if request else key_advice(settings)
    text = f"{settings.model} ({settings.provider}) at {where}. {proof} {advice}".rstrip()
    untested = () if request else (Remedy(RemedyKind.MODEL, _NO_REQUEST),)
    return SetupFinding("model", True, text, untested)
