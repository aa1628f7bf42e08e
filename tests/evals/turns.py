"""Which of an agent's turns were wasted, by one rule for every agent.

A turn is one whole reply. It is wasted if it was cut off, had a call or an edit refused, repeated
an earlier reply, or changed no file and ran no tool but an edit. The turn that passes never is.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

CUT_OFF, REFUSED, REPEATED, IDLE = WASTE = ("cut off", "refused", "repeated", "did nothing")
_EDITING = {"edit_file", "write_file", "delete_file", "move_file"}


@dataclass(frozen=True)
class Effect:
    """What an agent did with one reply."""

    edited: bool = False
    refused: bool = False
    ran_calls: bool = False


def waste(turns, passed):
    """For each pair of a reply and its effect, the way in which it was wasted, or None."""
    found, earlier, edits = [], {}, 0
    for number, (reply, effect) in enumerate(turns, 1):
        calls = _calls(reply)
        gist = json.dumps(calls or reply["text"].split(), sort_keys=True)
        # To read a file or run the tests again is new work once a file has changed.
        looked = effect.ran_calls and any(name not in _EDITING for name, _ in calls)
        repeated = gist in earlier and (not looked or earlier[gist] == edits)
        earlier[gist] = edits = edits + effect.edited
        ways = {
            CUT_OFF: reply["stop"] == "length",
            REFUSED: effect.refused,
            REPEATED: repeated,
            IDLE: not (effect.edited or looked),
        }
        way = next((way for way, holds in ways.items() if holds), None)
        ends_in_a_pass = passed and number == len(turns)
        found.append(None if ends_in_a_pass else way)
    return found


def _calls(reply):
    """Those sent as calls, or else those printed as JSON. A reworded summary is the same call."""
    calls = [(call["name"], _decoded(call["arguments"])) for call in reply["calls"]]
    if not calls:
        starts = re.finditer(r'\{\s*"name"', reply["text"])
        printed = filter(None, (_decoded(reply["text"][start.start() :]) for start in starts))
        calls = [(str(call["name"]), call.get("arguments")) for call in printed]
    return [(name, None if name == "finish" else arguments) for name, arguments in calls]


def _decoded(text):
    with suppress(ValueError):
        return json.JSONDecoder().raw_decode(text)[0]
