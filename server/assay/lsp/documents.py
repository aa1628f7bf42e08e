"""The editor's open documents."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from assay.draft.diff import LineChange
from assay.draft.lines import Lines, ending, split_lines
from assay.lsp.positions import Positions
from assay.lsp.uris import Uris, file_of


@dataclass
class Document:
    uri: str
    file: Path
    root: Path
    version: int
    lines: Lines
    bom: bool = False
    """The editor counts a BOM as a column of the first line. It is no part of `lines`."""


class Documents:
    def __init__(self, encoding: str, notebooks: Container[Path] = ()) -> None:
        self.encoding, self.positions, self.uris = encoding, Positions(encoding), Uris()
        self.buffers: dict[Path, Lines] = {}
        """Live text by real path, as the engine reads it."""
        self.unseen: dict[Path, Lines] = {}
        """What closed files should now hold, in buffers that the editor has not reported."""
        self._notebooks = notebooks
        """The open notebooks. Their cells are their live text, even if their JSON is open too."""
        self.by_uri: dict[str, Document] = {}
        self._by_file: dict[Path, Document] = {}

    def find(self, uri: str) -> Document | None:
        if (document := self.by_uri.get(uri)) is not None:
            return document
        file = file_of(uri)
        return None if file is None else self.at(file)

    def blank(self, uri: str, version: int = 0) -> Document | None:
        """A document with no text yet. It also serves requests about files that are not open."""
        file = file_of(uri)
        return None if file is None else Document(uri, file, self.uris.root_of(file), version, ())

    def at(self, file: Path) -> Document | None:
        return self._by_file.get(file)

    def uri_of(self, file: Path) -> str:
        document = self.at(file)
        return self.uris.uri_of(file) if document is None else document.uri

    def add(self, document: Document, text: str) -> None:
        self.by_uri[document.uri] = document
        self.unseen.pop(document.file, None)
        self._set(document, split_lines(text))

    def change(
        self,
        document: Document,
        version: int,
        edits: Sequence[types.TextDocumentContentChangeEvent],
    ) -> LineChange | None:
        """Apply the edits, and return the lines that they lie within if that is known."""
        before = lines = _with_bom(document)
        # The same file may be open under two names, and then the other's text was live until now.
        known = self.buffers.get(document.file) is document.lines
        above = below = len(lines)
        for edit in edits:
            if isinstance(edit, types.TextDocumentContentChangePartial):
                start, end, new = self._splice(lines, edit)
                above, below = min(above, start), min(below, len(lines) - end)
                lines = lines[:start] + new + lines[end:]
            else:
                lines, known = split_lines(edit.text), False
        document.version = version
        self._set(document, lines)
        below = min(below, len(before) - above, len(lines) - above)
        return LineChange(above, len(before) - below, above, len(lines) - below) if known else None

    def close(self, uri: str) -> Document | None:
        if document := self.find(uri):
            self.by_uri.pop(document.uri, None)
            self._by_file.pop(document.file, None)
            self.release(document.file)
        return document

    def release(self, file: Path) -> None:
        """After one document of `file` closes, take its live text from another that is open."""
        if file not in self._notebooks:
            self.buffers.pop(file, None)
        for other in self.by_uri.values():
            if other.file == file:
                self._set(other, _with_bom(other))

    def _set(self, document: Document, lines: Lines) -> None:
        document.bom = bool(lines) and lines[0].startswith("\ufeff")
        if document.bom:
            lines = split_lines(lines[0][1:]) + lines[1:]
        document.lines = lines
        if document.file not in self._notebooks:
            self.buffers[document.file] = lines
        self._by_file[document.file] = document

    def _splice(
        self, lines: Lines, edit: types.TextDocumentContentChangePartial
    ) -> tuple[int, int, Lines]:
        """The lines `start:end` that an edit replaces, and what with."""
        start, head = self._locate(lines, edit.range.start)
        end, tail = max(self._locate(lines, edit.range.end), (start, head))
        text = (lines[start][:head] if head else "") + edit.text
        # When whole lines are replaced, the line after them is untouched.
        if end < len(lines) and (tail or ending(text) not in ("\n", "\r\n")) and (tail or text):
            text, end = text + lines[end][tail:], end + 1
        # A lone CR and an LF that come together are one line ending.
        if start and lines[start - 1].endswith("\r"):
            text, start = lines[start - 1] + text, start - 1
        if text.endswith("\r") and end < len(lines):
            text, end = text + lines[end], end + 1
        return start, end, split_lines(text)

    def _locate(self, lines: Lines, position: types.Position) -> tuple[int, int]:
        if position.line < len(lines):
            return position.line, self.positions.index(lines[position.line], position.character)
        if lines and not ending(lines[-1]):
            return len(lines) - 1, len(lines[-1])
        return len(lines), 0


def _with_bom(document: Document) -> Lines:
    lines = document.lines
    return ("\ufeff" + "".join(lines[:1]), *lines[1:]) if document.bom else lines
