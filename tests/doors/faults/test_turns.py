"""Turns that are very long or go in circles, very long lines, and names that differ in case."""

import assay as api
from assay.workspace import live, paths
from tests.doors.faults.stories import PASSES
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import write


def play(toolbox, *calls):
    return [toolbox.call(each.name, each.arguments) for each in calls][-1]


def test_the_same_insertion_again_and_again_is_a_loop(calc, endpoint, assay):
    insertion = edit("def double", "LIMIT = 1\ndef double")
    endpoint.script([read(), plan(), edit()], *[insertion] * 40, finish())

    result = assay.json("run", "Fix add")

    assert (result["outcome"], result["diff"].count("+LIMIT")) == ("exhausted", 1)
    assert len(endpoint.requests) == 5


def test_every_part_of_a_very_long_line_can_be_read_and_edited(root):
    write(root, {"min.js": f"first\n{'x' * 200_000}middle(){'y' * 200_000}last()\nend\n"})

    with api.Toolbox(root=root, checks=[PASSES]) as toolbox:
        whole = play(toolbox, plan(), read("min.js")).text
        middle = play(toolbox, read("min.js", start_line=2, end_line=2, column=190_000)).text
        play(toolbox, edit("last()", "final()", "min.js"))
        toolbox.apply(force=True)

    assert "ylast()" in whole and "read line 2 alone with column=1501" in whole
    assert "middle()" in middle and len(middle) < 31_000
    assert (root / "min.js").read_text().endswith("yfinal()\nend\n")


def test_a_new_file_costs_no_look_at_the_others(root, monkeypatch):
    looked, load = [], live.load_saved
    monkeypatch.setattr(live, "load_saved", lambda *at: looked.append(at) or load(*at))
    creations = [call("write_file", path=f"m{number}.py", content="") for number in range(60)]

    with api.Toolbox(root=root, checks=[PASSES]) as toolbox:
        assert not play(toolbox, plan(), *creations).is_error
        assert 60 <= len(looked) < 60 * 4


def test_where_case_does_not_count_two_spellings_are_one_file(root, monkeypatch):
    write(root, {"Src/Main.py": "a = 1\nb = 2\n"})
    monkeypatch.setattr(paths, "ignores_case", lambda _: True)

    with api.Toolbox(root=root, checks=[PASSES]) as toolbox:
        play(toolbox, plan(), read("src/main.py"), edit("a = 1", "a = 3", "SRC/MAIN.PY"))
        play(toolbox, edit("b = 2", "b = 4", "Src/main.py"))
        for path, content in (("New/One.py", "1\n"), ("new/one.py", "2\n"), ("NEW/Two.py", "3\n")):
            play(toolbox, call("write_file", path=path, content=content))
        taken = play(toolbox, call("move_file", path="new/two.py", to="src/MAIN.py"))
        toolbox.apply(force=True)

    found = {each.relative_to(root).as_posix(): each.read_text() for each in root.rglob("*.py")}
    assert found == {"Src/Main.py": "a = 3\nb = 4\n", "New/One.py": "2\n", "New/Two.py": "3\n"}
    assert "Src/Main.py already exists" in taken.text


def test_the_disk_says_whether_case_counts(root):
    write(root, {"a.txt": ""})

    assert paths.ignores_case(root) == (root / "A.TXT").exists()
