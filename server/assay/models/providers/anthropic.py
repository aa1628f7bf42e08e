"""Anthropic's own API, or any other server of it."""

import os
import sys
from pathlib import Path
from typing import Any

from assay.models.provider import Provider


class Anthropic(Provider):
    api = "messages"
    sdk = "anthropic"
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    hosts = r"api\.anthropic\.com"
    url_variable = "ANTHROPIC_BASE_URL"

    def client(self, **options: Any) -> Any:
        from anthropic import AsyncAnthropic, CredentialsError

        if self.key:
            is_token = self.key_variable == "ANTHROPIC_AUTH_TOKEN"
            options["auth_token" if is_token else "api_key"] = self.key
        client = AsyncAnthropic(**options)
        if not self.key and client.credentials is None:
            raise CredentialsError("the profile cannot be read")
        return client

    def needs_key(self) -> bool:
        """True unless the SDK can use a profile or workload identity, which it validates."""
        if self.is_third_party:
            return True
        env = os.environ.get
        identity = env("ANTHROPIC_IDENTITY_TOKEN") or env("ANTHROPIC_IDENTITY_TOKEN_FILE")
        if identity and env("ANTHROPIC_FEDERATION_RULE_ID") and env("ANTHROPIC_ORGANIZATION_ID"):
            return False
        folder = Path(env("ANTHROPIC_CONFIG_DIR") or _default_profile_folder())
        files = (folder / "active_config", folder / "configs/default.json")
        return not (env("ANTHROPIC_PROFILE") or any(os.access(file, os.R_OK) for file in files))

    @property
    def own_sign_in(self) -> str:
        return super().own_sign_in + ("" if self.key else ", or fix the Anthropic profile")


def _default_profile_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming") / "Anthropic"
    return Path.home() / ".config" / "anthropic"


PROVIDER = Anthropic
