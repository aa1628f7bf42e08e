"""From settings to a model. Importing this module imports no SDK."""

import asyncio

from assay.config.settings import Settings
from assay.models.providers import provider_for
from assay.models.remote import RemoteModel


def check_credentials(settings: Settings) -> None:
    """Raise `SetupError` unless there is a usable address, and a key where one is needed."""
    provider_for(settings).check()


def warm(settings: Settings) -> None:
    """Do the slow part of `connect` ahead of need. It blocks, needs no key and sends nothing."""
    from assay.models.transport import load_sdk

    load_sdk(provider_for(settings).sdk)


async def connect(settings: Settings) -> RemoteModel:
    return await asyncio.to_thread(_connect, settings)


def _connect(settings: Settings) -> RemoteModel:
    from assay.models.transport import Transport

    provider = provider_for(settings)
    provider.check()
    return provider.adapter()(provider, Transport(provider))
