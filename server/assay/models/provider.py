"""The base class of providers: where a model is served, and which credentials it is sent."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

from assay.config.settings import Settings
from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.models.addresses import origin_of

Api = Literal["messages", "chat", "responses"]
ENDPOINT_KEY = "ASSAY_API_KEY"
"""The variable that holds the key for the `base_url` setting."""


class Provider(ABC):
    sdk: ClassVar[str]
    """The package that `client` comes from."""
    extra: ClassVar[str] = ""
    """A module that the SDK needs, installed by Assay's extra of the same name as the provider."""
    keys: ClassVar[tuple[str, ...]] = ()
    """The variables that may hold the provider's own key, the usual one first."""
    hosts: ClassVar[str]
    """A pattern for the names of the provider's own servers."""
    headers_variable: ClassVar[str] = "ANTHROPIC_CUSTOM_HEADERS"
    """The SDK adds the headers in this variable, which may hold credentials, to each request."""
    url_variable: ClassVar[str]
    url_ends_in_v1: ClassVar[bool] = False
    has_model_info: ClassVar[bool] = True
    """Whether the endpoint can be queried for details of its model, such as the context window."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.url = settings.base_url or os.environ.get(self.url_variable) or None
        """The endpoint that the user chose, or None for the provider's own."""
        self.origin = origin_of(self.url)
        self.is_third_party = self.url is not None and not self._may_have_credentials()
        """Whether the endpoint is someone else's, and so gets none of the provider's own logins."""
        self._own_variable = next(filter(_value_of, self.keys), next(iter(self.keys), ""))
        has_endpoint_key = bool(settings.base_url and _value_of(ENDPOINT_KEY))
        self.uses_endpoint_key = self.is_third_party or has_endpoint_key
        self.key_variable = ENDPOINT_KEY if self.uses_endpoint_key else self._own_variable
        self.key = _value_of(self.key_variable)

    def _may_have_credentials(self) -> bool:
        """Whether the endpoint is the provider's, on loopback, or set in the SDK's variable."""
        if (origin := self.origin) is None:
            return self.url == os.environ.get(self.url_variable)
        is_own = origin.scheme == "https" and re.fullmatch(self.hosts, origin.host) is not None
        is_named = origin == origin_of(os.environ.get(self.url_variable))
        return is_own or is_named or origin.is_loopback

    @property
    def is_local(self) -> bool:
        return self.origin is not None and self.origin.is_loopback

    @property
    @abstractmethod
    def api(self) -> Api:
        """The API that its endpoint serves."""

    @abstractmethod
    def client(self, **options: Any) -> Any:
        """The SDK's async client. `options` are those that all of them take. It may block."""

    def check(self) -> None:
        """Raise `SetupError` for a missing or invalid key, address or package, offline."""
        if self.extra and not (find_spec(self.extra.partition(".")[0]) and find_spec(self.extra)):
            name = self.settings.provider
            raise SetupError(
                f"The {name} provider needs the {self.extra} package. "
                f"Install Assay with the `{name}` extra."
            )
        if self.url and self.origin is None:
            raise SetupError(
                "The model endpoint's address is not an http:// or https:// URL.",
                url_remedy("Set ASSAY_BASE_URL to one, such as http://localhost:11434/v1."),
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise SetupError(
                f"{self.key_variable} holds a character that no key has. Copy the key again.",
                Remedy(RemedyKind.KEY, variable=self.key_variable),
            )
        if self.key or not self.needs_key():
            return
        if self.is_third_party:
            raise SetupError("There is no API key for this endpoint.", self.sign_in_remedy())
        unused = f"{ENDPOINT_KEY} is used only with ASSAY_BASE_URL. "
        raise SetupError(
            f"{unused if _value_of(ENDPOINT_KEY) else ''}There is no API key.",
            Remedy(RemedyKind.KEY, f"Set {self.key_variable},", variable=self.key_variable),
            Remedy(
                RemedyKind.MODEL,
                "or use a local model: set ASSAY_PROVIDER=openai, ASSAY_BASE_URL and ASSAY_MODEL.",
            ),
        )

    def needs_key(self) -> bool:
        """Whether a request without `key` would fail, or would leak the SDK's own login."""
        return self.is_third_party

    def withheld_headers(self) -> set[str]:
        """The headers, in lower case, that the SDK takes from variables meant for the provider."""
        lines = os.environ.get(self.headers_variable, "").splitlines()
        names = {line.partition(":")[0].strip().lower() for line in lines}
        return names | {"openai-organization", "openai-project"} if self.is_third_party else set()

    @property
    def withheld_key(self) -> str:
        """Why a key that the user has set is not sent. Empty unless that leaves none to send."""
        if self.key or not (self.origin and self.is_third_party and _value_of(self._own_variable)):
            return ""
        return f"{self._own_variable} goes only to its provider, not to {self.origin.host}."

    def headers(self) -> dict[str, Any]:
        return {}

    async def events(self, stream: Any) -> AsyncIterator[Any]:
        """The JSON of each event in the SDK's stream."""
        async for event in stream:
            yield event

    @property
    def sign_in(self) -> str:
        """What to do about credentials that are missing or refused."""
        if self.uses_endpoint_key:
            return f"{self.withheld_key} Set {ENDPOINT_KEY} to a key for this endpoint".lstrip()
        return self.own_sign_in

    def sign_in_remedy(self, ending: str = ".") -> Remedy:
        """`sign_in`, as a remedy. A cloud's own login is no key that an editor could ask for."""
        advice = self.sign_in + ending
        if self.key_variable and self.key_variable in advice:
            return Remedy(RemedyKind.KEY, advice, variable=self.key_variable)
        return Remedy(RemedyKind.MODEL, advice)

    @property
    def own_sign_in(self) -> str:
        """`sign_in`, where the provider's own credentials are used."""
        return f"Set {self.key_variable} to a valid key"

    @property
    def url_advice(self) -> str:
        ending = "usually ends" if self.url_ends_in_v1 else "does not end"
        return f"ASSAY_BASE_URL, which for the {self.settings.provider} provider {ending} in /v1"


def url_remedy(advice: str = "") -> Remedy:
    return Remedy.setting("base_url", advice, "ASSAY_BASE_URL")


def _value_of(variable: str) -> str:
    return os.environ.get(variable, "").strip()
