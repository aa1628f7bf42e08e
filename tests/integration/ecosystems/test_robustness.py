"""No output can crash a Reader, hang it or fill its memory."""

import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.sandbox.result import Execution
from tests.integration.ecosystems.support import DATA, named, read, reader_for, recorded, spelt

NAMES = sorted(file.stem for file in (DATA / "output").iterdir())
REAL = sorted({line for name in NAMES for line in recorded(name).split("\n")})


@st.composite
def damaged(draw, names):
    lines = recorded(draw(st.sampled_from(names))).split("\n")
    for _ in range(draw(st.integers(0, 6))):
        at = draw(st.integers(0, len(lines) - 1))
        cut = draw(st.integers(0, len(lines[at])))
        new = lines[at][:cut] + draw(st.text(max_size=5) | st.sampled_from(REAL))
        lines[at : at + draw(st.integers(0, 8))] = [new]
    return "\n".join(lines)


def assert_sound(results):
    ids = [failure.id for failure in results.failures]
    assert len(ids) == len(set(ids))
    assert named(results, "failed") <= set(ids)
    for failure in results.failures:
        assert failure.message
        assert failure.line is None or failure.line >= 1
        assert not (failure.path or "").startswith(("/", "../"))


@settings(max_examples=300)
@given(damaged(NAMES) | st.lists(st.sampled_from(REAL), max_size=40).map("\n".join))
def test_damaged_output_gives_sound_results(root, output):
    assert_sound(read(root, output))


@given(damaged([name for name in NAMES if "junit" in name]))
def test_damaged_xml_gives_sound_results(root, xml):
    assert_sound(read(root, "", junit="r.xml", collected={"r.xml": xml.encode()}))


@pytest.mark.parametrize("content", [b"\xff", b"[]", b'{"id": 1}', b"[" * 100_000], ids=range(4))
@pytest.mark.parametrize("name", ["pytest-1.jsonl", "jest-1.json"])
def test_a_damaged_probe_report_is_unfinished(root, name, content):
    reader = reader_for(root, "make test")
    (reader.command().scratch / "reports" / name).write_bytes(content)
    assert reader.read(Execution(0, "", 1, "mirror", root)).unfinished


@pytest.mark.parametrize("name", [name for name in NAMES if "junit" not in name])
def test_long_repetitive_lines_are_read_to_the_end(root, name):
    fillers = (" ", "_ ", "a.b:1", "(", "=", " > ", "1", "\t")
    lines = recorded(name).split("\n")
    long = [line + fillers[n % len(fillers)] * 100_000 for n, line in enumerate(lines)]
    mixed = (line for pair in zip(lines, long, strict=True) for line in pair)
    assert_sound(read(root, "\n".join(mixed)))


def test_a_failure_in_the_middle_of_a_flood_is_found_in_little_memory(root):
    reader = reader_for(root, "make test")
    on_line = reader.command().on_line
    tracemalloc.start()
    try:
        for name in ("TestA", "TestB"):
            on_line(f"=== RUN   {name}")
            for number in range(20_000):
                on_line(f"{number:01000}")
            on_line(f"--- {'FAIL' if name == 'TestA' else 'PASS'}: {name} (0.00s)")
        on_line("FAIL")
        results = reader.read(Execution(0, "", 1, "mirror", Path("/project")))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert spelt(results).tests == {"TestA": "failed", "TestB": "passed"}
    assert peak < 10 * 2**20
