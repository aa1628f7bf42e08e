"""Each measure beside its yardstick and its target."""

import statistics
from dataclasses import dataclass
from functools import partial
from itertools import product

from tests.bench import agents, features, neovim, server, slow_suite
from tests.bench.client import ASSAY
from tests.bench.stage import DJANGO, LARGE, TINY, installed_bytes

PEERS = {"aider": agents.aider, "mini-swe-agent": agents.mini}
_WAYS = {
    "": agents.assay,
    ", Anthropic adapter": partial(agents.assay, provider="anthropic"),
    ", mirror": partial(agents.assay, isolation="mirror"),
}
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


def _within(measure, seconds, limit):
    return Row(measure, _seconds(seconds), target=f"{limit} s or less", met=seconds <= limit)


def _seconds(value):
    return f"{value:.2f} s" if value >= 0.5 else f"{value * 1000:.3g} ms"


def _megabytes(value):
    return f"{value / 1e6:.0f} MB"


def task(runs):
    """The agents take turns, so that drift affects all alike. The first round is a warm-up."""
    for project in (TINY, DJANGO):
        field = PEERS | _WAYS
        rounds = [{n: agents.run(a, project) for n, a in field.items()} for _ in range(runs + 1)]
        seconds = {n: statistics.median(each[n].seconds for each in rounds[1:]) for n in field}
        peers = {name: seconds[name] for name in PEERS}
        for way in _WAYS:
            yield _ratio(f"`assay run`, {project.name}{way}", seconds[way], peers, 0.5, _seconds)


def first_request(runs):
    for project in (TINY, DJANGO, LARGE):
        first, later = server.to_first_request(project, runs)
        measure = f"Code action to first request, {project.name}"
        yield _within(f"{measure}, a server's first task", first, 0.1)
        yield _within(f"{measure}, later tasks", later, 0.1)


def latency(runs):
    ours, empty = server.to_initialize(3 * runs)
    yield _ratio("Spawn to `initialize` reply", ours, {"empty pygls": empty}, None, _seconds)
    for name, ours, empty in zip(("`codeAction`", "Keystroke"), *server.latencies(), strict=True):
        yield _ratio(f"{name}, 95th percentile", ours, {"empty pygls": empty}, 3, _seconds)


def large_review(_):
    *costs, wait = neovim.measure(ASSAY)
    size = f"Neovim, {neovim.HUNKS:,} hunks and {neovim.TURNS} turns"
    for name, cost in zip(("a character", "a new line", "`codeAction`"), costs, strict=True):
        used = f"editor {_seconds(cost.editor)}, server {_seconds(cost.server)}"
        yield Row(f"CPU for {name}, {size}", used)
    yield _within(f"Wait for `codeAction`, {size}", wait, 0.1)


def check(runs):
    for isolation, target in (("overlay", 1.25), ("mirror", None)):
        ours, bare = server.check_on_draft(DJANGO, _TWO_SECOND_CHECK, isolation, 3 * runs)
        measure = f"A check on the draft, django, {isolation}"
        yield _ratio(measure, ours, {"bare command": bare}, target, _seconds)
    ours, bare = server.check_on_draft(LARGE, LARGE.check, "overlay", 3 * runs)
    yield _within("Added to a check on the draft, large", ours - bare, 0.2)


def slow(runs):
    rounds = [slow_suite.waits() for _ in range(runs)]
    for name, measure, target in (
        ("first_failure", "`finish` to a first failure", 0.2),
        ("verdict", "`finish` to the verdict", 1.1),
        ("verdict_with_new_test", "`finish` to the verdict, with a new test", 1.1),
    ):
        ours, suite = (statistics.median(getattr(r, n) for r in rounds) for n in (name, "suite"))
        yield _ratio(f"{measure}, pygments", ours, {"the suite": suite}, target, _seconds)
    first, second = map(max, zip(*(each.baselines for each in rounds), strict=True))
    against = f"a first task {first}"
    yield Row("Baselines in a second task", str(second), against, "", "0", first > second == 0)


def size(_):
    def peak(agent):
        return agents.run(agent, DJANGO, watch_memory=True).peak_bytes

    peers = {name: peak(peer) for name, peer in PEERS.items()}
    yield _ratio("Peak memory, django", peak(agents.assay), peers, 0.5, _megabytes)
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


def tools(runs):
    limits = {"Until its errors come, warm server": 1}
    for subject, (name, door) in product(features.SUBJECTS, features.DOORS.items()):
        times = features.starts(door, subject, runs) | features.tools(door, subject)
        for measure, seconds in times.items():
            title, limit = f"{measure}: {name}, {subject.name}", limits.get(measure)
            yield _within(title, seconds, limit) if limit else Row(title, _seconds(seconds))


GROUPS = {
    group.__name__: group
    for group in (task, first_request, latency, large_review, check, slow, size, thrift, tools)
}
