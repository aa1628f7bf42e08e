"""Past a limit comes a clear refusal. Below it, the server goes on answering."""

import asyncio
import os
import threading
from types import SimpleNamespace

import pytest

from assay.core.limits import MAX_FILE_BYTES, MAX_HUNKS, MAX_LINE_CHARS, MAX_TOOL_RESULT_CHARS
from assay.draft import matching
from assay.draft.lines import split_lines
from assay.engine.engine import Engine
from assay.engine.running.request import request_for
from tests.doors.faults.stories import READS_CODE, results, trusted
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, write

ROWS = "".join(f"value_{n} = {n}\n" for n in range(100_000))
PAIRS = "".join(f"k{n}\nv\n" for n in range(MAX_HUNKS + 1))
TRIES = [
    (read("image.png"), "binary file"),
    (call("write_file", path="image.png", content="x"), "binary file"),
    (read("huge.log"), f"the limit is {MAX_FILE_BYTES:,}"),
    (call("write_file", path="huge.log", content="x"), f"the limit is {MAX_FILE_BYTES:,}"),
    (read("pipe"), "not a regular file"),
    (call("write_file", path="pipe", content="x"), "not a regular file"),
    (call("write_file", path="pipe/x", content="x"), "because of the file pipe"),
    (read("bundle.js"), "more characters in this line"),
    (edit("needle", "pin", "bundle.js"), f"{MAX_LINE_CHARS:,} characters"),
    (edit("  absent\n  text", "pin", "bundle.js"), "not found"),
    (read("accents.txt"), "more characters in this line"),
    (edit("e", "a", "accents.txt"), "Nothing was changed"),
    (edit("short", "brief", "bundle.js"), "Changed"),
    (call("search", pattern="needle"), "[line cut]"),
    (read("full.txt"), "Pass start_line="),
    (edit("end", "the very end", "full.txt"), f"{MAX_FILE_BYTES:,} bytes"),
    (read("rows.py", start_line=99_999), "value_99999"),
    (edit("value_99999 = 99999", "value_99999 = (", "rows.py"), "line 100000"),
    (read("pairs.txt"), "Pass start_line=2001"),
    (edit(PAIRS, PAIRS.replace("v", "w"), "pairs.txt"), f"{MAX_HUNKS:,} hunks"),
]


@pytest.fixture
def oversized(root, endpoint):
    trusted(root, READS_CODE)
    commit_all(root)
    line = "x" * 99 + "\n"
    write(
        root,
        {
            "image.png": b"\x89PNG\r\n\x1a\n\0\0",
            "huge.log": line * 500_000,
            "bundle.js": "a(b);" * 1_000_000 + "needle\nshort\n",
            "full.txt": line * (MAX_FILE_BYTES // 100 - 1) + "end".ljust(99) + "\n",
            "accents.txt": "é" * 900_000,
            "rows.py": ROWS,
            "pairs.txt": PAIRS,
        },
    )
    os.mkfifo(root / "pipe")
    endpoint.script([plan(), *(made for made, _ in TRIES)], finish())
    yield root
    for (made, words), said in zip(TRIES, results(endpoint.requests[1])[1:], strict=True):
        assert words in said and len(said) < MAX_TOOL_RESULT_CHARS + 200, (made.name, said[:300])


def test_oversized_files_on_the_command_line(oversized, assay):
    result = assay.json("run", "Try them", "--apply")

    assert (result["outcome"], result["applied"]) == ("passed", True)
    assert (oversized / "bundle.js").read_text().endswith("needle\nbrief\n")


async def test_oversized_files_in_an_editor(oversized, launch):
    editor = await launch()
    editor.open("rows.py")

    await editor.do("start", "Try them")
    task = await editor.ended()

    assert [hunk["path"] for hunk in task["hunks"]] == ["bundle.js", "rows.py"]
    assert task["outcome"] == "passed"


@pytest.mark.parametrize(
    ("typed", "drafted", "matches"),
    [("mine\na\nb\nc\n", "mine\na\nb\nC\n", 1), ("a\nb\nc, mine\n", "a\nb\nC, mine\n", 2)],
    ids=["elsewhere", "in the same line"],
)
async def test_typing_is_heard_and_kept_while_an_edit_is_matched(
    root, endpoint, monkeypatch, typed, drafted, matches
):
    def held_up(*arguments):
        calls.append(arguments)
        assert threading.current_thread() is not threading.main_thread()
        reached.set()
        assert heard.wait(60)
        return replace(*arguments)

    replace, calls, reached, heard = matching.replace, [], threading.Event(), threading.Event()
    monkeypatch.setattr(matching, "replace", held_up)
    for name, value in endpoint.env("openai").items():
        monkeypatch.setenv(name, value)
    file = write(root, {"a.txt": "a\nb\nc\n"}) / "a.txt"
    buffers = {file: split_lines("a\nb\nc\n")}
    engine = Engine(
        lambda _: None, editor=SimpleNamespace(buffers=buffers, later=asyncio.create_task)
    )
    endpoint.script([plan(), read("a.txt"), edit("c", "C", "a.txt")], finish())
    handle = engine.start(root, request_for("Edit"))

    assert await asyncio.to_thread(reached.wait, 60)
    buffers[file] = split_lines(typed)
    engine.files.typed(file, buffers[file], None)
    heard.set()
    await handle.wait()
    await engine.close()

    assert ("".join(handle.state.draft.texts["a.txt"]), len(calls)) == (drafted, matches)
