"""Only asking more of the code raises no warning."""

import pytest

from assay.draft.draft import Draft
from assay.draft.lines import split_lines
from assay.verdicts.guards.additions import only_adds

PYTHON = """\
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1, 2),  # Small.
        (2, 4)
    ],
)
def test_double(a, b):
    assert double(a) == b


@pytest.mark.parametrize("n", [1, 2])
def test_sign(n):
    assert sign(n) == 1
    assert sizes(n) == [1, 2]
"""
SCRIPT = """\
describe("slug", () => {
  const cases = [
    { input: "A", out: "a" },
  ];
  it("lowers", () => {
    expect(slug("A")).toBe("a");
  });
});
"""
GO = """\
func TestSlug(t *testing.T) {
\tcases := []struct{ in, want string }{
\t\t{"A", "a"},
\t}
}
"""
NEW_TABLE = '@pytest.mark.parametrize(\n    "n",\n    [0],\n)\ndef test_zero(n):\n    pass\n\n\n'


def adds(text, old, new):
    assert text.count(old) == 1
    live = split_lines(text)
    hunks = Draft().write("test", live, split_lines(text.replace(old, new))).hunks
    return all(only_adds(hunk, live) for hunk in hunks)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (PYTHON, "        (2, 4)\n", "        (0, 0),\n        (2, 4)\n"),
        (PYTHON, "(2, 4)\n", "(2, 4),\n        pytest.param(3, 6, id='odd'),\n"),
        (PYTHON, '"n", [1, 2]', '"n", [1, 2, 3]'),
        (PYTHON, "== b\n", "== b\n    assert double(\n        0\n    ) == 0\n"),
        (PYTHON, '@pytest.mark.parametrize("n"', NEW_TABLE + '@pytest.mark.parametrize("n"'),
        (SCRIPT, "  ];", '    {\n      input: "B",\n      out: "b",\n    },\n  ];'),
        (SCRIPT, "  });\n", '  });\n  it("trims", () => {\n    expect(slug(" "));\n  });\n'),
        (GO, '"a"},\n', '"a"},\n\t\t{"B", "b"},\n'),
    ],
)
def test_more_is_asked(text, old, new):
    assert adds(text, old, new)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (PYTHON, "(2, 4)", "(2, 5)"),
        (PYTHON, "        (1, 2),  # Small.\n", ""),
        (PYTHON, "(2, 4)\n", "(2, 4),\n        pytest.param(3, 6, marks=pytest.mark.xfail),\n"),
        (PYTHON, "== [1, 2]", "== [1, 2, 3]"),
        (PYTHON, "    assert sign", "    return\n    assert sign"),
        (PYTHON, "def test_sign", "@pytest.mark.skip\ndef test_sign"),
        (PYTHON, "== [1, 2]\n", "== [1, 2]\n\n\ndef test_sign():\n    pass\n"),
        (SCRIPT, "    expect", "    return;\n    expect"),
    ],
)
def test_less_or_something_else_is_asked(text, old, new):
    assert not adds(text, old, new)
