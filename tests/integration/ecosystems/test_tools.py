"""Real node, cargo, go, gcc, ruff and mypy."""

from dataclasses import replace

import pytest

from tests.integration.ecosystems.expected import CARGO, GO, JEST, NODE, VITEST
from tests.integration.ecosystems.support import places, run, sample
from tests.support import projects
from tests.support.programs import need


@pytest.mark.parametrize("command", ["npm test", "node --test --test-reporter=spec"])
def test_nodes_runner_names_every_test(root, command):
    need("npm")
    _, results = run(sample(root, "node"), command)
    NODE.holds_for(results)
    assert not results.unfinished


@pytest.mark.parametrize(
    ("source", "unfinished"),
    [
        ("process.exit(0); require('node:test')('a', () => {})", True),
        ("require('node:test')('a', () => process.exit(0))", True),
        ("require('node:assert').ok(1); process.exit(0)", False),
        (
            "const cli = () => require('child_process').execSync('node cli.js');"
            "require('node:test')('a', cli)",
            False,
        ),
    ],
    ids=["import", "test", "script", "child"],
)
def test_a_node_test_file_that_exits_early_is_unfinished(root, source, unfinished):
    need("node")
    projects.write(root, {"a.test.js": source, "cli.js": "process.exit(0) // node:test"})
    code, results = run(root, "node --test")
    assert (code, results.unfinished) == (0, unfinished)


def test_jest_names_every_test_through_npm(root):
    need("jest")
    _, results = run(sample(root, "jest"), "npm test")
    JEST.holds_for(results)
    assert not results.unfinished


def test_a_jest_test_that_exits_is_unfinished(root):
    need("jest")
    projects.write(root, {"package.json": "{}", "a.test.js": "it('a', () => process.exit(0))"})
    code, results = run(root, "jest --reporters=summary")
    assert (code, results.unfinished) == (0, True)


def test_vitest_names_every_test_through_npm(root):
    need("vitest")
    _, results = run(sample(root, "vitest"), "npm test")
    VITEST.holds_for(results)


@pytest.mark.parametrize("command", ["npm test", "mocha --no-warnings --reporter dot"])
def test_mocha_names_every_test(root, command):
    need("mocha")
    _, results = run(sample(root, "mocha"), command)
    failures = {name: place for name, place in JEST.failures.items() if "broken" not in name}
    replace(JEST, failures=failures).holds_for(results)
    assert not results.unfinished


def test_a_mocha_hook_fails_its_suite(root):
    need("mocha")
    source = "describe('s', () => { before(() => nope); it('a', () => {}) }); after(() => nope)"
    _, results = run(projects.write(root, {"test/a.js": source}), "mocha")
    assert places(results) == {"test/a.js > s": ("test/a.js", 1), ".": ("test/a.js", 1)}


def test_a_mocha_test_that_exits_is_unfinished(root):
    need("mocha")
    code, results = run(
        projects.write(root, {"test/a.js": "it('a', () => process.exit())"}), "mocha"
    )
    assert (code, results.unfinished) == (0, True)


def test_quiet_cargo_names_every_test(root):
    need("cargo")
    _, results = run(sample(root, "cargo"), "cargo test -q --no-fail-fast")
    CARGO.holds_for(results)
    assert not results.unfinished


@pytest.mark.parametrize("command", ["cargo test --lib", "true && cargo test -q --lib"])
def test_a_rust_test_that_exits_is_unfinished(root, command):
    need("cargo")
    projects.write(
        sample(root, "cargo"), {"src/lib.rs": "#[test] fn a() { std::process::exit(0) }"}
    )
    code, results = run(root, command)
    assert (code, results.unfinished) == (0, True)


def test_go_names_every_test_and_its_other_commands_work(root, go):
    _, results = run(sample(root, "go"), "go build . && go list . && go test ./...")
    GO.holds_for(results)


def test_gos_json_names_every_test(root, go):
    _, results = run(sample(root, "go"), "go test -json ./...")
    GO.holds_for(results)
    _, results = run(root, "go test -json -run Ok . ./bare")
    assert (len(results.tests), results.failures, results.unfinished) == (1, (), False)


def test_flags_that_go_has_saved_still_apply(root, go, monkeypatch):
    projects.write(sample(root, "go"), {"saved": "GOFLAGS=-run=TestOk\n"})
    monkeypatch.setenv("GOENV", str(root / "saved"))
    code, results = run(root, "go test")
    assert (code, results.tests, results.unfinished) == (
        0,
        {"example.com/calc::TestOk": "passed"},
        False,
    )


@pytest.mark.parametrize(
    "source", ["func init() { os.Exit(0) }", "func TestMain(m *testing.M) { os.Exit(0) }"]
)
@pytest.mark.parametrize("command", ["go test .", "true && go test .", "go test -json ."])
def test_a_go_package_that_exits_is_unfinished(root, go, source, command):
    head = 'package calc\nimport ("os"; "testing")\nfunc TestA(t *testing.T) {}\n'
    projects.write(sample(root, "go"), {"exit_test.go": head + source})
    code, results = run(root, command)
    assert (code, results.unfinished) == (0, True)


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("ruff check --isolated --select F src", [1, 3, 4]),
        ("mypy --show-column-numbers src/a.py", [3, 4, 5]),
        ("gcc -Wall -fsyntax-only src/a.c", [3]),
    ],
)
def test_findings_are_placed(root, command, lines):
    need(command.split()[0])
    _, results = run(sample(root, "findings"), command)
    assert [failure.line for failure in results.failures] == lines
    assert all((root / failure.path).is_file() for failure in results.failures)
