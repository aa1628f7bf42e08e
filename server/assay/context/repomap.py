"""The repository map: what a task's first request says about the workspace.

A survey does a bounded amount of work, with whatever has been indexed so far. Indexing goes on
afterwards in a child process, unless the project is small enough to be read on the spot.
"""

import asyncio
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from assay.context.excerpts import Excerpt, excerpts
from assay.context.index import Reader, is_damage
from assay.context.outline import outline
from assay.context.paths import Paths
from assay.context.ranking import SMALL_PROJECT_FILES, rank
from assay.context.refresher import Refresher
from assay.context.sources import Parsed, Sources
from assay.context.terms import read_query
from assay.folders import cache_folder, workspace_key

__all__ = ["Excerpt", "RepoMap", "Survey"]

_CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class Survey:
    outline: str
    """`path:` lines with indented `line: signature` lines under them, then bare file names."""
    excerpts: tuple[Excerpt, ...]


class RepoMap:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = cache_folder() / workspace_key(root) / "map"
        self._refresher = Refresher(root, self._folder)
        self._parsed: Parsed = {}

    async def survey(
        self,
        files: Sequence[str],
        overlay: Mapping[str, str],
        query: str,
        focus: Sequence[str],
        tokens: int,
    ) -> Survey:
        """The outline and the excerpts each take at most `tokens`. `focus` is best first."""
        return await asyncio.to_thread(self._survey, files, dict(overlay), query, focus, tokens)

    async def indexed(self) -> None:
        """Wait until the refresh that the last survey started has ended."""
        await asyncio.to_thread(self._refresher.wait)

    async def close(self) -> None:
        self._refresher.stop()
        await self.indexed()

    def _survey(
        self,
        files: Sequence[str],
        overlay: Mapping[str, str],
        text: str,
        focus: Sequence[str],
        tokens: int,
    ) -> Survey:
        paths, query, chars = Paths(files), read_query(text), tokens * _CHARS_PER_TOKEN

        def using(index: Reader | None, rebuild: bool = False) -> Survey:
            sources = Sources(self._root, overlay, index, self._parsed)
            ranking = rank(query, focus, paths, sources)
            found = Survey(
                outline(ranking, paths, sources, chars), excerpts(ranking, sources, chars)
            )
            if index or rebuild or sources.is_behind or len(files) > SMALL_PROJECT_FILES:
                self._refresher.request(paths.sorted, rebuild)
            return found

        try:
            with closing(Reader(self._folder)) as index:
                return using(index if index.is_usable() else None)
        except (sqlite3.Error, ValueError) as error:
            return using(None, rebuild=is_damage(error))
