"""Preparing a traced run of `go test`: `-coverpkg`, and a hook in each package that has tests."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from assay.ecosystems.base.coverage import OUTSIDE
from assay.ecosystems.base.runner import RunnerLaunch
from assay.ecosystems.languages.go.modules import module_name

_HOOK = "assay_trace_test.go"
_NOT_OWN = re.compile(r"(?:^|/)(?:vendor|testdata|node_modules)/")
_COMMENTS = r"(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*+"
_CLAUSE = re.compile(rf"{_COMMENTS}package\s+(\w+)")
_IGNORED = re.compile(r"^//go:build ignore\b", re.MULTILINE)
_TEST_MAIN = re.compile(
    r"^(func TestMain\([^)]*\.M,?\s*\)\s*\{)(.*?)(?=^func |^\}|\Z)", re.M | re.S
)
_NO_TEARDOWN = re.compile(r"os\.Exit\(\w+\.Run\(\)\)|goleak\.VerifyTestMain\((?!.*Cleanup)", re.S)
_STARTS_PROGRAMS = re.compile(r'"os/exec"|/gexec"|/icmd"|/testscript"|/execabs"|os\.StartProcess')
_BUILDS = re.compile(r'["`/](?:go|make)["` ]|"(?:build|install)"|gexec\.(?:Build|Compile)')
_SETS_VARIABLES = re.compile(r"\bEnv(?::| =)")
_RUNS_ITSELF = re.compile(r"os\.Args\[0\]|os\.Executable\(|\breexec\.|/proc/self/exe")
_EXITS_IN_INIT = re.compile(r"^func init\(\) \{\n(?:[^}\n].*\n|\n)*?.*(?:Exit\(|reexec\.)", re.M)
_REWRITTEN = re.compile(r'^//line |/\*line |^import "C"', re.MULTILINE)
_PATTERN = re.compile(r"[\w./~+-]+")
_OWN_SCOPE = r" --?coverpkg(?:=| +)[^\s'\"]+"


class Plan(NamedTuple):
    """What was known before the run, for reading its results."""

    modules: Mapping[str, str]
    """Each module's name, by its folder."""
    indents: Mapping[str, list[int]]
    """For each changed file, the indentation of its lines."""
    unsure: list[str]
    """The changed files in which Go does not count every line."""
    blind: list[str]
    """The folders whose tests may run code unseen, or `OUTSIDE` if any test may."""
    keeps_flag: bool
    """Whether the command is known to have no `-coverpkg` of its own."""

    @property
    def flag(self) -> str:
        """Each covered package is compiled afresh, so all are only when no lines are wanted."""
        changed = {self.import_path(folder_of(path)) for path in self.indents}
        every = {f"{name}/..." for name in self.modules.values()}
        return f"-coverpkg={','.join(sorted(filter(_PATTERN.fullmatch, changed or every)))}"

    def module_of(self, folder: str) -> str | None:
        """The folder of the module that `folder` belongs to."""
        while folder not in self.modules:
            if folder == ".":
                return None
            folder = folder_of(folder)
        return folder

    def import_path(self, folder: str) -> str:
        if (module := self.module_of(folder)) is None:
            return folder
        below = posixpath.relpath(f"/{folder}", posixpath.normpath(f"/{module}"))
        return posixpath.normpath(f"{self.modules[module]}/{below}")


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def trace(launch: RunnerLaunch, traced: Sequence[str]) -> list[str]:
    """Returns what to add to GOFLAGS."""
    changed = {path: launch.draft_text(path) for path in traced if path.endswith(".go")}
    if traced and not changed:
        return []
    files = [path for path in launch.draft_files() if path.endswith((".go", "go.mod"))]
    files = sorted(path for path in files if not _NOT_OWN.search(path))
    manifests = (path for path in files if posixpath.basename(path) == "go.mod")
    named = {folder_of(path): module_name(launch.draft_text(path)) for path in manifests}
    modules = {folder: name for folder, name in named.items() if name}
    if not modules:
        return []
    # Code that helps tests need not be in a test file, but its path nearly always says what it is.
    tests = {path: launch.draft_text(path) for path in files if re.search("test|e2e", path)}
    output = launch.scratch / "coverage" / "go"
    for name in ("packages", "programs"):
        (output / name).mkdir(parents=True)
    launch.env["GOCOVERDIR"] = str(output / "programs")
    launch.added_files |= _hooks(tests, output)
    if launch.alone and isinstance(launch.run, str):
        launch.remove_option(_OWN_SCOPE)
    hiding = [path for path, text in tests.items() if _hides_code(text)]
    plan = Plan(
        modules,
        {path: _indents(text) for path, text in changed.items()},
        [path for path, text in changed.items() if not _is_counted(path, text)],
        [folder_of(path) if path.endswith("_test.go") else OUTSIDE for path in hiding],
        _keeps_flag(launch),
    )
    (output / "plan.json").write_text(json.dumps(plan))
    # The verdict's own run has done the vetting.
    return [plan.flag, "-vet=off"]


def _hooks(tests: Mapping[str, str], output: Path) -> dict[str, bytes]:
    packages: dict[str, str] = {}
    files = {}
    for path, text in tests.items():
        is_test = re.fullmatch(r"[^._].*_test\.go", posixpath.basename(path))
        if is_test and (clause := _CLAUSE.match(text)) and not _IGNORED.search(clause[0]):
            packages.setdefault(folder_of(path), clause[1].removesuffix("_test") + "_test")
            if (followed := _TEST_MAIN.sub(_with_teardown, text)) != text:
                files[path], packages[folder_of(path)] = followed, clause[1]
    template = (Path(__file__).parent / "probes" / "hook.go").read_text("utf-8")
    for folder, package in packages.items():
        places = ", ".join(json.dumps(each, ensure_ascii=False) for each in (str(output), folder))
        hook = template.replace("PACKAGE", package).replace('"OUTPUT", "FOLDER"', places)
        files[posixpath.normpath(f"{folder}/{_HOOK}")] = hook
    return {path: text.encode("utf-8", "replace") for path, text in files.items()}


def _with_teardown(main: re.Match[str]) -> str:
    """A TestMain that tells the hook when it ends, on the same lines as before."""
    if _NO_TEARDOWN.search(main[2]):
        return main[0]
    body = re.sub(r"\bos\.Exit\(", "assayExit(os.Exit)(", main[2])
    return f"{main[1]} defer assayMain()();{body}"


def _hides_code(test: str) -> bool:
    """Whether a test may run the project's code in a process that leaves no sign of itself.

    A program that it builds or starts may get no GOFLAGS or GOCOVERDIR, and a copy of the test
    binary may exit before the hook is set up.
    """
    runs_itself = _RUNS_ITSELF.search(test)
    if runs_itself and _EXITS_IN_INIT.search(test):
        return True
    loses_variables = not runs_itself and _SETS_VARIABLES.search(test) and "Environ(" not in test
    return bool(_STARTS_PROGRAMS.search(test) and (loses_variables or _BUILDS.search(test)))


def _is_counted(path: str, text: str) -> bool:
    """Go counts only inside functions, never in tests, and with other line numbers under cgo."""
    is_own = not (path.endswith("_test.go") or _NOT_OWN.search(path))
    return is_own and "func" in text and not _REWRITTEN.search(text)


def _indents(text: str) -> list[int]:
    return [len(line) - len(line.lstrip(" \t")) for line in text.split("\n")]


def _keeps_flag(launch: RunnerLaunch) -> bool:
    if launch.alone:
        return "coverpkg" not in str(launch.run)
    lines = [call.line for call in launch.calls]
    is_seen = any(re.match(r"go test\b|gotestsum\b", line) for line in lines)
    return is_seen and not any("coverpkg" in line for line in lines)
