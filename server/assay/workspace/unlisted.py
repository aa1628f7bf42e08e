"""Finding the ignored files that may hold credentials, at a bounded cost. It blocks."""

import os
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from assay.workspace.listing import TOOL_FOLDERS

_PACKAGE_FOLDERS = TOOL_FOLDERS | {"vendor", "site-packages", "Pods", "bower_components"}
_NOT_THE_PROJECTS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", ".git"})
"""A folder with one of these holds packages, a cache or another repository."""
_SETTINGS = re.compile(
    r"(?i)\.(?:ya?ml|json[c5]?|toml|ini|cfg|conf|cnf|config|properties|xml|plist|xcconfig|hcl|sh)$"
    r"|secret|credential|passw|token|settings|config|local|^\.|^[^.]*$"
)
_ENTRIES_PER_TREE = 5000
_ENTRIES = 50_000
_CANDIDATES = 2000
_SETTLED_NS = 2 * 10**9
"""A folder changed more recently is not cached: a second change could leave the same mtime."""


class Found(NamedTuple):
    named: list[str]
    """Files whose names mark them as secret."""
    candidates: list[str]
    """Worth reading for credentials, the likeliest first."""


class _Folder(NamedTuple):
    """What a folder holds that is not listed, by path."""

    changed_ns: int
    named: list[str]
    settings: list[str]
    others: list[str]
    folders: list[str]
    size: int


class UnlistedFiles:
    """Every folder with a listed file is searched. Wholly ignored ones are, up to a limit."""

    def __init__(self, root: Path, files: Sequence[str], is_secret: Callable[[str], bool]) -> None:
        self.files = files
        self.listed = frozenset(files)
        self.listed_secrets = set(filter(is_secret, files))
        self._root, self._is_secret = root, is_secret
        self._folders = {""}
        for folder in {path[: path.rfind("/") + 1] for path in files}:
            while folder not in self._folders:
                self._folders.add(folder)
                folder = folder[: folder.rfind("/", 0, -1) + 1]
        self._cache: dict[str, _Folder] = {}

    def find(self) -> Found:
        near = [self._read(folder) for folder in sorted(self._folders, key=_depth)]
        far = list(self._ignored_trees([top for folder in near for top in folder.folders]))
        named = [path for folder in (*near, *far) for path in folder.named]
        beside = [path for folder in near for path in folder.settings]
        inside = [path for folder in far for path in folder.settings]
        others = [path for folder in near for path in folder.others]
        # Each kind has its own limit, so that a folder of generated files cannot use up another's.
        return Found(named, [*beside[:_CANDIDATES], *inside[:_CANDIDATES], *others[:_CANDIDATES]])

    def _ignored_trees(self, tops: list[str]) -> Iterator[_Folder]:
        """Breadth first, since settings lie near the top and generated files in bulk below."""
        unread, total = deque((top, top) for top in tops), 0
        seen: Counter[str] = Counter()
        while unread and total < _ENTRIES:
            top, path = unread.popleft()
            if seen[top] < _ENTRIES_PER_TREE:
                folder = self._read(path)
                seen[top] += folder.size + 1
                total += min(folder.size, _ENTRIES_PER_TREE) + 1
                unread.extend((top, each) for each in folder.folders)
                yield folder

    def _read(self, path: str) -> _Folder:
        try:
            changed_ns = os.stat(f"{self._root}/{path}").st_mtime_ns  # noqa: PTH116
            if (cached := self._cache.get(path)) and cached.changed_ns == changed_ns:
                return cached
            is_settled = time.time_ns() - changed_ns > _SETTLED_NS
            entries = sorted(os.scandir(f"{self._root}/{path}"), key=lambda entry: entry.name)
        except OSError:
            return _Folder(0, [], [], [], [], 0)
        is_ignored = path not in self._folders
        if is_ignored and any(entry.name in _NOT_THE_PROJECTS for entry in entries):
            entries = []
        folder = _Folder(changed_ns, [], [], [], [], len(entries))
        for entry in entries:
            if (each := path + entry.name) in self.listed:
                continue
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _PACKAGE_FOLDERS and f"{each}/" not in self._folders:
                    folder.folders.append(f"{each}/")
            elif self._is_secret(each):
                folder.named.append(each)
            else:
                (folder.settings if _SETTINGS.search(entry.name) else folder.others).append(each)
        if is_ignored and len(folder.settings) > _CANDIDATES // 10:
            folder.settings.clear()  # So many in one folder are data.
        if is_settled:
            self._cache[path] = folder
        return folder


def _depth(folder: str) -> tuple[int, str]:
    return folder.count("/"), folder
