import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from assay.draft.lines import body, ending, split_lines
from assay.draft.mismatch import MatchError
from assay.draft.rewriting import rewrite

LONG = "".join(f"value{number} = {number}\n" for number in range(200))
TEXTS = st.text("ab \r\n", max_size=20)
PLACEHOLDERS = [
    "rest unchanged",
    "# rest unchanged",
    "// ... existing code ...",
    "/* The rest of the file remains the same */",
    "<!-- … other sections … -->",
    "def f(): ...  # unchanged",
    "# ...",
    "# Keep all the other functions as they are",
    "# Die übrigen Funktionen bleiben, wie sie sind",
    "-- everything below is the same",
    '"""See the earlier version."""',
    "[other values go here]",
    "pass  # as in the old file",
]


def test_lines_keep_their_endings_and_the_bom_is_dropped():
    assert rewrite("a\r\nb\nc", "\ufeffa\nx\nb\nc\n") == "a\r\nx\r\nb\nc"
    assert rewrite("a\n\n", "b") == "b\n\n"
    assert rewrite("", "a\n") == "a\n"


@pytest.mark.parametrize("line", PLACEHOLDERS)
def test_a_placeholder_is_refused_only_where_lines_are_lost(line):
    with pytest.raises(MatchError, match="199 real lines"):
        rewrite(LONG, f"value0 = 0\n{line}\n")
    assert rewrite(LONG, f"{LONG}{line}\n") == f"{LONG}{line}\n"


@pytest.mark.parametrize("line", ['print("rest unchanged")', "  ...rest,", "def f(): ..."])
def test_a_file_may_shrink_to_real_code(line):
    assert rewrite(LONG, f"{line}\n") == f"{line}\n"


@pytest.mark.parametrize(
    "content", ["# Keep these\nlast = 1\n", "value0 = 0\n# Same\n\nlast = 1\n"]
)
def test_a_remark_need_not_come_last(content):
    with pytest.raises(MatchError, match="placeholder"):
        rewrite(LONG, content)


@pytest.mark.parametrize(
    "honest",
    [
        "def f(s):\n    # Digits are left unchanged\n    return s.upper()\n",
        "# Capitals.\n#\n# Any text\n# will do.\n\ndef f(s):\n    return s.upper()\n",
        '"""Capitals."""\n\ndef f(s):\n    return s.upper()\n',
        "# Digits are left unchanged\ndef f(s):\n    return s.upper()\n",
        "def f(s):\n    s = s.upper()\n    # Digits are left unchanged\n    return s\n",
        'def f(s):\n    """Digits stay the same."""\n    return s.upper()  # The rest is too\n',
    ],
)
@pytest.mark.parametrize("size", [6, 200])
def test_a_shorter_function_may_say_what_it_leaves_alone(honest, size):
    steps = "".join(f"    s = step{number}(s)\n" for number in range(size))
    assert rewrite(f"def f(s):\n{steps}    return s\n", honest) == honest


def test_a_function_may_go_while_the_next_ones_comment_is_reworded():
    last = "// Get returns the {} of the flag with that name\nfunc Get() {{}}\n"
    new = last.format("shared value").replace("name\n", "name.\n// It is never nil.\n")

    assert rewrite(LONG + last.format("value"), new) == new
    with pytest.raises(MatchError, match="placeholder"):
        rewrite(LONG + last.format("value"), "// Keep the values above\nfunc Get() {}\n")


def test_a_comment_may_name_the_code_that_takes_the_place_of_many_lines():
    new = "# All the values in one table\nvalues = list(range(200))\n"

    assert rewrite(LONG, new) == new


@given(TEXTS, TEXTS)
def test_a_rewrite_has_the_new_lines_and_the_old_ending(text, content):
    assume(body(text) and body(content))
    result = rewrite(text, content)
    assert ending(result) == ending(text)
    assert [*map(body, split_lines(body(result)))] == [*map(body, split_lines(body(content)))]


@given(TEXTS)
def test_the_same_lines_change_no_byte(text):
    assume(body(text))
    assert rewrite(text, text.replace("\r\n", "\n").replace("\r", "\n")) == text
