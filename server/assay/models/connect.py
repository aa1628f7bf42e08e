"""From settings to a model. Importing this module imports no SDK."""

import asyncio
from dataclasses import replace

from assay.config.settings import Settings
from assay.models.chat_api import ChatModel
from assay.models.conversation import ModelError, Request, ToolSpec, UserText
from assay.models.failures import TransientError
from assay.models.messages_api import MessagesModel
from assay.models.prices import listing
from assay.models.provider import Api
from assay.models.providers import provider_for
from assay.models.remote import RemoteModel
from assay.models.responses_api import ResponsesModel

_ADAPTERS: dict[Api, type[RemoteModel]] = {
    "messages": MessagesModel,
    "chat": ChatModel,
    "responses": ResponsesModel,
}
_PING = Request(
    "You test a connection.", (ToolSpec("ping", "Does nothing.", {}),), (UserText("Say OK."),)
)


def check_credentials(settings: Settings) -> None:
    """Raise `SetupError` unless there is a usable address, and a key where one is needed."""
    provider_for(settings).check()


def key_advice(settings: Settings) -> str:
    """A warning if requests will carry no key although the user has set one, or else nothing."""
    provider = provider_for(settings)
    return f"{provider.sign_in}, if it needs one." if provider.withheld_key else ""


async def is_listed(settings: Settings) -> bool:
    """Whether the table of prices has the model that `settings` name."""
    return await asyncio.to_thread(listing, provider_for(settings)) is not None


def warm(settings: Settings) -> None:
    """Do the slow part of `connect` ahead of need. It blocks, needs no key and sends nothing."""
    from assay.models.transport import load_sdk

    provider = provider_for(settings)
    load_sdk(provider)
    listing(provider)


async def connect(settings: Settings) -> RemoteModel:
    return await asyncio.to_thread(_connect, settings)


def _connect(settings: Settings) -> RemoteModel:
    from assay.models.transport import Transport

    provider = provider_for(settings)
    provider.check()
    adapter = _ADAPTERS[provider.api]
    return adapter(provider, Transport(provider, adapter.path), listing(provider))


async def ping(settings: Settings) -> str:
    """Prove the key and the model with one small request, and describe them. Raises AssayError."""
    model = await connect(replace(settings, max_reply_tokens=16))
    try:
        await model.attempt(_PING, lambda _: None, None)
        await model.context_window()
    except TransientError as error:
        raise ModelError(f"The model endpoint {error}. Try again later.") from None
    finally:
        await model.close()
    is_priced = settings.prices or model.listing
    price = "known" if is_priced else "not known, so a cost limit needs the `prices` setting"
    return (
        f"{settings.model} answered. Its window is {model.window:,} tokens. Its price is {price}."
    )
