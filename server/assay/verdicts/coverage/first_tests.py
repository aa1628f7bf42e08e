"""The few tests of a slow check that run the functions which have been edited."""

import asyncio
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from assay.ecosystems.base.results import Failure
from assay.sandbox.policy.policy import Sharing
from assay.verdicts.comparison import named
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.quickest import quickest
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.repeats import MAX_NAMED
from assay.verdicts.jobs import Jobs
from assay.verdicts.judge import judge
from assay.verdicts.namesakes import mention, stem_of
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.runs import Job
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import Verdict
from assay.workspace.view import View


class FirstTests(NamedTuple):
    job: Job
    """It runs the quickest of them."""
    all: list[str]
    suite_seconds: float


async def first_tests(
    functions: FunctionMap,
    jobs: Jobs,
    job: Job,
    view: View,
    paths: Collection[str],
    failed: Sequence[str],
) -> FirstTests | None:
    """With the tests that have `failed` lately. None if the map knows of no such function."""
    if not job.check or await job.sharing() is Sharing.SERVICES:
        return None
    groups, seconds = await asyncio.to_thread(
        functions.tests_of_changed, job.name, paths, view.text
    )
    names = [mention(stem) for stem in filter(None, map(stem_of, paths))]
    tests = quickest(groups, seconds, lambda test: any(name.search(test) for name in names))
    few = await jobs.narrowed(job, [*failed, *tests]) if tests else None
    return FirstTests(few, sorted(set[str]().union(*groups)), seconds) if few else None


async def after_save(
    scheduler: Scheduler,
    jobs: Jobs,
    functions: FunctionMap,
    view: View,
    saved: Collection[str],
    known: Sequence[Failure],
) -> Verdict | None:
    """A partial verdict on the user's files, if there is a failure besides the `known` ones."""
    old, memory = [each.id for each in known][:MAX_NAMED], FlakyMemory(view.root)
    for job in jobs.all:
        if not (first := await first_tests(functions, jobs, job, view, saved, old)):
            continue
        tree, limit = await asyncio.to_thread(view.live), partial(float, first.suite_seconds)
        run = await scheduler.run_within(first.job, tree, Priority.VERDICT, limit)
        if run and not run.doubt:
            new = {each.test for each in named(list(run.result.failures), run)}
            if new - memory.among(new) - {each.test for each in known}:
                return judge(Observations(tree.fingerprint, (CheckRuns(run),), is_partial=True))
    return None
