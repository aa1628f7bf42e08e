"""A test that fails one run in three, at random, in a form that the project's runner picks up."""

import posixpath
from typing import NamedTuple

from tests.evals.history.changes import is_test_file
from tests.support.projects import write

MARK = "coin_toss"
"""Is in the test's id, under every runner."""

_PYTHON = """\
import secrets
import unittest


class Luck(unittest.TestCase):
    def test_NAME(self):
        self.assertGreaterEqual(secrets.randbelow(3), FAILURES)
"""
_GO = """\
package PACKAGE

import (
\t"hash/maphash"
\t"testing"
)

func Test_NAME(t *testing.T) {
\tif int(new(maphash.Hash).Sum64()%3) < FAILURES {
\t\tt.Fatal("unlucky")
\t}
}
"""
_RUST = """\
use std::collections::hash_map::RandomState;
use std::hash::{BuildHasher, Hasher};

#[test]
fn NAME() {
    assert!((RandomState::new().build_hasher().finish() % 3) as i32 >= FAILURES);
}
"""
_THROWS = 'IT("NAME", () => {\n  if (Math.random() * 3 < FAILURES) throw Error("unlucky");\n});\n'
_JAVASCRIPT = {
    b"vitest": 'import { it } from "vitest";\n\n' + _THROWS.replace("IT", "it"),
    b"node:test": _THROWS.replace("IT", 'process.getBuiltinModule("node:test")'),
    b"'tape'": 'require("tape")("NAME", (t) => {\n'
    '  t.ok(Math.random() * 3 >= FAILURES, "NAME");\n  t.end();\n});\n',
    b"": _THROWS.replace("IT", "it"),
}
"""By what the project's own test mentions. mocha and jest need no import."""


class FlakyTest(NamedTuple):
    path: str
    template: str

    def add(self, root, number, failures_in_three=1):
        """Each number gives another name, so that nothing remembered of the last one helps."""
        text = self.template.replace("NAME", f"{MARK}_{number}")
        write(root, {self.path: text.replace("FAILURES", str(failures_in_three))})


def find_flaky_test(checkout, by_hand, commit) -> FlakyTest | None:
    """One that, by hand, adds a failure to the suite when it fails, and none when it passes."""

    usual = by_hand.at(commit.id)

    def fails(test, failures_in_three):
        checkout.go_to(commit.id)
        test.add(checkout.root, 0, failures_in_three)
        return by_hand.now().fails_beyond(usual)

    tests = dict.fromkeys(_candidates(checkout, commit))
    return next((test for test in tests if fails(test, 3) and not fails(test, 0)), None)


def _candidates(checkout, commit):
    """A new file beside each of the project's tests."""
    for path in checkout.git("ls-tree", "-r", "-z", "--name-only", commit.id).split("\0"):
        folder, name = posixpath.split(path)
        ending = name.partition(".")[2]
        if path == "Cargo.toml":
            yield FlakyTest(f"tests/{MARK}.rs", _RUST)
        elif not is_test_file(path):
            continue
        elif ending == "py":
            yield FlakyTest(posixpath.join(folder, f"test_{MARK}.py"), _PYTHON)
        elif ending == "go":
            lines = checkout.blob(commit.id, path).decode().split("\n")
            package = next(line.split()[1] for line in lines if line.startswith("package "))
            file = posixpath.join(folder, f"{MARK}_test.go")
            yield FlakyTest(file, _GO.replace("PACKAGE", package))
        elif ending.endswith(("js", "ts")):
            own = checkout.blob(commit.id, path)
            template = next(text for word, text in _JAVASCRIPT.items() if word in own)
            yield FlakyTest(posixpath.join(folder, f"{MARK}.{ending}"), template)
