"""What the user of a language server waits for, once that server has warmed up."""

import os
import time
from contextlib import contextmanager

from assay.core.errors import AssayError
from tests.bench.client import Client
from tests.bench.server import settle
from tests.evals.history.checkout import ASSAY
from tests.support import calc
from tests.support.endpoint import Endpoint, call

_TURN_SECONDS = 3


def verify(root, env):
    """The JSON, the seconds to the verdict, and those to the end of the evidence."""
    with _serving(root, env) as client:
        started = time.monotonic()
        result = client.do("assay.verify", {"allow_test_changes": True})
        verdict = time.monotonic() - started
        client.state = client.do("assay.status")
        client.wait(lambda: not any(each["weighing"] for each in client.state["checks"]))
        return result, verdict, time.monotonic() - started


def edit_to_failure(root, env, fault):
    """The model reads, and then edits and finishes in one turn. Each turn takes three seconds."""
    lines = (root / fault.path).read_bytes().decode().split("\n")
    # A single line is seldom unique.
    first, last = max(fault.row - 8, 0), fault.row + 9
    old = "\n".join(lines[first:last])
    new = "\n".join([*lines[first : fault.row], fault.line.decode(), *lines[fault.row + 1 : last]])
    times = []

    def slowly(turn):
        def answer(_):
            time.sleep(_TURN_SECONDS)
            times.append(time.monotonic())
            return turn

        return answer

    def hear(_):
        times.append(time.monotonic())
        return call("give_up", reason="The failure has been heard.")

    read = calc.read(fault.path, start_line=first + 1, end_line=last)
    edit = [calc.plan("Change a condition"), calc.edit(old, new, fault.path), calc.finish()]
    with Endpoint() as endpoint, _serving(root, env | endpoint.env("openai")) as client:
        endpoint.script(slowly(read), slowly(edit), hear)
        client.do("assay.start", "Change a condition")
        task = client.until(lambda task: task["outcome"] or task["attempts"])
        client.until(lambda task: task["outcome"] or times[2:])
        if not (times[2:] and task["attempts"] and task["attempts"][0]["status"] == "failed"):
            raise AssayError(f"The model heard of no failure. {task['reason']}")
    return times[2] - times[1]


def save_to_failure(root, env, fault):
    with _serving(root, env, check_on_save=True) as client:
        fault.make(root)
        document = client.open(fault.path)
        started = time.monotonic()
        client.notify("textDocument/didSave", {"textDocument": document})

        def is_shown():
            return any(client.diagnostics.values())

        def verdicts():
            return [each["verdict"] for each in client.state.get("checks", ()) if each["verdict"]]

        client.wait(lambda: is_shown() or verdicts())
        if not is_shown() and verdicts()[0]["status"] != "failed":
            raise AssayError(f"The save showed no failure. {verdicts()[0]['reason']}")
        return time.monotonic() - started


@contextmanager
def _serving(root, env, **settings):
    with Client([*ASSAY, "serve"], root, os.environ | env, **settings) as client:
        settle(client)
        yield client
