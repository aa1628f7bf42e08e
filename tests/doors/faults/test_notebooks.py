"""A notebook that is open in an editor, with cells that have not been saved."""

import json

import pytest
from lsprotocol import types

from tests.doors.faults.stories import trusted
from tests.support.calc import edit, finish, plan, read
from tests.support.editor import Buffer
from tests.support.projects import write

NAME = "sums.ipynb"
CHECK = f"""\
import json
for cell in json.load(open("{NAME}"))["cells"]:
    exec("".join(cell["source"]))
assert total == 12
"""


def as_json(sources):
    cells = [
        {"cell_type": "code", "id": name, "outputs": [name], "source": source.splitlines(True)}
        for name, source in sources.items()
    ]
    return json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 5}, indent=1)


SAVED = {"a": "price = 1", "b": "# Sum\ntotal = price - count"}


class Cells:
    """The editor's side of notebook synchronisation. Each cell is a buffer, named by its id."""

    def __init__(self, editor):
        self.editor, self.names, self.uri = editor, [*SAVED], editor.uri(NAME)
        editor.text_document_did_change = self._typed
        cells, items = zip(*(self._cell(*each) for each in SAVED.items()), strict=True)
        notebook = types.NotebookDocument(self.uri, "jupyter-notebook", 1, cells)
        editor.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))

    @property
    def sources(self):
        return {name: self.editor.text(name) for name in self.names}

    def insert(self, at, name, text):
        cell, item = self._cell(name, text)
        self.names.insert(at, name)
        array = types.NotebookCellArrayChange(at, 0, [cell])
        self._changed(structure=types.NotebookDocumentCellChangeStructure(array, [item]))

    def save(self):
        write(self.editor.root, {NAME: as_json(self.sources)})
        identity = types.NotebookDocumentIdentifier(self.uri)
        self.editor.notebook_document_did_save(types.DidSaveNotebookDocumentParams(identity))

    def _cell(self, name, text):
        self.editor.buffers[name], uri = Buffer(text, 1), self.editor.uri(name)
        cell = types.NotebookCell(types.NotebookCellKind.Code, uri)
        return cell, types.TextDocumentItem(uri, "python", 1, text)

    def _typed(self, params):
        typed = types.NotebookDocumentCellContentChanges(
            params.text_document, params.content_changes
        )
        self._changed(text_content=[typed])

    def _changed(self, **cells):
        change = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**cells))
        identity = types.VersionedNotebookDocumentIdentifier(2, self.uri)
        params = types.DidChangeNotebookDocumentParams(identity, change)
        self.editor.notebook_document_did_change(params)


@pytest.fixture
async def cells(root, launch):
    write(root, {NAME: as_json(SAVED), "look.py": CHECK})
    trusted(root, "python look.py")
    cells = Cells(await launch("vscode"))
    cells.editor.type("a", "1", "3")
    cells.insert(1, "new", "count = 4")
    return cells


async def test_unsaved_cells_are_read_checked_and_kept_by_an_accept(root, endpoint, cells):
    endpoint.script([read(NAME), plan()], [edit("price - count", "price * count", NAME), finish()])
    editor = cells.editor
    editor.open(NAME)

    await editor.do("start", task="Multiply")

    assert (await editor.ended())["outcome"] == "passed"
    assert "price = 3\n3\t# %% [cell 2: code]\n4\tcount = 4" in endpoint.requests[1].last
    [hunk] = editor.hunks
    diff = "\n-total = price - count\n+total = price * count\n"
    assert diff in hunk["preview"] and hunk["new"] == '    "total = price * count"\n'
    assert diff in (await editor.do("show", what="diff", open=False))["text"]
    place = types.Position(hunk["range"]["start"]["line"], 0)
    hover = types.HoverParams(types.TextDocumentIdentifier(cells.uri), place)
    assert diff in (await editor.text_document_hover_async(hover)).contents.value

    editor.type("b", "# Sum", "# Product")
    await editor.accept(hunk)
    mine = {"a": "price = 3", "new": "count = 4", "b": "# Product\ntotal = price * count"}
    assert (cells.sources, (root / NAME).read_text()) == (mine, as_json(SAVED))

    cells.save()
    await editor.do("undo")
    assert cells.sources == mine | {"b": "# Product\ntotal = price - count"}


async def test_a_new_cell_waits_until_the_notebook_is_saved(root, endpoint, cells):
    added = edit("price - count", "price - count\n# %% [new: code]\ntotal = 12", NAME)
    endpoint.script([read(NAME), plan(), added, finish()])
    editor = cells.editor
    await editor.do("start", task="Add a cell")
    assert (await editor.ended())["outcome"] == "passed"
    [hunk] = editor.hunks
    assert hunk["preview"].endswith("+# %% [cell: code]\n+total = 12\n")

    assert "Save it" in await editor.refusal("accept", hunks=[hunk["id"]])
    cells.save()
    await editor.accept(hunk)

    *mine, new = json.loads((root / NAME).read_text())["cells"]
    assert (mine, new["source"]) == (json.loads(as_json(cells.sources))["cells"], ["total = 12"])
