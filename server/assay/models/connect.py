"""From settings to a model. Importing this module imports no SDK."""

import asyncio
from collections.abc import Callable
from importlib import import_module

from assay.config.settings import Settings
from assay.models.conversation import Model
from assay.models.credentials import check_credentials

__all__ = ["check_credentials", "connect", "warm"]

_IMPORTED_BY_THE_FIRST_REQUEST = ("anyio._backends._asyncio",)


def warm(settings: Settings) -> None:
    """Do the slow part of `connect` ahead of need. It blocks, needs no key and sends nothing."""
    _adapter(settings)
    from assay.models.transport import ssl_context

    ssl_context()
    for name in _IMPORTED_BY_THE_FIRST_REQUEST:
        import_module(name)


async def connect(settings: Settings) -> Model:
    return await asyncio.to_thread(_connect, settings)


def _connect(settings: Settings) -> Model:
    check_credentials(settings)
    warm(settings)
    return _adapter(settings)(settings)


def _adapter(settings: Settings) -> Callable[[Settings], Model]:
    if settings.provider == "anthropic":
        from assay.models.messages_api import MessagesModel, build_error_types

        build_error_types()
        return MessagesModel
    from assay.models.chat_api import ChatModel

    return ChatModel
