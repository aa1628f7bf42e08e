"""`cargo test`, which prints a report for each test binary."""

import re
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.lines import Account, Lines, count
from assay.ecosystems.base.project_paths import NOWHERE, Cause, Place, Places
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.tally import Tally, headline
from assay.sandbox.files import file_text

_OPENS = r"running \d{1,9} tests?$"

_BINARY = re.compile(r" +Running (?:(?:unittests )?(\S+) \()?.*[/\\]([\w-]{1,100})-[0-9a-f]{16}")
_DOCS = re.compile(r" +Doc-tests (\S+)")
_STARTED = re.compile(r"test (\S+|\S+ - .{0,300}?\(line \d+\))(?: - [a-z ]{1,20})? \.\.\.(?: |$)")
_OUTCOME = re.compile(r"(ok|FAILED|ignored|bench:)(?:$|,| +[<\d(])")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_DOCTEST = re.compile(r"(\S+) - .{0,300}?( ?\(line (\d{1,9})\))")
_PANIC = re.compile(r"^thread .{0,500}? panicked at (.+)\n?(.*)", re.MULTILINE)
_FRAME = re.compile(r"(?:\bat |', |--> )([^\s:']{1,500}\.rs):(\d{1,9}):\d")
_BINARY_ID = re.compile(r"[\w-]+ \(.*?\)::")
_DECLARED = r"#\[(?:\w+::)*(?:rs)?test\b[^{]{0,500}?\bfn (\w+)"
_STATUS = {"FAILED": TestStatus.FAILED, "ignored": TestStatus.SKIPPED}


def _read(lines: Lines, tally: Tally) -> None:
    binary, source = _binary(lines)
    next(lines)
    tests: dict[str, Account] = {}
    summary = _progress(lines, tests, bool(binary)) or _failures(lines, tests)
    # Doctests end in any order, and those of one item differ only in their line.
    for test in sorted(tests.values(), key=lambda test: _doctest(test.name)[1][1] or 0):
        if test.status:
            _record(test, binary, source, tally)
    statuses = [test.status for test in tests.values()]
    tally.unnamed_passes += max(count(summary, "passed") - statuses.count(TestStatus.PASSED), 0)
    tally.unnamed_failures("cargo", count(summary, "failed") - statuses.count(TestStatus.FAILED))
    # Any program might print `running 3 tests`.
    if not summary.startswith("test result: "):
        manifest = tally.places.near("Cargo.toml")
        tally.unfinished |= bool(binary or tests or (manifest and tally.places.exists(manifest)))


def _binary(lines: Lines) -> tuple[str, str]:
    """What ids start with, and the binary's main source file. `-q` prints neither."""
    for line in reversed(lines.unclaimed):
        if found := _DOCS.match(line):
            return f"{found[1]} (doc)::", ""
        if found := _BINARY.match(line):
            source = (found[1] or "").replace("\\", "/")
            return (f"{found[2]} ({source})::" if source else f"{found[2]}::"), source
    return "", ""


def _progress(lines: Lines, tests: dict[str, Account], announced: bool) -> str:
    """Read up to the line that ends the binary's run, or to its account of failures."""
    waiting = None
    nested = 0
    for line in lines:
        again = re.match(_OPENS, line)
        if _BINARY.match(line) or _DOCS.match(line) or (again and not announced):
            lines.put_back(line)
            return line
        # Unless cargo announces it, a second run is one that a test has started.
        nested += bool(again) - line.startswith("test result: ")
        if nested < 0:
            return line
        if not nested and line in ("failures:", "successes:"):
            lines.put_back(line)
            break
        if found := _STARTED.match(line):
            waiting = tests[found[1]] = lines.account(found[1])
            line = line[found.end() :]
        # What a test prints past the harness comes between its name and its outcome.
        if waiting and (found := _OUTCOME.match(line)):
            waiting.status, waiting = _STATUS.get(found[1], TestStatus.PASSED), None
        elif waiting:
            waiting.add(line)
    return ""


def _failures(lines: Lines, tests: dict[str, Account]) -> str:
    test = None
    failing = False
    for line in lines:
        if line.startswith("test result: "):
            return line
        if line in ("failures:", "successes:"):
            test, failing = None, line == "failures:"
        elif failing and (found := _OUTPUT.match(line)):
            test = tests.setdefault(found[1], lines.account(found[1]))
            test.status = TestStatus.FAILED
        elif test:
            test.add(line)
        elif failing and line.startswith("    "):
            tests.setdefault(line[4:], lines.account(line[4:])).status = TestStatus.FAILED
    return ""


def _doctest(name: str) -> tuple[str, Place]:
    found = _DOCTEST.match(name)
    if not found:
        return name, (None, None)
    return name[: found.start(2)].replace("\\", "/"), (found[1], int(found[3]))


def _record(test: Account, binary: str, source: str, tally: Tally) -> None:
    name, (file, line) = _doctest(test.name)
    tally.test(name := tally.distinct(binary + name), test.status or TestStatus.FAILED)
    if test.status is TestStatus.FAILED:
        message, place = cause(test.text, tally.places)
        # A doctest's panic counts lines in the program that rustdoc made of it.
        place = place if place[0] and not file else (tally.places.near(file or source), line)
        tally.failure(name, message, place, test.text)


def cause(text: str, places: Places) -> Cause:
    frames = ((places.near(printed), int(line)) for printed, line in _FRAME.findall(text))
    place = next((frame for frame in frames if frame[0]), NOWHERE)
    if (panic := _PANIC.search(text)) is None:
        error = re.search(r"^(?:Error|error|note)\b.*", text, re.MULTILINE)
        return error[0] if error else headline(text), place
    said = re.split(r"\n(?:stack backtrace:|note: |\n)", text[panic.start(2) :], maxsplit=1)[0]
    return panic[1] if panic[1].startswith("'") else said, place


def _detect(root: Path) -> Check | None:
    manifest = root / "Cargo.toml"
    if not manifest.is_file():
        return None
    workspace = re.search(r"^\[workspace[\].]", file_text(manifest), re.MULTILINE)
    return Check("cargo", f"cargo test{' --workspace' if workspace else ''} --no-fail-fast")


def select(wanted: WantedTests) -> list[str]:
    """Filters for the test binaries. They are only ever words, which no shell reads as syntax."""
    ids = [_BINARY_ID.sub("", name) for name in wanted.names if _BINARY_ID.match(name)]
    names = [re.sub(r".* - | #\d+$", "", name) for name in ids]
    others = tuple(name for name in wanted.names if not _BINARY_ID.match(name))
    for path, rest in wanted._replace(names=others).tests("rs"):
        names += [rest] if rest else wanted.declared(path, "*.rs", _DECLARED)
    names = [name for name in names if re.fullmatch(r"\w[\w:]*", name)]
    exact = not others and not any(" - " in name for name in ids)
    return ["--exact", *names] if names and exact else names


def add_filters(runner: str, launch: RunnerLaunch) -> None:
    filters = launch.selection.get(runner, [])
    words = launch.run.split() if isinstance(launch.run, str) else launch.run
    added = [word for word in ("--", *filters) if filters and (word[0] != "-" or word not in words)]
    if isinstance(launch.run, str):
        launch.run = " ".join([launch.run.rstrip(), *added])
    else:
        launch.run = (*launch.run, *added)


def _attach(launch: RunnerLaunch) -> None:
    add_filters("cargo", launch)
    # Nothing in the environment can make `cargo test -q` name its tests.
    if launch.alone:
        launch.remove_option(" (?:-q|--quiet)(?= |$)")
        launch.remove_option(" --no-fail-fast(?= |$)")
        launch.add_option("--no-fail-fast", after="test")


RUNNER = Runner(
    "cargo",
    starts=r"cargo (?:\+\S+ |-q |--quiet )*test",
    printed={_OPENS: _read},
    detect=_detect,
    attach=_attach,
    select=select,
    selects_when_wrapped=False,
    exclusive=True,
)
