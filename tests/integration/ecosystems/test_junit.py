import pytest

from tests.integration.ecosystems.support import named, places, read, recorded
from tests.support import projects


def report(root, xml, output=""):
    return read(root, output, junit="*.xml", collected={"r.xml": xml.encode()})


@pytest.mark.parametrize(
    ("name", "test", "place", "counts"),
    [
        ("pytest-junit", "test_calc.TestBoom::test_boom", ("calc.py", 5), (2, 5, 2)),
        ("node-junit", "calc::adds #1", ("test/calc.test.js", 7), (2, 3, 1)),
        ("vitest-junit", "test/calc.test.mjs::booms", ("calc.mjs", 2), (2, 3, 1)),
    ],
)
def test_real_reports_are_read(root, name, test, place, counts):
    results = report(root, recorded(name))
    assert places(results)[test] == place
    assert tuple(len(named(results, s)) for s in ("passed", "failed", "skipped")) == counts
    assert not results.unfinished


def test_a_java_failure_is_placed_in_the_projects_source(root):
    projects.write(root, {"src/test/java/app/CalcTest.java": ""})
    results = report(
        root,
        """<testsuite><testcase classname="app.CalcTest" name="adds"><failure message="no">
        at org.junit.Assert.fail(Assert.java:89)
        at app.CalcTest.adds(CalcTest.java:12)</failure></testcase></testsuite>""",
    )
    assert places(results) == {"app.CalcTest::adds": ("src/test/java/app/CalcTest.java", 12)}


@pytest.mark.parametrize(
    "xml",
    ['<testsuite name="s"><error message="no"/></testsuite>', '<testsuite name="s" errors="1"/>'],
)
def test_a_suite_can_fail_with_no_test_to_blame(root, xml):
    assert len(report(root, xml).failures) == 1


def test_a_test_that_is_both_printed_and_reported_counts_once(root):
    results = report(root, recorded("node-junit"), recorded("node-tap"))
    assert results == report(root, recorded("node-junit"))


def test_a_printed_failure_that_the_report_lacks_is_kept(root):
    xml = '<testsuite><testcase name="booms"/></testsuite>'
    results = report(root, xml, "TAP version 13\nnot ok 1 - booms\n1..1")
    assert set(places(results)) == named(results, "failed") == {"booms"}


def test_no_report_is_unfinished(root):
    assert read(root, "", exit_code=0, junit="*.xml").unfinished


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    "xml",
    [
        "",
        "<testsuite><testcase name='a'/>",
        "<html/>",
        '<?xml version="1.0" encoding="nonsense"?><testsuite/>',
        f'<!DOCTYPE a [<!ENTITY e0 "x">{BOMB}]><testsuite name="&e12;"/>',
    ],
    ids=["empty", "cut", "other", "encoding", "bomb"],
)
def test_a_report_that_cannot_be_read_is_no_pass(root, xml):
    results = report(root, xml)
    assert results.unfinished
    assert "cannot be read as JUnit XML" in results.failures[0].message
