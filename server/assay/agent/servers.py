"""A task's use of the language servers: which it may use, and what it does when one fails."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any, TypeVar

from assay.agent.workbench import Workbench
from assay.config.settings import format_command
from assay.context.search import matches_in, name_pattern
from assay.core.remedies import Remedy, RemedyKind
from assay.language_servers.answers import RefusedError, ServerError
from assay.language_servers.known import Server, servers_of
from assay.language_servers.session import Session
from assay.language_servers.symbols import Lookup
from assay.store.trust import Trust
from assay.task.events import QuestionKind

T = TypeVar("T")

_MAX_MATCHES = 5000
_MAX_OPENED = 200


async def all_servers(bench: Workbench) -> list[Server]:
    if bench.servers.found is None:
        root = bench.task.live.workspace.root
        bench.servers.found = await asyncio.to_thread(servers_of, root, bench.settings)
    return bench.servers.found


def is_trusted(bench: Workbench, server: Server) -> bool:
    return not Trust(bench.task.live.workspace.root).untrusted(server.to_trust)


async def session_for(bench: Workbench, path: str, *, may_ask: bool = False) -> Session | None:
    """The first server for this file that works. The user is told why any other is not used."""
    for server in await all_servers(bench):
        if server.name in bench.servers.failed or not server.serves(path):
            continue
        if not server.is_installed:
            give_up(bench, server, f"is missing ({server.command[0]} was not found)")
        elif is_trusted(bench, server) or (may_ask and await _ask_for_trust(bench, server)):
            return bench.sessions.of(server, bench.isolation)
        elif not may_ask:
            bench.task.warn(
                f"The language server {server.name} is not trusted, so it is not used. "
                "Run `assay trust` to let it check edits and find references.",
                Remedy(RemedyKind.TRUST),
            )
    return None


def give_up(bench: Workbench, server: Server, cause: object) -> None:
    bench.servers.failed.add(server.name)
    said = f"The language server {server.name} {cause}, so the task goes on without it."
    bench.task.warn(bench.secrets.redact(said))


def warn_of_delay(bench: Workbench, server: Server) -> None:
    bench.task.warn(f"The language server {server.name} is slow, so the task did not wait for it.")


async def answer(
    bench: Workbench, session: Session, question: Coroutine[Any, Any, T], seconds: float
) -> T:
    """Raises RefusedError if none comes in time. The server is then left to finish starting."""
    job = bench.sessions.background.start(question)
    job.add_done_callback(lambda _: job.cancelled() or job.exception())
    if not (await asyncio.wait([job], timeout=seconds))[0]:
        warn_of_delay(bench, session.server)
        raise RefusedError(f"it did not answer within {seconds} s")
    try:
        return job.result()
    except ServerError as error:
        give_up(bench, session.server, error)
        raise RefusedError(f"it {error}") from error


async def lookup(bench: Workbench, server: Server, name: str) -> Lookup:
    view, hidden = await bench.task.live.view(), await hidden_files(bench)
    return Lookup(view, hidden, name, (await mentioning(bench, server, [name]))[:_MAX_OPENED])


async def hidden_files(bench: Workbench) -> frozenset[str]:
    workspace = bench.task.live.workspace
    listed = await workspace.files(recent_will_do=True)
    return frozenset(await asyncio.to_thread(bench.secrets.learn, listed, bench.unsaved()))


async def mentioning(bench: Workbench, server: Server, names: Collection[str]) -> list[str]:
    """The server's files that have any of these names."""
    files, unsaved = await bench.files(recent_will_do=True), bench.unsaved()

    def search() -> list[str]:
        root, served = bench.task.live.workspace.root, list(filter(server.serves, files))
        matches = matches_in(root, served, unsaved, name_pattern(*names), _MAX_MATCHES)
        return list(dict.fromkeys(match.path for match in matches))

    return await asyncio.to_thread(search) if names else []


async def _ask_for_trust(bench: Workbench, server: Server) -> bool:
    title = f"Trust the language server {server.name}? It runs in the sandbox, as a check does."
    detail = f"{server.to_trust[0].name}: {format_command(server.command)}"
    said = await bench.ask(QuestionKind.TRUST, title, detail)
    if said and said.approve:
        Trust(bench.task.live.workspace.root).trust(server.to_trust)
    elif said:
        bench.servers.failed.add(server.name)
    return bool(said and said.approve)
