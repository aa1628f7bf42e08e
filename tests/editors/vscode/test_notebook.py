"""A notebook with an unsaved cell, in a real VS Code."""

import json

from tests.editors import story
from tests.editors.story import edit, finish, plan
from tests.editors.vscode.launch import until
from tests.editors.vscode.workbench import expect, use

NAME = "sums.ipynb"
OUTPUT = [{"name": "stdout", "output_type": "stream", "text": ["kept\n"]}]
CELLS = [
    {"cell_type": "code", "execution_count": 1, "id": name, "metadata": {}, "outputs": OUTPUT}
    | {"source": [source]}
    for name, source in (("a", "price = 1"), ("b", "total = price - 2"))
]
CHECK = f"""\
import json
def test_total():
    names = {{}}
    for cell in json.load(open("{NAME}"))["cells"]:
        exec("".join(cell["source"]), names)
    assert names["total"] == 24
"""


def test_an_unsaved_cell_is_checked_and_outlasts_each_accept(vscode, model, root):
    def saved():
        cells = json.loads((root / NAME).read_text() or '{"cells": []}')["cells"]
        return [("".join(cell["source"]), cell["outputs"]) for cell in cells]

    def cell(text):
        return code.page.locator(".notebookOverlay .view-line").get_by_text(text)

    notebook = {"cells": CELLS, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    story.project(root, {NAME: json.dumps(notebook, indent=1), "test_calc.py": CHECK})
    model.script(plan(NAME), finish(edit("price - 2", "price * 2", NAME)))
    code = vscode()
    code.page.get_by_role("treeitem", name=NAME).dblclick()
    cell("price = 1").click()
    code.press("End")
    code.press("2")
    code.press("Escape")
    expect(code.page.locator(".tab.dirty")).to_have_count(1)

    code.run("Assay: Make the Checks Pass")
    expect(code.status).to_contain_text("passed · 1 to review")
    assert "price = 12" in model.requests[1].last
    code.run("Assay: Next Hunk")
    expect(code.box()).to_contain_text("+total = price * 2")
    use(code.hunk(), "Accept")
    expect(cell("total = price * 2")).to_be_visible()
    expect(code.status).not_to_contain_text("to review")
    assert saved() == [("price = 1", OUTPUT), ("total = price - 2", OUTPUT)]

    added = edit("price * 2", "price * 2\n# %% [new: code]\ndone = True", NAME)
    model.script(plan(NAME), finish(added))
    code.run("Assay: Make the Checks Pass")
    expect(code.status).to_contain_text("passed · 1 to review")
    code.run("Assay: Accept All")
    expect(code.toasts.filter(has_text="unsaved changes")).to_be_visible()
    code.run("File: Save All Files")
    mine = [("price = 12", OUTPUT), ("total = price * 2", OUTPUT)]
    until(lambda: saved() == mine, "the notebook to be saved")
    code.run("Assay: Accept All")
    expect(cell("done = True")).to_be_visible()
    expect(code.status).not_to_contain_text("to review")
    assert saved() == [*mine, ("done = True", [])]
