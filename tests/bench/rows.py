"""Each measure beside its yardstick and its target."""

import statistics
from dataclasses import dataclass
from functools import cache, partial

from tests.bench import agents, server
from tests.bench.stage import DJANGO, LARGE, TINY, installed_bytes

PEERS = {"aider": agents.aider, "mini-swe-agent": agents.mini}
_TWO_SECOND_CHECK = "PYTHONPATH=. python tests/runtests.py --parallel 1 utils_tests"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool = True


def _ratio(measure, ours, others, target, show):
    """`ours` against the best of `others`."""
    ratio = ours / min(others.values())
    against = ", ".join(f"{name} {show(value)}" for name, value in others.items())
    wanted = f"{target}× or less" if target else ""
    return Row(measure, show(ours), against, f"{ratio:.3g}×", wanted, not target or ratio <= target)


def _seconds(value):
    return f"{value:.2f} s" if value >= 0.5 else f"{value * 1000:.3g} ms"


def _megabytes(value):
    return f"{value / 1e6:.0f} MB"


@cache
def _timed(agent, project, runs):
    """Medians of the whole run and of the time to the first request, after one run to warm up."""
    warm = [agents.run(agent, project) for _ in range(runs + 1)][1:]
    return [
        statistics.median(getattr(r, name) for r in warm)
        for name in ("seconds", "to_first_request")
    ]


def task(runs):
    anthropic = partial(agents.assay, provider="anthropic")
    mirror = partial(agents.assay, isolation="mirror")
    for project, target in ((TINY, 0.4), (DJANGO, 0.6)):
        peers = {name: _timed(peer, project, runs)[0] for name, peer in PEERS.items()}
        ways = (
            ("", agents.assay, target),
            (", Anthropic adapter", anthropic, 1),
            (", mirror", mirror, None),
        )
        for way, agent, wanted in ways:
            ours = _timed(agent, project, runs)[0]
            yield _ratio(f"`assay run`, {project.name}{way}", ours, peers, wanted, _seconds)


def first_request(runs):
    for project in (TINY, DJANGO, LARGE):
        # aider would take minutes to map 70,000 files, and is already the slower on Django.
        rivals = {n: peer for n, peer in PEERS.items() if project is not LARGE or n != "aider"}
        peers = {name: _timed(peer, project, runs)[1] for name, peer in rivals.items()}
        first, later = server.to_first_request(project, runs)
        measure = f"Code action to first request, {project.name}"
        yield _ratio(f"{measure}, a server's first task", first, peers, 0.05, _seconds)
        yield _ratio(f"{measure}, later tasks", later, peers, 0.05, _seconds)


def latency(runs):
    ours, empty = server.to_initialize(3 * runs)
    yield _ratio("Spawn to `initialize` reply", ours, {"empty pygls": empty}, 1.4, _seconds)
    for name, ours, empty in zip(("`codeAction`", "Keystroke"), *server.latencies(), strict=True):
        yield _ratio(f"{name}, 95th percentile", ours, {"empty pygls": empty}, 3, _seconds)


def check(runs):
    for isolation, target in (("overlay", 1.25), ("mirror", None)):
        ours, bare = server.check_on_draft(DJANGO, _TWO_SECOND_CHECK, isolation, 3 * runs)
        measure = f"A check on the draft, django, {isolation}"
        yield _ratio(measure, ours, {"bare command": bare}, target, _seconds)


def size(_):
    def peak(agent):
        return agents.run(agent, DJANGO, watch_memory=True).peak_bytes

    peers = {name: peak(peer) for name, peer in PEERS.items()}
    yield _ratio("Peak memory, django", peak(agents.assay), peers, 0.6, _megabytes)
    peers = {"aider": installed_bytes("aider"), "mini-swe-agent": installed_bytes("mini")}
    yield _ratio("Installed size", installed_bytes("assay"), peers, 0.3, _megabytes)


def thrift(_):
    made = server.runs_of_one_draft()
    yield Row("Runs of a draft that is checked three times", str(made), target="1", met=made == 1)
    sent, missed = server.cache_misses()
    measure = "Requests that do not extend the last, with one compaction"
    yield Row(measure, f"{missed} of {sent}", target="2", met=missed == 2)
    used = server.idle_cpu(DJANGO, 10)
    yield Row("CPU of an idle server, over 10 s", f"{used:.2f} s", target="none", met=used == 0)


GROUPS = {group.__name__: group for group in (task, first_request, latency, check, size, thrift)}
