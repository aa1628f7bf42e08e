"""Hunks as workspace edits."""

from collections.abc import Sequence
from pathlib import Path

from assay.draft.binary import described
from assay.draft.draft import FileDraft
from assay.draft.hunk import Hunk, Kind
from assay.draft.lines import Lines
from assay.draft.patch import preview, readable
from assay.lsp.client import Client
from assay.lsp.positions import Json

_CONFIRM = "assay"
_END_OF_LINE = 2**31 - 1
"""In LSP, a column beyond a line's end stands for that end."""


def is_created_and_open(client: Client, file: Path) -> bool:
    """Whether a new file already exists and is open, so that only its text is missing."""
    return client.documents.at(file) is not None and file.exists()


def draft_texts(path: str, file: FileDraft) -> Json:
    """A file's live and draft texts, as `assay.draft` returns them."""

    def as_json(*texts: Lines | None) -> Json:
        live, draft = (None if lines is None else "".join(described(lines)) for lines in texts)
        return {"live": live, "draft": draft}

    shown = readable(path, file.live, file.text)
    other = None if shown == (file.live, file.text) else as_json(*shown)
    return as_json(file.live, file.text) | {"preview": other}


class FileEdits:
    def __init__(self, client: Client, root: Path, path: str) -> None:
        self._client, self._documents, self._root = client, client.documents, root
        self._file = file = root / path
        self._document = self._documents.at(file)
        self.uri = self._documents.uri_of(file)
        self.placing = self.uri, self._document is not None and self._document.bom
        """What the wire form of a hunk depends on, besides the hunk."""
        self._notebook = client.notebooks.get(file)
        self._is_created_and_open = is_created_and_open(client, file)

    def as_json(self, hunk: Hunk, live: Lines | None) -> Json:
        """A hunk in the state, as in `docs/lsp.md`. Its keys are stable."""
        return {
            "id": hunk.id,
            "kind": hunk.kind,
            "uri": self.uri,
            "path": hunk.path,
            "to": self.destination(hunk),
            "range": self.range_of(hunk),
            "old": "".join(described(hunk.old)),
            "new": "".join(described(hunk.new)),
            "status": hunk.status,
            "executable": hunk.executable,
            "preview": preview(hunk, live),
        }

    def range_of(self, hunk: Hunk) -> Json:
        positions = self._documents.positions
        found = positions.of_lines(hunk.start, described(hunk.old))
        if self._document is not None and self._document.bom:
            for position in found.values():
                position["character"] += 0 if position["line"] else positions.width("\ufeff")
        return found

    def destination(self, hunk: Hunk) -> str | None:
        return hunk.to and self._documents.uri_of(self._root / hunk.to)

    def workspace_edit(self, hunks: Sequence[Hunk], confirm: str | None = None) -> Json | None:
        """The file's edits, or one file operation. With `confirm`, the editor asks first."""
        first, uri = hunks[0], self.uri
        if self._notebook:
            return self._notebook.edit(hunks) if first.kind is Kind.EDIT else None
        note = {"annotationId": _CONFIRM} if confirm else {}
        changes: list[Json] = []
        if first.kind is Kind.DELETE:
            changes.append({"kind": "delete", "uri": uri, **note})
        elif to := self.destination(first):
            changes.append({"kind": "rename", "oldUri": uri, "newUri": to, **note})
        else:
            if first.kind is Kind.CREATE and not self._is_created_and_open:
                changes.append({"kind": "create", "uri": uri, **note})
            elif not self._client.versions_edits:
                return {"changes": {uri: self._text_edits(hunks, {})}}
            version = self._document.version if self._document and not changes else None
            identity = {"uri": uri, "version": version}
            changes.append({"textDocument": identity, "edits": self._text_edits(hunks, note)})
        asking = {"changeAnnotations": {_CONFIRM: {"label": confirm, "needsConfirmation": True}}}
        return {"documentChanges": changes, **(asking if confirm else {})}

    def _text_edits(self, hunks: Sequence[Hunk], note: Json) -> list[Json]:
        edits: list[Json] = []
        for hunk in hunks:
            place, text = self.range_of(hunk), "".join(hunk.new)
            if edits and edits[-1]["range"]["end"] == place["start"]:
                # Editors disagree on the order of edits that meet, so those go as one.
                edits[-1]["range"]["end"] = place["end"]
                edits[-1]["newText"] += text
            else:
                edits.append({"range": place, "newText": text, **note})
        if edits and self._client.name == "Neovim":
            self._leave_no_blank_line(edits[-1], is_new=hunks[0].kind is Kind.CREATE)
        return edits

    def _leave_no_blank_line(self, last: Json, *, is_new: bool) -> None:
        """Widen an edit to include a line ending, or Neovim appends a blank line after it."""
        place, document = last["range"], self._document
        line = place["start"]["line"]
        may_be_at_end = document is None or line >= len(document.lines)
        if is_new or (document is None and not line and _is_empty(self._file)):
            # Its empty buffer holds one line.
            place["end"] = {"line": 1, "character": 0}
        elif line and place["start"] == place["end"] and may_be_at_end:
            place["start"] = {"line": line - 1, "character": _END_OF_LINE}
            last["newText"] = ("\r\n" if "\r\n" in last["newText"] else "\n") + last["newText"]


def _is_empty(file: Path) -> bool:
    return file.is_file() and not file.stat().st_size
