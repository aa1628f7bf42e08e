"""Maven, with Surefire and Failsafe. They take their options as properties in MAVEN_OPTS."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.languages.java.reports import (
    REPORTS,
    parse_java_id,
    read_reports,
    wanted_methods,
)
from assay.sandbox.files import file_text

_STARTS = r"mvnw?(?:\.cmd)?"
_COMPILE_ERROR = (
    r"\[ERROR\] (?:file://)?(\S.*\.(?:java|kt)):(?:\[(\d+)(?:,\d+)?\]| \((\d+), \d+\)|(\d+):\d+) "
    r"(?:error: )?(.+)"
)
_GOAL_FAILED = r"\[ERROR\] Failed to execute goal (?:\S+:(\S+):\S+:(\S+) .*)?on project (\S+): (.*)"
_TOTALS = r"(?:\[\w+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Fl.*)?$"
_CRASHED = (
    r"\[ERROR\] .*(?:forked VM terminated without|error in the forked process"
    r"|timeout (?:or other error )?in the fork|Error occurred in starting fork)"
)
_TESTS_FAILED = r"\[ERROR\] There (?:are|were) test failures"
_MODULE_SKIPPED = r"\[INFO\] \S.* \.* ?SKIPPED$"
_UNREPORTED_PLUGINS = re.compile(r"(?:frontend|scalatest|jasmine|karma)-(?:maven-)?plugin")
"""They too can be told to ignore a failing test, and then leave no report of it."""
_ABOUT_TESTS = re.compile(
    r"<(skip\w*|test\w*|groups|excludedGroups|argLine|(?:maven\.test|surefire|failsafe)\.[\w.]+)>"
    r".*?</\1>|<plugin>(?:(?!</plugin>).)*?(?:surefire|failsafe|jacoco).*?</plugin>",
)


def test_settings(text: str, _: Collection[str]) -> object:
    """The plugins and properties of a POM that decide which tests run."""
    plain = re.sub(r"(?s)<!--.*?-->|\s+", "", text)
    return [found[0] for found in _ABOUT_TESTS.finditer(plain)]


def _detect(root: Path) -> Check | None:
    wrapper = "mvnw.cmd" if os.name == "nt" else "./mvnw"
    if not (root / "pom.xml").is_file():
        return None
    if os.access(root / wrapper, os.X_OK):
        return Check("maven", f"{wrapper} -B test", timeout=900)
    # A project with both builds has one set of tests.
    return None if (root / "gradlew").is_file() else Check("maven", "mvn -B test", timeout=900)


def _select(wanted: WantedTests) -> list[str]:
    tests = [
        f"{owner}#{method}" if method else owner
        for outer, method in wanted_methods(wanted)
        for owner in ([outer] if method else [outer, f"{outer}$*"])
    ]
    if not tests or any(word.startswith("-Dtest=") for word in wanted.call.words):
        return []
    # The other modules have none of these tests.
    lenient = ["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
    return [f"-Dtest={','.join(tests)}", *lenient]


def _attach(launch: RunnerLaunch) -> None:
    if not launch.may_start(_STARTS, "pom.xml"):
        return
    launch.collects, launch.collects_for = REPORTS, "maven"
    launch.remove_option(r" -D(?:surefire|failsafe)\.skipAfterFailureCount=\d+")
    options = ["-DtrimStackTrace=false", *launch.selection.get("maven", ())]
    if _must_ignore_failures(launch):
        options.append("-Dmaven.test.failure.ignore=true")
    launch.env_additions["MAVEN_OPTS"] = " ".join(options)


def _must_ignore_failures(launch: RunnerLaunch) -> bool:
    """Whether a failing test would keep later modules or phases from running.

    Maven then exits with 0. So this is only done where its output is read, to make sure that the
    reports hold every failure, and where nothing would be installed or published.
    """
    calls = [call for call in launch.calls if RUNNER.is_started_by(call)]
    words = {word for call in calls for word in call.words}
    unsafe = words & {"install", "deploy", "-l", "--log-file"}
    if not calls or unsafe or any(call.piped for call in calls):
        return False
    folders = {launch.root / call.cwd for call in calls}
    globs = ("pom.xml", "*/pom.xml", "*/*/pom.xml")
    poms = "".join(file_text(pom) for at in folders for glob in globs for pom in at.glob(glob))
    has_more = "<module>" in poms or "<subproject>" in poms or bool(words & {"verify", "package"})
    return has_more and not _UNREPORTED_PLUGINS.search(poms)


def _read_compile_error(lines: Lines, tally: Tally) -> None:
    found = re.match(_COMPILE_ERROR, next(lines))
    assert found
    account = lines.account("")
    account.add(found[0].removeprefix("[ERROR] "))
    for line in lines:
        if not (more := re.match(r"(?:\[ERROR\] )?(  +\S.*)", line)):
            lines.put_back(line)
            break
        account.add(more[1])
    number = int(found[2] or found[3] or found[4])
    tally.finding(tally.places.path(found[1]), number, found[5], account.text)


def _read_failed_goal(lines: Lines, tally: Tally) -> None:
    found = re.match(_GOAL_FAILED, line := next(lines))
    assert found
    plugin, goal, module, message = found.groups("")
    tally.unfinished |= bool(re.match(_CRASHED, line))
    if "test failures" in message:
        poms = (tally.places.root / tally.places.cwd).glob("pom.xml")
        if any("skipAfterFailureCount" in file_text(pom) for pom in poms):
            tally.left_unrun = "Surefire skips tests after a failure. Remove skipAfterFailureCount."
        return
    # With -q, Maven does not say what it skipped.
    tally.left_unrun = f"Maven stops where {plugin or module} fails. Fix that first."
    if not message.startswith("Compilation failure"):
        name = ":".join(filter(None, [module, plugin, goal]))
        tally.failure(name, message.removesuffix(" -> [Help 1]"), detail=line)


def _read_totals(lines: Lines, tally: Tally) -> None:
    """Every failure that Maven counts must be in a report."""
    found = re.match(_TOTALS, next(lines))
    assert found
    # Ant and TestNG print the same line, and their reports are not read here.
    if tally.tests:
        tally.counted["maven"] += int(found[1]) + int(found[2])


def _read_tests_failed(lines: Lines, tally: Tally) -> None:
    next(lines)
    if TestStatus.FAILED not in tally.tests.values():
        tally.counted["maven"] = tally.counted["maven"] or 1


def _read_crash(lines: Lines, tally: Tally) -> None:
    next(lines)
    tally.unfinished = True


def _read_skipped_modules(lines: Lines, tally: Tally) -> None:
    next(lines)
    tally.left_unrun = (
        "Maven skips the modules after one that fails. Add -Dmaven.test.failure.ignore to it."
    )


RUNNER = Runner(
    "maven",
    starts=_STARTS,
    printed={
        _COMPILE_ERROR: _read_compile_error,
        _GOAL_FAILED: _read_failed_goal,
        _TOTALS: _read_totals,
        _TESTS_FAILED: _read_tests_failed,
        _CRASHED: _read_crash,
        rf"{_MODULE_SKIPPED}|\[ERROR\] +mvn .* -rf :": _read_skipped_modules,
    },
    parse_id=parse_java_id,
    read_collected=read_reports,
    in_makefile=r"\bmvnw?\b",
    detect=_detect,
    attach=_attach,
    select=_select,
    exclusive=True,
)
