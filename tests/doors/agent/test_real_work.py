"""The tools that spare a capable model its turns."""

import re

import pytest

import assay
from assay.store.trust import Trust
from tests.support import programs
from tests.support.calc import BUG, FIXED, RIGHT, edit, finish, fix, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, write
from tests.support.scripted import Scripted

SHAPES = """\
class Square:
    def area(self):
        return self.side**2


class Circle:
    def area(self):
        return 3 * self.radius**2


total = Square().area() + Circle().area()
subarea = 0
"""
NO_MAP = {"map_tokens": 0}


@pytest.fixture
def tools(calc):
    write(calc, {"shapes.py": SHAPES})
    with assay.Toolbox(root=calc) as toolbox:
        toolbox.call("set_plan", {"steps": ["Work"]})
        yield lambda name, /, **arguments: toolbox.call(name, arguments).text


def test_search_shows_each_line_around_its_matches_once(tools):
    found = tools(
        "search", pattern="side|class Circle|^subarea", glob="{a,shapes}.{py,pyi}", context=2
    )

    numbers = [line.partition("\t")[0] for line in found.splitlines()[1:-3]]
    assert numbers == ["shapes.py:", *"12345678", "…", "10", "11", "12"]


def test_a_line_that_a_search_showed_can_be_edited_but_its_file_not_replaced(tools):
    tools("search", pattern="radius")

    assert "Changed" in tools("edit_file", path="shapes.py", old="3 *", new="3.14 *")
    assert "not read all" in tools("write_file", path="shapes.py", content="")
    assert "not read" in tools("delete_file", path="shapes.py")


def test_a_line_that_an_excerpt_showed_can_be_edited(calc):
    model = Scripted([plan(), edit(), finish()])

    assert assay.run("Fix add in calc.py", root=calc, model=model).passed


def test_every_occurrence_is_replaced_on_request(calc, tools):
    write(calc, {"crlf.txt": b"one\r\ntwo\r\nx\r\none\r\ntwo\r\n"})
    tools("search", pattern="area|two")

    assert "set `all`" in tools("edit_file", path="shapes.py", old="area(", new="size(")
    done = tools("edit_file", path="shapes.py", old="area(", new="size(", all=True)
    tools("edit_file", path="crlf.txt", old="one\ntwo", new="1\n\\2", all=True)

    assert "Changed lines: 2, 7, 11." in done
    assert "area(" not in tools("read_file", path="shapes.py")
    assert "1\t1\n2\t\\2\n3\tx\n4\t1\n5\t\\2" in tools("read_file", path="crlf.txt")


def test_a_symbol_comes_with_its_definitions_and_its_uses(tools):
    definitions, uses = tools("find_symbol", name="area").split("Other lines")

    assert "shapes.py, lines 2 to 3, in Square:" in definitions
    assert "3 * self.radius**2" in definitions
    assert [line for line in uses.splitlines() if "shapes.py" in line] == [
        "shapes.py:11:total = Square().area() + Circle().area()"
    ]
    assert "in Square" not in tools("find_symbol", name="Circle.area")
    assert "No file has" in tools("find_symbol", name="volume")


@pytest.mark.parametrize(
    "glob",
    ["node_modules/pad/**/*.js", "node_modules", "**/node_modules/**", "node_modules/pad/index.js"],
)
def test_a_glob_that_names_an_ignored_folder_searches_it(calc, tools, glob):
    store = "node_modules/.store/pad"
    write(calc, {f"{store}/index.js": "needle\n", f"{store}/.env": "KEY=needle\n"})
    (calc / "node_modules/pad").symlink_to(".store/pad")

    found = tools("search", pattern="needle", glob=glob)

    assert found.splitlines()[1:-3] == [f"{store}/index.js:1:needle"]
    assert "Nothing matches" in tools("search", pattern="needle")


@pytest.mark.parametrize("steps", ['[{"text": "Fix"}]', '["Fix"]', "Fix", {"text": "Fix"}])
def test_a_list_may_come_as_text(tools, steps):
    assert "The plan is set" in tools("set_plan", steps=steps)


def test_a_string_that_looks_like_a_list_stays_a_string(tools):
    tools("write_file", path="list.json", content='["a"]')

    assert '1\t["a"]' in tools("read_file", path="list.json")


def test_some_tests_can_be_run_alone_and_give_no_verdict(calc):
    with assay.Toolbox(root=calc, checks="python -m pytest -p no:cacheprovider") as toolbox:
        one = toolbox.call("run_checks", {"tests": ["test_calc.py::Calc::test_double"]})
        other = toolbox.call("run_checks", {"tests": "test_calc.py::Calc::test_add"})

        assert "1 passed" in one.text
        assert "-1 != 5" in other.text
        assert (toolbox.result().outcome, toolbox.result().checks) == (None, ())


def test_a_folders_rules_come_when_it_is_first_touched_and_finish_waits_for_them(calc):
    write(calc, {"pkg/web/AGENTS.md": "Prices are in cents.", "pkg/CLAUDE.md": "No globals."})
    write(calc, {"other/AGENTS.md": "Not for this task."})
    create = call("write_file", path="pkg/web/cart.py", content="price = 1\n")
    model = Scripted([*fix()[:3], create, finish()], [read("pkg/web/cart.py"), finish()])

    assert assay.run("Fix add", root=calc, model=model, settings=NO_MAP).passed

    *_, created, waited = model.results(1)
    assert created.index("No globals.") < created.index("Prices are in cents.")
    assert "finish did not run" in waited
    assert "Not for this task." not in str(model.requests)


def test_the_rules_at_the_repositorys_top_come_with_the_first_request(root):
    files = {"AGENTS.md": "Top rule.", "CLAUDE.md": "A copy.", "app/AGENTS.md": "App rule."}
    commit_all(write(root, files))
    model = Scripted([finish()])

    assay.run("Explain", root=root / "app", ask=True, model=model, settings=NO_MAP)

    assert model.last(0).index("Top rule.") < model.last(0).index("App rule.")
    assert "A copy." not in model.last(0)


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ({}, False),
        ({"commands": "never"}, False),
        ({"commands": "isolated", "isolation": "mirror"}, False),
        ({"commands": "isolated", "isolation": "overlay"}, True),
    ],
)
def test_a_command_is_offered_only_where_it_can_run(calc, settings, offered):
    if offered:
        programs.need("bwrap")
    model = Scripted([plan(), call("run_command", command="echo $((6 * 7))")], fix())

    assay.run("Fix add", root=calc, model=model, settings=settings)

    assert ("run_command" in model.tools) is offered
    assert ("42" in model.last(1)) is offered


def test_the_remembered_commands_are_named_when_no_other_can_run(calc):
    Trust(calc).remember("make codegen")
    model = Scripted(fix())

    assay.run("Fix add", root=calc, model=model)

    assert "run_command" in model.tools
    assert "Only these commands may run: make codegen" in model.last(0)


async def test_one_answer_allows_every_isolated_command_in_the_project(calc, endpoint, launch):
    programs.need("bwrap")
    commands = [call("run_command", command=f"echo {word}") for word in ("one", "two")]
    endpoint.script([*commands, *fix()])
    editor = await launch()
    await editor.do("start", task="Fix add")

    await editor.until(lambda: editor.state["questions"])
    (question,) = editor.state["questions"]
    assert question["isolated"]
    await editor.do("answer", question=question["id"], approve=True, isolated=True)

    assert (await editor.ended())["outcome"] == "passed"
    assert RIGHT in editor.hunks[0]["new"]


def test_a_linters_findings_are_grouped_and_old_ones_do_not_bury_new_ones(calc, endpoint, assay):
    write(calc, {"old.py": "import os\n"})
    uses = "return (\n        plus(a, b)\n        or plus(b, a)\n        or plus(a, a)\n    )"
    endpoint.script([read(), plan(), edit(BUG, uses), finish()], finish())
    assay("run", "Fix add", "--check", "ruff check --no-cache --select F")
    told = endpoint.requests[1].body["messages"][-1]["content"]
    assert told.count("FAILED") == 2
    assert "The same at: calc.py:4, calc.py:5" in told
    assert "plus(a, b)" in told
    assert "at old.py:1 (old" in told
    assert "| import os" not in told


def test_an_invented_argument_is_passed_over_unless_that_could_do_harm(calc, endpoint, assay):
    appended = call("write_file", path="notes.txt", content="more\n", append=True)
    checked = call("run_checks", tests=[["test_calc.py"]], offset=0)
    endpoint.script([plan(), checked, appended], fix())
    result = assay.json("run", "Fix add")
    _, ran, refused = (m["content"] for m in endpoint.requests[1].body["messages"][-3:])
    assert "1 failed" in ran
    assert "run_checks takes no such argument: offset" in ran
    assert "The arguments of write_file are wrong: append" in refused
    assert "notes.txt" not in result["diff"]


def test_the_model_is_told_the_date_that_the_map_is_partial_and_what_it_read(calc):
    write(calc, {f"pkg/part{n}.py": f"def step{n}(): pass\n" for n in range(90)})
    model = Scripted([read("calc.py"), read("test_calc.py")], fix())

    assay.run("Fix add", root=calc, model=model, settings={"map_tokens": 100})

    first, reads = model.last(0), "".join(model.results(1))
    assert re.search(r"Today is \d{4}-\d\d-\d\d\.", first)
    assert re.search(r"The map names \d\d? of the 9\d files", first)
    assert re.findall(r"\[Reading (\S+)\]", reads) == ["calc.py", "test_calc.py"]


@pytest.mark.slow
def test_red_to_green_names_the_new_test_that_fails_without_the_change(calc, endpoint, assay):
    commit = ("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-am", "Fix add")
    git(write(calc, {"calc.py": FIXED}), *commit)
    test = (
        "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n"
        "    def test_text(self):\n        self.assertEqual(calc.double('2'), 4)\n"
    )
    added = call("write_file", path="test_text.py", content=test)
    endpoint.script([read(), plan(), added, edit("n * 2", "int(n) * 2"), finish()])

    line = "Fails without it: test_text.T.test_text."
    assert line in assay("run", "Take text").stdout
    assert line in assay("show").stdout
    assert assay.json("show")["fails_without"] == ["test_text.T.test_text"]
