"""A strict stand-in for the model APIs, on loopback, that plays scripted turns.

with Endpoint() as endpoint:
    endpoint.script(call("read_file", path="a.py"), status(529), say("It adds."))
    ...  # run Assay with endpoint.env()
    assert not endpoint.refusals
"""

from tests.support.endpoint.received import Received
from tests.support.endpoint.server import KEY, Endpoint
from tests.support.endpoint.turns import (
    Gate,
    call,
    cut_connection,
    early_end,
    empty_stream,
    malformed_call,
    max_tokens,
    overload,
    recording,
    refusal,
    say,
    stall,
    status,
    too_long,
)

__all__ = [
    "KEY",
    "Endpoint",
    "Gate",
    "Received",
    "call",
    "cut_connection",
    "early_end",
    "empty_stream",
    "malformed_call",
    "max_tokens",
    "overload",
    "recording",
    "refusal",
    "say",
    "stall",
    "status",
    "too_long",
]
