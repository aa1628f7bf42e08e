"""How long `assay verify` and the stop hook take on a commit, beside an earlier version of Assay.

The two versions take turns, on the commit as it is and with a break (see `breaks`). A first round
warms the caches and is not counted. Each figure is the median of the other rounds. CPU time
includes the checks'.
"""

import json
import os
import time
import uuid
from functools import partial
from statistics import median

from tests.evals.history.breaks import find_break
from tests.evals.history.checkout import run_assay

ROUNDS = 3


class Timing:
    name = "timing"

    def __init__(self, before):
        self._versions = {"now": {}}
        if before:
            self._versions = {"before": {"PYTHONPATH": str(before.resolve() / "server")}, "now": {}}

    def trials(self, checkout, by_hand, commits):
        for commit in commits:
            faults = {"sound": None, "broken": find_break(checkout, by_hand, commit)}
            for kind, fault in faults.items():
                for door in ("verify", "stop hook") if fault or kind == "sound" else ():
                    trial = partial(self._time, checkout, commit, fault, door)
                    yield commit, f" {door}, {kind}", trial

    def columns(self, records):
        times = {}
        for record in records:
            for version, rounds in record.get("rounds", {}).items():
                times.setdefault(f"{record['name'].partition(' ')[2]}, {version}", []).extend(
                    rounds
                )
        return {
            title: "{:.2f} s ({:.2f} s of CPU)".format(*map(median, zip(*rounds, strict=True)))
            for title, rounds in times.items()
        }

    def _time(self, checkout, commit, fault, door):
        rounds, faults = {version: [] for version in self._versions}, set()
        for _ in range(1 + ROUNDS):
            for version, env in self._versions.items():
                seconds, passed = _once(checkout, commit, fault, door, env)
                rounds[version].append(seconds)
                if passed == bool(fault):
                    faults.add(f"OUTCOME: the version {version} gave the wrong one.")
        return {"rounds": {name: each[1:] for name, each in rounds.items()}, "faults": [*faults]}


def _once(checkout, commit, fault, door, env):
    """The wall and CPU seconds, and whether the change passed."""
    root, session = checkout.root, uuid.uuid4().hex

    if door == "stop hook":
        checkout.go_to(commit.parent)
        hook(root, session, "SessionStart", env)
    checkout.propose(commit.id, commit.parent)
    if fault:
        fault.make(root)
    wall, cpu = time.monotonic(), _cpu_of_children()
    if door == "stop hook":
        passed = "Assay: passed" in hook(root, session, "Stop", env).stdout
    else:
        passed = run_assay(root, "verify", env=env).returncode == 0
    return (time.monotonic() - wall, _cpu_of_children() - cpu), passed


def hook(root, session, event, env):
    payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(root)})
    return run_assay(root, "verify", "--hook", "claude", env=env, stdin=payload)


def _cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system
