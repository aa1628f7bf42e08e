"""Hunks as workspace edits."""

from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types

from assay.draft.hunk import Hunk, Kind
from assay.lsp.client import Client
from assay.lsp.documents import Documents

_Change = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile
_CONFIRM = "assay"

OPERATIONS = {
    Kind.CREATE: types.ResourceOperationKind.Create,
    Kind.DELETE: types.ResourceOperationKind.Delete,
    Kind.MOVE: types.ResourceOperationKind.Rename,
}


class Edits:
    def __init__(self, client: Client, documents: Documents) -> None:
        self._client = client
        self._documents = documents

    def range_of(self, root: Path, hunk: Hunk) -> types.Range:
        positions, document = self._documents.positions, self._documents.at(root / hunk.path)
        found = positions.of_lines(hunk.start, hunk.old)
        for position in (found.start, found.end):
            if document is not None and document.bom and position.line == 0:
                position.character += positions.width("\ufeff")
        return found

    def is_made(self, file: Path) -> bool:
        """Whether a new file is there and open already, and lacks only its text."""
        return self._documents.at(file) is not None and file.exists()

    def workspace_edit(
        self, root: Path, hunks: Sequence[Hunk], confirm: str | None = None
    ) -> types.WorkspaceEdit:
        """One document's edits, or one file operation. With `confirm`, the editor asks first."""
        first, note = hunks[0], _CONFIRM if confirm else None
        uri = self._documents.uri_of(root / first.path)
        changes: list[_Change] = []
        if first.kind is Kind.DELETE:
            changes.append(types.DeleteFile(uri=uri, annotation_id=note))
        elif first.to is not None:
            to = self._documents.uri_of(root / first.to)
            changes.append(types.RenameFile(old_uri=uri, new_uri=to, annotation_id=note))
        else:
            edits = self._text_edits(root, hunks, note)
            if first.kind is Kind.CREATE and not self.is_made(root / first.path):
                changes.append(types.CreateFile(uri=uri, annotation_id=note))
            elif not self._client.versions_edits:
                return types.WorkspaceEdit(
                    changes={uri: [types.TextEdit(e.range, e.new_text) for e in edits]}
                )
            document = self._documents.at(root / first.path)
            version = document.version if document and not changes else None
            identity = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
            changes.append(types.TextDocumentEdit(identity, edits))
        notes = (
            {_CONFIRM: types.ChangeAnnotation(confirm, needs_confirmation=True)}
            if confirm
            else None
        )
        return types.WorkspaceEdit(document_changes=changes, change_annotations=notes)

    def _text_edits(
        self, root: Path, hunks: Sequence[Hunk], note: str | None
    ) -> list[types.TextEdit | types.AnnotatedTextEdit]:
        edits: list[types.TextEdit | types.AnnotatedTextEdit] = []
        for hunk in hunks:
            place, text = self.range_of(root, hunk), "".join(hunk.new)
            if hunk.kind is Kind.CREATE and self._client.name == "Neovim":
                # Its empty buffer holds one blank line, which would be left at the file's end.
                place.end = types.Position(1, 0)
            if edits and edits[-1].range.end == place.start:
                # Editors disagree on the order of edits that meet, so those go as one.
                edits[-1].range.end = place.end
                edits[-1].new_text += text
            elif note:
                edits.append(
                    types.AnnotatedTextEdit(annotation_id=note, range=place, new_text=text)
                )
            else:
                edits.append(types.TextEdit(place, text))
        return edits
