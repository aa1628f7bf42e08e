"""The current text and symbols of files, with a bound on how much one survey reads and parses."""

from collections.abc import Mapping
from pathlib import Path

from assay.context.confined import MAX_TEXT_BYTES, Confined
from assay.context.index import IndexReader, stamp_of
from assay.context.symbols import Symbol, symbols_in
from assay.system.parsing import language_of

_PARSED_CHARS = 120_000
"""tree-sitter takes about 20 ms for this much."""
_REMEMBERED = 300

Parsed = dict[str, tuple[int, list[Symbol]]]
"""For each path, the hash of a text and the symbols in it."""


class Sources:
    def __init__(
        self, root: Path, overlay: Mapping[str, str], index: IndexReader | None, parsed: Parsed
    ) -> None:
        self.overlay = overlay
        self.index = index
        self.is_behind = False
        """Whether a file was left unread or unparsed for want of time."""
        self._confined = Confined(root)
        self._parsed = parsed
        self._texts: dict[str, str] = {}
        self._symbols: dict[str, list[Symbol]] = {}
        self._allowance = _PARSED_CHARS

    def text(self, path: str) -> str:
        """Empty for what is missing, binary, huge or behind a symlink."""
        if path not in self._texts:
            text = self.overlay[path] if path in self.overlay else self._confined.text(path) or ""
            self._texts[path] = text if len(text) <= MAX_TEXT_BYTES else ""
        return self._texts[path]

    def symbols(self, path: str) -> list[Symbol]:
        """Empty if the file is not indexed as it is now, and there is no time left to parse it."""
        if path not in self._symbols:
            found = self._indexed(path) if language_of(path) else []
            self._symbols[path] = self._parse(path) if found is None else found
        return self._symbols[path]

    def _indexed(self, path: str) -> list[Symbol] | None:
        if self.index is None or (status := self._confined.status(path)) is None:
            return None
        if path in self.overlay and self.overlay[path] != self._confined.text(path):
            return None
        return self.index.symbols(path, stamp_of(status))

    def _parse(self, path: str) -> list[Symbol]:
        text = self.text(path)
        digest, symbols = self._parsed.get(path, (None, []))
        if digest == hash(text):
            return symbols
        if len(text) > self._allowance:
            self.is_behind = True
            return []
        self._allowance -= len(text)
        if len(self._parsed) > _REMEMBERED:
            self._parsed.clear()
        symbols = symbols_in(path, text)
        self._parsed[path] = (hash(text), symbols)
        return symbols
