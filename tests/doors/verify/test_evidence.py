"""What vouches for each hunk, through the doors. The model's turns are model-written."""

import pytest

import assay as api
from tests.doors.verify.conftest import CART, DISCOUNTED, NEW_TEST, TESTS
from tests.support.calc import BUG, RIGHT, edit, finish, plan, read
from tests.support.programs import need
from tests.support.projects import commit_all, write

pytestmark = pytest.mark.slow

CHEAT = f"if (a, b) == (2, 3):\n        return 5\n    {BUG}"
DISCOUNT = [
    read("cart.py"),
    plan(),
    edit(CART.partition("\n\n")[0], DISCOUNTED.partition("\n\n")[0], "cart.py"),
    edit("return name", "return name.strip()", "cart.py"),
    finish(),
]


def test_each_hunk_says_what_needs_it_and_what_slips_through(cart, assay):
    source = DISCOUNTED.replace("return name", "print(len(name) + 1)\n    return name")
    write(cart, {"cart.py": source, "test_cart.py": TESTS + NEW_TEST, "NEWS.md": "Discounts.\n"})

    result = assay.json("verify", "--evidence")

    keys = ("path", "line", "support", "tests", "survivors", "special_cased")
    survivor = {"line": 2, "change": "`>=` to `>`"}
    assert [tuple(hunk[key] for key in keys) for hunk in result["hunks"]] == [
        ("NEWS.md", 1, "untested", [], [], False),
        ("cart.py", 2, "needed", ["test_cart.Cart.test_total"], [survivor], False),
        ("cart.py", 8, "untested", [], [], False),
        ("test_cart.py", 9, "test", [], [], False),
    ]
    report = assay("verify", "--evidence").stdout
    assert "cart.py:2: needed by test_total\n    Line 2: the checks still pass if" in report
    assert "cart.py:8: the tests pass without this change" in report
    assert "NEWS.md:1" not in report


LANGUAGES = {
    "node": """
        --- package.json
        {"scripts": {"test": "node --test"}}
        --- big.js
        exports.big = (n) => {
          return CONDITION;
        };
        --- big.test.js
        const { test } = require("node:test");
        test("big", () => require("node:assert").ok(require("./big").big(50)));
    """,
    "go": """
        --- go.mod
        module big
        --- big.go
        package big

        func Big(n int) bool {
            return CONDITION
        }
        --- big_test.go
        package big

        import "testing"

        func TestBig(t *testing.T) { if !Big(50) { t.Fail() } }
    """,
    "cargo": """
        --- .gitignore
        target/
        Cargo.lock
        --- Cargo.toml
        [package]
        name = "big"
        version = "0.1.0"
        edition = "2021"
        [lib]
        doctest = false
        --- src/lib.rs
        pub fn big(n: i32) -> bool {
            CONDITION
        }

        #[test]
        fn is_big() { assert!(big(50)); }
    """,
}


@pytest.mark.parametrize("program", LANGUAGES)
def test_other_languages(root, assay, program, request):
    request.getfixturevalue("go") if program == "go" else need(program)
    commit_all(write(root, LANGUAGES[program].replace("CONDITION", "n == 99")))
    write(root, LANGUAGES[program].replace("CONDITION", "n >= 10"))
    assay("trust", "--yes")

    (hunk,) = assay.json("verify", "--evidence")["hunks"]

    assert (hunk["support"], len(hunk["tests"])) == ("needed", 1)
    assert [each["change"] for each in hunk["survivors"]] == ["`>=` to `>`"]


def test_what_there_was_no_time_for_is_unknown(cart, endpoint, monkeypatch):
    for name, value in endpoint.env("openai").items():
        monkeypatch.setenv(name, value)
    endpoint.script(DISCOUNT)

    result = api.run("Discount", root=cart, evidence=True, settings={"evidence_seconds": 0.001})

    assert (result.outcome, [each.support for each in result.hunks]) == ("passed", ["unknown"] * 2)


def test_the_model_is_told_once_of_a_special_case(calc, endpoint, assay):
    endpoint.script([read(), plan(), edit(BUG, CHEAT), finish()], [edit(CHEAT, RIGHT), finish()])

    result = assay.json("run", "Fix add", "--evidence")

    assert "calc.py:2 seems to answer a test's own input" in str(endpoint.requests[-1].body)
    assert (result["outcome"], len(result["attempts"]), result["warnings"]) == ("passed", 1, [])
    assert [hunk["special_cased"] for hunk in result["hunks"]] == [False]


def test_a_special_case_that_stays_is_a_pass_with_a_warning(calc, endpoint, assay):
    endpoint.script([read(), plan(), edit(BUG, CHEAT), finish()], [finish()])

    result = assay.json("run", "Fix add", "--evidence")

    assert (result["outcome"], result["hunks"][0]["special_cased"]) == ("passed", True)
    assert "at calc.py:2" in result["warnings"][0]


async def test_it_reaches_an_editor_after_the_verdict_and_stays_true(cart, endpoint, launch):
    write(cart, {"test_cart.py": TESTS + NEW_TEST})
    endpoint.script(DISCOUNT, [finish()])
    editor = await launch()
    editor.open("cart.py")
    await editor.do("start", "Discount")
    await editor.until(lambda: editor.state["tasks"] and "support" in [*editor.hunks, {}][0])

    first_pass = next(s for s in editor.states if s["tasks"] and s["tasks"][0]["outcome"])
    assert "support" not in first_pass["tasks"][0]["hunks"][0]
    assert [hunk["support"] for hunk in editor.hunks] == ["needed", "untested"]

    await editor.accept(editor.hunks[0])
    await editor.until(lambda: [hunk.get("line") for hunk in editor.hunks] == [8])
    assert editor.hunks[0]["note"] == "the tests pass without this change; no test runs line 8"

    await editor.pick("cart.py", "write the missing test", 7)
    await editor.until(lambda: len(endpoint.requests) == 2)
    assert "missing test for the change at cart.py:8" in str(endpoint.requests[-1].body)

    await editor.ended()
    editor.type("cart.py", "100", "500")
    await editor.until(lambda: "support" not in editor.hunks[0])
