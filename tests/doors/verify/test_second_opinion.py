"""A second opinion through each door, with model-written turns."""

import asyncio
import json
import os
import subprocess
import venv
from pathlib import Path

import pytest

import assay as api
from assay.store.trust import Trust
from assay.system.folders import config_folder
from assay.verdicts import runs
from assay.verdicts.opinion import trial
from tests.support.calc import BUG, FIXED, RIGHT, SOURCE, edit, finish, plan, read
from tests.support.endpoint import Gate, call
from tests.support.programs import need
from tests.support.projects import commit_all, git, tree, write
from tests.support.scripted import Scripted

pytestmark = pytest.mark.slow

TASK = "add should give the sum of any two numbers"
NARROW = "return abs(a) + b"
"""It passes the project's tests, and is wrong."""
NARROW_FIX = [read(), plan(), edit(new=NARROW), finish("Took the magnitude.")]
TESTS = """\
import unittest

import calc


class Sums(unittest.TestCase):
    def test_positive(self):
        self.assertEqual(calc.add(1, 2), 3)

    def test_negative(self):
        self.assertEqual(calc.add(-1, 2), 1)
"""
NO_DISAGREEMENTS = """
    def test_guess(self):
        self.assertEqual(calc.total(1, 2), 3)

    def test_broken(self):
        open("missing.json")

    def test_old(self):
        self.assertEqual(calc.add(-1, 0), -1)
"""


def writes(text=TESTS):
    return [plan("Test sums"), call("write_file", path="test_sums.py", content=text)]


def allow_commands():
    write(config_folder(), {"config.toml": 'commands = "isolated"\n'})


def failing(opinion):
    return [failure["id"].rpartition(".")[2] for failure in opinion["failures"]]


@pytest.mark.parametrize("isolation", ["auto", "mirror"])
def test_no_tool_shows_a_change_that_is_on_disk(calc, endpoint, assay, monkeypatch, isolation):
    monkeypatch.setenv("ASSAY_ISOLATION", isolation)
    allow_commands()
    wrong = SOURCE.replace(BUG, NARROW)
    write(calc.parent, {"saved.patch": wrong})
    cache = write(Path(os.environ["XDG_CACHE_HOME"]), {"jedi/calc.pkl": wrong})
    monkeypatch.setenv("OLDPWD", str(calc.parent))
    write(calc, {"calc.py": wrong, "newly_added.txt": NARROW, "__pycache__/built.py": wrong})
    git(calc, "add", "calc.py")
    before = tree(calc)
    prying = f"""
    def test_prying(self):
        raise OSError(open({str(calc / "__pycache__/built.py")!r}).read())

    def test_refused(self):
        raise type("Refused", (Exception,), {{}})()
"""
    looks = [read(), read(str(calc / "calc.py")), read("__pycache__/built.py"), read(".git/index")]
    looks += [call("search", pattern="return"), call("list_files"), call("find_symbol", name="add")]
    everywhere = (
        f"git diff HEAD; git -C {calc} show :calc.py; grep -r '' . {calc.parent} {cache}; ls -AR"
    )
    looks += [call("run_command", command=f"{everywhere}; echo $((6 * 7))nd")]
    tests = [*writes(TESTS + NO_DISAGREEMENTS + prying), edit(), call("run_checks")]
    endpoint.script(looks, tests, finish())

    done = assay.json("verify", "--second-opinion", "--task", TASK)

    opinion, sent = done["second_opinion"], endpoint.requests[-1].text
    assert (done["outcome"], done["exit"], opinion["status"]) == ("passed", 0, "disagrees")
    assert failing(opinion) == ["test_negative"]
    assert "test_guess assumes a name" in opinion["reason"]
    assert "test_broken fails for a reason of its own" in opinion["reason"]
    assert "+class Sums" in opinion["diff"] and RIGHT not in opinion["diff"]
    assert BUG in sent and "test_negative fails an assertion" in sent
    is_hidden = done["isolation"] == "overlay"
    assert ("42nd" in sent) == ("-1 != 3" in sent) == is_hidden
    assert f"test_prying fails with {'FileNotFoundError' if is_hidden else 'OSError'}" in sent
    assert "test_refused fails with Refused" in sent
    assert "abs(a)" not in sent and "newly_added" not in sent
    assert done["usage"]["output_tokens"] and tree(calc) == before


def test_a_command_has_the_virtualenv_but_not_the_rest_of_the_repository(calc):
    allow_commands()
    write(calc, {"app/calc.py": SOURCE, "app/.gitignore": ".venv\n"})
    git(calc, "add", "-A")
    git(calc, "commit", "-m", "Add an app")
    venv.create(calc / "app/.venv", symlinks=os.name != "nt")
    wrong = SOURCE.replace(BUG, NARROW)
    write(calc, {"app/calc.py": wrong, "calc.py": wrong})
    git(calc, "add", "-A")
    look = ".venv/bin/python -c 'import calc; print(calc.add(5, 9) * 1001)'; cat ../calc.py"
    model = Scripted([call("run_command", command=f"{look}; git show :./calc.py")], [finish()])

    check = {"name": "loads", "run": "python -c 'import calc'"}
    done = api.verify(root=calc / "app", checks=check, second_opinion=True, task=TASK, model=model)

    sent = model.last(-1)
    assert ("-4004" in sent) == (done.isolation == "overlay") and "abs(a)" not in sent


def test_a_file_that_quotes_the_change_is_left_out_of_the_copy(calc):
    search = [call("search", pattern="return"), call("list_files")]
    model = Scripted(NARROW_FIX, search, [finish()])
    with api.Session(TASK, root=calc, model=model) as session:
        write(calc, {"run.log": session.result().diff, "notes.txt": "Later."})
        session.second_opinion()

    sent = str(model.requests[-1])
    assert BUG in sent and "notes.txt" in sent and "abs(a)" not in sent


def test_the_tests_keep_the_bytes_of_the_file_that_they_are_added_to(calc):
    old = "# coding: latin-1\r\nimport calc\r\nNAME = 'é'\r\n".encode("latin-1")
    commit_all(write(calc, {"test_sums.py": old}))
    write(calc, {"calc.py": FIXED})
    test = "import calc\ndef test_sum(): assert calc.add(len(NAME), 2) == 3"
    adds = [plan(), read("test_sums.py"), edit("import calc", test, "test_sums.py"), finish()]
    check = {"name": "tests", "run": "python -m pytest -q"}

    done = api.verify(root=calc, checks=check, second_opinion=True, task=TASK, model=Scripted(adds))

    assert done.second_opinion.status == "agrees"
    patch = done.second_opinion.diff.encode(errors="surrogateescape")
    subprocess.run(["git", "apply"], input=patch, cwd=calc, check=True)
    assert (calc / "test_sums.py").read_bytes().endswith(b"== 3\r\nNAME = '\xe9'\r\n")


def test_node_tests_count_whose_names_are_made_as_they_run(root):
    need("node")
    head = "const c = require('./calc'), assert = require('assert'), test = require('node:test');\n"
    old = {"calc.js": "exports.add = (a, b) => a - b;\n"}
    commit_all(write(root, old | {"calc.test.js": f"{head}test('a', () => c.add(1, 2));\n"}))
    write(root, {"calc.js": "exports.add = (a, b) => Math.abs(a) + b;\n"})
    text = f"""{head}for (const a of [1, -1])
  test(`adds ${{a}}`, () => assert.equal(c.add(a, 2), a + 2));
test('guess', () => assert.equal(typeof c.total, 'function'));
test('broken', () => require('fs').readFileSync('none.json'));
"""
    model = Scripted([plan(), call("write_file", path="sums.test.js", content=text), finish()])
    check = {"name": "tests", "run": "node --test"}

    done = api.verify(root=root, checks=check, second_opinion=True, task=TASK, model=model)

    assert [failure.id for failure in done.second_opinion.failures] == ["adds -1"]
    assert "fails 1 of 2" in done.second_opinion.reason


def test_go_subtests_count_after_a_panic_and_beside_a_test_of_the_same_name(root, go):
    source = "package calc\n\nfunc Add(a, b int) int {{\n\treturn {}\n}}\n"
    tests = 'package calc\n\nimport "testing"\n\n'
    tests += "func TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fail()\n\t}\n}\n"
    commit_all(write(root, {"go.mod": "module calc\ngo 1.21\n", "calc.go": source.format("a / b")}))
    write(root, {"calc.go": source.format("max(a, -a) + b"), "calc_test.go": tests})
    tests += """
func TestSums(t *testing.T) {
	t.Run("one negative", func(t *testing.T) {
		if got := Add(-1, 2); got != 1 {
			t.Errorf("got %d", got)
		}
	})
}
"""
    model = Scripted([plan(), call("write_file", path="sums_test.go", content=tests), finish()])
    check = {"name": "tests", "run": "go test ./..."}

    done = api.verify(root=root, checks=check, second_opinion=True, task=TASK, model=model)

    assert [each.id for each in done.second_opinion.failures] == ["calc::TestSums/one_negative"]


def test_it_does_not_agree_if_the_change_ends_the_run(calc):
    write(
        calc,
        {"calc.py": SOURCE.replace(BUG, "return a + b if a > 0 else os._exit(3)") + "import os\n"},
    )
    model = Scripted([*writes(TESTS.replace("positive", "a_positive")), finish()])

    opinion = api.verify(root=calc, second_opinion=True, task=TASK, model=model).second_opinion

    assert opinion.status != "agrees" and "test_negative" in str(opinion)


def test_github_gets_a_warning_and_a_task_alone_gets_a_note(calc, endpoint, assay):
    write(calc, {"calc.py": SOURCE.replace(BUG, NARROW)})
    assert "Pass --second-opinion" in assay("verify", "--task", TASK).stderr
    endpoint.script([*writes(), finish()])

    done = assay("verify", "--second-opinion", "--task", TASK, env={"GITHUB_ACTIONS": "true"})

    assert "::warning title=Assay%3A the second opinion disagrees" in done.stdout


async def test_the_pass_and_its_summary_stay_while_the_agent_changes_nothing(
    calc, endpoint, launch
):
    turns = [NARROW_FIX, [*writes(), finish()]]
    done = api.run(TASK, root=calc, model=Scripted(*turns, [finish("No.")]), second_opinion=True)
    assert (done.outcome, done.summary) == ("passed", "Took the magnitude.\n\nNo.")

    endpoint.script(*turns, held := Gate([finish()]))
    editor = await launch(options={"evidence_seconds": 0, "second_opinion": True})
    await editor.do("start", TASK)
    await asyncio.to_thread(held.reached.wait, 60)
    await editor.do("cancel")
    await editor.until(lambda: editor.task["outcome"])
    assert editor.task["outcome"] == "passed"


def test_the_model_is_told_of_the_commands_that_the_project_allows(calc):
    Trust(calc).remember("python -m unittest -v")
    write(calc, {"calc.py": FIXED})
    model = Scripted([finish()])

    done = api.verify(root=calc, second_opinion=True, task=TASK, model=model)

    is_told = "may run: python -m unittest -v" in str(model.requests[0])
    assert is_told == (done.isolation == "overlay")


def test_a_session_declines_a_command_that_nobody_can_approve(calc):
    turns = [[call("run_command", command="ls")], [*writes(), finish()]]

    with api.Session(TASK, root=calc, model=Scripted(NARROW_FIX, *turns)) as session:
        assert session.second_opinion().second_opinion.status == "disagrees"


def test_it_needs_the_task_and_a_failing_model_changes_no_outcome(calc, endpoint, assay):
    write(calc, {"calc.py": FIXED})
    assert "--task" in assay("verify", "--second-opinion").stderr
    endpoint.script(writes())

    done = assay.json("verify", "--second-opinion", "--task", TASK, "--max-steps", "1")

    assert (done["exit"], done["second_opinion"]["status"]) == (0, "unknown")
    assert "limit on steps" in done["second_opinion"]["reason"]


def test_a_new_function_is_tested_and_a_flaky_test_does_not_count(calc, tmp_path):
    write(calc, {"calc.py": FIXED + "\n\ndef halve(n):\n    return n / 2\n"})
    folder = tmp_path / "runs"
    folder.mkdir()
    text = f"""\
import os
import tempfile

from calc import halve


def test_even():
    assert halve(4) == 2


def test_by_turns():
    tempfile.mkstemp(dir={str(folder)!r})
    assert len(os.listdir({str(folder)!r})) > 1
"""
    check = {"name": "tests", "run": "python -m pytest -q", "writable": [str(folder)]}
    model = Scripted([*writes(text), finish()])

    done = api.verify(root=calc, checks=check, second_opinion=True, task="Add halve", model=model)

    assert done.second_opinion.status == "agrees"
    assert "test_by_turns is flaky" in done.second_opinion.reason


def test_a_written_test_that_never_ends_is_stopped_early(calc, monkeypatch):
    monkeypatch.setattr(trial, "_BUILD_SECONDS", 0)
    monkeypatch.setattr(runs, "PATIENCE_SECONDS", 3)
    write(calc, {"calc.py": FIXED})
    endless = TESTS + "\n    def test_zzz(self):\n        while True:\n            pass\n"
    mends = call("write_file", path="test_sums.py", content=TESTS)
    model = Scripted([*writes(endless), call("run_checks")], [mends, finish()])

    done = api.verify(root=calc, second_opinion=True, task=TASK, model=model)

    assert "a test did not end" in model.last(1)
    assert done.second_opinion.status == "agrees"


def test_the_agent_hears_once_and_the_tests_run_again(calc, endpoint, assay):
    endpoint.script(NARROW_FIX, [*writes(), finish()], [edit(NARROW, RIGHT), finish()])

    done = assay.json("run", TASK, "--second-opinion")

    _, second, third = endpoint.requests
    assert "abs(a)" not in second.text and "magnitude" not in second.text
    assert "test_negative" in third.last
    assert (done["outcome"], done["second_opinion"]["status"]) == ("passed", "agrees")
    assert RIGHT in done["diff"] and "test_sums" not in done["diff"]
    assert assay.json("show")["second_opinion"]["status"] == "agrees"


def test_a_pass_stays_if_the_agent_then_breaks_it_and_runs_out_of_steps(calc):
    model = Scripted(NARROW_FIX, [*writes(), finish()], [edit(NARROW, "return 0")])

    with api.Session(TASK, root=calc, model=model, second_opinion=True, max_steps=3) as session:
        done = session.result()
        dismissed = session.second_opinion("dismiss")

    assert (done.outcome, done.summary) == ("passed", "Took the magnitude.")
    assert NARROW in done.diff and "limit on steps" in done.warnings[-1]
    assert (done.second_opinion.status, done.second_opinion.stale) == ("disagrees", False)
    assert dismissed.second_opinion.dismissed


async def test_code_actions_on_an_accepted_task(calc, endpoint, launch):
    endpoint.script(NARROW_FIX, [read(), *writes(), finish()])
    editor = await launch(options={"evidence_seconds": 0})
    editor.open("calc.py")
    await editor.do("start", TASK)
    await editor.ended()
    await editor.accept(*editor.hunks)
    editor.save("calc.py")

    opinion = await editor.pick("calc.py", "get a second opinion")

    assert failing(opinion) == ["test_negative"] and "abs(a)" not in endpoint.requests[-1].text
    await editor.until(lambda: "test_negative fails" in json.dumps(editor.diagnostics, default=str))
    assert "3 != 1" in (await editor.pick("calc.py", "failing test"))["text"]
    assert editor.task["outcome"] == "passed"

    await editor.pick("calc.py", "keep the second opinion's tests")
    await editor.until(lambda: editor.task["outcome"] == "failed")
    assert [hunk["path"] for hunk in editor.hunks] == ["test_sums.py"]


async def test_a_verified_change_is_sent_to_the_agent_or_gets_the_tests(calc, endpoint, launch):
    write(calc, {"calc.py": SOURCE.replace(BUG, NARROW), "test_sums.py": "import calc\n"})
    endpoint.script([*writes(), finish()], [read(), plan(), edit(NARROW, RIGHT), finish()])
    editor = await launch(options={"evidence_seconds": 0})
    editor.open("calc.py")
    await editor.do("verify")

    assert (await editor.do("secondOpinion", text=TASK))["status"] == "disagrees"

    await editor.do("secondOpinion", action="keep")
    await editor.ended()
    assert [hunk["path"] for hunk in editor.hunks] == ["test_sums_2.py"]
    sent = await editor.do("secondOpinion", action="send")
    await editor.until(
        lambda: (editor.task["id"], editor.task["outcome"]) == (sent["task"], "passed")
    )
    assert "test_negative" in endpoint.requests[-1].text
