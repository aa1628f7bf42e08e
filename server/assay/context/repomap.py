"""The repository map: what a task's first request says about the workspace.

A survey does a bounded amount of work, with whatever has been indexed so far. Indexing goes on
afterwards in a child process, unless the project is small enough to be read on the spot.
"""

import asyncio
import json
import logging
import os
import sqlite3
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from assay.context.excerpts import Excerpt, excerpts
from assay.context.index import IndexReader, is_damage
from assay.context.outline import outline
from assay.context.paths import Paths
from assay.context.ranking import SMALL_PROJECT_FILES, rank
from assay.context.sources import Parsed, Sources
from assay.context.terms import read_query
from assay.system.folders import cache_folder, workspace_key

_log = logging.getLogger(__name__)
_CHARS_PER_TOKEN = 4
_OUTLINE_SHARE = 0.6
_HEAD_START_SECONDS = 2
"""How long indexing waits, to leave the CPU to the task's baseline run and first turns."""
_INDEXER = (
    "import os, sys; sys.path += sys.argv[1].split(os.pathsep);"
    "from assay.context.indexer import main; main(*sys.argv[2:])"
)


class Survey(NamedTuple):
    outline: str
    """`path:` lines with indented `line: signature` lines under them, then bare file names."""
    excerpts: tuple[Excerpt, ...]


class RepoMap:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = cache_folder() / workspace_key(root) / "map"
        self._parsed: Parsed = {}
        self._indexer_input: bytes | None = None
        """The JSON input for the next indexer process, or None if no refresh is needed."""
        self._refreshing: asyncio.Task[None] | None = None

    async def survey(
        self,
        files: Sequence[str],
        overlay: Mapping[str, str],
        query: str,
        focus: Sequence[str],
        tokens: int,
    ) -> Survey:
        """The outline and the excerpts share twice `tokens`. `focus` is best first."""
        texts, chars = dict(overlay), tokens * _CHARS_PER_TOKEN

        def using(index: IndexReader | None, damaged: bool = False) -> tuple[Survey, bytes | None]:
            paths, sources = Paths(files), Sources(self._root, texts, index, self._parsed)
            ranking = rank(read_query(query), focus, paths, sources)
            outlined = outline(ranking, paths, sources, int(chars * _OUTLINE_SHARE))
            found = Survey(outlined, excerpts(ranking, paths, sources, 2 * chars - len(outlined)))
            if index or damaged or sources.is_behind or len(files) > SMALL_PROJECT_FILES:
                return found, json.dumps([paths.sorted, damaged]).encode()
            return found, None

        def look() -> tuple[Survey, bytes | None]:
            try:
                with closing(IndexReader(self._folder)) as index:
                    return using(index if index.is_usable() else None)
            except (sqlite3.Error, ValueError) as error:
                return using(None, is_damage(error))

        survey, indexer_input = await asyncio.to_thread(look)
        self._indexer_input = indexer_input or self._indexer_input
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        return survey

    async def indexed(self) -> None:
        """Wait until the refresh that the last survey started has ended."""
        if self._refreshing:
            await asyncio.wait([self._refreshing])

    async def close(self) -> None:
        """Stop the indexer. What it has already committed stays in the index."""
        if self._refreshing:
            self._refreshing.cancel()
        await self.indexed()

    async def _refresh(self) -> None:
        while self._indexer_input:
            await asyncio.sleep(_HEAD_START_SECONDS)
            indexer_input, self._indexer_input = self._indexer_input, None
            try:
                await _run_indexer(self._root, self._folder, indexer_input)
            except OSError as error:
                _log.warning("The repository map cannot be cached in %s: %s", self._folder, error)


async def _run_indexer(root: Path, folder: Path, indexer_input: bytes) -> None:
    # -I keeps the current folder and PYTHONPATH, which may be the workspace's, off the path.
    libraries = await asyncio.to_thread(_libraries, root)
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-c", _INDEXER, libraries, root, folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0)
        | getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        _, stderr = await process.communicate(indexer_input)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise OSError(stderr.decode(errors="replace") or f"exit status {process.returncode}")


def _libraries(root: Path) -> str:
    """Where Assay and its libraries are, for an installation that -I would not find."""
    entries = (Path(entry).resolve() for entry in sys.path if Path(entry).is_absolute())
    outside = [entry for entry in entries if not entry.is_relative_to(root.resolve())]
    return os.pathsep.join(map(str, [*outside, Path(__file__).parents[2]]))
