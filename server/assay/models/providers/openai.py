"""OpenAI's own API, or any of the hosted and local servers that imitate it."""

from typing import Any

from assay.models.chat_api import ChatModel
from assay.models.providers import Provider
from assay.models.remote import RemoteModel


class OpenAI(Provider):
    sdk = "openai"
    keys = ("OPENAI_API_KEY",)
    url_variable = "OPENAI_BASE_URL"
    url_ends_in_v1 = True

    def adapter(self) -> type[RemoteModel]:
        return ChatModel

    def client(self, **options: Any) -> Any:
        from openai import AsyncOpenAI

        # The SDK insists on a key. Without one, the header that would carry it is left out.
        return AsyncOpenAI(api_key=self.key or "unused", **options)

    def needs_key(self) -> bool:
        return self.url is None

    def headers(self) -> dict[str, Any]:
        from openai import omit

        return {} if self.key else {"Authorization": omit}


PROVIDER = OpenAI
