import json

import pytest

from assay.context.notebook import as_cells, edit_cells
from assay.draft.matching import MatchError, replace
from assay.workspace.content import UnreadableError

CELLS = [
    {"cell_type": "markdown", "source": "# %% [cell 2: code]\né"},
    {"cell_type": "code", "outputs": [{"source": ["noise"]}], "source": ["a = 1\n", "b = 2"]},
    {"cell_type": "code", "source": []},
]


@pytest.mark.parametrize("layout", [{"indent": 1, "ensure_ascii": False}, {"indent": 4}, {}])
def test_an_edit_changes_only_its_cells_source(layout):
    text = json.dumps({"cells": CELLS, "nbformat": 4}, **layout).replace("\n", "\r\n")
    assert "noise" not in as_cells(text)
    edited = edit_cells(text, lambda view: replace(view, "a = 1", "a = 3"))
    assert edited == text.replace("a = 1", "a = 3")
    filled = json.loads(edit_cells(text, lambda view: f"{view[:-1]}c\n"))
    assert filled["cells"] == [*CELLS[:2], {"cell_type": "code", "source": ["c"]}]


def test_a_changed_header_is_refused():
    with pytest.raises(MatchError, match="must stay"):
        edit_cells(json.dumps({"cells": CELLS}), lambda view: view.replace("markdown", "raw"))


@pytest.mark.parametrize("text", ["", "[]", '{"cells": {}}', '{"cells": [{}]}'])
def test_what_is_no_notebook_is_unreadable(text):
    with pytest.raises(UnreadableError):
        as_cells(text)
