import json
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.draft.draft import Draft
from assay.draft.lines import split_lines
from assay.draft.matching import replace
from assay.draft.mismatch import MatchError
from assay.draft.notebook import Cell, Notebook, notebook_in
from assay.draft.patch import hunk_patch

CELLS = [
    {"cell_type": "markdown", "id": "m", "source": "# %% [cell 2: code]\né"},
    {"cell_type": "code", "id": "a", "outputs": [{"text": "noise"}], "source": ["a = 1\n", "b"]},
    {"cell_type": "code", "id": "z", "outputs": [], "source": ["last"]},
]
LAYOUTS = [{"indent": 1, "ensure_ascii": False}, {"indent": 4}, {}]
SECOND, THIRD = "# %% [cell 2: code]\na = 1\nb\n", "# %% [cell 3: code]\nlast\n"


def as_json(cells, **layout):
    return json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 5}, **layout)


def edited(text, old, new):
    notebook = Notebook(text)
    return notebook.edited(replace(notebook.view(), old, new))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_changes_only_its_cells_source(layout):
    text = as_json(CELLS, **layout).replace("\n", "\r\n")
    assert "noise" not in Notebook(text).view()
    assert edited(text, "a = 1", "a = 3") == text.replace("a = 1", "a = 3")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cells_come_go_and_move_with_their_outputs(layout):
    text, (first, second, third) = as_json(CELLS, **layout), CELLS
    renumbered = THIRD.replace("3", "2") + SECOND.replace("2", "3")
    assert edited(text, SECOND, "") == as_json([first, third], **layout)
    for swapped in (THIRD + SECOND, renumbered):
        assert edited(text, SECOND + THIRD, swapped) == as_json([first, third, second], **layout)
    for header in ("new", "cell 3"):
        added = edited(text, THIRD, f"# %% [{header}: code]\nc\nd\n{THIRD}")
        new = {
            "cell_type": "code",
            "execution_count": None,
            "id": json.loads(added)["cells"][2]["id"],
        }
        new |= {"metadata": {}, "outputs": [], "source": ["c\n", "d"]}
        assert added == as_json([first, second, new, third], **layout)


def test_an_empty_notebook_can_be_filled():
    filled = edited(as_json([], indent=1), "code]\n", "markdown]\nTitle")
    assert filled == as_json(cells := json.loads(filled)["cells"], indent=1)
    assert [(cell["cell_type"], cell["source"]) for cell in cells] == [("markdown", ["Title"])]


@pytest.mark.parametrize("new", ["above\n# %% [cell 1: markdown]", "# %% [cell 1: python]"])
def test_text_outside_any_kind_of_cell_is_refused(new):
    with pytest.raises(MatchError, match="must be under"):
        edited(as_json(CELLS), "# %% [cell 1: markdown]", new)


@pytest.mark.parametrize("text", ["", "[]", '{"cells": {}}', '{"cells": [{}]}', '{"cells": [1]}'])
def test_what_is_no_notebook_is_plain_text(text):
    assert notebook_in("a.ipynb", [text]) is None


def test_the_reviewer_is_told_of_what_the_source_does_not_show():
    def shown(new):
        [hunk] = Draft().write("a.ipynb", live, split_lines(new)).hunks
        return hunk_patch(hunk, live)

    live = split_lines(text := as_json(CELLS))
    assert shown(text.replace("last", "end")).endswith(" # %% [cell: code]\n-last\n+end\n")
    assert "metadata" not in shown(edited(text, SECOND, ""))
    assert "metadata change too" in shown(text.replace("last", "end").replace("noise", "din"))
    assert '"din"' in shown(text.replace("noise", "din"))


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, None]), st.booleans()), max_size=5))
def test_any_choice_of_hunks_leaves_a_notebook(wanted):
    notebook = Notebook(as_json(CELLS, indent=1))
    cells = [Cell("code", "new") if at is None else notebook.cells[at] for at, _ in wanted]
    cells = [c._replace(source=c.source + "!" * w[1]) for c, w in zip(cells, wanted, strict=True)]
    draft = Draft().write(
        "a.ipynb", split_lines(notebook.text), split_lines(notebook.holding(cells))
    )
    for size in range(1, len(draft.hunks) + 1):
        for some in combinations([hunk.id for hunk in draft.hunks], size):
            found = notebook_in("a.ipynb", draft.only(some).texts["a.ipynb"])
            assert found
    if draft.hunks:
        assert [cell[:2] for cell in found.cells] == [cell[:2] for cell in cells]
