"""Reading what a traced run of `go test` wrote. probes/hook.go describes the logs."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.ecosystems.base.project_paths import Places
from assay.ecosystems.languages.go.cover_files import Block, Hit, Package, hits_in, packages_in
from assay.ecosystems.languages.go.tracing import Plan, folder_of
from assay.sandbox.files import setting

_MOST_AT_ONCE = 30
"""What more parallel tests than this may have run is put down to their package."""


def read_coverage(folder: Path, places: Places, coverage: Coverage) -> None:
    output = folder / "go"
    if not (processes := sorted(output.glob("process-*"))):
        return
    reading = _Reading(Plan(*json.loads((output / "plan.json").read_bytes())), coverage)
    for process in processes:
        reading.test_binary(process)
    reading.programs(output / "programs", OUTSIDE)
    for file in (output / "packages").glob("covmeta.*"):
        reading.packages(file)
    reading.finish()


class _Reading:
    def __init__(self, plan: Plan, coverage: Coverage) -> None:
        self._plan, self._coverage = plan, coverage
        self._changed = {plan.import_path(folder_of(path)) for path in plan.indents}
        self._parse, self._path = cache(Package), cache(self._find)
        self._known: set[Package] = set()
        self._tested_modules: set[str | None] = set()
        self._ran: defaultdict[tuple[Package, int], defaultdict[int, set[str]]]
        self._ran = defaultdict(lambda: defaultdict(set))
        """For each function, the tests that ran each of its blocks."""

    def test_binary(self, process: Path) -> None:
        first, *spans = (process / "log").read_text("utf-8").removesuffix("\n").split("\n")
        pid, folder, role, size, flags = first.split("\t", 4)
        self._tested_modules.add(self._plan.module_of(folder))
        own = next(process.glob(f"covcounters.*.{pid}.*"), None)
        packages = self.packages(_meta_for(own)) if own else []
        self.programs(process, folder, own)
        if (role == "main" or not own) and not (self._plan.keeps_flag and self._plan.flag in flags):
            self._doubt(self._changed - _covered(process, packages), folder)
        if own is None:
            # With counters and no report, it was killed or it panicked.
            self._doubt(self._changed if int(size) else (), folder)
            return
        seen: set[tuple[int, int, int]] = set()
        for span in spans:
            seconds, running, blocks = span.split("\t")
            names = self._names(folder, running.split(), float(seconds)) if role == "main" else None
            for hit in _listed(blocks):
                seen.update((hit.package, hit.function, block) for block in hit.blocks)
                self._add(packages, hit, names or [folder])
        if role == "main" and (process / "in-main").exists():
            self._doubt({package.path for package in packages}, folder)
        teardown = (hit for file in process.glob("teardown") for hit in _listed(file.read_text()))
        for hit in (*hits_in(own.read_bytes()), *teardown):
            rest = [each for each in hit.blocks if (hit.package, hit.function, each) not in seen]
            self._add(packages, hit._replace(blocks=rest), [OUTSIDE if role == "main" else folder])

    def programs(self, folder: Path, test: str, own: Path | None = None) -> None:
        """Read what other programs than a test binary wrote. One that was killed wrote nothing."""
        for meta in folder.glob("covmeta.*"):
            if not (own and meta == _meta_for(own)):
                packages = self.packages(meta)
                self._doubt({package.path for package in packages}, test)
                for counters in folder.glob(f"covcounters{meta.suffix}.*"):
                    for hit in hits_in(counters.read_bytes()):
                        self._add(packages, hit, [test])

    def packages(self, meta: Path) -> list[Package]:
        data = meta.read_bytes()
        found = list(map(self._parse, packages_in(data))) if data else []
        self._known.update(found)
        return found

    def finish(self) -> None:
        coverage, plan = self._coverage, self._plan
        for package in (each for each in self._known if each.path in self._changed):
            for function in package.functions:
                if (path := self._path(function.file)) and path in plan.indents:
                    for block in function.blocks:
                        coverage.add_lines(path, _own_lines(block, plan.indents[path]))
        for (package, number), ran in self._ran.items():
            file, blocks = package.functions[number]
            if (path := self._path(file)) and blocks:
                first, last = min(b.line for b in blocks), max(b.end_line for b in blocks)
                coverage.add_function(path, first, last, set().union(*ran.values()))
                for at, tests in ran.items() if path in plan.indents else ():
                    coverage.add_lines(path, range(blocks[at].line, blocks[at].end_line + 1), tests)
        coverage.suffixes.add(".go")
        coverage.builds_each_package = True
        if plan.indents:
            coverage.has_all_functions = False
        coverage.doubt(plan.unsure)
        for test in plan.blind:
            coverage.doubt(plan.indents, test)
        # Build tags left such a file out, or the command does not name its package.
        for path in plan.indents.keys() - coverage.lines.keys():
            module = plan.module_of(folder_of(path))
            is_built = any(each.path == plan.import_path(folder_of(path)) for each in self._known)
            if is_built or module is None or module in self._tested_modules:
                coverage.doubt([path])

    def _add(self, packages: list[Package], hit: Hit, tests: Iterable[str]) -> None:
        for block in hit.blocks:
            self._ran[packages[hit.package], hit.function][block].update(tests)

    def _names(self, folder: str, running: list[str], seconds: float) -> list[str]:
        names = [f"{self._plan.import_path(folder)}::{test}" for test in running]
        for name in names:
            took = self._coverage.seconds
            took[name] = took.get(name, 0) + seconds / len(names)
        return [folder] if len(names) > _MOST_AT_ONCE else names or [OUTSIDE]

    def _doubt(self, packages: Collection[str], test: str) -> None:
        plan = self._plan
        paths = (path for path in plan.indents if plan.import_path(folder_of(path)) in packages)
        self._coverage.doubt(paths, test)

    def _find(self, file: str) -> str | None:
        """The path of a file that Go names by its package, unless two modules could have it."""
        paths = {
            posixpath.normpath(folder + file.removeprefix(name))
            for folder, name in self._plan.modules.items()
            if file.startswith(f"{name}/")
        }
        package = posixpath.dirname(file)
        own = [path for path in paths if self._plan.import_path(folder_of(path)) == package]
        return own[0] if len(own) == 1 else None


def _listed(blocks: str) -> Iterator[Hit]:
    for text in blocks.split():
        package, function, *ran = map(int, text.split(","))
        yield Hit(package, function, ran)


def _meta_for(counters: Path) -> Path:
    return counters.with_name(f"covmeta.{counters.name.split('.')[1]}")


def _covered(process: Path, linked: list[Package]) -> set[str]:
    """The packages in which a test binary would have counted, had it run them."""
    listed = setting(process / "packages.json", "ImportPaths")
    return {*(listed or ()), *(package.path for package in linked)}


def _own_lines(block: Block, indents: list[int]) -> range:
    """Without a first or last line that it shares with other code, as in `case f():`."""
    if block.line == block.end_line or block.end_line > len(indents):
        return range(block.line, block.line + 1)
    shares_first = block.column > indents[block.line - 1] + 1
    shares_last = block.end_column <= indents[block.end_line - 1] + 2
    return range(block.line + shares_first, block.end_line + 1 - shares_last)
