"""Telling the model of the errors that its edits caused, as the language servers see them."""

import asyncio
from collections.abc import Mapping
from itertools import accumulate

from assay.agent import prompts, servers
from assay.agent.workbench import Workbench
from assay.context.references import names_around
from assay.core.text import one_line
from assay.draft.diff import diff
from assay.draft.draft import Draft
from assay.language_servers.answers import ServerError
from assay.language_servers.known import Server
from assay.language_servers.session import Session, module_name
from assay.language_servers.watch import Affected, Edit, Errors, Watch
from assay.system.background import together
from assay.workspace.paths import listed
from assay.workspace.view import View

WARM_SECONDS, COLD_SECONDS = 2, 5
"""How long an edit waits for a server. Errors that come later go with a later result."""
_MAX_EDITED, _MAX_USERS, _MAX_SHOWN = 30, 10, 20
_FIRST_PASS_CHARS = 40_000
"""How much of the files that use an edited one is checked together with it."""


async def before_call(bench: Workbench, *, edits: bool) -> View | None:
    """The draft, if a server may have to be shown what the call does to it."""
    is_behind = any(watch.unreported for watch in bench.servers.watches.values())
    is_needed = is_behind or (edits and await servers.all_servers(bench))
    return await bench.task.live.view() if is_needed else None


async def after_call(bench: Workbench, draft: Draft, before: View | None) -> str:
    """What to add to the result of a call, given the draft and the view from before it."""
    watches, now = bench.servers.watches, bench.task.draft
    is_late = {name for name, watch in watches.items() if watch.unreported}
    if before and now is not draft:
        await _note_edit(bench, draft, before)
    news = {name: found for name in watches if (found := watches[name].take()) is not None}
    return "".join(_report(bench, name, found, name in is_late) for name, found in news.items())


async def _note_edit(bench: Workbench, draft: Draft, before: View) -> None:
    now = bench.task.draft
    touched = sorted({*now.since(draft).texts, *draft.since(now).texts})
    by_session: dict[Session, list[str]] = {}
    for path in touched:
        if session := await servers.session_for(bench, path):
            by_session.setdefault(session, []).append(path)
    if not by_session:
        return
    after, hidden = await bench.task.live.view(), await servers.hidden_files(bench)
    moves = await asyncio.to_thread(_moves, before, after, touched)
    waits = []
    for session, paths in by_session.items():
        watch = bench.servers.watches.setdefault(session.server.name, Watch(session))
        files = bench.sessions.background.start(
            _affected(bench, session.server, before, after, paths[:_MAX_EDITED])
        )
        watch.add(Edit(before, after, hidden, files, moves))
        if watch.job is None or watch.job.done():
            watch.job = bench.sessions.background.start(_catch_up(bench, watch))
        if not session.is_late:
            waits.append(_wait(bench, watch, watch.job))
    await asyncio.gather(*waits)


async def _wait(bench: Workbench, watch: Watch, job: asyncio.Task[None]) -> None:
    """Wait for the first pass, and a little longer for the second if that has been quick."""
    session, now = watch.session, asyncio.get_running_loop().time
    began, was_cold = now(), session.is_cold
    either = [job, first_pass := asyncio.create_task(watch.first_pass_done.wait())]
    try:
        await asyncio.wait(either, timeout=WARM_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        was_cold |= session.is_cold
        end = began + max(WARM_SECONDS, COLD_SECONDS if was_cold else 0)
        await asyncio.wait(either, timeout=end - now(), return_when=asyncio.FIRST_COMPLETED)
    finally:
        first_pass.cancel()
    if job.done():
        return
    if watch.first_pass_done.is_set():
        if not watch.is_slow:
            await asyncio.wait([job], timeout=min(end - now(), WARM_SECONDS / 4))
            watch.is_slow = not job.done()
    else:
        session.is_late = True
        servers.warn_of_delay(bench, session.server)


async def _catch_up(bench: Workbench, watch: Watch) -> None:
    try:
        await watch.catch_up()
    except ServerError as error:
        watch.forget()
        if bench.task.status.outcome is None:
            servers.give_up(bench, watch.session.server, error)


async def _affected(
    bench: Workbench, server: Server, before: View, after: View, paths: list[str]
) -> Affected:
    """The edited files, and the likeliest of those that use what was edited."""

    def edited_names() -> set[str]:
        names = set()
        for path in paths:
            old, new = before.lines(path) or (), after.lines(path) or ()
            names.update(names_around(path, "".join(old), diff(old, new)))
        return names

    wanted = await asyncio.to_thread(edited_names), set(map(module_name, paths))
    users, importers = await together(servers.mentioning(bench, server, each) for each in wanted)
    both = set(users) & set(importers)
    others = [path for path in dict.fromkeys([*users, *importers]) if path not in paths]
    others = sorted(others, key=lambda path: path not in both)[:_MAX_USERS]
    sizes = await asyncio.to_thread(lambda: [len(after.text(path) or "") for path in others])
    small = sum(total <= _FIRST_PASS_CHARS for total in accumulate(sizes))
    return Affected([*paths, *others[:small]], others[small:], sum(sizes[small:]))


def _moves(before: View, after: View, paths: list[str]) -> dict[str, str]:
    gone: Mapping[str | None, str] = {before.text(p): p for p in paths if after.text(p) is None}
    new = {path: after.text(path) for path in paths if before.text(path) is None}
    return {path: gone[text] for path, text in new.items() if text in gone}


def _report(bench: Workbench, server: str, found: Errors, is_late: bool) -> str:
    if not found:
        return f"\nThe errors that the language server {server} reported are all gone."
    lines = [
        f"{listed(path)}:{error.line}: {one_line(bench.secrets.redact(error.message), 400)}"
        for path, errors in found.items()
        for error in errors
    ]
    lines = list(dict.fromkeys(lines))
    more = f"\nThere are {len(lines) - _MAX_SHOWN} more." if len(lines) > _MAX_SHOWN else ""
    cause = "your recent edits" if is_late else "this edit"
    shown = prompts.data("\n".join(lines[:_MAX_SHOWN]), bench.room // 2)
    return f"\nNew errors after {cause}, from the language server {server}:\n{shown}{more}"
