"""OpenAI's own API, or any of the hosted and local servers that imitate it."""

import json
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

from assay.models.chat_api import END
from assay.models.provider import Api, Provider


class OpenAI(Provider):
    sdk = "openai"
    keys = ("OPENAI_API_KEY",)
    hosts = r"([\w-]+\.)?api\.openai\.com"
    headers_variable = "OPENAI_CUSTOM_HEADERS"
    url_variable = "OPENAI_BASE_URL"
    url_ends_in_v1 = True

    @property
    def api(self) -> Api:
        host = urlsplit(self.url or "https://api.openai.com").hostname
        usual: Api = "responses" if f".{host}".endswith(".api.openai.com") else "chat"
        return usual if self.settings.api == "auto" else self.settings.api

    def client(self, **options: Any) -> Any:
        from openai import AsyncOpenAI

        # The SDK insists on a key. Without one, the header that would carry it is left out.
        return AsyncOpenAI(api_key=self.key or "unused", **options)

    def needs_key(self) -> bool:
        return self.url is None

    def headers(self) -> dict[str, Any]:
        from openai import omit

        if not self.key:
            return {"Authorization": omit}
        # Azure's dated APIs read the key from a header of their own.
        return {"api-key": self.key} if "api-version=" in (self.url or "") else {}

    async def events(self, stream: Any) -> AsyncIterator[Any]:
        """Parse the stream here, since the SDK hides whether it ended with `[DONE]`."""
        from httpx2 import EventSource

        stream.response.headers["content-type"] = "text/event-stream"  # Not all servers say so.
        async for event in EventSource(stream.response, max_event_size=None):
            if event.data.startswith("[DONE]"):
                yield END
                return
            if event.data:
                yield json.loads(event.data)


PROVIDER = OpenAI
