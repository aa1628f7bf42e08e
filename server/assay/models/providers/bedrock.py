"""Claude on Amazon Bedrock."""

from collections.abc import AsyncIterator
from importlib import import_module
from typing import Any

from assay.models.failures import TransientError
from assay.models.provider import Provider


class Bedrock(Provider):
    api = "messages"
    sdk = "anthropic"
    extra = "boto3"
    keys = ("AWS_BEARER_TOKEN_BEDROCK",)
    hosts = (
        r"([\w-]+\.)?bedrock-runtime(-fips)?\.[a-z]+(-[a-z]+)+-\d+"
        r"\.((vpce\.)?amazonaws\.com(\.cn)?|api\.aws)"
    )
    url_variable = "ANTHROPIC_BEDROCK_BASE_URL"
    has_model_info = False
    own_sign_in = f"Set AWS_REGION, and either AWS credentials or a key in {keys[0]}"

    def client(self, **options: Any) -> Any:
        from anthropic import AsyncAnthropicBedrock

        # The SDK would import it on the event loop, to decode the first stream.
        self._frames = import_module("botocore.eventstream")
        return AsyncAnthropicBedrock(api_key=self.key or None, **options)

    async def events(self, stream: Any) -> AsyncIterator[Any]:
        try:
            async for event in stream:
                yield event
        except self._frames.ParserError:
            raise TransientError("sent a broken event") from None


PROVIDER = Bedrock
