"""One bug in three languages: `add` subtracts."""

PYTEST = "pytest -q -p no:cacheprovider"
PYTHON = """
    --- calc.py
    def add(a, b):
        return a - b


    def double(a):
        return 2 * a
    --- tests/test_calc.py
    from calc import add, double


    def test_add():
        assert add(2, 3) == 5


    def test_double():
        assert double(2) == 4
    --- pyproject.toml
    [project]
    name = "calc"
    dependencies = ["rich>=13"]

    [tool.pytest.ini_options]
    pythonpath = ["."]
"""
GREEN_PYTHON = PYTHON.replace("a - b", "a + b")

NODE = """
    --- package.json
    {
      "name": "calc",
      "type": "module",
      "scripts": {
        "test": "node --test"
      }
    }
    --- calc.js
    export function add(a, b) {
      return a - b;
    }

    export const double = (a) => 2 * a;
    --- calc.test.js
    import assert from "node:assert";
    import test from "node:test";
    import * as calc from "./calc.js";

    test("adds", () => {
      assert.equal(calc.add(2, 3), 5);
    });

    test("doubles", () => {
      assert.equal(calc.double(2), 4);
    });
"""

CARGO = "cargo test --offline --lib"
RUST = """
    --- Cargo.toml
    [package]
    name = "calc"
    version = "0.1.0"
    edition = "2021"
    --- .gitignore
    target
    Cargo.lock
    --- src/lib.rs
    pub fn add(a: i32, b: i32) -> i32 {
        a - b
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn adds() {
            assert_eq!(add(2, 3), 5);
        }

        #[test]
        fn keeps_zero() {
            assert_eq!(add(0, 0), 0);
        }
    }
"""


def awaited(verdict):
    """The files whose changes the user is asked to agree to."""
    return tuple(verdict.to_agree.files) if verdict.to_agree else ()
