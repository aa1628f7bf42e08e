"""`go test`, which prints a report for each package.

`-test.v` in GOFLAGS names the passes, so a wrapper that replaces GOFLAGS needs its own `-v`. Inside
a wrapper, a package that exits before its first test may show only as missing tests.
"""

import json
import os
import posixpath
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from assay.config.settings import Check
from assay.core.ids import TestId
from assay.ecosystems.base.lines import Account, Lines
from assay.ecosystems.base.project_paths import Place, Places
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.languages.go.coverage import read_coverage
from assay.ecosystems.languages.go.modules import package_folder
from assay.ecosystems.languages.go.narrowing import narrow, select
from assay.ecosystems.languages.go.tracing import trace
from assay.sandbox.files import file_text

FAIL_FAST = r" --?(?:test\.)?failfast(?:=true)?(?= |$)"

_PACKAGE = r"(ok  |FAIL)\t(\S+)(?:\t| \[(?=\w+ failed\]))"
_OPENS = rf"=== RUN   \S|--- (?:FAIL|PASS|SKIP): \S+ \(\d|PASS$|{_PACKAGE}"
_EVENT = r'\{"(?:Time|Action|ImportPath)":"[^"]*","(?:Action|Package)":'

_UNLISTED = re.compile(r"GOFLAGS=|[ .-](?:v=|list\b|json\b)")
"""In a command, what may keep a package from printing its own closing line."""
_OTHER_LINES = 10_000
_CLOSES = re.compile(_PACKAGE)
_TURN = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S{1,1000})\S*$")
"""A subtest may be named after a long input. Such a line is cut, so only a name's start counts."""
_OUTCOME = re.compile(r"--- (FAIL|PASS|SKIP): (\S{1000}(?=\S)|\S{1,1000}(?= \(\d[\d.]{0,20}s\)$))")
_LOGGED = re.compile(r"^ {1,80}([^\s:]{1,500}\.go):(\d{1,9}): ?(.*)", re.MULTILINE)
_FRAME = re.compile(r"^\t(.{1,500}\.go):(\d{1,9})", re.MULTILINE)
_PANIC = re.compile(r"^(?:panic|fatal error): .*", re.MULTILINE)
_STATUS = {"PASS": TestStatus.PASSED, "FAIL": TestStatus.FAILED, "SKIP": TestStatus.SKIPPED}


@dataclass
class _Package:
    """What has been read so far of one package's report."""

    tests: dict[str, Account] = field(default_factory=dict)
    name: str = ""
    last_line: str = ""
    verbose: bool = False
    reported: bool = False
    """Whether the test binary printed its own closing PASS or FAIL."""


def _read(lines: Lines, tally: Tally) -> None:
    package = _package(lines)
    tally.verbose |= {"go"} if package.verbose else set()
    _record(package, "\n".join(lines.unclaimed), tally)


def _read_events(lines: Lines, tally: Tally) -> None:
    """`go test -json`, in which packages take turns."""
    packages: dict[str, _Package] = {}
    others: deque[str] = deque(maxlen=_OTHER_LINES)
    for line in lines:
        if not re.match(_EVENT, line):
            others.append(line)
            if all("" in p.tests and p.tests[""].status for p in packages.values()):
                break
            continue
        # A long line of output was cut, and is no longer JSON.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            event = json.loads(line)
            if name := str(event.get("Package", "")):
                _note(event, packages.setdefault(name, _Package(name=name)), lines)
            else:
                others.append(event["Output"].rstrip())
    for package in packages.values():
        own = package.tests.pop("", lines.account(""))
        # A benchmark that passes gets no outcome.
        if own.status is TestStatus.PASSED:
            package.tests = {n: t for n, t in package.tests.items() if t.status or n[:4] == "Test"}
        tally.unfinished |= not own.status or (own.status == "passed" and not package.reported)
        _record(package, own.text, tally)
    # The compiler's errors are among these.
    for line in reversed(others):
        lines.put_back(line)


def _note(event: dict[str, str], package: _Package, lines: Lines) -> None:
    name, text = str(event.get("Test", "")), event.get("Output", "").rstrip()
    test = package.tests.get(name) or package.tests.setdefault(name, lines.account(name))
    if not name:
        package.reported |= text in ("PASS", "FAIL")
        package.last_line = text if re.match(r"(ok  |FAIL|\?   )\t", text) else package.last_line
    if event["Action"].upper() in _STATUS and test.status is not TestStatus.FAILED:
        test.status = _STATUS[event["Action"].upper()]
    elif text and not _TURN.match(text) and not _OUTCOME.match(text.strip()):
        test.add(text)


def _record(package: _Package, before: str, tally: Tally) -> None:
    parents = {
        name.rpartition("/")[0]
        for name, test in package.tests.items()
        if test.status is TestStatus.FAILED
    }
    failed = False
    for test in package.tests.values():
        name = f"{package.name}::{test.name}".removeprefix("::")
        if test.status in (TestStatus.PASSED, TestStatus.SKIPPED):
            tally.test(name, test.status)
        # A parent that only echoes its subtests' failure would count it twice.
        elif test.name not in parents or test.text.strip():
            failed = True
            _fail(name, test, package, tally)
    if package.last_line.startswith("FAIL") and not failed:
        _fail_package(package, before, tally)
    made_verbose = "go test" in tally.command and not _UNLISTED.search(tally.command)
    is_verbose = "go" in tally.verbose or made_verbose
    if package.tests or (is_verbose and package.last_line.startswith("ok")):
        tally.unfinished |= not package.reported


def _package(lines: Lines) -> _Package:
    package = _Package()
    test = None
    for line in lines:
        if found := _CLOSES.match(line):
            package.name, package.last_line = found[2], line
            break
        if line in ("PASS", "FAIL"):
            package.reported, test = True, None
        elif "=== " in line and line[0] != " " and (found := _TURN.search(line)):
            package.verbose, package.reported = True, False
            test = package.tests.setdefault(found[1], lines.account(found[1]))
        elif found := _outcome(line, package):
            test = package.tests.setdefault(found[2], lines.account(found[2]))
            # With -count a test reports more than once.
            if test.status is not TestStatus.FAILED:
                test.status = _STATUS[found[1]]
        elif test:
            test.add(line)
        else:
            lines.unclaimed.append(line)
    return package


def _outcome(line: str, package: _Package) -> re.Match[str] | None:
    found = _OUTCOME.search(line) if "--- " in line else None
    # The outcome of a test that never started is only something that another one logged.
    return found if found and (found[2] in package.tests or not package.verbose) else None


def _fail(name: str, test: Account, package: _Package, tally: Tally) -> None:
    text = test.text
    place: Place = tally.places.first(_FRAME.findall(text))
    message = headline(text) if test.status else "the test never ended"
    if panic := _PANIC.search(text):
        message = panic[0]
    # t.Log and t.Error print alike, and the last word is more often the error.
    elif logged := list(_LOGGED.finditer(text)):
        file, line, message = logged[-1].groups()
        place = (tally.places.path(file, _folder(package.name, tally.places)), int(line))
        message = message or text[logged[-1].end() :]
    tally.failed_test(name, message, place, text)


def _fail_package(package: _Package, before: str, tally: Tally) -> None:
    panic = _PANIC.search(before)
    built = not package.last_line.endswith(" failed]")
    message = panic[0] if panic else "failed outside its tests" if built else "does not build"
    place = tally.places.first(_FRAME.findall(before))
    tally.failure(package.name, f"{package.name}: {message}", place, before)


def _folder(package: str, places: Places) -> str:
    """Where `package` is: the log names its files without their folder."""
    parts = package.split("/")[-50:]
    below = [posixpath.join(places.cwd, "/".join(parts[start:])) for start in range(len(parts))]
    found = package_folder(places.root, places.cwd, package, below)
    return found or next(filter(places.exists, below), places.cwd)


def _detect(root: Path) -> Check | None:
    if (root / "go.mod").is_file():
        return Check("go", "go test ./...")
    used = re.findall(r"^(?:use)?[ \t]+(\./[\w./-]+)", file_text(root / "go.work"), re.MULTILINE)
    modules = " ".join(f"{folder.rstrip('/')}/..." for folder in used)
    return Check("go", f"go test {modules}") if used else None


def _attach(launch: RunnerLaunch) -> None:
    if launch.alone:
        launch.remove_option(FAIL_FAST)
    # The variable hides what `go env -w` has saved.
    given = launch.check.env.get("GOFLAGS") or os.environ.get("GOFLAGS")
    saved = [] if given else re.findall(r"^GOFLAGS=(.+)", file_text(_settings()), re.MULTILINE)
    # Unlike -v, this spelling leaves `go build` and `go vet` as they were.
    flags = [*saved, "-test.v", *narrow(launch)]
    flags += [] if launch.traced is None else trace(launch, launch.traced)
    launch.env_additions["GOFLAGS"] = " ".join(flags)


def _settings() -> Path:
    folder = platformdirs.user_config_path(roaming=True)
    return Path(os.environ.get("GOENV") or folder / "go" / "env")


def _parse_id(text: str) -> TestId:
    """A package's path holds slashes, and so does a subtest's name."""
    package, _, test = text.partition("::")
    return TestId(text, (package, *test.split("/")) if test else (package,))


RUNNER = Runner(
    "go",
    starts="go test",
    printed={_OPENS: _read, _EVENT: _read_events},
    parse_id=_parse_id,
    in_makefile=r"\b(go\W{1,3}test|gotest|gotestsum|ginkgo)\b",
    read_coverage=read_coverage,
    detect=_detect,
    attach=_attach,
    select=select,
    exclusive=True,
)
