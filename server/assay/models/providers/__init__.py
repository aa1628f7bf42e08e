"""Where a model is served and how to get in. Each name in `PROVIDERS` is a module here.

A module imports its SDK only inside `client`, so that credentials can be checked at once.
"""

import ipaddress
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

from assay.config.settings import Settings
from assay.errors import SetupError

if TYPE_CHECKING:
    from assay.models.remote import RemoteModel


def provider_for(settings: Settings) -> "Provider":
    provider: Provider = import_module(f"{__name__}.{settings.provider}").PROVIDER(settings)
    return provider


class Provider(ABC):
    sdk: ClassVar[str]
    """The package that `client` comes from."""
    extra: ClassVar[str] = ""
    """A module that it needs, and that comes with the extra of the provider's name."""
    keys: ClassVar[tuple[str, ...]] = ()
    """The variables that may hold a key, the usual one first."""
    url_variable: ClassVar[str]
    url_ends_in_v1: ClassVar[bool] = False
    has_pages: ClassVar[bool] = True
    """Whether the endpoint may be asked about its model."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.url = settings.base_url or os.environ.get(self.url_variable) or None
        """The endpoint that the user chose, or None for the provider's own."""
        self.key_variable = next(filter(os.environ.get, self.keys), next(iter(self.keys), ""))
        self.key = os.environ.get(self.key_variable, "").strip()

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url or "").hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    @abstractmethod
    def adapter(self) -> "type[RemoteModel]":
        """The API that it speaks."""

    @abstractmethod
    def client(self, **options: Any) -> Any:
        """The SDK's async client. `options` are those that all of them take. It may block."""

    def check(self) -> None:
        """Raise `SetupError` for what is plainly missing or mistyped. Nothing is sent."""
        if self.extra and not (find_spec(self.extra.partition(".")[0]) and find_spec(self.extra)):
            name = self.settings.provider
            raise SetupError(
                f"The {name} provider needs the {self.extra} package. "
                f"Install Assay with the `{name}` extra."
            )
        if self.url and not _is_web_address(self.url):
            raise SetupError(
                "The model endpoint's address is not an http:// or https:// URL. "
                "Set ASSAY_BASE_URL to one, such as http://localhost:11434/v1."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise SetupError(
                f"{self.key_variable} holds a character that no key has. Copy the key again."
            )
        if not self.key and self.needs_key():
            raise SetupError(
                f"There is no API key. Set {self.key_variable}, or use a local model: "
                "set ASSAY_PROVIDER=openai, ASSAY_BASE_URL and ASSAY_MODEL."
            )

    def needs_key(self) -> bool:
        return False

    def headers(self) -> dict[str, Any]:
        return {}

    async def events(self, stream: Any) -> AsyncIterator[Any]:
        """The JSON of each event in the SDK's stream."""
        async for event in stream:
            yield event

    @property
    def sign_in(self) -> str:
        """What to do about credentials that are missing or refused."""
        return f"Set {self.key_variable} to a valid key"

    @property
    def url_advice(self) -> str:
        ending = "usually ends" if self.url_ends_in_v1 else "does not end"
        return f"ASSAY_BASE_URL, which for the {self.settings.provider} provider {ending} in /v1"


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and url.isprintable()
