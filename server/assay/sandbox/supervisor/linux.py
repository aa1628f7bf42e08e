"""Putting together the ways in which Linux can confine a command."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .seccomp import Answer

assert sys.platform == "linux"


def prepare(order: "dict[str, Any]", report: "Callable[[str, str], None]") -> "Callable[[], None]":
    """Set up the supervisor's side, and return the function that confines the command.

    That function may be unable to import modules, so they are imported here.
    """
    answers: dict[str, Answer] = {}
    if order["connections"]:
        from .connections import Connections

        own_network, own_folders = order["connections"]
        answers |= Connections(own_network, own_folders, report).answers()
    if order["attributes"]:
        from . import attributes

        answers |= attributes.answers(order["attributes"])
    if answers:
        from . import seccomp

        seccomp.hold(answers)
    if order["namespaces"]:
        from . import namespaces
    if order["landlock"]:
        from . import landlock

    def confine() -> None:
        # If memory does run out, the kernel ends this before any program of the user's.
        if os.access("/proc/self/oom_score_adj", os.W_OK):
            with open("/proc/self/oom_score_adj", "wb") as score:
                score.write(b"1000")
        if order["namespaces"]:
            namespaces.enter(*order["namespaces"])
        if order["landlock"]:
            landlock.restrict(*order["landlock"])

    return confine
