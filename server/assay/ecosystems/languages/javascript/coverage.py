"""Reading what the tracer wrote in each of node's processes and threads."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from assay.config.settings import format_command
from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.ecosystems.base.project_paths import Places
from assay.ecosystems.base.runner import RunnerLaunch
from assay.workspace.listing import not_ignored

SUFFIXES = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts")

_BUILT = re.compile(r"(?:^|/)(?:dist|build|out|esm|cjs|umd)/|[.-](?:min|bundle|umd|esm|cjs)\.\w+$")
_OTHER_ENGINE = re.compile(r"deno |bunx? (?:.*--bun\b|(?<=bun )(?!run |x |install|build ))")


def add_tracer(launch: RunnerLaunch) -> None:
    """The preload starts it if it finds it. A check that also runs code elsewhere gets none."""
    replaces_options = re.search(
        r"NODE_OPTIONS=(?!.*\$\{?NODE_OPTIONS)", format_command(launch.run)
    )
    if not replaces_options and not any(_OTHER_ENGINE.match(call.line) for call in launch.calls):
        shutil.copytree(Path(__file__).with_name("tracer"), launch.scratch / "tracer")


def read_coverage(folder: Path, places: Places, found: Coverage) -> None:
    traces = _Traces(places, found)
    for file in folder.glob("node-*.jsonl"):
        traces.read(file)
    if not traces.loaded:
        return
    traces.name_importers()
    found.suffixes.update(SUFFIXES)
    found.seconds.update(traces.seconds)
    traced = json.loads((folder.parent / "traced.json").read_bytes())
    changed = {path for path in traced if path.endswith(SUFFIXES)}
    unchanged = traces.loaded - changed
    # The tracer does not know the root, so it also takes a changed file's namesakes for changed.
    for path in unchanged:
        found.lines.pop(path, None)
    if _any_is_built(unchanged, traces.written, changed, places):
        found.doubt(changed)
    for test in traces.lost:
        found.doubt(changed, test)
    for path, test in traces.unsure:
        found.doubt(changed & {path}, test)
    found.doubt(changed & traces.loaded.difference(found.lines, found.unsure))


def _any_is_built(
    loaded: set[str], written: set[str], sources: Iterable[str], places: Places
) -> bool:
    """Whether a file that ran with no source map may have been made from one of `sources`.

    One that git tracks, and that neither the change nor the run has `written`, is older than they.
    """
    compiled = {PurePosixPath(path).stem for path in sources if not path.endswith("js")}
    return len(not_ignored(places.root, loaded)) < len(loaded) or any(
        _BUILT.search(path) or (path.endswith("js") and PurePosixPath(path).stem in compiled)
        for path in loaded & written
    )


class _Traces:
    """Adds the lines and functions to a `Coverage`, and keeps what decides how sure they are."""

    def __init__(self, places: Places, found: Coverage) -> None:
        self._path = cache(places.path)
        self._found = found
        self._importers: defaultdict[str, set[str]] = defaultdict(set)
        self.loaded: set[str] = set()
        self.written: set[str] = set()
        """The loaded files that the run itself wrote."""
        self.unsure: set[tuple[str, str]] = set()
        """Files that may have run unseen, each with the test in which it may have."""
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.lost: set[str] = set()
        """The tests in which JavaScript may have run where no tracer was."""

    def read(self, file: Path) -> None:
        loaded: set[tuple[str, str]] = set()
        is_saved, is_testing = True, False
        # A process that was killed may have left half a line.
        *rows, rest = file.read_bytes().split(b"\n")
        for record in map(json.loads, rows):
            owner = self._name(record.get("owner", []))
            self.lost |= {owner} if record.get("lost") else set()
            is_testing |= "testing" in record
            if "loaded" in record:
                loaded |= {(path, owner) for path in self._paths(record["loaded"])}
                self.written |= self._paths(record["written"])
                # The script is noted only once, and later tests may run it too.
                self.unsure |= {(path, OUTSIDE) for path in self._paths(record["unsure"])}
                is_saved = False
            elif "groups" in record:
                self._add(record)
                is_saved, is_testing = True, False
        self.loaded |= {path for path, _ in loaded}
        self.lost |= {OUTSIDE} if is_testing else set()
        if rest or not is_saved:
            self.unsure |= loaded

    def name_importers(self) -> None:
        """A file that only runs at import, such as one of constants, goes to those that load it."""
        for path, files in self._importers.items():
            if set().union(*self._found.functions[path].values()) == {OUTSIDE}:
                lines = self._found.lines[path].values() if path in self._found.lines else ()
                for tests in (*lines, *self._found.functions[path].values()):
                    tests.update(files if tests else ())

    def _add(self, record: dict[str, Any]) -> None:
        groups = [{self._name(test) for test in group} for group in record["groups"]]
        importers = {at: groups[at] for at in record["imports"]}
        groups = [{OUTSIDE} if at in importers else names for at, names in enumerate(groups)]
        for file, lines in record["lines"]:
            if path := self._path(file):
                for line, ran in lines.items():
                    self._found.add_lines(path, [int(line)], (n for at in ran for n in groups[at]))
        for file, spans in record["functions"]:
            if path := self._path(file):
                for span, ran in spans.items():
                    self._importers[path].update(*(importers.get(at, ()) for at in ran))
                    first, last = map(int, span.split("-"))
                    self._found.add_function(
                        path, first, last, (n for at in ran for n in groups[at])
                    )
        for test, seconds in record["seconds"]:
            for name in {self._name(test), self._name(test[:1])} - {OUTSIDE}:
                self.seconds[name] += seconds

    def _paths(self, files: list[str]) -> set[str]:
        return set(filter(None, map(self._path, files)))

    def _name(self, test: list[str]) -> str:
        path = self._path(test[0]) if test else None
        return " > ".join([path, *test[1:]]) if path else OUTSIDE
