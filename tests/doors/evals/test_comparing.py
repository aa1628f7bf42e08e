"""`python -m tests.evals --model`, on a tiny folder in the layout of QuixBugs."""

import json

import httpx2
import pytest

from tests.evals.agents import AGENTS
from tests.evals.exercises import find_exercises
from tests.evals.ledger import Ledger
from tests.evals.recorder import Recorder
from tests.evals.turns import CUT_OFF, IDLE, REFUSED, REPEATED, Effect, waste
from tests.support.calc import FIXED, SOURCE, WRONG, edit, finish, plan, read
from tests.support.endpoint import KEY, call, max_tokens, say, stall, status
from tests.support.projects import write

GIVEAWAY = "only-the-reference-says-this"
ADD = "python_programs/add.py"


def bug(root, name, source=SOURCE):
    test = f"from python_programs.{name} import add\n\n\ndef test():\n    assert add(2, 3) == 5\n"
    write(
        root,
        {
            "conftest.py": "",
            "python_testcases/load_testdata.py": "",
            f"python_testcases/test_{name}.py": test,
            f"json_testcases/{name}.json": "",
            f"python_programs/{name}.py": source,
            f"correct_python_programs/{name}.py": f"# {GIVEAWAY}\n{FIXED}",
        },
    )


def rows(done):
    """The rows of every table, by their first cell."""
    found = {}
    for table in done.stdout.split("\n\n"):
        heading, *body = (line.strip("| ").split(" | ") for line in table.splitlines())
        found |= {row[0]: dict(zip(heading, row, strict=True)) for row in body[1:]}
    return found


@pytest.fixture
def compare(endpoint, evaluate):
    url = endpoint.base_url("openai")
    return lambda *more: evaluate("--model", "m", "--base-url", url, "--agent", "assay", *more)


def test_turns_are_counted_and_kept_and_separate_runs_make_one_table(
    root, endpoint, compare, evaluate, tmp_path
):
    bug(root, "add")
    bug(root, "unrun")
    endpoint.script(
        read(ADD),
        read(ADD),
        [plan(), edit("no such line", path=ADD)],
        max_tokens(),
        edit(path=ADD),
        read(ADD),
        finish(),
    )

    figures = rows(compare("--name", "add"))["assay"]

    assert (figures["Solved"], figures["Turns"], figures["False passes"]) == ("1 of 1", "7", "0")
    assert figures["Wasted turns"] == "3 (1 cut off, 1 refused, 1 repeated)"
    assert {(r.body["temperature"], r.body["max_tokens"]) for r in endpoint.requests} == {(0, 600)}
    transcript = next(tmp_path.glob("results/*/assay/python/add.txt")).read_text("utf-8")
    assert transcript.count(f"One line of {ADD} is wrong") == 1
    for part in ("Request 2, wasted: repeated", "CALL edit_file", "\n+    return a + b"):
        assert part in transcript
    assert GIVEAWAY not in transcript
    assert KEY not in transcript

    ledger = Ledger(next(tmp_path.glob("results/*.jsonl")))
    ledger.add(**ledger.get("python/add", "assay") | {"name": "aider", "solved": False})
    assert rows(compare("--name", "add"))["assay"] == figures
    table = rows(evaluate("--model", "m", "--table"))
    assert (table["assay"], table["aider"]["Solved"]) == (figures, "0 of 1")
    assert table["aider"]["Unsolved with exit status 0"] == "1"
    assert len(endpoint.requests) == 7


def test_a_failed_endpoint_is_no_result_and_a_failed_task_is_one(root, endpoint, compare):
    bug(root, "add")
    endpoint.script(status(401))
    broken = compare("--max-steps", "1")
    assert (broken.returncode, rows(broken)) == (1, {})
    assert "BROKEN: python/add assay" in broken.stdout

    endpoint.script([read(ADD), plan(), edit(new=WRONG, path=ADD), finish()])
    done = compare("--max-steps", "1")
    assert (done.returncode, rows(done)["assay"]["Solved"]) == (0, "0 of 1")


def test_a_pass_that_the_direct_run_denies_is_a_false_pass(root, endpoint, compare):
    bug(root, "add")
    two_faced = "return a + b if __import__('os').path.exists('.git') else 0"
    endpoint.script([read(ADD), plan(), edit(new=two_faced, path=ADD), finish()])
    done = compare()
    assert (done.returncode, rows(done)["assay"]["False passes"]) == (1, "1")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--agent", "aider"], "--model"),
        (["--model", "m", "--base-url", "localhost:11434"], "http://"),
        (["--model", "m", "--table"], "without --table"),
    ],
)
def test_what_is_missing_is_named(root, evaluate, arguments, advice):
    bug(root, "add")
    done = evaluate(*arguments)
    assert done.returncode == 2
    assert advice in done.stderr.splitlines()[-1]


def test_the_tasks_are_the_ten_shortest_that_fail_quickly(root):
    bug(root, "sqrt", "")
    for size in range(12):
        bug(root, f"size{size}", "#" * size)
    assert [each.name for each in find_exercises(root)] == [f"size{n}" for n in range(10)]
    assert find_exercises(root, names=["size11"]) == []


def test_the_recorder_reads_a_whole_reply_and_lets_go_of_a_stalled_one(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    endpoint.pages["/api/ps"] = {"models": []}
    endpoint.script([say("Look"), call("read_file", path="a")], stall(say("So far")))
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    body["tools"] = [{"type": "function", "function": {"name": "read_file", "parameters": {}}}]
    with (
        httpx2.Client(trust_env=False) as client,
        Recorder(endpoint.base_url("openai"), {}, lambda: None) as recorder,
    ):
        assert client.get(recorder.url.replace("/v1", "/api/ps")).json() == {"models": []}
        url = f"{recorder.url}/chat/completions"
        client.post(url, json=body)
        request = client.build_request("POST", url, json=body | {"stream": True})
        pieces = client.send(request, stream=True).iter_bytes()
        next(pieces)
    whole, stalled = (each.reply for each in recorder.exchanges)
    assert (whole["text"], whole["stop"], stalled["stop"]) == ("Look", "tool_calls", None)
    assert [json.loads(each["arguments"]) for each in whole["calls"]] == [{"path": "a"}]


def turn(text, stop="stop", **effect):
    return {"text": text, "calls": [], "stop": stop}, Effect(**effect)


def printed(name, summary="", **effect):
    text = json.dumps({"name": name, "arguments": {"summary": summary}})
    return turn(f"Next: {text}", **{"ran_calls": True} | effect)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([turn("A", edited=True), turn("B", edited=True)], [None, None]),
        ([turn("A", edited=True), turn(" A\n", edited=True)], [None, REPEATED]),
        ([turn("A"), turn("B", "length"), turn("C", refused=True)], [IDLE, CUT_OFF, REFUSED]),
        ([printed("finish", "Done"), printed("finish", "Really")], [None, REPEATED]),
        ([printed("finish"), turn("A", edited=True), printed("finish")], [None, None, None]),
        ([printed("edit_file"), printed("read_file", ran_calls=False)], [IDLE, IDLE]),
    ],
)
def test_wasted_turns(turns, expected):
    assert waste(turns, passed=False) == expected
    assert waste(turns, passed=True) == [*expected[:-1], None]


@pytest.mark.parametrize(
    ("output", "exit_code", "outcome"),
    [
        ("Applied edit to a.py\n=== 1 passed ===\n", 0, "passed"),
        ("Applied edit to a.py\nOnly 3 reflections allowed, stopping.\n", 0, "exhausted"),
        ("The code looks right to me.\n", 0, "stopped"),
        ("Applied edit to a.py\n", 1, "error"),
    ],
)
def test_aider_has_passed_only_if_it_ends_on_a_tested_edit(output, exit_code, outcome):
    assert AGENTS["aider"].outcome(output, exit_code) == outcome
