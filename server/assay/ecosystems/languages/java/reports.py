"""The JUnit reports that Maven and Gradle write, and the tests that their ids stand for."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from assay.core.ids import TestId
from assay.ecosystems.base.project_paths import NOWHERE, Cause, Places
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import WantedTests
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.base.xml_report import Case, cases

REPORTS = "**/TEST-*.xml"

_REPORT = re.compile(r"(?!.*/(?:resources|(?:test-)?classes|junitreports)/)(?:.*/)?TEST-[^/]*\.xml")
"""Leaves out test data that the build copied, and TestNG's second report on the same tests."""
_FRAME = re.compile(r"\bat (?:\S{1,100}/)?([\w.$<>]{1,300})[^(\n]*\((\w+\.(java|kt)):(\d{1,9})\)")
_RUNNER_FRAME = re.compile(
    r"\s+at (?:\S+/)?(?:worker\.)?(?:org\.(?:junit|testng|gradle|apache\.maven)|jdk\.|sun\."
    r"|java\.lang\.reflect|java\.util\.(?:stream|ArrayList\.forEach))"
)
_IDENTITY_HASH = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b|\$\$Lambda[$/]\S*")
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_OUTPUT_CHARACTERS = 1500


def parse_java_id(text: str) -> TestId:
    owner, _, test = text.partition("::")
    name = re.split(r"[(\[{]", test)[0]
    return TestId(text, (*re.split(r"[.$]", owner), *filter(None, [name])), test[len(name) :])


def java_cause(text: str, places: Places, module: str | None = None) -> Cause:
    """The innermost frame whose source lies where Maven and Gradle keep it."""
    for owner, file, kind, line in _FRAME.findall(text):
        package = "/".join(owner.split(".")[:-2])
        for part in ("main", "test"):
            language = "java" if kind == "java" else "kotlin"
            path = places.path(f"src/{part}/{language}/{package}/{file}", module)
            if path and places.exists(path):
                return "", (path, int(line))
    return "", NOWHERE


def read_reports(reports: Mapping[str, bytes], tally: Tally) -> None:
    for path, report in sorted(reports.items()):
        if _REPORT.fullmatch(path):
            module = re.sub(r"(?:^|/)(?:build|target)/(?!.*/(?:build|target)/).*", "", path)
            for case in cases(report):
                _record(case, module or ".", tally)


def _record(case: Case, module: str, tally: Tally) -> None:
    owner, test = case.get("classname") or case.suites[-1], case.get("name").removesuffix("()")
    name = owner if test in (*_WHOLE_CLASS, owner) else f"{owner}::{test}"
    name = tally.distinct(_IDENTITY_HASH.sub("", name))
    if case.status is not TestStatus.FAILED:
        tally.test(name, case.status)
        return
    place = java_cause(case.account, tally.places, module)[1]
    if place == NOWHERE:
        place = _in_new_test(case.account, owner, module)
    detail = "\n".join(row for row in case.account.splitlines() if not _RUNNER_FRAME.match(row))
    if case.output.strip():
        detail += f"\nLogged:\n{case.output[-_OUTPUT_CHARACTERS:]}"
    tally.failed_test(name, case.message or headline(case.account), place, detail)


def _in_new_test(account: str, owner: str, module: str) -> tuple[str | None, int | None]:
    """The frame of the test's own class, for a file that only the draft has."""
    for method, file, kind, line in _FRAME.findall(account):
        if method.startswith(f"{owner}."):
            language = "java" if kind == "java" else "kotlin"
            path = posixpath.join(module, "src/test", language, *owner.split(".")[:-1], file)
            return posixpath.normpath(path), int(line)
    return NOWHERE


def wanted_methods(wanted: WantedTests) -> Iterator[tuple[str, str]]:
    """Each class, as a pattern with `*` for any text, and its method if just one is wanted.

    A test that is shown under a display name is run with the rest of its class.
    """
    for path, rest in wanted.tests("java|kt"):
        if path.endswith((".java", ".kt")):
            owner, test = PurePosixPath(path).stem, rest
        elif path:
            files = (wanted.root / path).rglob("*")
            yield from ((f.stem, "") for f in files if f.suffix in (".java", ".kt"))
            continue
        else:
            owner, _, test = re.sub(r"(?<=\w)#", "::", rest).partition("::")
            *outer, last = owner.split(".")
            if not test and last[:1].islower() and (not outer or outer[-1][:1].isupper()):
                owner, test = ".".join(outer) or "*", last
        method = re.fullmatch(r"([a-z_]\w*)(?:[(\[{].*| #\d+)?", test)
        if re.fullmatch(r"[\w.$*]+", owner):
            yield owner, method[1] if method else ""
