"""Traced runs of the real `go test`, in the sandbox."""

import pytest

from assay.config.settings import Check
from assay.ecosystems.base.coverage import OUTSIDE
from assay.ecosystems.selection import select
from tests.integration.ecosystems.support import run_in_sandbox
from tests.support import projects

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("go")]

CALC = """\
package calc

var Zero = zero()

func zero() int {
	return 0
}

func Sign(n int) int {
	switch {
	case n < 0:
		return -1
	case n == 0:
		return Zero
	}
	return 1
}

func Double(n int) int {
	return n * 2
}

func Last() {
	println("last")
}
"""
CALC_TEST = """\
/* package other */
package calc

import ("fmt"; "os"; "testing")

func TestMain(m *testing.M) { code := m.Run(); Last(); os.Exit(code) }
func TestNegative(t *testing.T) { t.Run("one", func(t *testing.T) { t.Parallel(); Sign(-1) }) }
func TestPaused(t *testing.T) { t.Parallel(); Sign(-1) }
func TestPositive(t *testing.T) { Sign(1) }
func ExampleSign() {
	fmt.Println(Sign(1))
	// Output: 1
}
"""
APP_TEST = """\
package app_test

import ("os"; "os/exec"; "testing"; "example.com/m/calc")

var flag, fmt int

func TestDouble(t *testing.T) { BODY }
var _, _ = os.Args, exec.Command
"""
PROJECT = {
    "go.mod": "module example.com/m\n\ngo 1.16\n",
    "calc/calc.go": "package calc\n",
    "calc/calc_test.go": CALC_TEST,
    "calc/tagged.go": "//go:build other\n\npackage calc\n\nfunc Tagged() {\n\tLast()\n}\n",
    "app/app_test.go": APP_TEST.replace("BODY", "calc.Double(1)"),
    "tool/main.go": 'package main\n\nimport "example.com/m/calc"\n\n'
    "func main() {\n\tcalc.Double(1)\n}\n",
}
CHANGED = ("calc/calc.go", "calc/tagged.go", "tool/main.go")
IN_CALC = "example.com/m/calc::"


async def traced(root, command="go test ./...", files=None, isolation="auto"):
    projects.write(root, PROJECT | (files or {}))
    check = Check("go", command)
    run = await run_in_sandbox(root, check, {"calc/calc.go": CALC}, CHANGED, isolation)
    assert run.passed, run.result.output
    return run.coverage


def unrun(coverage, path):
    return [line for line, tests in sorted(coverage.lines[path].items()) if not tests]


@pytest.mark.parametrize(
    ("command", "isolation"),
    [
        ("go test ./...", "auto"),
        ("go test -coverpkg=./app -covermode=count -coverprofile=c.out ./...", "mirror"),
        ("make test", "auto"),
    ],
)
async def test_each_line_has_the_tests_that_ran_it(root, command, isolation):
    total = "go tool cover -func=c.out | grep 'Sign.*75.0'"
    makefile = f"test:\n\tgo build ./...\n\tgo test -coverprofile=c.out ./...\n\t{total}\n"
    coverage = await traced(root, command, {"Makefile": makefile}, isolation)
    lines = coverage.lines["calc/calc.go"]
    assert lines[12] == {f"{IN_CALC}TestNegative", f"{IN_CALC}TestPaused"}
    assert lines[16] == {f"{IN_CALC}TestPositive", f"{IN_CALC}ExampleSign"}
    assert lines[20] == {"example.com/m/app::TestDouble"}
    assert lines[6] == lines[24] == {OUTSIDE}
    assert (unrun(coverage, "calc/calc.go"), unrun(coverage, "tool/main.go")) == ([14], [6])
    assert coverage.unsure.keys() == {"calc/tagged.go"}
    assert coverage.functions["calc/calc.go"][19, 21] == lines[20]
    assert coverage.seconds.keys() >= lines[12] | lines[16] | lines[20]
    assert select(Check("go", command), [*lines[20]], root) == {
        "go": ["-run=^(TestDouble)$", "app"]
    }
    assert not list(root.rglob("assay_*"))


def in_child(ending):
    child = f'if os.Getenv("CHILD") != "" {{ calc.Double(1); {ending} }}'
    start = 'c := exec.Command(os.Args[0]); c.Env = []string{"CHILD=1"}; c.Run()'
    return {"app/app_test.go": APP_TEST.replace("BODY", f"{child}; {start}")}


async def test_a_copy_of_the_test_binary_is_followed(root):
    coverage = await traced(root, files=in_child("os.Exit(3)"))
    assert coverage.lines["calc/calc.go"][20] == {"app"}
    assert "calc/calc.go" not in coverage.unsure


ELSEWHERE = CALC_TEST.replace("func TestMain(", "func TestMain(m *testing.M) { run(m) }\nfunc run(")


def running(program):
    body = f"_ = calc.Zero; c := exec.Command({program}; if c.Run() != nil {{ t.Fail() }}"
    return {"app/app_test.go": APP_TEST.replace("BODY", body), "app/x.sh": "go run ../tool\n"}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("go test ./...", in_child("p, _ := os.FindProcess(os.Getpid()); p.Kill(); select {}")),
        (
            "go test ./...",
            running('"go", "run", "../tool"); c.Env = append(c.Environ(), "GOFLAGS=")'),
        ),
        ("go test ./...", running('"sh", "x.sh")')),
        ("go build -o t ./tool && go test ./app", running('"../t"); c.Env = []string{}')),
        ("GOFLAGS=-v go test -cover ./...", {}),
        ("go test -coverpkg=./calc ./calc && go test -coverpkg=./app ./app", {}),
        ("go test ./...", {"calc/calc_test.go": ELSEWHERE}),
    ],
    ids=["killed", "built bare", "script", "no variables", "GOFLAGS", "own scope", "teardown"],
)
async def test_code_that_may_have_run_unseen_is_in_doubt(root, command, files):
    assert "calc/calc.go" in (await traced(root, command, files)).unsure


async def test_a_workspaces_modules_see_each_other(root):
    files = {
        "go.work": "go 1.23\n\nuse (\n\t.\n\t./app\n)\n",
        "app/go.mod": "module example.com/app\n\ngo 1.23\n",
    }
    coverage = await traced(root, "go test ./... ./app/...", files)
    assert coverage.lines["calc/calc.go"][20] == {"example.com/app::TestDouble"}
    assert "calc/calc.go" not in coverage.unsure


async def test_only_the_changed_packages_are_covered_unless_the_map_is_wanted(root):
    files = PROJECT | {"calc/calc.go": CALC, "app/app.go": "package app\n\nfunc Idle() { _ = 1 }\n"}
    projects.write(root, files)
    check = Check("go", "go test ./calc ./app")
    near = (await run_in_sandbox(root, check, {}, ("app/app.go",))).coverage
    assert unrun(near, "app/app.go") == [3]
    assert not (near.unsure or near.functions or near.has_all_functions)
    whole = (await run_in_sandbox(root, check, {}, ())).coverage
    assert whole.functions["calc/calc.go"][19, 21] == {"example.com/m/app::TestDouble"}
    assert whole.has_all_functions


def test_verify_marks_the_line_that_no_test_runs(root, assay):
    before = CALC.replace("\tcase n == 0:\n\t\treturn Zero\n", "")
    projects.commit_all(projects.write(root, PROJECT | {"calc/calc.go": before}))
    projects.write(root, {"calc/calc.go": CALC})
    report = assay.json("verify", "--evidence", "--check", "go test ./calc ./app")
    assert [hunk["uncovered"] for hunk in report["hunks"]] == [[14]]
