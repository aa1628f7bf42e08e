"""Reading what the Python tracer wrote."""

import json
from collections import defaultdict
from pathlib import Path

from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.ecosystems.base.project_paths import Places
from assay.ecosystems.languages.python.probes.marking import FUNCTION, SHARED_LINE

_WHOLE_FILE = 1, 1_000_000


def read_coverage(folder: Path, places: Places, coverage: Coverage) -> None:
    traced = set(json.loads((folder.parent / "traced.json").read_text()))
    marks: dict[int, tuple[str, int, int, int]] = {}
    reached: defaultdict[int, set[str]] = defaultdict(set)
    for file in folder.glob("python-*"):
        coverage.suffixes.add(".py")
        for record in map(json.loads, file.read_bytes().splitlines()):
            test = str(record.get("test", OUTSIDE))
            for mark in record.get("ran", ()):
                reached[mark].add(test)
            if test and "seconds" in record:
                coverage.seconds[test] = coverage.seconds.get(test, 0) + record["seconds"]
            if path := places.path(record.get("file", "")):
                spans = [(path, kind, first, last) for kind, first, last in record["spans"]]
                marks |= enumerate(spans, record["first"])
            if path := places.path(record.get("unmarked", "")):
                coverage.doubt([path], test)
                coverage.add_function(path, *_WHOLE_FILE, [test])
            coverage.has_all_functions &= "partial" not in record
            if "blind" in record:
                coverage.doubt((path for path in traced if path.endswith(".py")), test)
    for mark, (path, kind, first, last) in marks.items():
        tests = reached.get(mark, set())
        if kind == FUNCTION and tests:
            coverage.add_function(path, first, last, tests)
        elif kind != FUNCTION and path in traced:
            shared = {OUTSIDE} if tests and kind == SHARED_LINE else set()
            coverage.add_lines(path, range(first, last + 1), tests | shared)
