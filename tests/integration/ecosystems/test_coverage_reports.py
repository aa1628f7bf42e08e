"""The LCOV and Cobertura files that a check writes."""

import sys
from dataclasses import replace

import pytest

from assay.config.settings import Check
from assay.ecosystems.base.coverage import OUTSIDE
from assay.ecosystems.coverage_reports.written import WrittenReports
from assay.store.trust import Trust
from assay.workspace.snapshot import Content, Snapshot
from tests.integration.ecosystems.support import run_in_sandbox
from tests.support import projects

LCOV = "TN:\nSF:{}\nFN:1,f\nDA:1,2,abc\nDA:2,0\nDA:3,-1\nend_of_record\n"
COBERTURA = """
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage><sources><source>{}</source></sources><packages><package><classes>
<class filename="{}"><lines><line number="1" hits="2"/><line number="2" hits="0"/>
<line number="3" hits="1.2e6"/></lines></class></classes></package></packages></coverage>
"""
FILE = "lib/src/a.c"
GOOD = LCOV.format(FILE)
LINES = {FILE: {1: {OUTSIDE}, 2: set(), 3: {OUTSIDE}}}
BOMB = '<!DOCTYPE coverage [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><coverage>&b;</coverage>'


def read(root, reports, others=()):
    projects.write(root, reports)
    draft = Snapshot(root, "", {FILE: Content(b"")}, ["b.c", *others])
    written = WrittenReports(Check("c", "make"), [], draft)
    written.inspection().read({name: root / name for name in reports}, root.with_name("mirror"))
    return written.coverage(())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lcov.info", GOOD + LCOV.format("b.c") + LCOV.format("/usr/include/src/a.c")),
        ("lcov.info", LCOV.format(f"ROOT/{FILE}")),
        ("lcov.info", LCOV.format(f"MIRROR/{FILE}")),
        ("lcov.info", LCOV.format(r"lib\src\a.c")),
        ("lcov.info", LCOV.format("../src/a.c")),
        ("lib/coverage/lcov.info", LCOV.format("./src/a.c")),
        ("coverage.xml", COBERTURA.format("MIRROR/lib", "src/a.c")),
        ("coverage.xml", COBERTURA.format("lib/src", "a.c")),
        ("coverage.xml", COBERTURA.format("/", f"ROOT/{FILE}")),
        ("coverage.xml", COBERTURA.format("", "src/a.c")),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_changed_file_is_found_however_its_report_names_it(root, name, text, encoding):
    text = text.replace("ROOT", str(root)).replace("MIRROR", str(root.with_name("mirror")))
    text = text if encoding == "utf-8" else text.replace("\n", "\r\n")
    assert read(root, {name: text.encode(encoding)}).lines == LINES


def test_a_namesake_is_not_taken_for_the_changed_file(root):
    report = {"lcov.info": LCOV.format("src/a.c")}
    assert not read(root, report, ["src/a.c"]).lines
    either = read(root, report, ["app/src/a.c"])
    assert (either.lines, either.unsure) == ({}, {FILE: {OUTSIDE}})


def test_reports_add_up_and_other_files_are_passed_over(root):
    clover = '<coverage><project><class name="A"/></project></coverage>'
    reports = {"a.lcov": GOOD, "b.lcov": f"SF:{FILE}\nDA:2,1\nend_of_record"}
    others = {"junit.xml": "<testsuites><", "coverage.xml": clover, "cov.info": b"\0\xff"}
    assert all(read(root, reports | others).lines[FILE].values())
    assert read(root, others) is None


@pytest.mark.parametrize(
    "damaged",
    [GOOD[:-15], GOOD[:-14] + GOOD, GOOD.replace("2,0", "2"), COBERTURA[:-20], BOMB],
    ids=["cut", "joined", "no count", "cut XML", "entities"],
)
def test_a_damaged_report_leaves_coverage_unknown(root, damaged):
    assert read(root, {"a.lcov": GOOD, "b": damaged}) is None


def writing(path, *arguments):
    code = f"import os; os.renames('made', {path!r})"
    return (sys.executable, "-c", code, *arguments)


@pytest.mark.parametrize("isolation", ["auto", "mirror"])
async def test_only_a_report_that_the_run_wrote_is_read(root, isolation):
    stale = GOOD.replace("2,0", "2,1")
    projects.write(root, {"lcov.info": stale, FILE: ""})

    async def lines(run, **settings):
        check, draft = Check("c", run, **settings), {FILE: "new", "made": GOOD}
        coverage = (await run_in_sandbox(root, check, draft, isolation=isolation)).coverage
        return coverage and coverage.lines

    assert await lines(writing("coverage/lcov/app.lcov")) == LINES
    assert await lines(writing("a/b/c.txt")) is None
    assert await lines(writing("a/b/c.txt"), coverage="a/**/*.txt") == LINES
    assert await lines(writing("a/b/c.info", "--report=lcov:a/b/c.info")) == LINES


async def test_lcov_may_name_a_test(root):
    report = GOOD.replace("TN:", "TN:adds_up") + GOOD.replace("TN:", "TN:nightly")
    tap = "print('TAP version 13', 'ok 1 - adds up', '1..1', sep=chr(10))"
    *program, code = writing("lcov.info")
    check = Check("c", (*program, f"{code}; {tap}"))
    run = await run_in_sandbox(root, check, {FILE: "new", "made": report})
    assert run.coverage.lines[FILE][1] == {"adds up", OUTSIDE}


def test_naming_a_report_needs_no_new_trust(root):
    Trust(root).trust([check := Check("c", "make")])
    assert not Trust(root).untrusted([replace(check, coverage="out.info")])


def test_verify_marks_the_line_that_the_report_says_did_not_run(root, assay):
    projects.commit_all(projects.write(root, {FILE: "one();\n", "made": GOOD}))
    projects.write(root, {FILE: "one();\ntwo();\nthree();\n"})
    report = assay.json("verify", "--evidence", "--check", f"cat {FILE} && cp made lcov.info")
    assert [hunk["uncovered"] for hunk in report["hunks"]] == [[2]]
