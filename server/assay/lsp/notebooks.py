"""A notebook that is open in the editor, which sends its cells and never its JSON."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from lsprotocol import types

from assay.core.errors import AssayError
from assay.draft.diff import diff
from assay.draft.hunk import Hunk, applied
from assay.draft.lines import Lines, split_lines, unified
from assay.draft.notebook import Cell, Notebook, notebook_in
from assay.lsp.documents import Document, Documents
from assay.lsp.positions import Json
from assay.workspace.content import load, read_bytes

_EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'


class OpenNotebook:
    """An open notebook, whose text is the saved JSON with the editor's cells put into it."""

    def __init__(self, file: Path, encoding: str, opened: types.DidOpenNotebookDocumentParams):
        self.file, self._cells = file, list(opened.notebook_document.cells)
        self._texts, self._raw = Documents(encoding), set[str]()
        self._saved, self._stamp, self._origins = Notebook(_EMPTY), (0, 0), dict[str, int]()
        self._open(opened.cell_text_documents)
        self._reload_if_saved()

    def change(self, cells: types.NotebookDocumentCellChanges) -> None:
        if structure := cells.structure:
            start, end = structure.array.start, structure.array.start + structure.array.delete_count
            self._cells[start:end] = structure.array.cells or ()
            self._open(structure.did_open or ())
        newer = {cell.document: cell for cell in cells.data or ()}
        self._cells = [newer.get(cell.document, cell) for cell in self._cells]
        for typed in cells.text_content or ():
            self._texts.change(
                self._text(typed.document.uri), typed.document.version, typed.changes
            )

    def lines(self) -> Lines:
        self._reload_if_saved()
        return split_lines(self._saved.holding(self._as_cells()))

    def edit(self, hunks: Sequence[Hunk]) -> Json | None:
        """The hunks as a workspace edit of the cells' text, if they change nothing else."""
        wanted, cells = applied(self.lines(), hunks), self._as_cells()
        if not (new := notebook_in(self.file.name, wanted)) or len(new.cells) != len(cells):
            return None
        cells = [a._replace(source=b.source) for a, b in zip(cells, new.cells, strict=True)]
        if self._saved.holding(cells) != new.text:
            return None
        changes = []
        for cell, after in zip(self._cells, cells, strict=True):
            text, lines = self._text(cell.document), split_lines(after.source)
            place = self._texts.positions.of_lines
            if edits := [
                {"range": place(a, text.lines[a:b]), "newText": "".join(lines[c:d])}
                for a, b, c, d in diff(unified(text.lines), unified(lines))
            ]:
                changes.append(
                    {"textDocument": {"uri": text.uri, "version": text.version}, "edits": edits}
                )
        return {"documentChanges": changes}

    def _open(self, items: Iterable[types.TextDocumentItem]) -> None:
        for item in items:
            self._texts.add(Document(item.uri, self.file, self.file, item.version, ()), item.text)
            (self._raw.add if item.language_id == "raw" else self._raw.discard)(item.uri)

    def _text(self, uri: str) -> Document:
        return self._texts.find(uri) or Document(uri, self.file, self.file, 0, ())

    def _as_cells(self) -> list[Cell]:
        found = []
        for cell in self._cells:
            uri, is_code = cell.document, cell.kind == types.NotebookCellKind.Code
            kind = "raw" if uri in self._raw else "code" if is_code else "markdown"
            found.append(
                Cell(kind, "".join(unified(self._text(uri).lines)), self._origins.get(uri))
            )
        return found

    def _reload_if_saved(self) -> None:
        with suppress(OSError, AssayError):
            status = self.file.stat()
            if (stamp := (status.st_mtime_ns, status.st_size)) != self._stamp:
                name = self.file.name
                saved = notebook_in(name, load(read_bytes(self.file, name) or b"")[0])
                self._saved, self._stamp = saved or self._saved, stamp
                self._origins = {cell.document: index for index, cell in enumerate(self._cells)}
