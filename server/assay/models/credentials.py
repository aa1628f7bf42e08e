"""Where the SDKs look for an endpoint and a key, worked out without importing them."""

import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

from assay.config.settings import Settings
from assay.errors import SetupError

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
}


def key_variable(settings: Settings) -> str:
    names = _KEYS[settings.provider]
    return next((name for name in names if os.environ.get(name)), names[0])


def given_key(settings: Settings) -> str:
    return os.environ.get(key_variable(settings), "").strip()


def base_url(settings: Settings) -> str | None:
    """The endpoint that the user chose, or None for the provider's own."""
    return settings.base_url or os.environ.get(f"{settings.provider.upper()}_BASE_URL") or None


def scrub(text: str) -> str:
    """`text` without any key that the endpoint may have quoted."""
    for name in (name for names in _KEYS.values() for name in names):
        # Local servers are given placeholders such as "x" or "ollama", which are ordinary text.
        if len(key := os.environ.get(name, "").strip()) >= 8:
            text = text.replace(key, "[key]")
    return text


def check_credentials(settings: Settings) -> None:
    """Raise `SetupError` unless there is a usable address, and a key where one is needed."""
    variable, key, url = key_variable(settings), given_key(settings), base_url(settings)
    if url and not _is_web_address(url):
        raise SetupError(
            "The model endpoint's address is not an http:// or https:// URL. "
            "Set ASSAY_BASE_URL to one, such as http://localhost:11434/v1."
        )
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{variable} holds a character that no key has. Copy the key again.")
    if key or (url if settings.provider == "openai" else _has_anthropic_profile()):
        return
    raise SetupError(
        f"There is no API key. Set {variable}, or use a local model: set ASSAY_PROVIDER=openai, "
        "ASSAY_BASE_URL and ASSAY_MODEL."
    )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and url.isprintable()


def _has_anthropic_profile() -> bool:
    """Whether the SDK will try a profile or workload identity. It reports a broken one itself."""
    env = os.environ.get
    if env("ANTHROPIC_PROFILE"):
        return True
    identity = env("ANTHROPIC_IDENTITY_TOKEN") or env("ANTHROPIC_IDENTITY_TOKEN_FILE")
    if identity and env("ANTHROPIC_FEDERATION_RULE_ID") and env("ANTHROPIC_ORGANIZATION_ID"):
        return True
    folder = Path(env("ANTHROPIC_CONFIG_DIR") or _default_profile_folder())
    return any(
        os.access(folder / name, os.R_OK) for name in ("active_config", "configs/default.json")
    )


def _default_profile_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming") / "Anthropic"
    return Path.home() / ".config" / "anthropic"
