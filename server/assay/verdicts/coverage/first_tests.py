"""The few tests of a slow check that run the functions which have been edited."""

import asyncio
from collections.abc import Collection, Sequence
from typing import NamedTuple

from assay.sandbox.policy.policy import Sharing
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.quickest import quickest
from assay.verdicts.jobs import Jobs
from assay.verdicts.namesakes import named_after
from assay.verdicts.runs import Job
from assay.workspace.view import View

_MOST_FILES = 8
"""Loading a file of tests often takes longer than running them."""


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
    tests = quickest(groups, seconds, named_after(paths), _MOST_FILES)
    few = await jobs.narrowed(job, [*failed, *tests]) if tests else None
    return FirstTests(few, sorted(set[str]().union(*groups)), seconds) if few else None
