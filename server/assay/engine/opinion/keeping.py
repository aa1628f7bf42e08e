"""Proposing a second opinion's tests as hunks."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from assay.agent.dispatch import flag_test_changes
from assay.agent.editing import change_file
from assay.agent.workbench import Workbench
from assay.draft.draft import Draft
from assay.draft.lines import split_lines, unified
from assay.verdicts.opinion.records import Opinion, WrittenTests

_TEST_SUFFIX = re.compile(r"(?:[_-]tests?|_spec|Tests?)?(?:\.|$)")


async def propose_tests(bench: Workbench, opinion: Opinion) -> None:
    """Tests that collide with the change's own go in a file beside those."""
    for file in opinion.tests:
        for path in _names(file.path):
            lines = await bench.task.live.read(path)
            if _merged(file, None if lines is None else "".join(lines)) is not None:
                await change_file(bench, path, partial(_with_tests, file))
                break
    await flag_test_changes(bench)


def _names(path: str) -> Iterator[str]:
    yield path
    folder, name = posixpath.split(path)
    for number in itertools.count(2):
        yield posixpath.join(folder, _TEST_SUFFIX.sub(rf"_{number}\g<0>", name, count=1))


def _with_tests(file: WrittenTests, now: str | None) -> str | None:
    """The user may have typed there since, and then the file stays as it is."""
    return _merged(file, now) or now


def _merged(file: WrittenTests, now: str | None) -> str | None:
    """The file's text with the tests added, or None if they overlap the change."""
    if now and "\r" not in now and file.old:
        # Some editors send LF whatever the file has, and put its own endings back when they save.
        old, new = ("".join(unified(split_lines(text))) for text in (file.old, file.new))
        file = WrittenTests(file.path, old, new)
    if now in (None, file.old, file.new):
        return file.new
    if now is None or file.old is None:
        return None
    alone = Draft().write(file.path, split_lines(file.old), split_lines(file.new))
    moved, fates = alone.follow(file.path, {file.path: split_lines(now)})
    lines = moved.texts.get(file.path)
    return None if fates.stale else now if lines is None else "".join(lines)
