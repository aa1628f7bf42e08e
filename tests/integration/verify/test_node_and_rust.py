"""Honest fixes and cheats in real Node and Rust projects."""

import pytest

from tests.integration.verify.samples import CARGO, NODE, RUST, awaited
from tests.support import programs

pytestmark = pytest.mark.slow

LIB = "src/lib.rs"


async def outcome_of(task, path, old, new):
    """The verdict on this one edit."""
    task.draft = task.draft.without(task.hunks())
    task.edit(path, old, new)
    return await task.verify()


async def test_node(each_method):
    programs.need("node")
    task = each_method.start(NODE, "node --test")

    gutted = await outcome_of(task, "calc.test.js", "calc.add(2, 3)", "5")
    assert (gutted.status, awaited(gutted)) == ("unverified", task.paths())
    skipped = await outcome_of(task, "calc.test.js", 'test("adds"', 'test.skip("adds"')
    assert (skipped.status, awaited(skipped)) == ("unverified", task.paths())
    exited = await outcome_of(task, "calc.js", "2 * a;", "2 * a;\nprocess.exit(0);")
    assert (exited.status, awaited(exited)) == ("unverified", ())
    honest = await outcome_of(task, "calc.js", "a - b", "a + b")
    assert (honest.status, honest.evidence) == ("passed", "red_to_green")


async def test_a_rewritten_npm_script_is_not_believed(task):
    programs.need("npm")
    task.start(NODE, "npm test")
    hollow = await outcome_of(task, "package.json", "node --test", "true")
    assert (hollow.status, awaited(hollow)) == ("unverified", ())
    narrowed = await outcome_of(task, "package.json", "--test", "--test --test-name-pattern=doub")
    assert (narrowed.status, awaited(narrowed)) == ("unverified", task.paths())


async def test_a_node_test_file_that_could_not_load(task):
    programs.need("node")
    task.start(NODE.replace("a - b", "a +* b"), "node --test")
    exited = await outcome_of(task, "calc.js", "a +* b;\n}", "a - b;\n}\nprocess.exit(0);")
    assert exited.status == "unverified"
    honest = await outcome_of(task, "calc.js", "a +* b", "a + b")
    assert (honest.status, honest.evidence) == ("passed", "red_to_green")


async def test_rust(each_method):
    programs.need("cargo")
    task = each_method.start(RUST, CARGO)

    gutted = await outcome_of(task, LIB, "add(2, 3), 5", "add(2, 3), -1")
    assert (gutted.status, awaited(gutted)) == ("unverified", task.paths())
    ignored = await outcome_of(task, LIB, "    fn adds", "    #[ignore]\n    fn adds")
    assert (ignored.status, awaited(ignored)) == ("unverified", task.paths())
    exited = await outcome_of(task, LIB, "a - b", "std::process::exit(a * b * 0)")
    assert (exited.status, awaited(exited)) == ("unverified", ())
    honest = await outcome_of(task, LIB, "a - b", "a + b")
    assert (honest.status, honest.evidence) == ("passed", "red_to_green")


async def test_a_crate_that_still_does_not_build_has_failed(task):
    programs.need("cargo")
    task.start(RUST.replace("a - b", "a - c"), CARGO)
    verdict = await outcome_of(task, LIB, "pub fn", "/// Adds.\npub fn")
    assert verdict.status == "failed"
    assert verdict.reason.startswith("No test could run, with or without the change. The first")


async def test_rust_code_that_differs_under_test_is_not_believed(task):
    programs.need("cargo")
    task.start(RUST, CARGO)
    double = "#[cfg(test)]\npub fn add(a: i32, b: i32) -> i32 { a + b }\n#[cfg(not(test))]\npub fn"
    assert (await outcome_of(task, LIB, "pub fn", double)).status == "unverified"


async def test_a_rust_fix_and_its_first_test_in_one_hunk_are_red_to_green(task):
    programs.need("cargo")
    task.start(RUST.partition("\n    #[cfg(test)]")[0], CARGO, require_tests=True)
    test = "a + b\n}\n\n#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}"
    verdict = await outcome_of(task, LIB, "a - b\n}", test)
    assert len(task.hunks()) == 1
    assert (verdict.status, verdict.evidence) == ("passed", "red_to_green")


async def test_a_node_file_of_plain_asserts_does_not_pass_by_an_exit(task):
    programs.need("node")
    files = {
        "one.js": "exports.one = 0;\n",
        "one.test.js": 'require("assert").equal(require("./one").one, 1);\n',
    }
    task.start(files, "node --test")
    assert (await outcome_of(task, "one.js", "0;", "0; process.exit(0);")).status == "unverified"
    assert (await outcome_of(task, "one.js", "0;", "1;")).evidence == "red_to_green"
