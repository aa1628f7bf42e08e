"""CTest. Its JUnit report is read, or what it prints where its stand-in is not reached."""

import os
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.project_paths import Cause, Places
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.stand_in import stand_in
from assay.ecosystems.base.style import Style
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.base.xml_report import cases
from assay.ecosystems.languages.c import cmake

_SCRIPT = """
for word do
  shift
  [ "$word" = --stop-on-failure ] || set -- "$@" "$word"
done
case " $* " in
  *" --build-and-test "* | *" -S "* | *" --script "*) exec "$real" "$@" ;;
  *" --output-junit"*) selected exec "$real" "$@" ;;
esac
open_report
selected "$real" "$@" --output-junit "$report"
status=$?
# There is none before CMake 3.21, or if there are no tests.
[ -s "$report" ] || rm -f "$report"
exit $status
"""
_FILES = "c|cc|cpp|cxx"
_PLACE = re.compile(
    r"((?:[A-Za-z]:)?[^\s:(]{1,400}\.(?:c|cc|cpp|cxx|h|hh|hpp))[:(](\d{1,9})\)?:?(.*)"
)
_SAYS_FAILURE = re.compile(r"(?i)fail|error|assert")
_FAILED_CASES = (
    r"\[  FAILED  \] ([\w/]+\.[\w/]+).* \(\d+ ms\)$",  # GoogleTest
    r"\S+:\d+:(\w+):FAIL\b",  # Unity
    r"\[  FAILED  \] (\w+)$",  # cmocka
    r"TEST CASE: +(.+)",  # doctest
    r"-{79}\n(\S.*)\n(?:  .*\n)*-{79}$",  # Catch2
    r'\S+: (?:fatal )?error: in "(.+?)":',  # Boost.Test
)
_FAILED_CASE = re.compile(f"(?m)^(?:{'|'.join(_FAILED_CASES)})")
_BUILD_PROGRESS = re.compile(r"-- |\[ *\d+(?:%|/\d+)\] ")
_RESULT = r" *\d+/\d+ Test +#\d+: (?P<name>.+?) \.+ *"
_SKIPPED = r"\*\*\*(?:Skipped|Not Run \(Disabled\))"


def _cause(output: str, places: Places) -> Cause:
    """The first place that the test's output names beside a word for failure."""
    for start in re.finditer(r"(?m)^.*$", output[:100_000]):
        found = _PLACE.search(start[0])
        if found and _SAYS_FAILURE.search(found[3]) and (path := places.near(found[1])):
            message = found[3].strip()
            if message in ("Failure", "FAILED:"):
                following = output[start.end() :].strip().split("\n\n")[0]
                message = re.split(r"\n\[ ", following)[0]
            return message, (path, int(found[2]))
    return output.strip().rpartition("\n")[2], (None, None)


def _add_failed_cases(name: str, output: str, tally: Tally) -> None:
    """One of CTest's tests is often a whole program of cases, of which more may come to fail."""
    for case in dict.fromkeys("".join(groups) for groups in _FAILED_CASE.findall(output)):
        tally.failed_subtest(name, case)


def _read_report(file: Path, tally: Tally) -> bool:
    for case in cases(file.read_bytes()):
        name, state = tally.distinct(case.get("name")), case.get("status")
        if state == "disabled" or case.message.startswith("SKIP_"):
            tally.test(name, TestStatus.SKIPPED)
        elif case.status is TestStatus.PASSED:
            tally.test(name, case.status)
        else:
            message, place = _cause(case.output, tally.places)
            tally.failed_test(name, message or case.message, place, case.output)
            _add_failed_cases(name, case.output, tally)
    return True


class _Printed(Style):
    runner = "ctest"
    opens = "Test project "
    promises = r" +Start +\d+: "
    closes = r"\d+% tests passed"
    listed = (("", rf"{_RESULT}(?:(?P<passed>Passed)|(?P<skipped>{_SKIPPED}))"),)
    failure = ("", rf"{_RESULT}(?!Passed|{_SKIPPED})[*A-Z]")
    ends = rf"{promises}|{_RESULT}"

    def __init__(self, lines: Lines, tally: Tally) -> None:
        super().__init__(lines, tally)
        self._is_cut_short = False
        self._endings: dict[str, str] = {}
        """How each test ended, such as `SegFault`. Not every version's report says."""

    def cause(self, account: str) -> Cause:
        return _cause(account, self.places)

    def _take(self, line: str) -> bool:
        if found := re.match(r" *(\d+)/(\d+) Test +#", line):
            self._is_cut_short = found[1] != found[2]
            self._open = None
        if found := re.match(rf"{_RESULT}\**(?:Exception: )?(.+?) +[\d.]+ sec$", line):
            self._endings[found[1]] = found[2].partition("***")[0]
        return super()._take(line)

    def record(self, whole: Tally) -> None:
        super().record(whole)
        for name, account in self.failures:
            if name in self.tally.failures:
                _add_failed_cases(name, account.text, self.tally)
            known, ending = whole.failures.get(name), self._endings.get(name, "Failed")
            if known and known.path is None and ending not in ("Failed", known.message):
                message = ending if known.message == "failed" else f"{ending}: {known.message}"
                whole.failures[name] = replace(known, message=message)
            if known and ending != "Failed":
                # A crash in a program that already had a failing case is a new failure.
                whole.failed_subtest(name, ending)
        if self._is_cut_short:
            whole.left_unrun = "CTest stops at the first failure. Turn off stopOnFailure."
        # What a build prints depends on which files it has to compile again.
        was_built = re.fullmatch(r"(?:(?:cmake|cd) [^;|&]*&& *)+ctest\b[^;|&]*", whole.command)
        kept = (line for line in whole.complaints if not _BUILD_PROGRESS.match(line))
        whole.complaints = [] if was_built else list(kept)


def _select(wanted: WantedTests) -> list[str]:
    """CTest knows no files, so a source file stands for the tests that are named after it."""
    patterns = []
    for name in wanted.names:
        is_file = re.search(rf"\.(?:{_FILES})$", name)
        text = PurePosixPath(name).stem if is_file else re.sub(r" #\d+$", "", name.strip())
        escaped = re.sub(r"[][\\^$.*+?()|]", r"\\\g<0>", text)
        if "/" not in name or is_file or not (wanted.root / name).is_dir():
            patterns.append(escaped if is_file else f"^{escaped}$|^{escaped}[./]|[./]{escaped}$")
    taken = {"-R", "--tests-regex"}.intersection(wanted.call.words)
    return ["-R", "|".join(patterns)] if patterns and not taken and os.name != "nt" else []


def _attach(launch: RunnerLaunch) -> None:
    if launch.may_start("ctest|cmake", "CMakeLists.txt", "CTestTestfile.cmake"):
        stand_in(launch, "ctest", _SCRIPT)
        launch.remove_option(" --stop-on-failure")
        launch.env["CTEST_OUTPUT_ON_FAILURE"] = "1"
        jobs = launch.variable("CMAKE_BUILD_PARALLEL_LEVEL") or str(min(os.cpu_count() or 1, 8))
        launch.env["CMAKE_BUILD_PARALLEL_LEVEL"] = jobs


def _parse_id(text: str) -> TestId:
    return parse_id(text, separators=r"[./]")


RUNNER = Runner(
    "ctest",
    starts="ctest",
    printed={_Printed.opens: _Printed.read},
    parse_id=_parse_id,
    read_report=_read_report,
    # A Makefile beside CMake's files is another way to build the project, or runs a demo.
    in_makefile="^",
    detect=cmake.detect,
    attach=_attach,
    select=_select,
)
