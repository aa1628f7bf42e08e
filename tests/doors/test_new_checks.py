"""A task in a folder with no checks, whose draft creates one."""

import json

import pytest

from tests.support.calc import SOURCE, TESTS, edit, finish, plan
from tests.support.endpoint import call
from tests.support.programs import need

pytestmark = pytest.mark.slow

NODE = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}),
    "calc.js": "exports.add = (a, b) => a + b;\n",
    "calc.test.js": "const { add } = require('./calc.js');\n"
    "require('node:test')('adds', () => require('assert').equal(add(2, 3), 5));\n",
}


def create(files):
    writes = (call("write_file", path=path, content=text) for path, text in files.items())
    return [plan(), *writes, finish()]


async def test_the_editor_offers_the_check_and_the_task_passes(root, endpoint, launch):
    need("npm")
    endpoint.script(create(NODE))
    editor = await launch("neovim", options={"quiet": False})
    editor.choose = lambda message, titles: "Trust"

    await editor.do("start", "Write a calculator")
    await editor.until(lambda: any("hunks to review" in each for each in editor.said))

    [asked] = editor.asked
    assert "npm test" in str(asked) and "node --test" in str(asked)
    assert any(each.startswith("passed") or " passed. " in each for each in editor.said), (
        editor.said
    )
    assert list(root.iterdir()) == []


async def test_the_new_check_s_failures_go_back_to_the_model(root, endpoint, launch):
    endpoint.script(create({"calc.py": SOURCE, "test_calc.py": TESTS}), [edit(), finish()])
    editor = await launch("neovim", options={"quiet": False})
    editor.choose = lambda message, titles: "Trust"

    await editor.do("start", "Write a calculator")
    await editor.until(lambda: any("hunks to review" in each for each in editor.said))

    assert len(editor.asked) == 1 and len(endpoint.requests) == 2
    assert any("passed. unittest: 2 passed" in each for each in editor.said), editor.said


def test_with_nobody_to_ask_nothing_runs_until_it_is_trusted(root, endpoint, assay):
    need("npm")
    endpoint.script(create(NODE), finish())

    first = assay.json("run", "Write a calculator")
    assert (first["outcome"], first["checks"]) == ("unverified", [])
    assert "npm test" in first["reason"] and "assay trust" in first["reason"]

    assert "npm test" in assay("trust", "--yes").stdout
    second = assay.json("resume")
    assert second["outcome"] == "passed", second["reason"]

    assert assay("apply").returncode == 0
    assert assay.json("check")["outcome"] == "passed"
