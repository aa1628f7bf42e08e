"""The figures in `docs/limits.md`. Run `python -m tests.doors.faults.measure` in the checkout.

Each row is one task in a real server on Linux. CPU time and resident memory are the server's own,
from the model's reply to the task's end. The slowest answer is the longest round trip of a code
action request, sent every 50 ms, less the time that the two event loops waited for a core.
"""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.doors.faults.stories import trusted
from tests.support.calc import edit, finish, plan, read
from tests.support.editor import Editor
from tests.support.endpoint import Endpoint, Gate, call
from tests.support.projects import write


def lines(root, size):
    write(root, {"a.py": "".join(f"value_{n} = {n}\n" for n in range(size))})
    return [read("a.py"), edit(f"value_{size // 2} = {size // 2}\n", "value = 0\n", "a.py")]


def characters(root, size):
    write(root, {"a.txt": "a(b);" * (size // 5) + "needle\n"})
    return [read("a.txt"), edit("needle", "pin", "a.txt")]


def hunks(root, size):
    text = "".join(f"key {n}\nold\n" for n in range(size))
    write(root, {"a.txt": text})
    return [read("a.txt"), edit(text, text.replace("old", "new"), "a.txt")]


def megabytes(root, size):
    trusted(root, f"head -c {size}000000 /dev/zero | tr '\\0' x")
    return [call("write_file", path="a.txt", content="a\n")]


SIZES = {lines: 10_000, characters: 90_000, hunks: 150, megabytes: 20}


async def measure(root, work, size):
    with Endpoint() as endpoint:
        trusted(root, "cat a.* > /dev/null")
        endpoint.script(gate := Gate([plan(), *work(root, size), finish()]))
        editor = await Editor(root).start(endpoint.env("openai"))
        for file in root.glob("a.*"):
            editor.open(file.name)
        await editor.do("start", "Measure")
        await asyncio.to_thread(gate.reached.wait)
        server = psutil.Process(editor.process.pid)
        used, start, peak, hold = sum(server.cpu_times()[:2]), server.memory_info().rss, 0, 0
        gate.open()
        while not editor.task["outcome"]:
            before = time.perf_counter() - waiting(server.pid)
            await editor.actions("other.txt")
            hold = max(hold, time.perf_counter() - waiting(server.pid) - before)
            peak = max(peak, server.memory_info().rss)
            await asyncio.sleep(0.05)
        used = sum(server.cpu_times()[:2]) - used
        print(
            f"{size:>9,} {work.__name__:<11} {editor.task['outcome']}: "
            f"{used:.2f} s of CPU, +{(peak - start) / 1e6:.0f} MB, "
            f"slowest answer {hold * 1000:.0f} ms",
            flush=True,
        )
        await editor.quit()


def waiting(server):
    """The seconds that the two event loops have spent waiting for a core, on Linux."""
    stats = (Path(f"/proc/{pid}/schedstat").read_text() for pid in (server, os.getpid()))
    return sum(int(each.split()[1]) for each in stats) / 1e9


if __name__ == "__main__":
    chosen = [work for work in SIZES if work.__name__ in sys.argv[1:]] or SIZES
    runs = [(work, SIZES[work] * times) for work in chosen for times in (1, 10)]
    for run in runs:
        with tempfile.TemporaryDirectory() as home:
            for kind in ("CONFIG", "STATE", "CACHE"):
                os.environ[f"XDG_{kind}_HOME"] = f"{home}/{kind}"
            (root := Path(home, "project").resolve()).mkdir()
            asyncio.run(measure(root, *run))
