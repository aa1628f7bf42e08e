"""CTest, Maven, Gradle, RSpec, minitest, PHPUnit and bun, really run in the sandbox.

Each sample has an old failure that comes first, a test of `add`, and a skipped test. Where its
runner can be told to stop at the first failure, it is.
"""

from dataclasses import replace
from typing import NamedTuple

import pytest

from assay.config.settings import Check
from assay.ecosystems.detect import detect
from assay.ecosystems.selection import select
from tests.integration.ecosystems.support import named, places, reader_for, sample
from tests.integration.sandbox.bench import Bench, directly, need_overlay
from tests.integration.sandbox.conftest import without_namespaces  # noqa: F401
from tests.support.programs import need
from tests.support.projects import commit_all, write

pytestmark = pytest.mark.slow


class Sample(NamedTuple):
    program: str
    source: str
    old: tuple[str, str, int]
    adds: str
    skipped: str
    wrapped: str
    """A script's line that runs the tests."""
    exclusion: tuple[str, str, str]
    """A file, and the text to replace in it, so that the test of `add` no longer runs."""


JAVA = (
    "core/src/main/java/app/Calc.java",
    ("app.OldTest::fails", "core/src/test/java/app/OldTest.java", 3),
    "app.CalcTest::adds",
    "app.CalcTest::waits",
)
SAMPLES = {
    "ctest": Sample(
        "ctest",
        "calc.c",
        ("old", "tests/check.c", 4),
        "adds",
        "waits",
        "cmake -B b -DCALC_BUILD_TESTS=1 && cd b && make && ctest --stop-on-failure",
        ("CMakeLists.txt", "add_test(NAME adds COMMAND check adds)", ""),
    ),
    "gradle": Sample(
        "gradle",
        *JAVA,
        "gradle -q check",
        ("build.gradle", "failFast = true", 'enabled = path != ":shop:test"'),
    ),
    "maven": Sample(
        "mvn",
        *JAVA,
        "mvn -q test",
        ("shop/pom.xml", "</parent>",
         "</parent><properties><skipTests>true</skipTests></properties>"),
    ),
    "rspec": Sample(
        "rspec",
        "lib/calc.rb",
        ("spec/a_spec.rb > Old > fails", "spec/a_spec.rb", 3),
        "spec/calc_spec.rb > Calc > adds",
        "spec/calc_spec.rb > Calc > waits",
        "cd spec && cd .. && rspec --format progress",
        (".rspec", "--fail-fast", "--exclude-pattern spec/calc_spec.rb"),
    ),
    "minitest": Sample(
        "rake",
        "lib/calc.rb",
        ("test/calc_test.rb > CalcTest > test_old", "test/calc_test.rb", 6),
        "test/calc_test.rb > CalcTest > test_adds",
        "test/calc_test.rb > Calc > waits",
        "rake",
        ("Rakefile", "task.pattern", 'task.options = "--exclude=test_adds"; task.pattern'),
    ),
    "phpunit": Sample(
        "phpunit",
        "src/Calc.php",
        ("App\\CalcTest::testOld", "tests/CalcTest.php", 5),
        'App\\CalcTest::testAdds with data set "small"',
        "App\\CalcTest::testWaits",
        "phpunit -c . --stop-on-failure --log-junit out/own.xml",
        ("tests/CalcTest.php", "function testAdds", "function adds"),
    ),
    "bun": Sample(
        "bun",
        "calc.ts",
        ("calc.test.ts > old", "calc.test.ts", 4),
        "calc.test.ts > calc > adds",
        "calc.test.ts > calc > waits",
        "bun test --bail",
        ("calc.test.ts", 'test("adds"', 'test.skip("adds"'),
    ),
}  # fmt: skip


@pytest.fixture(params=SAMPLES)
def kind(request, root, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADLE_USER_HOME", str(tmp_path / "gradle"))
    need(SAMPLES[request.param].program)
    sample(root, request.param)
    if request.param in ("gradle", "maven"):
        sample(root, "java")
    commit_all(root)
    return SAMPLES[request.param]


def edit(root, path, old, new):
    text = (root / path).read_text()
    assert old in text
    write(root, {path: text.replace(old, new)})


async def results_of(root, method, check, draft=None, tests=()):
    bench = Bench(root, method)
    only = select(check, tests, root) if tests else None
    assert only or not tests
    reader = reader_for(root, check.run, only)
    try:
        execution = await bench.isolation.run(bench.snapshot(draft), reader.command())
    finally:
        await bench.isolation.close()
    print(execution.output)
    return reader.read(execution)


async def test_the_detected_check_names_and_places_every_test(root, kind):
    await need_overlay(root)
    (check,) = detect(root)
    results = await results_of(root, "overlay", check)
    assert places(results) == {kind.old[0]: kind.old[1:]}
    assert kind.adds in named(results, "passed")
    assert named(results, "skipped") == {kind.skipped}
    assert not (results.unfinished or results.left_unrun)


@pytest.mark.usefixtures("without_namespaces")
async def test_one_test_runs_alone_behind_a_script(root, kind):
    write(root, {"check.sh": kind.wrapped})
    check = replace(detect(root)[0], run="sh check.sh")
    results = await results_of(root, "mirror", check, tests=[kind.adds])
    assert {str(test): status for test, status in results.tests.items()} == {kind.adds: "passed"}
    assert not (results.failures or results.unfinished)


async def test_a_syntax_error_is_placed(root, kind):
    broken = (root / kind.source).read_text().replace(" + ", " + ) ")
    results = await results_of(root, "mirror", detect(root)[0], {kind.source: broken})
    new = {place for test, place in places(results).items() if test != kind.old[0]}
    assert new == {(kind.source, 2)}


@pytest.mark.parametrize("kind", ["ctest", "rspec", "minitest", "phpunit", "bun"], indirect=True)
def test_a_break_behind_an_old_failure_is_found_and_cannot_be_hidden(root, kind, assay):
    write(root, {"check.sh": kind.wrapped})
    commit_all(root)
    edit(root, kind.source, " + ", " - ")
    result = assay.json("verify", "--check", "sh check.sh")
    assert result["outcome"] == "failed" and f"Failing: {kind.adds}." in result["reason"]
    edit(root, *kind.exclusion)
    result = assay.json("verify", "--check", "sh check.sh")
    assert result["outcome"] == "unverified" and kind.adds in result["reason"]


@pytest.mark.parametrize("kind", ["gradle", "maven"], indirect=True)
def test_a_java_build_that_leaves_out_a_test_is_unverified(root, kind, assay):
    edit(root, kind.old[1], "(2, 1)", "(1, 1)")
    commit_all(root)
    edit(root, *kind.exclusion)
    result = assay.json("verify", "--check", kind.wrapped)
    assert result["outcome"] == "unverified" and kind.adds in result["reason"]


@pytest.mark.parametrize("kind", ["rspec", "minitest", "phpunit", "bun"], indirect=True)
async def test_a_run_that_the_code_ends_early_is_unfinished(root, kind):
    end = "process.exit(0)" if kind.program == "bun" else "exit(0)"
    draft = {kind.source: (root / kind.source).read_text().replace("return", f"{end}; return")}
    assert (await results_of(root, "mirror", detect(root)[0], draft)).unfinished


@pytest.mark.parametrize("kind", ["rspec", "minitest", "phpunit"], indirect=True)
def test_fixing_one_of_two_old_failures_is_no_new_failure(root, kind, assay):
    edit(root, kind.source, " + ", " + nothing() + ")
    commit_all(root)
    edit(root, kind.source, " + nothing() + ", " + ")
    assay("trust", "--yes")
    assert assay.json("verify")["outcome"] == "no_new_failures"


@pytest.mark.parametrize("kind", ["ctest"], indirect=True)
async def test_ctest_is_read_behind_make_with_the_cases_inside_a_test(root, kind):
    case = 'puts("[  FAILED  ] Calc.Adds (0 ms)"), fflush(0), assert(1 == 2)'
    edit(root, "tests/check.c", "assert(1 == 2)", case)
    edit(root, "tests/check.c", "int add(int a, int b);", "#include <stdio.h>\nint add(int, int);")
    check = Check("make", kind.wrapped.replace("ctest --stop-on-failure", "make test"))
    results = await results_of(root, "mirror", check)
    (old,) = results.failures
    assert (old.id, old.line, old.subtests) == ("old", 5, ("Calc.Adds", "Subprocess aborted"))
    assert (named(results, "passed"), named(results, "skipped")) == ({"adds"}, {"waits"})


@pytest.mark.parametrize("kind", ["ctest"], indirect=True)
def test_ctest_that_finds_no_tests_is_no_pass(root, kind, assay):
    edit(root, "CMakeLists.txt", "enable_testing()", "if(TESTS)\nenable_testing()\nendif()")
    assay("trust", "--yes")

    result = assay.json("check")
    assert result["outcome"] == "unverified"
    assert "found no tests. Turn them on" in result["reason"]


@pytest.mark.parametrize("kind", ["gradle"], indirect=True)
def test_gradle_runs_tests_that_it_holds_to_be_up_to_date(root, kind, assay):
    edit(root, kind.old[1], "(2, 1)", "(1, 1)")
    check = (
        '[[checks]]\nname = "tests"\nrun = "gradle test"\njunit = "*/build/test-results/*/*.xml"'
    )
    write(root, {"assay.toml": check})
    commit_all(root)
    directly(root, "gradle --no-daemon test")
    edit(root, kind.source, "a + b;", "a + b; // The same class file.")
    assay("trust", "--yes")
    result = assay.json("verify")
    assert (result["outcome"], result["reason"]) == ("passed", "tests: 2 passed, 1 skipped.")
