"""Two hundred tasks in one server, cancelled at random moments, leave nothing behind."""

import asyncio
import os
import sys
from collections import Counter
from contextlib import suppress
from itertools import repeat
from random import Random

import psutil
import pytest
from lsprotocol import types

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.calc import edit, finish, plan, read
from tests.support.editor import PATIENCE
from tests.support.programs import missing, need
from tests.support.projects import commit_all, write

TASKS = 200
# It leaves a process of its own behind, for Assay to end.
CHECK = "sleep 300 >/dev/null 2>&1 & grep right notes.txt"
FILES = {
    "notes.txt": "wrong\n" + "A line that makes a leaked copy of the file show.\n" * 1000,
    "assay.toml": f'[[checks]]\nname = "look"\nrun = "{CHECK}"\n',
}
PHASES = ("queued", "survey", "act", "verify", "verify")


def strays(root, server):
    """The processes, other than the server, that have inherited this test's environment."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != server.pid and process.environ().get("SOAK") == str(root):
                found.append(process.cmdline())
    return found + [child.pid for child in server.children(recursive=True)]


async def one_task(editor, random):
    """Start a task, and cancel it more often than not, somewhere within one of its phases."""
    task = (await editor.do("start", "Put it right"))["task"]
    await editor.until(lambda: editor.task.get("id") == task)
    if random.random() < 0.65:
        phases = (*PHASES[PHASES.index(random.choice(PHASES)) :], "report")
        await editor.until(lambda: editor.task["phase"] in phases)
        await asyncio.sleep(random.uniform(0, 0.06))
        await editor.do("cancel", task=task)
    ended = await editor.ended()
    del editor.states[:-1]
    return ended["outcome"], (ended["verdict"] or {}).get("isolation")


@pytest.mark.timeout(1800)
@pytest.mark.skipif(sys.platform == "win32", reason="Its check is a POSIX shell command")
async def test_a_long_day_leaves_no_process_folder_descriptor_or_memory(
    root, tmp_path, endpoint, launch
):
    if sys.platform == "linux":
        need("bwrap")
    commit_all(write(root, FILES))
    Trust(root).trust(load_settings(root).settings.checks)
    (temporary := tmp_path / "temporary").mkdir()
    turn = [read("notes.txt"), plan(), edit("wrong", "right", "notes.txt"), finish()]
    endpoint.script(*repeat(turn, TASKS * 2))
    editor = await launch(env={"TMPDIR": str(temporary), "SOAK": str(root)})
    editor.open("notes.txt")
    server, random = psutil.Process(editor.process.pid), Random(0)
    endings, samples = Counter(), []

    for number in range(1, TASKS + 1):
        settings = {"assay": {"isolation": random.choice(("auto", "mirror"))}}
        editor.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))
        endings[await one_task(editor, random)] += 1
        if number % 50 == 0:
            async with asyncio.timeout(PATIENCE):
                while strays(root, server) or os.listdir(temporary):  # noqa: PTH208
                    await asyncio.sleep(0.1)
            samples.append((server.memory_info().rss / 2**20, server.num_fds()))
            print(number, samples[-1], flush=True)

    print(dict(endings))
    assert {outcome for outcome, _ in endings} == {"passed", "cancelled"}
    assert endings["passed", "mirror"] > 10
    # The server keeps its last 35 tasks, so it is full by the hundredth.
    (memory, descriptors), (last_memory, last_descriptors) = samples[1], samples[-1]
    assert last_memory - memory < 5
    assert last_descriptors <= descriptors + 2
    assert len(editor.state["tasks"]) <= 36
    if sys.platform == "linux" and not endings["passed", "overlay"]:
        missing("a bubblewrap that can mount an overlay")
