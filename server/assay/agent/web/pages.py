"""One HTTP request for a page. It follows no redirect, and sends no cookie or credential."""

import asyncio
from typing import NamedTuple

import httpx2

from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.models.addresses import Origin, origin_of
from assay.models.images import MAX_BYTES
from assay.version import __version__

_SECONDS = 30
_MAX_URL_CHARS = 2000
_HEADERS = {
    "User-Agent": f"Assay/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
}


class Page(NamedTuple):
    status: int
    redirect: str
    """Where the page has moved to, if it has."""
    media_type: str
    charset: str | None
    data: bytes
    is_cut: bool


def address(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    """The address exactly as it will be requested, which is also what the user is shown."""
    try:
        url = (base.join(text) if base else httpx2.URL(text.strip())).copy_with(fragment=None)
    except (httpx2.InvalidURL, ValueError) as error:
        raise AssayError(f"{one_line(text)} is not a valid address: {error}") from None
    if url.scheme not in ("http", "https") or origin_of(str(url)) is None:
        raise AssayError(f"{one_line(text)} is not an http:// or https:// address.")
    if url.userinfo:
        raise AssayError("An address with a user name or a password is not fetched.")
    if len(str(url)) > _MAX_URL_CHARS:
        raise AssayError(f"An address of over {_MAX_URL_CHARS:,} characters is not fetched.")
    return url


async def download(url: httpx2.URL) -> Page:
    client = await asyncio.to_thread(_client, origin_of(str(url)))
    try:
        async with (
            asyncio.timeout(_SECONDS),
            client,
            client.stream("GET", url, headers=_HEADERS, follow_redirects=False) as response,
        ):
            return await _read(response)
    except TimeoutError:
        raise AssayError(f"{url} did not answer within {_SECONDS} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        why = one_line(str(error) or type(error).__name__, 200)
        raise AssayError(f"{url} could not be fetched: {why}") from None


def _client(origin: Origin | None) -> httpx2.AsyncClient:
    """It blocks, to read the certificates. A proxy cannot reach this machine's ports."""
    try:
        return httpx2.AsyncClient(timeout=None, trust_env=not (origin and origin.is_loopback))
    except (httpx2.InvalidURL, ValueError, OSError, ImportError):
        # The error's own words may quote the proxy's password.
        raise AssayError(
            "No page can be fetched with the user's settings for proxies or certificates. "
            "They should check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
        ) from None


async def _read(response: httpx2.Response) -> Page:
    redirect = response.headers["location"] if response.has_redirect_location else ""
    data = bytearray()
    if not redirect:
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > MAX_BYTES:
                break
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    charset, is_cut = response.charset_encoding, len(data) > MAX_BYTES
    return Page(response.status_code, redirect, kind, charset, bytes(data[:MAX_BYTES]), is_cut)
