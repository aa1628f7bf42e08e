"""A slow check's baseline serves another process's task, as long as nothing at all has changed."""

import asyncio
import os
from dataclasses import replace

import pytest

from assay.config.settings import Check
from assay.system.folders import cache_folder
from assay.verdicts import baseline_cache, runs
from assay.verdicts.coverage.tracing import Tracing
from assay.verdicts.flaky.repeats import Repeats
from tests.integration.verify.conftest import Task
from tests.integration.verify.samples import PYTEST, PYTHON
from tests.support.projects import write

pytestmark = pytest.mark.slow

CHECK = Check("tests", PYTEST)
IGNORED = {".gitignore": "local/\n.env\n", "local/deep/data": "1"}


async def as_it_is(repeats, job, tree, first, *rest, **options):
    return first


@pytest.fixture(autouse=True)
def every_check_is_slow(monkeypatch, tmp_path, root):
    monkeypatch.setattr(runs, "SLOW_SECONDS", 0)
    monkeypatch.setattr(baseline_cache, "_CLOCK_TICK", 0)
    # Retries and traced runs would be counted as baselines.
    monkeypatch.setattr(Tracing, "start_mapping", lambda *_: None)
    monkeypatch.setattr(Repeats, "settled", as_it_is)
    (tmp_path / "tools").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}{os.pathsep}{os.environ['PATH']}")
    write(write(root, PYTHON), IGNORED)


async def anew(root, *checks, then=None, at_once=False):
    """A task that shares no memory with any other: its verdict, and how many baselines it ran."""
    task = Task(root, "auto").start({}, *(checks or [CHECK]))
    base = task.view.snapshot().fingerprint
    task.start_baseline()
    if not at_once:
        await asyncio.gather(*task.verifier._early.baselines.running)
    (then or fix)(task)
    verdict = await task.verify()
    await task.verifier.close()
    return verdict, task.isolation.fingerprints.count(base)


def fix(task):
    task.edit("calc.py", "a - b", "a + b")


def kept():
    return list((cache_folder() / "baselines").glob("*"))


def skip(task):
    fix(task)
    task.edit("calc.py", "return 2 * a", "__import__('pytest').skip()")


@pytest.mark.parametrize(
    ("then", "status"),
    [
        (fix, "passed"),
        (lambda task: task.append("calc.py", "\nE = 1\n"), "no_new_failures"),
        (lambda task: task.edit("calc.py", "2 * a", "3 * a"), "failed"),
        (skip, "unverified"),
    ],
    ids=["a fix", "no fix", "a break", "a skip"],
)
async def test_it_gives_the_verdict_that_a_new_run_gives(root, then, status):
    (first, before), (second, after) = await anew(root, then=then), await anew(root, then=then)

    # No cached run excuses a failure.
    assert (before, after, second.status) == (1, status in ("no_new_failures", "failed"), status)
    assert replace(first, checks=()) == replace(second, checks=())


async def test_each_of_several_checks_is_kept(root):
    checks = CHECK, Check("again", f"{PYTEST} -x")
    assert [(await anew(root, *checks))[1] for _ in range(2)] == [2, 0]


async def test_it_is_kept_and_found_when_the_model_finishes_at_once(root):
    # These make the look in the cache take longer than the start of a verdict.
    write(root, {f"local/{number}": "" for number in range(3000)})
    assert [(await anew(root, at_once=True))[1] for _ in range(2)] == [1, 0]


async def test_it_is_never_a_verdict(root):
    await anew(root)
    assert (await anew(root, then=lambda _: None))[1] == 1


CHANGES = {
    "a file": lambda root, _: write(root, {"notes": "new"}),
    "an ignored file": lambda root, _: write(root, {"local/deep/data": "2"}),
    "an ignored file's removal": lambda root, _: (root / "local/deep/data").unlink(),
    "a program": lambda root, _: write(root.parent / "tools", {"new": ""}),
    "a variable": lambda _, patch: patch.setenv("DATABASE", "other"),
    "the time": lambda _, patch: patch.setattr(baseline_cache, "LIFETIME_SECONDS", 0),
    "the version": lambda _, patch: patch.setattr(baseline_cache, "__version__", "next"),
    "damage": lambda *_: kept()[0].write_text('[1, {"name"'),
    "another shape": lambda *_: kept()[0].write_text('{"began": "now"}'),
    "a task's forgetting": lambda root, _: Task(root, "auto").start({}).verifier.forget(),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_any_change_has_it_run_again(root, monkeypatch, change):
    await anew(root)
    assert kept()
    CHANGES[change](root, monkeypatch)

    verdict, baselines = await anew(root)

    assert (verdict.status, baselines) == ("passed", 1)


@pytest.mark.parametrize("why", ["quick", "no test loaded", "a secret"])
async def test_some_are_not_kept(root, monkeypatch, why):
    if why == "quick":
        monkeypatch.setattr(runs, "SLOW_SECONDS", 600)
    elif why == "no test loaded":
        write(root, {"conftest.py": "import not_installed_yet"})
    elif why == "a secret":
        leak = "def test_env():\n    assert not open('.env').read()\n"
        write(root, {".env": "API_TOKEN=k7Qw93hTz0LmB5xY\n", "tests/test_env.py": leak})

    _, baselines = await anew(root)

    assert (baselines, kept()) == (1, [])
