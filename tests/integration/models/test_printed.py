import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.models.conversation import Reply, Stop
from assay.models.printed import with_printed_call
from tests.integration.models.talk import TOOLS, calls

GOOD = '{"name": "read_file", "arguments": {"path": "a"}}'
SCRAPS = st.sampled_from([*'{}[]":,\\\n a1', "```", '"name"', '"read_file"', "<tool_call>", GOOD])


def read(text):
    return with_printed_call(Reply(text), TOOLS)


@pytest.mark.parametrize(
    "text",
    [
        '{"tool": "read_file", "args": {"path": "a"}}',
        '{"action": "read_file", "params": {"path": "a"}}',
        '{"function": {"name": "read_file", "arguments": "{\\"path\\": \\"a\\"}"}}',
        f'A " and a {{ first.\n```json\n{GOOD}\n```\nThen more.',
        f"<tool_call>{GOOD}</tool_call>",
        'read_file(path="a")',
        "[read_file('a')]",
        'I will look.\n```tool_code\nprint(default_api.read_file(\n    path="a",\n))\n```',
        '[TOOL_CALLS]read_file[ARGS]{"path": "a"}',
        f"[TOOL_CALLS][{GOOD}]",
        f'{{"name": "write_file", "arguments": {{}}}} No: {GOOD}',
        f'{{"name": "write_file", "arguments": {{"path": "b"}}\n{GOOD}',
    ],
)
def test_the_last_well_formed_call_is_taken(text):
    assert calls(read(text)) == [("read_file", {"path": "a"})]


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        (GOOD[:-1], Stop.UNREADABLE),
        ('write_file(path="""\nread_file(path="a")', Stop.UNREADABLE),
        ("read_file(path=open('x').read())", Stop.UNREADABLE),
        ('```python\nread_file(path="a")\n```\nThen I will fix it.', Stop.UNREADABLE),
        ("Your code calls it as:\n```python\nread_file(name, mode)\n```", Stop.DONE),
        ('It calls read_file(path="a") twice.', Stop.DONE),
        ('[TOOL_CALLS]write_file[ARGS]{}[TOOL_CALLS]read_file[ARGS]{"path": "a', Stop.UNREADABLE),
        ("[TOOL_CALLS]read_file(a)", Stop.UNREADABLE),
        (GOOD.replace('"', "'"), Stop.UNREADABLE),
        (GOOD.replace("read_file", "invented"), Stop.UNREADABLE),
        ('{"tool": "read_file", "path": "a"}', Stop.UNREADABLE),
        (f'{{"name": "write_file", "arguments": {{"content": "\n{GOOD}\n"}}}}', Stop.UNREADABLE),
        ('Send {"name": "weather", "arguments": {}} to it.', Stop.DONE),
        ('{"name": "read_file", "version": "1.0"}', Stop.DONE),
    ],
)
def test_anything_else_is_no_call(text, stop):
    assert (read(text).stop, read(text).calls) == (stop, ())


@given(st.text(), st.dictionaries(st.text(), st.text() | st.lists(SCRAPS).map("".join)))
def test_any_arguments_survive_and_no_cut_call_runs(prose, arguments):
    text = json.dumps({"name": "write_file", "arguments": arguments})
    assert calls(read(f"{prose}\nSo:\n{text}")) == [("write_file", arguments)]
    assert not any(read(text[:end]).calls for end in range(0, len(text), 1 + len(text) // 50))


@given(st.lists(SCRAPS, max_size=40).map("".join))
def test_a_call_is_found_after_any_rubbish(rubbish):
    assert calls(read(f'{rubbish}\nSo:\n{{"name": "write_file"}}'[:-1] + ', "args": {}}')) == [
        ("write_file", {})
    ]


@pytest.mark.parametrize("unit", ["{", '{"', '{"a":', '{"a":[', "{ ", ", ", '{"\\', '{"a":1}'])
def test_repetition_that_would_hang_a_quadratic_parser(unit):
    assert not read(unit * 100_000).calls


def test_every_call_that_mistral_marks_is_taken():
    reply = read('So.[TOOL_CALLS]write_file[ARGS]{}\n[TOOL_CALLS]read_file{"path": "a"}')
    assert (reply.text, calls(reply)) == ("So.", [("write_file", {}), ("read_file", {"path": "a"})])


def test_mistrals_marks_within_an_argument_are_text():
    arguments = {"content": "[TOOL_CALLS]read_file[ARGS]{}"}
    text = json.dumps({"name": "write_file", "arguments": arguments})
    assert calls(read(text)) == [("write_file", arguments)]
