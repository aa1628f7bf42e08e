"""What comes back from a run: output, reports and changed files."""

import asyncio
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.core.limits import MAX_FILE_BYTES, MAX_OUTPUT_CHARS
from assay.sandbox.output import MAX_REPORTED_LINE_CHARS, Output
from tests.support import projects

PIECES = {
    b"\x1b[1;31m": "",
    b"\x1b]8;;file:///a b\x1b\\": "",
    b"\x1b(B": "",
    b"\r\n": "\n",
    b"\xff": "\ufffd",
    "é😀".encode(): "é😀",
    b"word ": "word ",
    b"x" * 5000: "x" * 5000,
}


@given(st.lists(st.sampled_from(list(PIECES)), max_size=20), st.integers(20, 9000))
def test_cleaning_does_not_depend_on_how_output_arrives(pieces, size):
    data, output = b"".join(pieces), Output()
    for start in range(0, len(data), size):
        output.feed(data[start : start + size])
    assert output.finish() == "".join(PIECES[piece] for piece in pieces)


async def test_both_streams_arrive_in_order_as_plain_lines(bench):
    lines = []
    line = r"printf '\033[31mred\033[0m\r\n'; echo error >&2; printf 'bad \377'"
    assert await bench.says(line, on_line=lines.append) == "red\nerror\nbad \ufffd"
    assert lines == ["red", "error", "bad \ufffd"]


@pytest.mark.parametrize(
    ("filler", "megabytes"), [(b"x", 200), (b"\x1b[31m" + b"\xff" * 200 + b"\x1b[0m", 20)]
)
async def test_a_flood_keeps_head_and_tail_in_flat_memory(bench, filler, megabytes):
    flood = (
        f"import sys\nblock = {filler!r} * {10**6 // len(filler)}\n"
        f"for piece in [b'HEAD', *[block] * {megabytes}, b'TAIL']: sys.stdout.buffer.write(piece)"
    )
    await bench.says("true")
    lines, turns = [], 0
    tracemalloc.start()
    try:
        run = asyncio.create_task(bench.run("python f", {"f": flood}, on_line=lines.append))
        while not run.done():
            turns += 1
            await asyncio.wait([run], timeout=0.001)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    output = run.result().output
    assert (output[:4], output[-4:]) == ("HEAD", "TAIL")
    assert len(output) <= MAX_OUTPUT_CHARS
    assert "characters left out" in output
    assert not {"\x1b", "3"} & set(output[:400_000] + output[-400_000:])
    assert [len(line) for line in lines] == [MAX_REPORTED_LINE_CHARS]
    assert peak < 15_000_000
    assert turns > 10


async def test_the_scratch_folder_is_shared(bench, tmp_path):
    scratch = projects.write(tmp_path / "scratch", {"in": "given"})
    await bench.says(f"cp {scratch}/in {scratch}/out", scratch=scratch)
    assert (scratch / "out").read_text() == "given"


async def test_only_reports_written_by_this_run_are_collected(bench):
    files = {".gitignore": "out", "sub/out/stale.xml": "stale", "sub/out/again.xml": "same"}
    projects.write(bench.root, files)
    options = {"cwd": "sub", "collect": "out/**/*.xml"}
    line = "mkdir out/x; printf new > out/x/new.xml; printf same > out/again.xml; touch out/n.txt"
    done = await bench.run(line, **options)
    assert done.collected == {"sub/out/again.xml": b"same", "sub/out/x/new.xml": b"new"}
    line = "chmod 600 out/stale.xml; ln -s stale.xml out/link.xml"
    assert (await bench.run(line, {"sub/out/draft.xml": "x"}, **options)).collected == {}


async def test_reports_in_a_kept_build_folder_are_collected_once(bench):
    projects.write(bench.root, {"Cargo.toml": ""})
    done = await bench.run("mkdir target; printf 1 > target/r.xml", collect="target/*.xml")
    assert done.collected == {"target/r.xml": b"1"}
    assert (await bench.run("true", collect="target/*.xml")).collected == {}


async def test_changes_are_captured(bench):
    names = ["edited", "touched", "gone", "dir/a", "redone/a", "redone/b", "moved"]
    projects.write(bench.root, {".gitignore": "*.log", **dict.fromkeys(names, "old")})
    projects.write(bench.root, {"paths": f"{bench.root}/x\n"})
    line = (
        "printf new > edited; touch touched empty x.log; rm -r gone dir redone created; "
        "mkdir redone __pycache__; printf old > redone/a; touch __pycache__/x; mv moved there; "
        f"printf + >> drafted; printf + >> paths; head -c {MAX_FILE_BYTES + 1} /dev/zero > huge"
    )
    draft = {"drafted": "draft", "created": "x", "untouched": "x"}
    changed = (await bench.run(line, draft, capture_changes=True)).changed
    assert {path: content and content.data for path, content in changed.items()} == {
        **dict.fromkeys(["gone", "dir/a", "redone/b", "moved", "created"]),
        "edited": b"new",
        "empty": b"",
        "there": b"old",
        "drafted": b"draft+",
        "paths": f"{bench.root}/x\n+".encode(),
    }
