"""What an endpoint's error means: wait and try again, compact, or tell the user what to change."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from assay.core.remedies import Remedy, RemedyKind
from assay.core.text import count
from assay.models.conversation import ContextFullError, ModelError
from assay.models.provider import Provider, url_remedy
from assay.redaction.messages import redact_message

_TOO_LONG = (
    r"(?i)prompt is too long|input is too long|maximum context length|context_length_exceeded"
    r"|exceed_context_size|exceeds? (the )?(available )?context|context size has been exceeded"
    r"|maximum model length|context length is only|exceeds the maximum number of tokens"
    r"|greater than the context length|with context length of only|reached context length"
    r"|cannot truncate prompt"
)
_NO_CREDIT = r"(?i)insufficient_quota|credit balance|billing_error|spend_limit|API usage limits"
NEEDS_RESPONSES = r"(?i)(use|only \w+ in) /?v1/responses|use the Responses API"
_IMAGES = r"(?i)image|vision|multi-?modal|mmproj"
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "validationException": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "throttlingException": 429,
    "overloaded_error": 529,
}
_TEMPORARY = {429: "is limiting the rate of requests", 503: "is unavailable", 529: "is overloaded"}


class TransientError(Exception):
    """A failure that is worth retrying. The message completes "The model endpoint ..."."""

    def __init__(
        self, what: str, retry_after: float | None = None, remedy: Remedy | None = None
    ) -> None:
        super().__init__(what)
        self.retry_after = retry_after
        self.remedy = remedy or Remedy(RemedyKind.RESUME, "Resume the task when it is back.")

    @classmethod
    def ended(cls, reason: object) -> "TransientError":
        """The error for a reply whose stop reason is missing, or is a failure of the server."""
        return cls("ended its reply early" + (f" ({reason!s:.80})" if reason else ""))

    def too_long_to_wait(self) -> ModelError:
        seconds = round(self.retry_after or 0)
        size, unit = (3600, "hour") if seconds >= 3600 else (60, "minute")
        wait = f"{count(round(seconds / size), unit)} ({seconds} s)"
        return ModelError(
            f"The model endpoint {self}, and asks for a wait of {wait}. "
            "Resume the task after that, or with another model."
        )


class RejectedError(Exception):
    """An error that the endpoint sent: as a response, or with status 200 within a stream."""

    def __init__(self, status: int, body: Any, retry_after: str | None = None) -> None:
        body = body[0] if isinstance(body, list) and body else body  # As Google sends it.
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {"message": error}
        message = fields.get("message") or fields.get("detail") or error or "no reason given"
        if isinstance(metadata := fields.get("metadata"), dict) and metadata.get("raw"):
            message = f"{message}: {metadata['raw']}"  # What a router heard from the host.
        if status == 200:
            kind, code = fields.get("type"), fields.get("code")
            named = _STATUS_OF_TYPE.get(str(kind)) or _STATUS_OF_TYPE.get(str(code), 500)
            status = code if isinstance(code, int) and 400 <= code < 600 else named
        self.status, self.retry_after = status, _wait(retry_after)
        self.message = " ".join(redact_message(str(message)).split())[:500]
        labels = (str(fields.get(key) or "") for key in ("type", "code", "param", "details"))
        self._words = " ".join([self.message, *labels])
        self.is_too_long = status == 413 or (status != 429 and self.mentions(_TOO_LONG))

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, self._words) is not None

    def names_images(self, model: str) -> bool:
        """Whether it is about images. A model's own name may have `vision` in it."""
        words = self._words.replace(model, "")
        return self.status not in (401, 429) and re.search(_IMAGES, words) is not None

    @property
    def is_about_content(self) -> bool:
        """Whether something in the request was refused, with no cause that Assay knows."""
        is_known = self.is_too_long or self.mentions(_NO_CREDIT) or self.mentions(NEEDS_RESPONSES)
        return self.status == 413 or (self.status in (400, 415, 422) and not is_known)


def _wait(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    try:
        if re.fullmatch(r"[\d.]+", retry_after):
            return float(retry_after)
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def explain(rejection: RejectedError, provider: Provider, address: str) -> Exception:
    status, model = rejection.status, provider.settings.model
    said = f"(HTTP {status}: {rejection.message})"
    if rejection.is_too_long:
        return ContextFullError(f"The prompt does not fit the model's context window {said}.")
    if status == 402 or rejection.mentions(_NO_CREDIT):
        return ModelError(
            f"The account at {address} has no credit, or has reached its spend limit {said}. "
            "Add credit or raise the limit, then resume."
        )
    if rejection.mentions(NEEDS_RESPONSES):
        return ModelError(
            f"{address} wants the Responses API {said}.",
            Remedy.setting("api", "Set ASSAY_API=responses.", "ASSAY_API"),
        )
    if status in (408, 409, 429) or (status >= 500 and status != 501):
        return TransientError(f"{_TEMPORARY.get(status, 'failed')} {said}", rejection.retry_after)
    if status == 401:
        # Endpoints quote parts of a wrong key, so their words are left out.
        was_sent = provider.key or not provider.is_third_party
        what = "refused the key" if was_sent else "needs a key"
        return ModelError(f"{address} {what} (HTTP 401).", provider.sign_in_remedy())
    if status == 403:
        return ModelError(
            f"{address} denied access {said}.", provider.sign_in_remedy(f" that may use {model}.")
        )
    if status in (404, 405):
        return ModelError(
            f"{address} does not serve the model {model!r} {said}.",
            Remedy(RemedyKind.MODEL, "Check ASSAY_MODEL,"),
            url_remedy(f"and {provider.url_advice}."),
        )
    return ModelError(
        f"{address} rejected the request {said}.",
        Remedy(RemedyKind.DOCTOR, "Check the model's settings with `assay doctor`."),
    )
