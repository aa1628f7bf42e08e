"""What a running language server makes its user wait for."""

import re
import statistics
import subprocess
import time
from contextlib import contextmanager

import psutil

from tests.bench.agents import assay_turns
from tests.bench.client import ASSAY, EMPTY, Client
from tests.bench.stage import HOME, TINY, environment
from tests.support import calc
from tests.support.endpoint import Endpoint, call, too_long

_KEYSTROKES = 400
_LONG_FILE = "".join(f"def step{n}(x):\n    y = x + {n}\n    return y\n\n" for n in range(2500))


@contextmanager
def serving(project, check=None, isolation="auto"):
    """A server that has finished warming up, as it has by the time a person acts."""
    with Endpoint() as endpoint:
        options = {"checks": [check or project.check], "isolation": isolation, "max_steps": 9999}
        env = environment(**endpoint.env("openai"))
        with Client(ASSAY, project.root, env, **options) as client:
            client.do("assay.trust")
            settle(client)
            yield client, endpoint


def settle(client):
    """Wait until the server and its children have stopped working."""
    server = psutil.Process(client.process.pid)
    while server.cpu_percent(0.3) > 0 or server.children():
        pass


def ended(client, started):
    task = client.until(lambda task: task["id"] == started["task"] and task["outcome"])
    if task["outcome"] != "passed" or task["verdict"]["evidence"] != "red_to_green":
        raise RuntimeError(f"The task ended as {task['outcome']}: {task['reason']}")
    return task


def to_initialize(runs):
    """Seconds for Assay and for the empty server, taking turns."""
    times = [], []
    for _ in range(runs + 1):
        for command, seconds in zip((ASSAY, EMPTY), times, strict=True):
            with Client(command, TINY.root) as client:
                seconds.append(client.seconds_to_initialize)
    return [statistics.median(seconds[1:]) for seconds in times]


def to_first_request(project, runs):
    """Seconds from the menu to the model's first request: in a first task, and in the next."""
    times = [], []
    for _ in range(runs):
        with serving(project) as (client, endpoint):
            document = client.open(project.file)
            for seconds in times:
                endpoint.script(*assay_turns(project))
                sent, started = len(endpoint.requests), time.time()
                menu = client.actions(document, 0)
                chosen = next(each["command"] for each in menu if "checks pass" in each["title"])
                task = ended(client, client.do(chosen["command"], *chosen["arguments"]))
                seconds.append(endpoint.requests[sent].at - started)
                client.do("assay.reject", {"hunks": [hunk["id"] for hunk in task["hunks"]]})
                client.until(lambda task: task["outcome"] != "passed")
                settle(client)
    return [statistics.median(seconds) for seconds in times]


def latencies():
    """The 95th percentiles of a code action and of a keystroke, for Assay and the empty server."""
    with Client(EMPTY, TINY.root) as client:
        empty = _type(client, client.open("long.py", _LONG_FILE))
    with serving(TINY) as (client, endpoint):
        document = client.open("long.py", _LONG_FILE)
        edits = [calc.edit(f"x + {n}\n", f"x - {n}\n", "long.py") for n in range(100, 2500, 240)]

        def busy(request):
            time.sleep(0.5)
            line = 1 + 10 * len(endpoint.requests)
            return calc.read("long.py", start_line=line, end_line=line + 50)

        endpoint.script([calc.read("long.py", end_line=9), calc.plan(), *edits], *[busy] * 500)
        client.do("assay.start", "Subtract")
        client.until(lambda task: len(task["hunks"]) == len(edits))
        ours = _type(client, document)
        if client.do("assay.status")["tasks"][-1]["outcome"]:
            raise RuntimeError("The task ended before the typing did.")
    return ours, empty


def _type(client, document):
    """A keystroke has no reply, so it is timed to the reply of a hover that follows it."""
    actions, keystrokes = [], []
    for number in range(_KEYSTROKES):
        place = {"line": 5001, "character": 4}
        change = {
            "range": {"start": place, "end": place},
            "text": "\n" if number % 20 == 0 else "a",
        }
        time.sleep(0.03)
        started = time.perf_counter()
        edit = {"textDocument": {**document, "version": number + 2}, "contentChanges": [change]}
        client.notify("textDocument/didChange", edit)
        client.request("textDocument/hover", {"textDocument": document, "position": place})
        keystrokes.append(time.perf_counter() - started)
        time.sleep(0.03)
        started = time.perf_counter()
        client.actions(document, 401)
        actions.append(time.perf_counter() - started)
    return [statistics.quantiles(times, n=20)[-1] for times in (actions, keystrokes)]


def check_on_draft(project, check, isolation, runs):
    """Seconds from asking for a check of the draft to its verdict, and for the bare command."""
    ours, bare = [], []
    with serving(project, check, isolation) as (client, endpoint):
        endpoint.script(*assay_turns(project))
        ended(client, client.do("assay.start", "Fix it"))
        for _ in range(runs + 1):
            settle(client)
            started = time.perf_counter()
            done = subprocess.run(
                check, shell=True, cwd=project.root, env=environment(), capture_output=True
            )
            bare.append(time.perf_counter() - started)
            # The tree still has the bug, so the same tests run and one of them fails.
            if not re.search(rb"FAILED \(failures=1|\b1 failed", done.stderr + done.stdout):
                raise RuntimeError(done.stderr.decode()[-2000:])
            started = time.perf_counter()
            client.do("assay.check")
            client.until(lambda task: task["checking"])
            client.until(lambda task: not task["checking"])
            ours.append(time.perf_counter() - started)
    return statistics.median(ours[1:]), statistics.median(bare[1:])


def runs_of_one_draft():
    """How often a draft is run when the model checks it twice and then finishes."""
    (log := HOME / "runs.log").write_text("")
    command = f"grep -c 'a + b' calc.py >> {log} && {TINY.check}"
    check = {"name": "tests", "run": command, "writable": [str(log)]}
    with serving(TINY, check, "mirror") as (client, endpoint):
        *change, finish = assay_turns(TINY)
        endpoint.script(*change, call("run_checks"), call("run_checks"), finish)
        ended(client, client.do("assay.start", "Fix it"))
    return log.read_text().split().count("1")


def cache_misses():
    """Of a task with one compaction: its requests, and how many do not extend the previous one."""
    with serving(TINY) as (client, endpoint):
        reads = [calc.read(end_line=number) for number in range(1, 16)]
        endpoint.script(*reads, too_long(), *reads, *assay_turns(TINY))
        ended(client, client.do("assay.start", "Fix it"))
    return len(endpoint.requests), sum(not each.extends_previous for each in endpoint.requests)


def idle_cpu(project, seconds):
    with serving(project) as (client, endpoint):
        endpoint.script(*assay_turns(project))
        ended(client, client.do("assay.start", "Fix it"))
        time.sleep(2)
        settle(client)
        server = psutil.Process(client.process.pid)
        before = sum(server.cpu_times()[:2])
        time.sleep(seconds)
        return sum(server.cpu_times()[:2]) - before
