import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.draft.lines import split_lines
from assay.draft.matching import replace, replace_all
from assay.draft.mismatch import MatchError

EDITS = {
    "tabs": (
        "f:\n\ta\n\tb\n",
        "    a\n    b",
        "    if c:\n        a\n    b",
        "f:\n\tif c:\n\t\ta\n\tb\n",
    ),
    "two spaces for a tab": ("f:\n\ta\n", "f:\n  a", "f:\n  if c:\n    a", "f:\n\tif c:\n\t\ta\n"),
    "tabs for spaces": ("f:\n  a\n", "\ta", "\tif c:\n\t\ta", "f:\n  if c:\n    a\n"),
    "under-indented": (
        "    if a:\n        b\n",
        "if a:\n    b\n",
        "if a:\n    b\nc\n",
        "    if a:\n        b\n    c\n",
    ),
    "over-indented": ("a\nb\n", "    a\n    b", "    a\n    c", "a\nc\n"),
    "inside the indentation": ("        a\n", "    a", "    a\n    b", "        a\n        b\n"),
    "from the first word": ("    a\n", "a", "a\nb", "    a\n    b\n"),
    "a new block": ("    a\n", "a", "if c:\n    a", "    if c:\n        a\n"),
    "only the first line bare": ("    a\n", "a", "if c:\n        a", "    if c:\n        a\n"),
    "first line bare, loosely": (
        "    a \n    b\n",
        "a\n    b",
        "c\n    d\n    b",
        "    c\n    d\n    b\n",
    ),
    "a new definition": ("f:\n    a\n", "a", "a\n\n\ng:\n    b", "f:\n    a\n\n\ng:\n    b\n"),
    "after a blank line": (
        "def f():\n    return 0\n",
        "return 0",
        "x = 1\n\nreturn x",
        "def f():\n    x = 1\n\n    return x\n",
    ),
    "before a closing brace": ("{\n  a\n}\n", "a", "b\n\nc", "{\n  b\n\n  c\n}\n"),
    "a recipe": ("t:\n\ta\n", "\ta", "\ta\n  b", "t:\n\ta\n\tb\n"),
    "a recipe, from its target": ("t:\n\ta\n", "t:", "t:\n    b", "t:\n\tb\n\ta\n"),
    "a recipe, from its first word": ("t:\n\ta\n", "a", "a\n    b", "t:\n\ta\n\tb\n"),
    "a new target": ("t:\n\ta\n", "\ta\n", "\ta\n\nu:\n    b\n", "t:\n\ta\n\nu:\n\tb\n"),
    "a first recipe": ("A = \\\n  b\n", "  b\n", "  b\nt:\n\tc\n", "A = \\\n  b\nt:\n\tc\n"),
    "a tab among spaces": ("f:\n    a\n", "    a", "    a\n\tb", "f:\n    a\n    b\n"),
    "spaces in a string": ("f:\n\ta\n", "\ta", "\tb(`\n  c`)", "f:\n\tb(`\n  c`)\n"),
    "a closing brace": ("{\n  a\n}\n", "a", "a\n}\n{\n  b", "{\n  a\n}\n{\n  b\n}\n"),
    "a deleted line": ("    a\n    b\n", "a\n", "", "    b\n"),
    "a deleted word": ("    a b\n", "a ", "", "    b\n"),
    "joined lines": ("a\nb\n", "a\n", "c", "cb\n"),
    "trailing space": ("a  \nb\nc\n", "a\nb", "a\nd", "a  \nd\nc\n"),
    "look-alikes": (
        "it’s — “a” x… z\n",
        'it\'s - "a" x...',
        'it\'s - "a" y...',
        "it’s — “a” y… z\n",
    ),
    "literal": ("a\n", "a", r"$& \1 C:\new &apos; =======", "$& \\1 C:\\new &apos; =======\n"),
    "mixed endings": ("a\nb\r\nc\rd\n", "a\nb\nc", "a\nb\nx\nc", "a\nb\r\nx\r\nc\rd\n"),
    "no final newline": ("a\r\nb", "b\n", "b\nc\n", "a\r\nb\r\nc"),
    "only the final newline": ("a\r\nb", "b", "b\n", "a\r\nb\r\n"),
    "two final newlines": ("a\n\n", "a", "b", "b\n\n"),
    "form feed": ("a\f\u2028b\nc\n", "c", "d", "a\f\u2028b\nd\n"),
    "exact wins": ("\ta = 1\n    a = 1\n", "\ta = 1", "\ta = 2", "\ta = 2\n    a = 1\n"),
    "a BOM": ("a\n", "\ufeffa", "\ufeffb", "b\n"),
}


@pytest.mark.parametrize(("text", "old", "new", "result"), EDITS.values(), ids=EDITS)
def test_an_edit_lands_in_the_files_own_style(text, old, new, result):
    assert replace(text, old, new) == result


@pytest.mark.parametrize(
    ("text", "old", "told"),
    [
        ("a\nb\na\n", "a", "2 places, at lines 1, 3"),
        ("aaa\n", "aa", "2 places, at line 1"),
        ("\ta\n\tb\n\t\ta\n\t\tb\n", "a\nb", "lines 1, 3"),
        ("a\n", "", "empty"),
        ("", "a", "not found"),
        ("max = 1\n\tyy\n", "x = 1\n  y", "not found"),
        (
            "x\ndef f():\n  one\n  two\n  end\n",
            "def f():\n  guess\n  end",
            "3\t  one\n4\t  two\n5\t  end",
        ),
        ("x\ntotal = price * 2\n", "total = price * 3", "2\ttotal = price * 2"),
        ("def f():\n  a\n  b\n  c\n", "  a\n  b\n  c", "placeholder"),
    ],
)
def test_a_refusal_says_where_to_look(text, old, told):
    with pytest.raises(MatchError) as refusal:
        replace(text, old, "  # ... existing code ...")
    assert told in str(refusal.value)


def test_replacing_everywhere_keeps_each_places_indentation():
    assert replace_all("\ta\r\n\t\ta\r\nx a\r\n", "a", "b\n\nc") == (
        "\tb\r\n\r\n\tc\r\n\t\tb\r\n\r\n\t\tc\r\nx b\r\n\r\nc\r\n"
    )


def test_indentation_that_nothing_shows_is_asked_for():
    with pytest.raises(MatchError, match="how far `b = 2`"):
        replace("def f():\n    a\n", "a", "a = 1\n\nb = 2")


@pytest.mark.parametrize("new", ["a\nb", "b\na", "b(a)"])
def test_an_insertion_is_made_once_unless_a_second_copy_is_plainly_meant(new):
    once = replace("if c:\n    a\n", "a", new)
    with pytest.raises(MatchError, match="already has"):
        replace(once, "a", new)
    assert replace("a\nb\n", "a\nb", "a\nb\nb") == "a\nb\nb\n"


def test_a_huge_repetitive_file_is_answered():
    text = "\tx = 1\n" * 100_000 + "\tend\n"
    assert replace(text, "  x = 1\n" * 500 + "  end", "  done").endswith("\tx = 1\n\tdone\n")
    with pytest.raises(MatchError, match="closest"):
        replace(text, "x = 1\n" * 500 + "other", "")


@given(st.one_of(st.tuples(*[st.text(f"ab{blank}\n", max_size=8)] * 4) for blank in " \t"))
def test_an_exact_match_inside_a_line_is_a_plain_replacement(parts):
    before, old, new, after = parts
    text = f"{before}x<{old}>{after}\n"
    assert replace(text, f"<{old}>", new) == f"{before}x{new}{after}\n"


@given(*[st.text("ab’' \t\r\n", max_size=size) for size in (14, 4, 6)])
def test_any_edit_is_refused_or_keeps_the_words_around_it(text, old, new):
    def words(text):
        return "".join(text.split()).replace("’", "'")

    try:
        result = words(replace(text, old, new))
    except MatchError:
        return
    text, old, new = words(text), words(old), words(new)
    places = [at for at in range(len(text) + 1) if text.startswith(old, at)]
    assert result in [text[:at] + new + text[at + len(old) :] for at in places]


@given(
    st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["\n", "\r\n", "\r"])), min_size=3),
    st.sampled_from(["\t", "  ", "    "]),
    st.integers(0, 1),
)
def test_the_models_indentation_and_endings_do_not_matter(shape, unit, less):
    lines = [f"{unit * depth}line{row};{end}" for row, (depth, end) in enumerate(shape)]
    old = "".join(f"{'    ' * (depth - less)}line{row};\n" for row, (depth, _) in enumerate(shape))
    result = split_lines(replace("".join(lines), old, old.replace("line1;", "other;")))
    assert list(result) == [line.replace("line1;", "other;") for line in lines]
