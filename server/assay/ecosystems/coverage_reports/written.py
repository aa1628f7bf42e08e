"""Finding the coverage reports that one run wrote, and the changed files in them."""

import glob
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from assay.config.settings import Check
from assay.core.ids import TestId
from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.ecosystems.base.project_paths import Places
from assay.ecosystems.coverage_reports.formats import Record, read_report
from assay.ecosystems.registry import RUNNERS
from assay.sandbox.command import Inspection
from assay.sandbox.shell import Invocation
from assay.workspace.snapshot import Snapshot

MAX_REPORT_BYTES = 200_000_000
"""For all of a run's reports together."""

# Only near the top: a search of the whole tree would slow every run.
_FOLDERS = (
    *("", "*/", "*/*[cC]ov*/", "coverage/*/", "build/reports/*/", "target/site/cobertura/"),
    *("TestResults/*/", "*/TestResults/*/", "*/*/TestResults/*/"),
)
_NAMES = ("*[cC]o[vb]*.xml", "*cov*.info", "*.lcov")
_NAMED = re.compile(r"(?:^|[=:])([^=:\s]+\.(?:info|lcov|xml|dat))$")
_MEASURES = re.compile(r"(?<!dis)cov|cobertura|tarpaulin", re.IGNORECASE)
_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:|file:")


class WrittenReports:
    """Reads the reports of one run, while they are still there."""

    def __init__(self, check: Check, calls: Sequence[Invocation], draft: Snapshot) -> None:
        self._check, self._calls, self._draft = check, calls, draft
        self._changed = {*draft.renewed, *(path for path, new in draft.changes.items() if new)}
        self._names = {posixpath.basename(path) for path in self._changed}
        self._found: list[tuple[list[str], Record]] | None = None
        """Each record, with the files that it may be about."""

    def inspection(self) -> Inspection | None:
        check, calls = self._check, self._calls
        if check.coverage and self._changed:
            return Inspection((check.coverage,), self._read, is_expected=True)
        # A traced run tells more, and also sees child processes, which a report often misses.
        tracers = [runner for runner in RUNNERS if runner.read_coverage]
        if not self._changed or any(r.is_started_by(call) for r in tracers for call in calls):
            return None
        globs = self._named().union(folder + name for folder in _FOLDERS for name in _NAMES)
        is_asked_for = any(_MEASURES.search(call.line) for call in calls)
        was_measured = os.path.isdir(self._draft.root / check.cwd / "coverage")  # noqa: PTH112
        return Inspection(tuple(globs), self._read, is_asked_for or was_measured)

    def coverage(self, tests: Collection[TestId]) -> Coverage | None:
        """None if the run wrote no report, or one that cannot be read.

        A file that no report names may just have been filtered out, so there are no `suffixes`.
        """
        if self._found is None:
            return None
        coverage = Coverage()
        names = _by_lcov_name(tests) if any(record.test for _, record in self._found) else {}
        for paths, record in self._found:
            if len(paths) > 1:
                coverage.doubt(self._changed.intersection(paths))
            elif paths and paths[0] in self._changed:
                coverage.add_lines(paths[0], record.code)
                coverage.add_lines(paths[0], record.ran, names.get(_plain(record.test), [OUTSIDE]))
        return coverage

    def _named(self) -> set[str]:
        """Globs for the files on the command line that could be reports."""
        cwd = posixpath.normpath(f"/{self._check.cwd}")
        return {
            glob.escape(posixpath.relpath(f"/{call.path(found[1])}", cwd))
            for call in self._calls
            for word in call.words[1:]
            if (found := _NAMED.search(word))
        }

    def _read(self, reports: Mapping[str, Path], seen_at: Path) -> None:
        """One report that cannot be read spoils all: it may have had the lines that others lack."""
        places, found, is_any = Places(self._draft.root, seen_at, self._check.cwd), [], False
        try:
            if sum(file.stat().st_size for file in reports.values()) > MAX_REPORT_BYTES:
                return
            for path, file in reports.items():
                if (records := read_report(file, self._may_be_changed)) is not None:
                    found += [(self._paths(each, path, places), each) for each in records]
                    is_any = True
        except (ValueError, OSError):
            return
        self._found = found if is_any else None

    def _may_be_changed(self, file: str) -> bool:
        return posixpath.basename(file.replace("\\", "/")) in self._names

    @cached_property
    def _namesakes(self) -> set[str]:
        """The project's files that have the name of a changed one."""
        return self._changed.union(filter(self._may_be_changed, self._draft.files))

    def _paths(self, record: Record, report: str, places: Places) -> list[str]:
        """The files that a record may be about. Tools count paths from different folders."""
        folders = [*map(str, PurePosixPath(report).parents), self._check.cwd]
        for starts in (record.sources, [""]):
            for folder in folders:
                named = (
                    places.path(posixpath.join(start, record.file.replace("\\", "/")), folder)
                    for start in starts
                )
                if found := self._namesakes.intersection(named):
                    return sorted(found)
        if _ABSOLUTE.match(record.file):
            return []
        # Java's tools leave out the source folder, and a compiler counts from its build folder.
        ending = re.sub(r"^(\.\.?/)+", "", record.file.replace("\\", "/"))
        return [path for path in self._namesakes if f"/{path}".endswith(f"/{ending}")]


def _plain(name: str) -> str:
    """LCOV allows only letters, digits and underscores in a test's name."""
    return re.sub(r"\W+", "_", name)


def _by_lcov_name(tests: Iterable[TestId]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for test in tests:
        for name in {test.text, *test.path[-1:]}:
            names.setdefault(_plain(name), []).append(test.text)
    return names
