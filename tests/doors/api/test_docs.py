"""Every Python example in docs/api.md, run in an empty folder, prints what the page says."""

import re
from pathlib import Path

import pytest

import assay
from tests.doors.api.turns import finish, twice
from tests.support.calc import edit, read

PAGE = (Path(__file__).parents[3] / "docs" / "api.md").read_text("utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE, re.DOTALL)

MEND = [read("twice.py"), edit("n ** 2", "n * 2", "twice.py"), finish()]
DOCUMENT = [read("twice.py"), edit("def ", '"""Doubling."""\ndef ', "twice.py"), finish()]
TURNS = {
    "apply=True": [twice("n ** 2"), MEND],
    "model=model": [],
    "evaluator=documented": [twice("n * 2"), DOCUMENT],
    "session.next_action()": [twice("n ** 2"), twice("n * 2")],
    "assay.Toolbox(": [],
}


def key_of(code):
    (key,) = (key for key in TURNS if key in code)
    return key


@pytest.mark.parametrize(("code", "printed"), EXAMPLES, ids=[key_of(code) for code, _ in EXAMPLES])
def test_an_example_prints_what_the_page_says(code, printed, hosted, root, monkeypatch, capfd):
    monkeypatch.chdir(root)
    hosted.script(*TURNS[key_of(code)])

    exec(compile(code, "api.md", "exec"), {"__name__": "__main__"})

    assert capfd.readouterr() == (printed, "")
    assert not hosted.turns


def test_the_page_has_every_example_and_every_public_name():
    assert sorted(key_of(code) for code, _ in EXAMPLES) == sorted(TURNS)
    assert [n for n in assay.__all__ if not re.search(rf"[`.]{n}\b", PAGE)] == ["__version__"]
