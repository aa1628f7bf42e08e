"""HTTP through either SDK: one streamed request, and its failures in our own terms."""

import ipaddress
import json
import ssl
from functools import cache
from importlib import import_module
from types import ModuleType
from urllib.parse import urlsplit

import httpx2

from assay.errors import SetupError
from assay.models.conversation import ModelError
from assay.models.failures import Rejection, TransientError, read_rejection, scrub
from assay.models.providers import Provider
from assay.models.shapes import Json

_CONNECT_TIMEOUT = 10


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@cache
def load_sdk(name: str) -> ModuleType:
    """The package, and all that its first request or error would load on the event loop."""
    sdk = import_module(name)
    import_module("anyio._backends._asyncio")
    _ssl_context()
    response = httpx2.Response(404, request=httpx2.Request("GET", "http://unused.invalid"))
    sdk.NotFoundError("", response=response, body={"error": {"message": ""}})
    return sdk


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Transport:
    """Uses the SDKs' generic `post`: their typed methods walk the whole history on each request."""

    def __init__(self, provider: Provider) -> None:
        self._provider, self._sdk, url = provider, load_sdk(provider.sdk), provider.url
        is_local = _is_loopback(url or "")
        # A model on this machine's CPU can read a prompt for many minutes before its first word.
        self._silence = provider.settings.model_timeout or (3600 if is_local else 120)
        http_client = self._sdk.DefaultAsyncHttpxClient(
            verify=_ssl_context(),
            # llama.cpp now and then drops a connection that is used again after a stream.
            limits=httpx2.Limits(max_keepalive_connections=0 if url else 2),
            trust_env=not is_local,  # A proxy cannot reach this machine's ports.
        )
        try:
            self._client = client = provider.client(
                base_url=url,
                http_client=http_client,
                timeout=httpx2.Timeout(self._silence, connect=_CONNECT_TIMEOUT),
                max_retries=0,
            )
        except Exception as error:  # Each source of credentials has errors of its own.
            raise SetupError(self._cannot_sign_in(error)) from None
        self._headers = provider.headers()
        self._was_reached = False
        self.address = str(client.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")

    async def stream(self, path: str, body: Json) -> list[Json] | Rejection:
        """Every event of the reply, or the error that the endpoint sent in its place."""
        try:
            return await self._events(path, body)
        except self._sdk.APIStatusError as error:
            self._was_reached = True
            retry_after = error.response.headers.get("retry-after")
            return read_rejection(error.status_code, error.body, retry_after)
        except (self._sdk.APIConnectionError, httpx2.TransportError) as error:
            raise self._lost(error) from None
        except self._sdk.APIError as error:
            return read_rejection(200, error.body, None)
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise TransientError("sent a broken event") from None
        except getattr(self._sdk, "AnthropicError", ()) as error:
            raise ModelError(self._cannot_sign_in(error)) from None

    async def _events(self, path: str, body: Json) -> list[Json]:
        stream = await self._client.post(
            path,
            # A file's undecodable bytes are lone surrogates here, which endpoints refuse.
            content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
            options={"headers": self._headers},
            cast_to=object,
            stream=True,
            stream_cls=self._sdk.AsyncStream[object],
        )
        self._was_reached = True
        async with stream:
            events = [event async for event in stream]
        kind = stream.response.headers.get("content-type", "")
        if not events and ("html" in kind or "json" in kind):
            raise ModelError(
                f"{self.address} sent {kind} in place of an event stream. "
                f"Check {self._provider.url_advice}."
            )
        return events

    def _cannot_sign_in(self, error: Exception) -> str:
        name, reason = self._provider.settings.provider, scrub(str(error))
        return f"The {name} provider cannot sign in ({reason}). {self._provider.sign_in}."

    def _lost(self, error: BaseException) -> Exception:
        cause = error if isinstance(error, httpx2.TransportError) else error.__cause__ or error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            what = f"cannot be reached at {self.address} ({scrub(str(cause)) or 'no answer'})"
            remedy = "Check the network and ASSAY_BASE_URL, and that the server is running."
            if self._was_reached:
                return TransientError(what, remedy=remedy)
            return ModelError(f"The model endpoint {what}. {remedy}")
        if isinstance(cause, httpx2.TimeoutException):
            return TransientError(
                f"was silent for {self._silence:g} s",
                remedy="If the model is only slow, raise the model_timeout setting.",
            )
        return TransientError("closed the connection")

    async def page(self, path: str) -> Json:
        """The JSON object at `path`, beside the API's `/v1`. Empty if there is none."""
        url = self.address.removesuffix("/v1") + path
        options = {"headers": self._headers}
        try:
            page = await self._client.get(url, cast_to=object, options=options)
        except (self._sdk.APIError, ValueError):
            return {}
        return page if isinstance(page, dict) else {}

    async def close(self) -> None:
        await self._client.close()
