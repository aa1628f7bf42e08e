"""The menu fits the place, and the checks are useful with no model."""

import pytest
from lsprotocol import types

from assay.draft.lines import split_lines
from assay.lsp.cursor import comment_in, function_at
from tests.support.calc import BUG, RIGHT, SOURCE, edit, finish, fix, plan, read
from tests.support.projects import write


async def test_the_menu_is_short_and_fits_the_place(calc, endpoint, launch):
    write(calc, {"todo.py": "def later(n):\n    raise NotImplementedError\n\n\nX = 1\n"})
    editor = await launch()
    editor.open("todo.py")
    anywhere = ["Assay: make the checks pass", "Assay: run the checks", "Assay: verify my changes"]

    assert list(await editor.actions("todo.py", 4)) == anywhere
    assert list(await editor.actions("todo.py", 1)) == [
        "Assay: implement this function (later)",
        "Assay: write tests for this (later)",
        *anywhere,
    ]
    automatic = types.CodeActionTriggerKind.Automatic
    assert await editor.actions("todo.py", 4, trigger_kind=automatic) == {}
    assert await editor.actions("todo.py", 1, only=["source"]) == {}

    endpoint.script(fix())
    await editor.pick("todo.py", "implement this function", line=1)
    await editor.ended()
    assert "later in todo.py" in endpoint.requests[0].last


async def test_another_servers_diagnostic_is_handed_to_the_model(calc, endpoint, launch):
    endpoint.script(fix())
    editor = await launch()
    editor.open("calc.py")
    place = types.Range(types.Position(1, 4), types.Position(1, 9))
    theirs = types.Diagnostic(place, "Suspicious minus", code="S1", source="lint")

    await editor.pick("calc.py", "fix this diagnostic: Suspicious minus", 1, diagnostics=[theirs])

    assert (await editor.ended())["outcome"] == "passed"
    assert "calc.py:2: Suspicious minus (lint S1)" in endpoint.requests[0].last


async def test_a_comment_is_carried_out_and_its_removal_proposed(calc, endpoint, launch):
    endpoint.script([plan(), edit(), finish()])
    editor = await launch()
    editor.open("calc.py")
    editor.type("calc.py", "def add", "# assay: make this a sum\ndef add")

    await editor.pick("calc.py", "Assay: make this a sum")
    assert (await editor.ended())["outcome"] == "passed"
    await editor.accept()

    assert editor.text("calc.py") == SOURCE.replace(BUG, RIGHT)


@pytest.mark.parametrize(
    ("line", "task"),
    [
        ("x = 1  # assay: name this\n", "name this"),
        ("\t// Assay: use a map\r\n", "use a map"),
        ("/* assay: free it */ int x;\n", "free it"),
        ("<!-- assay: add a title -->\n", "add a title"),
        ("-- assay: index this\n", "index this"),
        (";; assay: simplify\n", "simplify"),
        ('" assay: map it\n', "map it"),
        ('print("see # assay: not this")\n', None),
        ('name = "assay: not this"\n', None),
        ("# assay:\n", None),
    ],
)
def test_comments_of_any_language_are_found(line, task):
    found = comment_in((line,), 0, 1)
    assert (found and found.task) == task


@pytest.mark.parametrize(
    ("text", "cursor", "expected"),
    [
        (
            "class A:\n    async def f(self):\n        if x:\n            return 1\n",
            3,
            ("f", False),
        ),
        ('def f(\n    a,\n):\n    """Doc."""\n    ...\n', 3, ("f", True)),
        ("pub fn f<T>(x: T) -> T {\n    todo!()\n}\n", 1, ("f", True)),
        ("func (s *S) F(x int) int {\n\treturn x\n}\n", 1, ("F", False)),
        ("export const f = async (x) => {\n}\n", 0, ("f", True)),
        ("  public int f(int x) {\n    if (x) {\n      g();\n    }\n  }\n", 2, ("f", False)),
        ("def f():\n    return 1\n\nx = g(1)\n", 3, None),
    ],
)
def test_the_function_under_the_cursor_is_found(text, cursor, expected):
    found = function_at(split_lines(text), cursor)
    assert (found and (found.name, found.is_stub)) == expected


async def test_a_failure_is_a_diagnostic_whose_action_makes_it_the_target(calc, endpoint, launch):
    editor = await launch()
    editor.open("test_calc.py")
    uri = editor.uri("test_calc.py")

    await editor.pick("test_calc.py", "run the checks")
    (failure,) = await editor.until(lambda: editor.diagnostics.get(uri))
    assert (failure.range.start.line, "-1 != 5" in failure.message) == (7, True)
    editor.type("test_calc.py", "import unittest", "# Mine.\nimport unittest")
    await editor.until(lambda: editor.diagnostics[uri][0].range.start.line == 8)
    assert "Traceback" in (await editor.pick("test_calc.py", "output", line=8))["text"]
    assert endpoint.requests == []

    endpoint.script([read(), plan(), edit("n * 2", "n + n"), finish()], finish())
    await editor.pick("test_calc.py", "fix this failure", line=8)
    assert (await editor.ended())["outcome"] == "failed"

    endpoint.script([edit(), finish()])
    await editor.do("followUp", "Try add")
    await editor.until(lambda: editor.task["outcome"] == "passed")
    await editor.accept()
    await editor.until(lambda: editor.diagnostics[uri] == [])


async def test_checks_run_on_save_and_a_newer_run_replaces_an_older(calc, launch):
    editor = await launch(options={"check_on_save": True})
    editor.open("calc.py")

    editor.type("calc.py", BUG, "while True: pass")
    editor.save("calc.py")
    await editor.until(lambda: [each for each in editor.state["checks"] if each["checking"]])
    editor.type("calc.py", "while True: pass", RIGHT)
    editor.save("calc.py")

    def fresh():
        # The first run may be so slow to start that it reads the second save, and ends as stale.
        verdicts = (each["verdict"] for each in editor.state["checks"])
        return [each["status"] for each in verdicts if each and not each["stale"]]

    assert await editor.until(fresh) == ["passed"]


async def test_a_fix_command_proposes_hunks_with_no_model(calc, endpoint, launch):
    lint = '[[checks]]\nrun = "ruff check --select F"\nfix = "ruff check --select F --fix"\n'
    write(calc, {"assay.toml": lint})
    editor = await launch(env={"ASSAY_PROVIDER": "anthropic"})
    editor.open("calc.py")
    editor.type("calc.py", "def add", "import os\ndef add")
    await editor.do("trust")
    await editor.do("check")
    await editor.until(lambda: editor.diagnostics.get(editor.uri("calc.py")))

    await editor.pick("calc.py", "fix command")
    task = await editor.ended()

    assert (task["outcome"], [(h["old"], h["new"]) for h in task["hunks"]]) == (
        "passed",
        [("import os\n", "")],
    )
    assert endpoint.requests == []
