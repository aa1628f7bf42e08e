"""Streaming HTTP requests through either SDK, and translating their errors into Assay's."""

import asyncio
import json
import os
import ssl
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl

import httpx2

from assay.core.errors import SetupError
from assay.core.remedies import Remedy
from assay.models.addresses import origin_of
from assay.models.conversation import ModelError
from assay.models.failures import RejectedError, TransientError
from assay.models.provider import Provider, url_remedy
from assay.models.shapes import Json
from assay.redaction.messages import redact_message

_CONNECT_TIMEOUT = 10
_PAGE_TIMEOUT = 10
_ONLY_HEARTBEATS = 600
"""Seconds for which a stream may be kept open with no content, as it is during long thinking."""
_HEARTBEATS = ("ping", "keepalive", "keep_alive", "heartbeat", "response.in_progress")
_PUBLIC_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "connection", "user-agent", "transfer-encoding"}
    | {"content-type", "content-length", "anthropic-version", "anthropic-beta"}
)
"""The only headers that are kept in a redirect to another server."""


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def load_sdk(provider: Provider) -> ModuleType:
    """Import the SDK and read the certificates, so that neither is done on the event loop."""
    with ThreadPoolExecutor(1) as beside:
        # OpenSSL reads them without holding the interpreter.
        beside.submit(_ssl_context)
        return import_module(provider.sdk)


def _proxies() -> str:
    names = ("all_proxy", "https_proxy", "http_proxy")
    return " and ".join(name for name, url in os.environ.items() if url and name.lower() in names)


def _is_heartbeat(event: Json) -> bool:
    """Whether an event only keeps the connection open: a ping, or a chunk with nothing in it."""
    if "type" in event:
        return event["type"] in _HEARTBEATS
    return not any(
        choice.get("finish_reason")
        or any(value for key, value in (choice.get("delta") or {}).items() if key != "role")
        for choice in event.get("choices") or ()
    )


def _stalled(seconds: float) -> TransientError:
    advice = "If the model is only slow, raise the model_timeout setting."
    return TransientError(
        f"was silent for {seconds:g} s", remedy=Remedy.setting("model_timeout", advice)
    )


class Transport:
    """An SDK's client. It uses the generic `post`, as the typed methods are slow on long chats."""

    def __init__(self, provider: Provider, path: str) -> None:
        """`path` is the API's, which users often include in the endpoint's address."""
        self._provider, self._sdk, url = provider, load_sdk(provider), provider.url
        is_local = provider.is_local
        # A model on this machine's CPU can read a prompt for many minutes before its first word.
        self._silence = provider.settings.model_timeout or (3600 if is_local else 120)
        self._idle = provider.settings.model_timeout or max(self._silence, _ONLY_HEARTBEATS)
        try:
            http_client = self._sdk.DefaultAsyncHttpxClient(
                verify=_ssl_context(),
                # llama.cpp now and then drops a connection that is used again after a stream.
                limits=httpx2.Limits(max_keepalive_connections=0 if url else 2),
                event_hooks={"request": [self._withhold_credentials]},
                trust_env=not is_local,  # A proxy cannot reach this machine's ports.
            )
        except (ValueError, httpx2.InvalidURL):
            # The error's own words may quote the proxy's password.
            raise SetupError(
                f"The proxy settings cannot be used. Check {_proxies() or 'NO_PROXY'}: "
                "a proxy's address begins with http://, https://, socks5:// or socks5h://."
            ) from None
        self._proxies = "" if is_local else _proxies()
        # The SDKs would put the path after the query.
        base, _, query = (url or "").partition("?")
        try:
            self._client = client = provider.client(
                base_url=base.rstrip("/").removesuffix(path) or None,
                default_query=dict(parse_qsl(query)),
                http_client=http_client,
                timeout=httpx2.Timeout(self._silence, connect=_CONNECT_TIMEOUT),
                max_retries=0,
            )
        except Exception as error:  # Each source of credentials has errors of its own.
            raise SetupError(*self._cannot_sign_in(error)) from None
        self._headers = provider.headers()
        self._was_reached = False
        self.address = str(client.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")

    async def stream(self, path: str, body: Json, on_event: Callable[[Json], None]) -> list[Json]:
        """Every event of the reply. Raises RejectedError if the endpoint sent an error instead."""
        try:
            async with await self._open(path, body) as stream:
                return await self._events(stream, on_event)
        except self._sdk.APIStatusError as error:
            self._was_reached = True
            retry_after = error.response.headers.get("retry-after")
            raise RejectedError(error.status_code, error.body, retry_after) from None
        except (self._sdk.APIConnectionError, httpx2.RequestError) as error:
            raise self._connection_error(error) from None
        except TimeoutError:
            raise _stalled(self._idle) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise TransientError("sent a broken event") from None

    async def _open(self, path: str, body: Json) -> Any:
        # A file's undecodable bytes are lone surrogates here, which endpoints refuse.
        body = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
        try:
            stream = await self._client.post(
                path,
                body=body,
                options={"headers": self._headers},
                cast_to=object,
                stream=True,
                stream_cls=self._sdk.AsyncStream[object],
            )
        except self._sdk.APIError:
            raise
        except Exception as error:  # Credentials are fetched here, with errors of their own.
            raise ModelError(*self._cannot_sign_in(error)) from None
        self._was_reached = True
        return stream

    async def _events(self, stream: Any, on_event: Callable[[Json], None]) -> list[Json]:
        kind = stream.response.headers.get("content-type", "")
        events = []
        now = asyncio.get_running_loop().time
        # The client's own timeout is put off by any byte, even of a ping.
        async with asyncio.timeout(self._idle) as deadline:
            async for event in self._provider.events(stream):
                if not isinstance(event, dict):
                    raise TransientError("sent a broken event")
                holder = event["response"] if event.get("type") == "response.failed" else event
                if holder.get("error") or event.get("type") == "error":
                    raise RejectedError(200, holder)
                events.append(event)
                on_event(event)
                if not (_is_heartbeat(event) or deadline.expired()):
                    deadline.reschedule(now() + self._idle)
        if not events and ("html" in kind or "json" in kind):
            raise ModelError(
                f"{self.address} sent {kind} in place of an event stream.",
                url_remedy(f"Check {self._provider.url_advice}."),
            )
        return events

    def _cannot_sign_in(self, error: Exception) -> tuple[str, Remedy]:
        name, reason = self._provider.settings.provider, redact_message(str(error))
        return f"The {name} provider cannot sign in ({reason}).", self._provider.sign_in_remedy()

    def _connection_error(self, error: BaseException) -> Exception:
        cause = error if isinstance(error, httpx2.TransportError) else error.__cause__ or error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            reason = redact_message(str(cause)) or "no answer"
            what = f"cannot be reached at {self.address} ({reason})"
            remedy = "Check the network and ASSAY_BASE_URL, and that the server is running."
            remedy += f" Requests follow the proxy in {self._proxies}." if self._proxies else ""
            if self._was_reached:
                return TransientError(what, remedy=url_remedy(remedy))
            return ModelError(f"The model endpoint {what}.", url_remedy(remedy))
        if isinstance(cause, httpx2.TimeoutException):
            return _stalled(self._silence)
        return TransientError("closed the connection")

    async def page(self, path: str, body: Json | None = None) -> Json:
        """The JSON object at `path`, beside the API's `/v1`. Empty if there is none.

        A `body` is posted, and the server is given as long for it as for a reply.
        """
        url = self.address.removesuffix("/v1") + path
        send = partial(self._client.post, body=body) if body else self._client.get
        try:
            async with asyncio.timeout(None if body else _PAGE_TIMEOUT):
                page = await send(url, cast_to=object, options={"headers": self._headers})
        except Exception:  # Whatever is wrong, the request for a reply will meet and explain it.
            return {}
        return page if isinstance(page, dict) else {}

    async def _withhold_credentials(self, request: httpx2.Request) -> None:
        """Remove credentials that this server must not get. httpx drops only `Authorization`."""
        endpoint = origin_of(self.address)
        if endpoint is None or not endpoint.covers(origin_of(str(request.url))):
            for name in request.headers.keys() - _PUBLIC_HEADERS:
                del request.headers[name]
            return
        for name in self._provider.withheld_headers() & request.headers.keys():
            # The SDK's variable may have taken the place of a header that carried the right key.
            if self._provider.key and name in ("authorization", "x-api-key", "api-key"):
                scheme = "Bearer " if name == "authorization" else ""
                request.headers[name] = scheme + self._provider.key
            elif name not in _PUBLIC_HEADERS:
                del request.headers[name]

    async def close(self) -> None:
        await self._client.close()
