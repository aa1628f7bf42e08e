"""Tasks outlive their process."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.core.errors import AssayError
from assay.store.journal import MAX_TASKS, Journal, prune, replay, task_ids
from assay.system.folders import workspace_key
from tests.support.calc import BUG, FIXED, RIGHT, SOURCE, edit, finish, fix, plan, read
from tests.support.endpoint import Gate, call
from tests.support.projects import git, tree, write

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "data" / "stored" / "v1"


def journal(root):
    (file,) = Path(os.environ["XDG_STATE_HOME"], "assay", "tasks", workspace_key(root)).glob(
        "*.jsonl"
    )
    return file


def kill_at(assay, gate, *arguments, **options):
    process = assay.start(*arguments, **options)
    gate.reached.wait()
    process.kill()
    process.communicate()
    gate.open()


def test_after_a_kill_and_a_torn_record_resume_repeats_nothing(calc, endpoint, assay):
    grow = edit("def double", "# Doubles.\ndef double")
    endpoint.script(
        [read(), plan("Explain", "Fix"), grow], gate := Gate(finish()), [edit(), finish()]
    )
    before = tree(calc)
    kill_at(assay, gate, "run", "Fix add")
    with journal(calc).open("ab") as file:
        file.write(b'{"set":{"outcome":"pas')
    assert tree(calc) == before
    assert stat.S_IMODE(journal(calc).stat().st_mode) == 0o600
    assert stat.S_IMODE(journal(calc).parent.stat().st_mode) == 0o700
    (past,) = assay.json("tasks")
    assert past["outcome"] is None
    assert "- [ ] Explain" in assay("show", past["task"]).stdout
    write(calc, {"calc.py": f"# Mine.\n{SOURCE}"})

    result = assay.json("resume", past["task"], "--apply")

    assert result["outcome"] == "passed"
    assert endpoint.requests[2].messages[:3] == endpoint.requests[1].messages[:3]
    expected = f"# Mine.\n{FIXED}".replace("def double", "# Doubles.\ndef double")
    assert (calc / "calc.py").read_text() == expected


def test_a_journal_cut_after_any_record_resumes_to_the_same_draft(calc, endpoint, assay):
    grow = edit("def double", "# Doubles.\ndef double")
    endpoint.script([read(), plan(), grow, edit(), finish()])
    first = assay.json("run", "Fix add")
    lines = journal(calc).read_bytes().splitlines(keepends=True)
    planned = next(n for n, line in enumerate(lines) if b'"plan":[{' in line)
    edited = next(n for n, line in enumerate(lines) if b"draft.hunks:" in line)
    assert planned < edited

    def what_is_left(request):
        made = request.text.count("Changed calc.py")
        return [read(), plan(), *[grow, edit()][made:], finish()]

    for cut in range(2, len(lines)):
        journal(calc).write_bytes(b"".join(lines[:cut]) + lines[cut][:20])
        endpoint.script(what_is_left)
        resumed = assay.json("resume", first["task"])
        assert (resumed["outcome"], resumed["diff"]) == ("passed", first["diff"]), cut


def test_two_hundred_turns_pass_through_a_compaction_and_a_kill(calc, endpoint, assay):
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"assay/config.toml": "context_window = 30000"})
    write(calc, {"log.txt": "".join(f"entry {n}\n" for n in range(200))})
    turns = [edit(f"entry {n}\n", f"done {n}\n", "log.txt") for n in range(198)]
    turns.insert(150, gate := Gate(turns[150]))
    endpoint.script(
        [read("log.txt"), read(), plan("Work through the log")], *turns, [edit(), finish()]
    )
    anthropic = endpoint.env("anthropic")

    kill_at(assay, gate, "run", "Fix add and the log", env=anthropic)
    result = assay.json("resume", "--apply", env=anthropic)

    assert (result["outcome"], len(endpoint.requests)) == ("passed", 201)
    assert (calc / "log.txt").read_text().count("done") == 198
    openings = [request for request in endpoint.requests[1:] if len(request.messages) == 1]
    assert openings
    assert all("Work through the log" in request.last for request in openings)
    broke_the_cache = [request for request in endpoint.requests[1:] if not request.extends_previous]
    assert len(broke_the_cache) <= len(openings) + 1


async def test_the_editor_resumes_what_a_killed_server_left(calc, endpoint, launch):
    endpoint.script([read(), plan(), edit()], gate := Gate(finish()), finish())
    first = await launch()
    await first.do("start", "Fix add")
    await first.until(lambda: first.task.get("activity") == "Waiting for the model" and first.hunks)
    gate.reached.wait()
    first.process.kill()
    await first.process.wait()

    editor = await launch()
    editor.open("calc.py")
    editor.type("calc.py", "def add", "# Typed.\ndef add")
    assert [past["pending"] for past in await editor.do("tasks")] == [1]
    await editor.do("resume")
    task = await editor.ended()

    assert (task["id"], task["outcome"], task["plan"]) == (
        first.task["id"],
        "passed",
        first.task["plan"],
    )
    await editor.accept()
    assert editor.text("calc.py") == f"# Typed.\n{FIXED}"


async def test_two_processes_do_not_corrupt_each_other(calc, endpoint, assay, launch):
    endpoint.script(gate := Gate(fix()), fix())
    editor = await launch()
    task = (await editor.do("start", "Fix add here"))["task"]
    gate.reached.wait()

    assert assay.json("run", "Fix add there")["outcome"] == "passed"
    assert "another Assay process" in assay("resume", task).stderr
    gate.open()
    await editor.ended()
    assert [past["outcome"] for past in assay.json("tasks")] == ["passed", "passed"]

    assert assay("apply", task).returncode == 0
    await editor.status()
    assert editor.hunks == []
    await editor.quit()
    assert assay("undo", task).returncode == 0
    assert (calc / "calc.py").read_text() == SOURCE


def test_a_finished_task_takes_a_follow_up_with_its_context(calc, endpoint, assay):
    endpoint.script(fix(), [edit("n * 2", "n + n"), finish()])
    first = assay.json("run", "Fix add")

    result = assay.json("resume", first["task"], "--follow-up", "Now tidy double")

    assert endpoint.requests[1].extends_previous
    assert "Now tidy double" in endpoint.requests[1].last
    assert (result["outcome"], RIGHT in result["diff"], "n + n" in result["diff"]) == (
        "passed",
        True,
        True,
    )


def test_commit_takes_only_the_tasks_change(calc, endpoint, assay):
    write(calc, {"calc.py": SOURCE + "# Staged.\n", "staged.txt": "staged\n"})
    git(calc, "add", "-A")
    write(calc, {"calc.py": SOURCE + "# Staged.\n# Unstaged.\n", "untracked.txt": "mine\n"})
    endpoint.script(
        [read(), plan(), edit(), call("write_file", path="-new.txt", content="new\n"), finish()]
    )
    task = assay.json("run", "Fix add; $(touch pwned)", "--apply")["task"]

    assert assay("commit", task, "--branch", "--force").returncode == 2
    assert assay("commit", task, "--branch", "fix-add").returncode == 0

    assert git(calc, "branch", "--show-current") == "fix-add\n"
    assert git(calc, "rev-list", "--count", "main") == "1\n"
    assert git(calc, "show", "--format=", "--name-only").split() == ["-new.txt", "calc.py"]
    assert git(calc, "show", "HEAD:calc.py") == FIXED
    assert git(calc, "show", ":calc.py") == FIXED + "# Staged.\n"
    assert (calc / "calc.py").read_text() == FIXED + "# Staged.\n# Unstaged.\n"
    assert git(calc, "status", "--short") == "MM calc.py\nA  staged.txt\n?? untracked.txt\n"
    message = git(calc, "log", "-1", "--format=%B")
    assert message.startswith("Fix add; $(touch pwned)\n\nAssay-Verdict: passed\n")
    assert "already" in assay("commit", task).stderr


def test_a_hook_that_refuses_the_commit_leaves_git_as_it_was(calc, endpoint, assay):
    write(calc, {".git/hooks/pre-commit": "#!/bin/sh\necho not today >&2\nexit 1\n"})
    (calc / ".git/hooks/pre-commit").chmod(0o755)
    endpoint.script(fix())
    task = assay.json("run", "Fix add", "--apply")["task"]

    assert "not today" in assay("commit", task, "--branch", "fix").stderr

    assert (git(calc, "branch"), git(calc, "status", "--short")) == ("* main\n", " M calc.py\n")


def test_a_change_on_top_of_uncommitted_work_is_not_committed(calc, endpoint, assay):
    write(calc, {"calc.py": SOURCE.replace(BUG, "return a - b - 1")})
    endpoint.script([read(), plan(), edit("a - b - 1", "a + b"), finish()])
    task = assay.json("run", "Fix add", "--apply")["task"]

    assert "not committed" in assay("commit", task).stderr
    assert git(calc, "rev-list", "--count", "HEAD") == "1\n"


def test_what_version_1_stored_still_opens(root, endpoint, assay):
    shutil.copytree(STORED / "project", root, dirs_exist_ok=True)
    shutil.copytree(STORED / "config", Path(os.environ["XDG_CONFIG_HOME"], "assay"))
    for kind in ("tasks", "trust"):
        shutil.copytree(
            STORED / kind, Path(os.environ["XDG_STATE_HOME"], "assay", kind, workspace_key(root))
        )

    shown = json.loads((STORED / "shown.json").read_text()) | {"protection": None}
    shown |= {"flaky": [], "unread": []}
    shown["checks"][0]["artifacts"] = []
    assert assay.json("show") | {"exit": 0} == shown

    endpoint.script([edit("a * b", "a + b"), finish()])
    result = assay.json("resume", "--apply", env=endpoint.env("anthropic"))
    assert (result["outcome"], (root / "calc.py").read_text()) == ("passed", FIXED)
    assert result["usage"]["cost"] > 0
    assert "6 != 5" in endpoint.requests[0].text


def test_a_journal_from_a_newer_version_is_refused_and_kept(calc, endpoint, assay):
    endpoint.script(fix())
    task = assay.json("run", "Fix add")["task"]
    newer = journal(calc).read_bytes().replace(b'"version":1', b'"version":99', 1)
    journal(calc).write_bytes(newer)

    assert "newer Assay" in assay("resume", task).stderr
    assert journal(calc).read_bytes() == newer


def test_journals_grow_within_bounds(root):
    busy = Journal(root, "t-0000")
    for step in range(300):
        busy.write({"text": f"{step}{'x' * 100_000}"}, [])
    assert busy.file.stat().st_size < 3_000_000
    assert Journal(root, "t-0000").read()["text"].startswith("299x")

    for number in range(1, MAX_TASKS + 20):
        Journal(root, f"t-{number:04x}").write({"n": number}, [])
    prune(root)
    assert len(task_ids(root)) == MAX_TASKS


_HEADER = b'{"format":"assay-task","version":1}\n'
_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["set", "drop", "k"]), inner),
)


@given(st.lists(st.binary() | _JSON.map(lambda value: json.dumps(value).encode())), st.booleans())
def test_no_bytes_crash_the_journals_reader(lines, has_header):
    data = _HEADER * has_header + b"\n".join([*lines, b"[" * 100_000, b""])
    if has_header:
        values, whole = replay(data, "journal")
        assert (type(values), whole) == (dict, False)
    else:
        with pytest.raises(AssayError, match="damaged"):
            replay(data, "journal")


@given(st.lists(st.dictionaries(st.text(max_size=2), _JSON, max_size=3), max_size=6), st.data())
def test_a_journal_cut_at_any_byte_gives_the_records_before_the_cut(records, data):
    lines = [json.dumps({"set": record, "drop": []}).encode() + b"\n" for record in records]
    kept = b"".join(lines)[: data.draw(st.integers(0, sum(map(len, lines))))]

    values, _ = replay(_HEADER + kept, "journal")

    assert values == {k: v for record in records[: kept.count(b"\n")] for k, v in record.items()}
