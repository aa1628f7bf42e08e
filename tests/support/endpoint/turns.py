"""What a script is made of: the parts of a reply, and the ways in which one goes wrong."""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict


@dataclass(frozen=True)
class Broken:
    """A reply that starts as `turn` would and goes wrong inside its last part."""

    how: str
    turn: object


@dataclass(frozen=True)
class Status:
    code: int
    message: str
    retry_after: object = None
    body: object = None


@dataclass(frozen=True)
class Recording:
    data: bytes


@dataclass(frozen=True)
class Heartbeats:
    """A stream that repeats `data`, and never sends anything else."""

    data: bytes


class TooLong:
    """The provider's own answer to a prompt that does not fit."""


class Gate:
    """Holds `turn` back until `open()`. `reached` is set once the request for it has arrived."""

    def __init__(self, turn):
        self.turn = turn
        self.reached = threading.Event()
        self.opened = threading.Event()

    def open(self):
        self.opened.set()


def say(text):
    return Say(text)


def call(name, /, **arguments):
    """A tool call. It is printed as JSON text if the request offers no tools."""
    return Call(name, arguments)


UNFINISHED = call("write_file", path="unfinished.txt", content="This call must never run.\n")


def status(code, retry_after=None, message="Scripted failure", body=None):
    """An HTTP error, in the provider's shape unless `body` is given."""
    return Status(code, message, retry_after, body)


def too_long():
    return TooLong()


def recording(data):
    """These exact bytes, as an event stream."""
    return Recording(data)


def overload(turn=UNFINISHED):
    """An error event in mid-stream, under status 200."""
    return Broken("overload", turn)


def stall(turn=UNFINISHED):
    """Silence in mid-stream, until the endpoint closes."""
    return Broken("stall", turn)


def cut_connection(turn=UNFINISHED):
    return Broken("cut", turn)


def early_end(turn=UNFINISHED):
    """The response ends cleanly, half way through the last part and with no stop reason."""
    return Broken("early_end", turn)


def max_tokens(turn=UNFINISHED):
    return Broken("max_tokens", turn)


def malformed_call(turn=UNFINISHED):
    """The last call's JSON is cut short, although the stop reason says that all is well."""
    return Broken("malformed", turn)


def refusal(turn=UNFINISHED):
    return Broken("refusal", turn)


def empty_stream():
    return Recording(b"")
