"""The providers of models. Each name in `PROVIDERS` is a module here.

A module imports its SDK only inside `client`, so that credentials can be checked at once.
"""

from importlib import import_module

from assay.config.settings import Settings
from assay.models.provider import ENDPOINT_KEY, Provider

__all__ = ["ENDPOINT_KEY", "provider_for"]


def provider_for(settings: Settings) -> Provider:
    provider: Provider = import_module(f"{__name__}.{settings.provider}").PROVIDER(settings)
    return provider
