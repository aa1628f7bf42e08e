"""Reading output that real tools printed."""

from dataclasses import replace

import pytest

from assay.ecosystems.base.results import Results
from tests.integration.ecosystems.expected import CARGO, GO, JEST, NODE, PYTEST, UNITTEST, VITEST
from tests.integration.ecosystems.support import failure, named, places, read, recorded, sample
from tests.support import projects

NAMING = {
    "pytest-verbose": PYTEST,
    "unittest-verbose": UNITTEST,
    "cargo": CARGO,
    "go-verbose": GO,
    "node-tap": NODE,
    "node-spec": NODE,
    "jest-verbose": JEST,
    "vitest-verbose": VITEST,
}
COUNTING = {
    "pytest": PYTEST,
    "pytest-quiet": PYTEST,
    "unittest": UNITTEST,
    "jest": JEST,
    "vitest": VITEST,
}
RUFF = {
    "src/a.py: F401 `os` imported but unused": ("src/a.py", 1),
    "src/a.py: F821 Undefined name `nope`": ("src/a.py", 3),
    "src/a.py: F821 Undefined name `nope` #2": ("src/a.py", 4),
}
TSC = {"src/a.ts: TS2322: Type 'string' is not assignable to type 'number'.": ("src/a.ts", 1)}
FINDINGS = {
    "ruff": RUFF,
    "ruff-concise": RUFF,
    "tsc": TSC,
    "tsc-pretty": TSC,
    "eslint": {"src/a.js: 'nope' is not defined no-undef": ("src/a.js", 2)},
    "gcc": {"src/a.c: ‘nope’ undeclared (first use in this function)": ("src/a.c", 3)},
    "rustc": {"src/lib.rs: E0308 mismatched types": ("src/lib.rs", 2)},
}


@pytest.mark.parametrize("name", NAMING)
def test_every_test_is_named_and_every_failure_placed(root, name):
    results = read(root, recorded(name))
    NAMING[name].holds_for(results)
    # A panic ends a Go package's run.
    assert results.unfinished == (name == "go-verbose")


@pytest.mark.parametrize("name", COUNTING)
def test_passes_that_are_not_named_are_counted(root, name):
    results = read(root, recorded(name))
    COUNTING[name].is_counted_in(results)
    assert not results.unfinished


@pytest.mark.parametrize("name", [*NAMING, *COUNTING, "go", "cargo-quiet"])
def test_failing_tests_are_reported_whatever_the_exit_status(root, name):
    failed = named(read(root, recorded(name), exit_code=1), "failed")
    assert failed
    assert failed <= set(places(read(root, recorded(name), exit_code=0)))


@pytest.mark.parametrize(
    ("name", "test", "message", "detail"),
    [
        ("pytest", "test_calc.py::TestBoom::test_boom", "ValueError: boom", "def test_boom"),
        ("unittest", "test_calc.Calc.test_add", "AssertionError: -1 != 3", "assertEqual"),
        ("cargo", "outer (tests/outer.rs)::errs", 'Error: "no"', "no"),
        ("go", "example.com/calc::TestAdd/one_two", "got -1", "adding"),
        ("node-tap", "booms", "boom", "calc.js:2"),
        ("node-spec", "booms", "Error: boom", "calc.js:2"),
        ("jest", "test/calc.test.js > booms", "boom", "calc.js:2"),
        ("vitest", "test/calc.test.mjs > booms", "Error: boom", "calc.mjs:2"),
    ],
)
def test_a_failure_has_its_message_and_account(root, name, test, message, detail):
    found = failure(read(root, recorded(name)), test)
    assert found.message == message
    assert detail in found.detail


@pytest.mark.parametrize(
    ("name", "stop"),
    [
        ("pytest", "= ERRORS"),
        ("unittest-verbose", "====="),
        ("cargo", "failures:"),
        ("node-tap", "# Subtest: booms"),
        ("jest", "Test Suites:"),
        ("vitest-verbose", "⎯"),
    ],
)
def test_output_that_breaks_off_is_unfinished(root, name, stop):
    assert read(root, recorded(name).partition(stop)[0], exit_code=0).unfinished


def test_quiet_cargo_names_failures_and_counts_passes(root):
    results = read(root, recorded("cargo-quiet"))
    assert set(places(results)) == {"adds", "panics", "errs", "same", "src/lib.rs - add"}
    assert results.unnamed_passes == 2


def test_nextest_names_every_test(root):
    results = read(root, recorded("nextest"))
    assert named(results, "passed") == {"calc::same"}
    assert places(results) == {
        "calc::panics": ("src/lib.rs", 21),
        "calc::adds": ("src/lib.rs", 14),
        "calc::outer::errs": (None, None),
        "calc::outer::same": ("tests/outer.rs", 2),
    }
    assert failure(results, "calc::adds").message.endswith("right: 3")
    assert not results.unfinished
    assert read(root, recorded("nextest").replace("5 tests run", "5/9 tests run")).unfinished


def test_a_doctest_keeps_its_id_when_it_moves(root):
    moved = recorded("cargo").replace("(line 1)", "(line 9)").replace("(line 4)", "(line 12)")
    assert read(root, moved).tests == read(root, recorded("cargo")).tests


def test_cargo_counts_paths_from_the_workspace_and_not_from_the_checks_folder(root):
    projects.write(root, {"crates/calc/src/lib.rs": ""})
    output = recorded("cargo").replace("at src/lib.rs", "at crates/calc/src/lib.rs")
    results = read(root, output, cwd="crates/calc")
    assert places(results)["calc (src/lib.rs)::adds"] == ("crates/calc/src/lib.rs", 14)


def test_go_files_are_found_by_their_module(root):
    sample(root / "service", "go")
    output = recorded("go").replace("FAIL\texample.com/calc\t", "FAIL\texample.com/calc/new\t")
    results = read(root, output, cwd="service")
    assert places(results)["example.com/calc/new::TestAdd/one_two"][0] == "service/new/calc_test.go"


def test_several_tools_in_one_command_are_all_read(root):
    results = read(root, "".join(map(recorded, ("ruff", "pytest", "node-tap", "cargo", "tsc"))))
    assert places(results) == RUFF | PYTEST.failures | NODE.failures | CARGO.failures | TSC


@pytest.mark.parametrize("name", FINDINGS)
def test_errors_are_findings_and_warnings_are_not(root, name):
    results = read(root, recorded(name))
    assert places(results) == FINDINGS[name]
    assert not results.tests


@pytest.mark.parametrize("name", [*FINDINGS, "mypy"])
def test_a_check_that_passed_has_no_findings(root, name):
    assert read(root, recorded(name), exit_code=0) == Results()


def test_findings_are_relative_to_the_root(root):
    results = read(root, recorded("mypy"), cwd="service")
    assert list(places(results).values()) == [("service/src/a.py", line) for line in (3, 4, 5)]


def test_warnings_count_only_if_the_tool_failed_for_them(root):
    warning = "/project/a.js\n  1:5  warning  'x' is unused  no-unused-vars\n"
    assert read(root, warning) == Results()
    results = read(root, f"{warning}ESLint found too many warnings (maximum: 0).")
    assert places(results) == {"a.js: 'x' is unused no-unused-vars": ("a.js", 1)}


@pytest.mark.parametrize("length", [990, 1000, 1001, 1985, 5000])
@pytest.mark.parametrize("outcome", ["PASS", "FAIL"])
def test_a_go_subtest_may_be_named_after_a_long_input(root, length, outcome):
    name = "TestA/".ljust(length, "x")
    ends = "ok  " if outcome == "PASS" else "FAIL"
    output = (
        f"=== RUN   TestA\n=== RUN   {name}\n--- {outcome}: TestA (0.00s)\n"
        f"    --- {outcome}: {name} (0.00s)\n{outcome}\n{ends}\ta\t0.1s\n"
    )
    results = read(root, output, int(outcome == "FAIL"), "go test")
    assert [each.message for each in results.failures] == ["failed"] * (outcome == "FAIL")
    assert len(results.tests) == 1 + (outcome == "PASS")


def test_what_a_go_test_prints_is_not_taken_for_a_result(root):
    printed = (
        "PASS\n    a_test.go:3: inner\n        === RUN   TestB\n        --- FAIL: TestB (0.00s)"
    )
    output = f"=== RUN   TestA\n{printed}\n--- PASS: TestA (0.00s)\nPASS\nok  \ta\t0.1s"
    assert read(root, output, exit_code=0) == Results({"a::TestA": "passed"})


def test_a_rust_test_may_start_its_own_binary(root):
    end = "test result: ok. 1 passed; 0 failed"
    start = "     Running tests/a.rs (target/debug/deps/a-62ba10cc882ff7c4)\nrunning 1 test"
    results = read(root, f"{start}\nrunning 1 test\n{end}\ntest a ... ok\n{end}", exit_code=0)
    assert results == Results({"a (tests/a.rs)::a": "passed"})


def test_a_line_number_in_a_message_stays_out_of_the_id(root):
    said = 'a.py:{}: error: Name "f" already defined on line {}  [no-redef]'
    before, after = read(root, said.format(5, 1)), read(root, said.format(7, 3))
    assert before.failures[0].id == after.failures[0].id


def test_windows_paths_get_forward_slashes(root):
    assert read(root, "src\\a.py:1:8: F401 unused").failures[0].path == "src/a.py"


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Segmentation fault",
        "running 3 tests\nall good",
        "✔ built (12.5ms)",
        "PASS src/a.js\nPASS",
        "2026-01-01 12:30:45: started\nconnecting to db.local:5432: refused",
        "/usr/include/stdio.h:1:2: error: not the project's\n../a.c:1:2: error: nor this",
        "app.py:3: DeprecationWarning: old",
    ],
)
def test_unknown_output_says_nothing(root, output):
    assert replace(read(root, output), indexed_sources=False) == Results()


def test_what_a_plain_runners_tests_print_in_another_style_is_ignored(root):
    output = f"running 1 test\n{recorded('go')}test result: ok. 1 passed; 0 failed\n"
    assert read(root, recorded("go") + output, 0, "cargo test") == Results(unnamed_passes=1)


def test_an_error_outside_any_vitest_test_is_a_failure(root):
    output = " RUN  v3.2.7 /project\n⎯⎯⎯ Unhandled Rejection ⎯⎯⎯\nError: late\n ❯ a.js:2:3\n"
    results = read(root, f"{output}      Tests  1 passed (1)\n", exit_code=0)
    assert places(results) == {"unhandled: Error: late": ("a.js", 2)}
