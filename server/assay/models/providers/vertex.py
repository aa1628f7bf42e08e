"""Claude on Google Cloud's Vertex AI."""

import os
from typing import Any

from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.models.provider import Provider


class Vertex(Provider):
    api = "messages"
    sdk = "anthropic"
    extra = "google.auth"
    hosts = r"([\w-]+-)?aiplatform(-\w+\.p|\.\w+\.rep|\.mtls)?\.googleapis\.com"
    url_variable = "ANTHROPIC_VERTEX_BASE_URL"
    url_ends_in_v1 = True
    has_model_info = False
    own_sign_in = (
        "Run `gcloud auth application-default login`, "
        "or set GOOGLE_APPLICATION_CREDENTIALS to an account"
    )

    def client(self, **options: Any) -> Any:
        from anthropic import AsyncAnthropicVertex

        region = os.environ.get("CLOUD_ML_REGION") or "global"
        options["access_token"] = self.key or None
        return AsyncAnthropicVertex(region=region, project_id=_project(), **options)

    def check(self) -> None:
        super().check()
        if not _project():
            raise SetupError(
                "Vertex needs a Google Cloud project.",
                Remedy(
                    RemedyKind.SETTING, "Set GOOGLE_CLOUD_PROJECT.", variable="GOOGLE_CLOUD_PROJECT"
                ),
            )


def _project() -> str:
    env = os.environ.get
    return env("ANTHROPIC_VERTEX_PROJECT_ID") or env("GOOGLE_CLOUD_PROJECT") or ""


PROVIDER = Vertex
