"""Joining a JUnit report with what the runners said, which names the same tests differently."""

import re

from assay.runners.results import Results, TestStatus

_PARTS_COMPARED = 12


def merge(told: Results, junit: Results, probed: bool) -> Results:
    """Everything in either, once.

    A probe's ids and places are better than a report's, and a report's better than printed ones.
    """
    names = {name: _key(name.split("::", 1)[-1], junit, name) for name in junit.tests}
    endings = {name: _endings(name, told) for name in told.tests}
    if probed:
        known = set().union(*endings.values())
        first, second = told, junit
        repeated = {name for name, key in names.items() if key in known}
    else:
        known = set(names.values())
        first, second = junit, told
        repeated = {name for name, keys in endings.items() if keys & known}
    tests = {name: status for name, status in second.tests.items() if name not in repeated}
    failures = {failure.id: failure for failure in second.failures if failure.id not in repeated}
    failures.update((failure.id, failure) for failure in first.failures)
    tests.update(item for item in first.tests.items() if tests.get(item[0]) != TestStatus.FAILED)
    return Results(
        tests=tests,
        failures=tuple(failures.values()),
        unnamed_passes=0 if junit.tests else told.unnamed_passes,
        unfinished=told.unfinished or junit.unfinished,
        complaints=told.complaints,
    )


def _key(text: str, results: Results, name: str) -> tuple[str, bool]:
    """A failure repeats only a failure, so that none is dropped for a namesake that passed."""
    words = re.sub(r"\.py$| #\d+$|\W", "", text)
    return words, results.tests[name] is TestStatus.FAILED


def _endings(name: str, results: Results) -> set[tuple[str, bool]]:
    starts = [0, *(found.end() for found in re.finditer(r"::| > |\.", name))]
    return {_key(name[start:], results, name) for start in starts[:_PARTS_COMPARED]}
