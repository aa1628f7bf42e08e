"""The map's cache: each file's symbols and words, in SQLite. One process writes, any may read."""

import json
import math
import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from assay.context.symbols import Symbol
from assay.context.terms import count_terms

FILE_NAME = "index.sqlite"
MAX_INDEXED_BYTES = 500_000
_VERSION = 1
_MAX_REPEATS = 12
_MAX_POSTINGS = 6_000
_MAX_NAMESAKES = 12
# `words` keeps no text, so its rows cannot be deleted. They are orphaned: ids are never reused.
_SCHEMA = f"""
BEGIN;
CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, stamp TEXT);
CREATE TABLE symbols (file INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE names (name TEXT, file INTEGER, PRIMARY KEY (name, file)) WITHOUT ROWID;
CREATE TABLE progress (complete INTEGER);
INSERT INTO progress VALUES (0);
CREATE VIRTUAL TABLE words USING fts5(
    path, names, body, content='', tokenize="ascii tokenchars '_'"
);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class UnusableIndexError(sqlite3.DatabaseError):
    """The index is of another version, or is worth less than a new one."""


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_damage(error: Exception) -> bool:
    """Whether to start again, rather than to wait for a lock or for room on the disk."""
    passing = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_PROTOCOL")
    return not getattr(error, "sqlite_errorname", "").startswith(passing)


class Reader:
    """Raises sqlite3.Error or ValueError if the index is absent, busy or damaged."""

    def __init__(self, folder: Path) -> None:
        uri = f"{(folder / FILE_NAME).as_uri()}?mode=rw"
        self._db = sqlite3.connect(uri, uri=True, timeout=0.01)
        self._counts: dict[str, int] = {}

    def close(self) -> None:
        self._db.close()

    def is_usable(self) -> bool:
        return bool(self._db.execute("PRAGMA user_version").fetchone()[0] == _VERSION)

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
        found = defaultdict(list)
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


class Writer:
    def __init__(self, folder: Path) -> None:
        (folder / FILE_NAME).touch(mode=0o600)
        self._db = sqlite3.connect(folder / FILE_NAME)

    def close(self) -> None:
        self._db.close()

    def prepare(self) -> dict[str, str]:
        """The stamp of every file that has been indexed."""
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            self._db.executescript(_SCHEMA)
        elif version != _VERSION:
            raise UnusableIndexError
        rows = self._db.execute("SELECT path, stamp FROM files")
        stamps = {os.fsdecode(path): stamp for path, stamp in rows}
        if (self._db.execute("SELECT max(id) FROM files").fetchone()[0] or 0) > 3 * len(
            stamps
        ) + 500:
            raise UnusableIndexError
        return stamps

    def add(self, path: str, stamp: str, text: str, symbols: Sequence[Symbol]) -> None:
        self.remove(path)
        file = self._db.execute(
            "INSERT INTO files (path, stamp) VALUES (?, ?)", (os.fsencode(path), stamp)
        ).lastrowid
        names = {symbol.name for symbol in symbols}
        self._db.execute("INSERT INTO symbols VALUES (?, ?)", (file, json.dumps(symbols)))
        self._db.executemany("INSERT INTO names VALUES (?, ?)", ((name, file) for name in names))
        if text:
            columns = [_spelled(count_terms(part)) for part in (path, " ".join(names), text)]
            self._db.execute(
                "INSERT INTO words (rowid, path, names, body) VALUES (?, ?, ?, ?)", (file, *columns)
            )

    def remove(self, path: str) -> None:
        query = "SELECT id, json FROM files JOIN symbols ON id = file WHERE path = ?"
        for file, symbols in self._db.execute(query, (os.fsencode(path),)).fetchall():
            names = ((symbol[0], file) for symbol in json.loads(symbols))
            self._db.executemany("DELETE FROM names WHERE name = ? AND file = ?", names)
            self._db.execute("DELETE FROM symbols WHERE file = ?", (file,))
            self._db.execute("DELETE FROM files WHERE id = ?", (file,))

    def commit(self) -> None:
        self._db.commit()

    def finish(self) -> None:
        self._db.execute("UPDATE progress SET complete = 1 WHERE NOT complete")
        self.commit()


def _spelled(counts: Counter[str]) -> str:
    return "".join(f"{term} " * min(count, _MAX_REPEATS) for term, count in counts.items())
