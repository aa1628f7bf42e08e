"""Reading the map's cache in SQLite: each file's symbols and words. `indexer.py` writes it."""

import json
import math
import os
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from assay.context.symbols import Symbol

FILE_NAME = "index.sqlite"
VERSION = 1
_MAX_POSTINGS = 6_000
_MAX_NAMESAKES = 12


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_damage(error: Exception) -> bool:
    """Whether the index must be rebuilt. False for temporary errors: a lock or a full disk."""
    passing = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_PROTOCOL")
    return not getattr(error, "sqlite_errorname", "").startswith(passing)


class IndexReader:
    """Raises sqlite3.Error or ValueError if the index is absent, busy or damaged."""

    def __init__(self, folder: Path) -> None:
        uri = f"{(folder / FILE_NAME).as_uri()}?mode=rw"
        self._db = sqlite3.connect(uri, uri=True, timeout=0.01)
        self._counts: dict[str, int] = {}

    def close(self) -> None:
        self._db.close()

    def is_usable(self) -> bool:
        return bool(self._db.execute("PRAGMA user_version").fetchone()[0] == VERSION)

    def is_complete(self) -> bool:
        return bool(self._db.execute("SELECT complete FROM progress").fetchone()[0])

    def rarity(self, terms: Iterable[str]) -> dict[str, float]:
        """Each known term's inverse document frequency."""
        total = self._db.execute("SELECT count(*) FROM files").fetchone()[0]
        counts = {term: self._count(term) for term in terms}
        return {
            term: math.log(1 + total / (count if count < _MAX_POSTINGS else total or 1))
            for term, count in counts.items()
            if count
        }

    def best(self, terms: Sequence[str], limit: int) -> dict[str, float]:
        """BM25 scores. The commonest terms are dropped, as they cost most and tell least."""
        chosen, postings = [], 0
        for term in sorted(terms, key=self._count):
            postings += self._count(term)
            if postings < _MAX_POSTINGS * 2 and self._count(term) < _MAX_POSTINGS:
                chosen.append(f'"{term}"')
        if not chosen:
            return {}
        rows = self._db.execute(
            "SELECT files.path, score FROM (SELECT rowid AS id, -bm25(words, 6, 3, 1) AS score"
            " FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?) JOIN files USING (id)",
            (" OR ".join(chosen), limit),
        )
        return {os.fsdecode(path): score for path, score in rows}

    def defining(self, names: Collection[str]) -> dict[str, list[str]]:
        """The files that define each name. A name that many define points to none of them."""
        found = {}
        query = "SELECT path FROM names JOIN files ON id = file WHERE name = ? LIMIT ?"
        for name in sorted(names):
            rows = self._db.execute(query, (name, _MAX_NAMESAKES + 1)).fetchall()
            if 0 < len(rows) <= _MAX_NAMESAKES:
                found[name] = [os.fsdecode(path) for (path,) in rows]
        return found

    def symbols(self, path: str, stamp: str) -> list[Symbol] | None:
        """None unless the file was indexed as it is now."""
        row = self._db.execute(
            "SELECT json FROM files JOIN symbols ON id = file WHERE path = ? AND stamp = ?",
            (os.fsencode(path), stamp),
        ).fetchone()
        return None if row is None else list(map(Symbol._make, json.loads(row[0])))

    def _count(self, term: str) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
        if term not in self._counts:
            self._counts[term] = self._db.execute(query, (f'"{term}"', _MAX_POSTINGS)).fetchone()[0]
        return self._counts[term]
