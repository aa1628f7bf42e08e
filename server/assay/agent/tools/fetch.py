"""Reading a web page, from a host that the user allows."""

import asyncio
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from assay.agent import prompts
from assay.agent.tool import Effect, ToolOutcome, tool
from assay.agent.web.excerpt import end_of_part, other_sections
from assay.agent.workbench import Workbench
from assay.config.settings import Settings
from assay.core.errors import AssayError, SetupError
from assay.models.images import image_from_bytes, is_image
from assay.store.trust import Trust
from assay.task.events import QuestionKind

if TYPE_CHECKING:
    from httpx2 import URL

    from assay.agent.web.pages import Page

_MAX_REDIRECTS = 10
_ERROR_CHARS = 1000
_CUT = "\nThe page is too large, and its end was not fetched."
_NO_TEXT = "\nThe page has no text. It may need JavaScript, which is not run."


def allowed_hosts(root: Path, settings: Settings) -> list[str]:
    """Those that any task may read without asking."""
    return [*settings.allow_hosts, *Trust(root).hosts()]


async def _usable(bench: Workbench) -> bool:
    root = bench.task.live.workspace.root
    return QuestionKind.COMMAND in bench.askable or bool(allowed_hosts(root, bench.settings))


@tool(
    Effect.LOOKS,
    "Fetching {url}",
    "Read a web page, such as a library's documentation, as text. The user must allow each new "
    "host. Never put the project's code or data in an address. A long page is shown from its "
    "#fragment, or from start, in characters.",
    usable=_usable,
)
async def fetch_url(bench: Workbench, url: str, start: int | None = None) -> ToolOutcome:
    asked, _, anchor = url.strip().partition("#")
    if start and bench.long_page and bench.long_page[0] == asked:
        return ToolOutcome(_part(*bench.long_page[1:], start, bench.room))
    await asyncio.to_thread(import_module, "assay.agent.web.page_text")
    from assay.agent.web.page_text import page_text

    final, page = await _follow(bench, url)
    if is_image(page.data):
        return _image(final, page)
    plain, anchor_at = await asyncio.to_thread(page_text, page, final, unquote(anchor))
    text = await asyncio.to_thread(bench.secrets.redact, plain)
    if page.status >= 300:
        said = f"{final} answered with HTTP {page.status}.\n{prompts.data(text, _ERROR_CHARS)}"
        return ToolOutcome(said, is_error=True)
    room = bench.room
    if start is None and anchor_at is not None and len(text) > room:
        before = await asyncio.to_thread(bench.secrets.redact, plain[:anchor_at])
        start, room = before.rfind("\n") + 1, room // 2
    bench.long_page = None if page.is_cut else (asked, final, text)
    part = _part(final, text, start or 0, room)
    return ToolOutcome(part + (_CUT if page.is_cut else "" if text else _NO_TEXT))


def _image(address: str, page: "Page") -> ToolOutcome:
    """An image that cannot be sent is the model's problem, and must not end the task."""
    if page.status >= 300:
        raise AssayError(f"{address} answered with HTTP {page.status}.")
    with suppress(SetupError):
        if not page.is_cut:
            image = image_from_bytes(address, page.data)
            return ToolOutcome(f"{address} is an image.", images=(image,))
    raise AssayError(f"{address} is an image that is too large to show you.")


def _part(address: str, text: str, start: int, room: int) -> str:
    first = min(max(start, 0), len(text))
    sections_room = room // 8 if len(text) - first > room else 0
    last = end_of_part(text, first, room - sections_room)
    told = prompts.data(f"{address}\n\n{text[first:last]}")
    if first or last < len(text):
        told += f"\nShown: characters {first} to {last} of {len(text)}."
    if last < len(text):
        told += f" Pass start={last} to read on."
    if sections := other_sections(text, first, last, sections_room):
        told += f"\nWhere other sections start:\n{prompts.data(sections)}"
    return told


async def _follow(bench: Workbench, given: str) -> "tuple[str, Page]":
    """The page and its address, after any redirects. Each host must first be allowed."""
    from assay.agent.web.pages import address, download

    if any(bench.secrets.redact(text) != text for text in (given, unquote(given))):
        raise AssayError("It was not fetched: the address holds a secret.")
    url, origin = address(given), ""
    for _ in range(_MAX_REDIRECTS):
        await _require_host(bench, url, origin)
        page = await download(url)
        if not page.redirect:
            return str(url), page
        url, origin = address(page.redirect, url), _host(url)
    raise AssayError(f"The page was redirected {_MAX_REDIRECTS} times, and was not fetched.")


async def _require_host(bench: Workbench, url: "URL", redirected_by: str) -> None:
    host, trust = _host(url), Trust(root := bench.task.live.workspace.root)
    if host in bench.task.work.hosts or host in trust.hosts() or _is_listed(bench, url):
        return
    title = f"{redirected_by} redirects to another host. " if redirected_by else ""
    title += f"Let this task read this page, and others from {host}? The server sees the address."
    answer = await bench.ask(QuestionKind.COMMAND, title, str(url))
    if answer is None:
        bench.task.warn(f"{host} was not read, with nobody to ask. Add it to `allow_hosts`.")
        allowed = ", ".join(allowed_hosts(root, bench.settings)) or "none"
        raise AssayError(f"{host} is not allowed, and there is nobody to ask. Allowed: {allowed}.")
    if not answer.approve:
        raise AssayError(prompts.declined(answer))
    bench.task.work.hosts += (host,)
    if answer.remember:
        trust.allow_host(host)


def _host(url: "URL") -> str:
    """With any unusual port, since each port of a machine is another service."""
    return url.netloc.decode()


def _is_listed(bench: Workbench, url: "URL") -> bool:
    usual_port = 443 if url.scheme == "https" else 80
    names = (url.host, _host(url), f"{url.host}:{url.port or usual_port}")
    patterns = [pattern.lower() for pattern in bench.settings.allow_hosts]
    return any(
        name == each or ("*" in each and fnmatchcase(name, each))
        for name in names
        for each in patterns
    )
