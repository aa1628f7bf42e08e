"""The child process that brings a workspace's index up to date, and then exits."""

import json
import os
import shutil
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from assay.context.confined import Confined
from assay.context.index import FILE_NAME, VERSION, is_damage, stamp_of
from assay.context.paths import prior, worth_reading
from assay.context.symbols import symbols_in
from assay.context.terms import IDENTIFIER, terms_of
from assay.system.folders import make_private

_COMMIT_SECONDS = 0.5
_MINIFIED_LINE_CHARS = 500
_MAX_REPEATS = 12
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
PRAGMA user_version = {VERSION};
COMMIT;
"""


def main(root: str, cache: str) -> None:
    """stdin has the files as JSON, and whether the index was found damaged."""
    files, damaged = json.load(sys.stdin.buffer)
    if sys.platform != "win32":
        os.nice(19)
    folder = make_private(Path(cache))
    with suppress(Timeout), FileLock(folder / "lock", timeout=0, mode=0o600):
        (folder / "root").write_bytes(os.fsencode(root))
        try:
            _refresh(Confined(Path(root)), folder, files, anew=damaged)
        except (sqlite3.DatabaseError, ValueError) as error:
            if is_damage(error):
                _refresh(Confined(Path(root)), folder, files, anew=True)
        _prune(folder)


def _refresh(confined: Confined, folder: Path, files: Sequence[str], anew: bool) -> None:
    for file in folder.glob(f"{FILE_NAME}*") if anew else ():
        file.unlink(missing_ok=True)
    (folder / FILE_NAME).touch(mode=0o600)
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        stamps = _stamps(db)
        due = time.monotonic() + _COMMIT_SECONDS
        for path in sorted(filter(worth_reading, dict.fromkeys(files)), key=prior, reverse=True):
            status = confined.status(path)
            if status and stamps.pop(path, None) != stamp_of(status):
                _remove(db, path)
                _add(db, path, stamp_of(status), confined.text(path) or "")
            if time.monotonic() > due:
                db.commit()
                # Once Assay is gone the pipe is broken, and this ends the process.
                os.write(1, b".")
                due = time.monotonic() + _COMMIT_SECONDS
        for path in stamps:
            _remove(db, path)
        db.execute("UPDATE progress SET complete = 1 WHERE NOT complete")


def _stamps(db: sqlite3.Connection) -> dict[str, str]:
    """The stamp (size and times) of every indexed file, by path. Creates the schema if needed."""
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version == 0:
        db.executescript(_SCHEMA)
    rows = db.execute("SELECT path, stamp FROM files")
    stamps = {os.fsdecode(path): stamp for path, stamp in rows}
    ever_added = db.execute("SELECT max(id) FROM files").fetchone()[0] or 0
    if version not in (0, VERSION) or ever_added > 3 * len(stamps) + 500:
        raise ValueError("The index is of another version, or is mostly orphaned rows.")
    return stamps


def _add(db: sqlite3.Connection, path: str, stamp: str, text: str) -> None:
    if len(text) > _MINIFIED_LINE_CHARS * (text.count("\n") + text.count("\r") + 4):
        text = ""
    symbols = symbols_in(path, text)
    names = {symbol.name for symbol in symbols}
    file = db.execute("INSERT INTO files VALUES (NULL, ?, ?)", (os.fsencode(path), stamp)).lastrowid
    db.execute("INSERT INTO symbols VALUES (?, ?)", (file, json.dumps(symbols)))
    db.executemany("INSERT INTO names VALUES (?, ?)", ((name, file) for name in names))
    if text:
        row = (file, *map(_as_terms, (path, " ".join(names), text)))
        db.execute("INSERT INTO words (rowid, path, names, body) VALUES (?, ?, ?, ?)", row)


def _as_terms(text: str) -> str:
    counts: Counter[str] = Counter()
    for identifier, count in Counter(IDENTIFIER.findall(text)).items():
        for term in terms_of(identifier):
            counts[term] += count
    return "".join(f"{term} " * min(count, _MAX_REPEATS) for term, count in counts.items())


def _remove(db: sqlite3.Connection, path: str) -> None:
    query = "SELECT id, json FROM files JOIN symbols ON id = file WHERE path = ?"
    for file, symbols in db.execute(query, (os.fsencode(path),)).fetchall():
        names = ((symbol[0], file) for symbol in json.loads(symbols))
        db.executemany("DELETE FROM names WHERE name = ? AND file = ?", names)
        db.execute("DELETE FROM symbols WHERE file = ?", (file,))
        db.execute("DELETE FROM files WHERE id = ?", (file,))


def _prune(folder: Path) -> None:
    """Remove the indexes of workspaces that are gone."""
    for record in folder.parent.parent.glob(f"*/{folder.name}/root"):
        with suppress(OSError, ValueError):
            if not Path(os.fsdecode(record.read_bytes())).exists():
                shutil.rmtree(record.parent)
                record.parent.parent.rmdir()
