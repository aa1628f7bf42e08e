"""What the reason that an endpoint gives for ending a reply means, in any provider's words."""

import re

from assay.models.conversation import Stop
from assay.models.failures import TransientError

_SERVER_FAILED = r"|in_progress|queued|failed|abort|(\w+_)?error|insufficient_system_resource"
_MEANINGS = (
    (r"^(stop|stop_sequence|end_turn|completed|eos|eos_token)$", Stop.DONE),
    (r"^(tool_calls|tool_use|function_call)$", Stop.DONE),
    (r"malformed|(function|tool)_call|schema", Stop.UNREADABLE),
    (r"length|max_(output_)?tokens", Stop.CUT_OFF),
    # The model can avoid this filter by using its own words.
    (r"recitation", Stop.STOPPED),
    (r"refusal|content_filter|safety|prohibited|blocklist|spii|guardrail", Stop.REFUSED),
)


def stop_for(reason: object) -> Stop:
    """Raises `TransientError` if there is no reason, or the server blames itself.

    Any other reply has been paid for, and the same request would probably end the same way.
    """
    words = str(reason or "").lower()
    if re.fullmatch(_SERVER_FAILED, words):
        raise TransientError.ended(None if words == "in_progress" else reason)
    return next((stop for pattern, stop in _MEANINGS if re.search(pattern, words)), Stop.STOPPED)
