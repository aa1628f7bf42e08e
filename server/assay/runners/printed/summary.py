"""Squaring what jest and vitest list with what their summaries count."""

from assay.runners.printed.lines import Account, count
from assay.runners.results import TestStatus
from assay.runners.tally import Tally
from assay.runners.tracebacks import javascript_message, javascript_place


def record_javascript(
    runner: str,
    tests: list[Account],
    blocks: list[Account],
    summary: str,
    tally: Tally,
    base: str | None = None,
) -> None:
    """Record the listed `tests` and the `blocks` that explain failures."""
    explained = {block.name: block.text for block in reversed(blocks)}
    failed = [test.name for test in tests if test.status is TestStatus.FAILED]
    listed = set(failed)
    failed += [name for name in reversed(explained) if name not in listed]
    for test in tests:
        if test.status in (TestStatus.PASSED, TestStatus.SKIPPED):
            tally.test(tally.distinct(test.name), test.status)
    for name in failed:
        text = explained.get(name, "")
        path, line = javascript_place(text, tally.places, base)
        place = (path or name.partition(" > ")[0] or None, line)
        tally.failed_test(tally.distinct(name), javascript_message(text), place, text)
    passed = sum(test.status is TestStatus.PASSED for test in tests)
    tally.unnamed_passes += max(count(summary, "passed") - passed, 0)
    tally.unnamed_failures(runner, count(summary, "failed") - len(failed))
