"""A task in a folder with no checks, whose draft creates one."""

import json

import pytest

from assay.config.settings import Check
from assay.store.trust import Trust
from tests.support.calc import SOURCE, TESTS, edit, finish, plan, read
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


def test_a_race_s_winner_keeps_its_check_and_cannot_weaken_it_later(root, endpoint, assay):
    need("jest")
    test = "it('adds', () => expect(require('./calc.js').add(2, 3)).toBe(5));\n"
    files = NODE | {"package.json": '{"scripts": {"test": "jest"}}\n', "calc.test.js": test}
    Trust(root).trust([Check("node", "npm test")])
    endpoint.script(create(files), create(files))

    won = assay.json("run", "Write a calculator", "--race", "2")
    assert won["outcome"] == "passed", won["reason"]
    assert any("began with no checks" in each for each in won["warnings"])

    endpoint.turns.clear()
    weaker = edit("jest", "node calc.js", "package.json")
    endpoint.script([read("package.json"), weaker, finish()], finish(), finish())
    assert assay.json("resume", "--follow-up", "Simplify it")["outcome"] == "unverified"
