"""Which tests and failures of a run are the second opinion's own, and their text. It is pure."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from assay.core.ids import TestId
from assay.draft.lines import split_lines
from assay.ecosystems.base.results import Failure
from assay.verdicts.opinion.records import WrittenTests
from assay.verdicts.runs import Run

_FRAME = re.compile(r"""(?<![\w./\\@:-])([\w./\\@-]{1,500}\.\w{1,8})(?:", line |:)(\d{1,9})""")
_CAPTURED = re.compile(r"(?m)^-+ Captured ")
_MAX_TRACEBACK = 20_000


def is_named_in(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def traceback_of(failure: Failure) -> str:
    """Without what the test printed or logged, which can look like frames."""
    return _CAPTURED.split(failure.detail[:_MAX_TRACEBACK], maxsplit=1)[0]


def frames_in(failure: Failure, paths: Collection[str]) -> Iterator[tuple[str, int]]:
    """The failure's places that are in `paths`. A frame may give only the end of a path."""
    if failure.path and failure.path in paths:
        yield failure.path, failure.line or 0
    for printed, line in _FRAME.findall(traceback_of(failure)):
        frame = re.sub(r"^(\.\.?/)*", "/", printed.replace("\\", "/"), count=1)
        # The project's own paths have been made relative, so an absolute one is a library's.
        if not frame.startswith("//"):
            yield from ((path, int(line)) for path in paths if f"/{path}".endswith(frame))


def is_own(test: TestId, tests: Sequence[WrittenTests]) -> bool:
    """Whether the second conversation wrote this test, and not just another in its file."""
    # Go names a subtest as it runs, so only the function around it is in the text.
    names = {test.name, *(test.path[1:2] if test.file is None else ())}
    return any(
        (test.file == each.path and each.old is None)
        or (test.file in (None, each.path) and any(_is_new(name, each) for name in names))
        for each in tests
    )


def _is_new(name: str, file: WrittenTests) -> bool:
    return is_named_in(file.added, name) and not is_named_in(file.old or "", name)


def own_failures(run: Run, tests: Sequence[WrittenTests]) -> list[Failure]:
    """Those of the written tests, and the errors that keep their files from loading or building."""
    rows, found = {each.path: each.added_rows for each in tests}, []
    for failure in () if run.only_lints else run.result.failures:
        if failure.did_not_load:
            said = f"{failure.id} {failure.path} {failure.detail}"
            found += [failure] if any(path.rpartition("/")[2] in said for path in rows) else []
        elif failure.test in run.result.tests:
            is_there = any(line in rows[path] for path, line in frames_in(failure, rows))
            found += [failure] if is_there or is_own(failure.test, tests) else []
        elif failure.path in rows:
            found.append(replace(failure, did_not_load=True))
    return found


def failing_lines(failure: Failure, tests: Sequence[WrittenTests]) -> str:
    """The lines of the written tests that are in the failure's traceback."""
    texts = {each.path: split_lines(each.new) for each in tests}
    places = dict.fromkeys(frames_in(failure, texts))
    return "".join(line for path, row in places for line in texts[path][row - 1 : row])


def body_of(failure: Failure, tests: Sequence[WrittenTests]) -> str:
    """The text of the test that failed. Empty unless it failed in its own lines."""
    text = next((each.new for each in tests if each.path == failure.path), "")
    lines, row = split_lines(text), failure.line or 0
    starts = (at for at, line in enumerate(lines[:row]) if is_named_in(line, failure.test.name))
    if (start := max(starts, default=None)) is None:
        return ""
    later = (at for at in range(start + 1, len(lines)) if lines[at].strip())
    end = next((at for at in later if _indent(lines[at]) <= _indent(lines[start])), len(lines))
    return "".join(lines[start:end]) if row <= end else ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
