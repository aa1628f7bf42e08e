"""A change that somebody else has made, as the hunks between two exact trees."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from assay.draft.draft import Draft
from assay.draft.hunk import Hunk, Kind, applied
from assay.draft.lines import Lines, split_lines, unified
from assay.workspace.content import UnreadableError, decode, load, mode_of, read_bytes
from assay.workspace.live import Workspace
from assay.workspace.snapshot import Content, Snapshot
from assay.workspace.view import View

Files = Mapping[str, Content | None]
"""What a tree has wherever it differs from the disk. None stands for no file."""
UNREAD = Content(b"\0")
"""Stands for a link or a huge file, which is only ever left on disk as it is."""


@dataclass(frozen=True)
class Difference:
    old: Content | None
    new: Content | None
    hunks: tuple[Hunk, ...]


class TwoTrees(View):
    """Base and head keep their exact bytes. Only partial changes are rebuilt from text."""

    def __init__(
        self, workspace: Workspace, base: Files, head: Files, unknown: Collection[str] = ()
    ) -> None:
        """`unknown` lists the paths whose base version cannot be overlaid on the disk."""
        super().__init__(workspace, tree=head)
        self.base, self.head, self.unknown = base, head, unknown
        self.differences: dict[str, Difference] = {}

    def read(self) -> None:
        """Find the hunks. Call this first, off the event loop."""
        self._scan()
        for number, path in enumerate(sorted({*self.base, *self.head})):
            old, new = (
                side[path] if path in side else on_disk(self.root, path)
                for side in (self.base, self.head)
            )
            if _identity(old) != _identity(new):
                hunks = _hunks(path, old, new)
                named = (replace(each, id=f"c{number}.{n}") for n, each in enumerate(hunks))
                self.differences[path] = Difference(old, new, tuple(named))

    @property
    def hunks(self) -> tuple[Hunk, ...]:
        known = (hunk for each in self.differences.values() for hunk in each.hunks)
        return (*known, *(Hunk(f"c-{path}", path) for path in self.unknown))

    def whole(self) -> "TwoTrees":
        return self

    def lines(self, path: str, without: Collection[str] = ()) -> Lines | None:
        if path not in self.differences:
            return super().lines(path)
        content = self._content(path, set(without))
        return load(content.data)[0] if content else None

    def snapshot(self, without: Collection[str] = ()) -> Snapshot:
        left_out = set(without)
        between = {path: self._content(path, left_out) for path in self.differences}
        overlay = {**self.head, **{p: c for p, c in between.items() if c is not UNREAD}}
        snapshot = self._snapshots.take(overlay, self._scan())
        renewed = {
            path: content
            for path, content in between.items()
            if content and content is not UNREAD and path not in snapshot.changes
            if (self.root / path).resolve() == self.root / path
        }
        return replace(snapshot, renewed=renewed)

    def contents(self) -> Iterator[tuple[str, Content | None, Content | None]]:
        """Each changed file that could be read, before and after."""
        for path, each in self.differences.items():
            if each.old is not UNREAD and each.new is not UNREAD:
                yield path, each.old, each.new

    @property
    def unread(self) -> list[str]:
        """The changed files that `contents` leaves out."""
        return sorted(self.differences.keys() - {path for path, _, _ in self.contents()})

    def _content(self, path: str, without: set[str]) -> Content | None:
        each = self.differences[path]
        kept = [hunk for hunk in each.hunks if hunk.id not in without]
        if len(kept) in (0, len(each.hunks)):
            return each.new if kept else each.old
        assert each.new is not None
        text = "".join(applied(_lines(path, each.old), kept) or ())
        return each.new._replace(data=decode(each.new.data, path)[1].encode_anyhow(text))


def on_disk(root: Path, path: str) -> Content | None:
    file = root / path
    if file.is_symlink():
        return UNREAD
    try:
        data = None if file.is_dir() else read_bytes(file, path)
    except UnreadableError:
        return UNREAD
    return None if data is None else Content(data, mode_of(file))


def _identity(content: Content | None) -> tuple[bytes, bool] | None:
    """The bytes and the executable bit, which is the only mode bit that git tracks."""
    return (content.data, content.executable) if content else None


def _lines(path: str, content: Content | None) -> Lines | None:
    with suppress(UnreadableError):
        return split_lines(decode(content.data, path)[0]) if content else None
    return None


def _hunks(path: str, old: Content | None, new: Content | None) -> tuple[Hunk, ...]:
    before, after = _lines(path, old), _lines(path, new)
    is_text = (before is None, after is None) == (old is None, new is None)
    if is_text and (before is None or after is None or unified(before) != unified(after)):
        return Draft().write(path, before, after).hunks
    # The file is binary, or has changed only in its mode, its encoding or its line endings.
    kind = Kind.CREATE if old is None else Kind.DELETE if new is None else Kind.EDIT
    return (Hunk("", path, kind, old=_described(old), new=_described(new)),)


def _described(content: Content | None) -> Lines:
    if content is None:
        return ()
    digest = hashlib.sha256(content.data).hexdigest()[:12]
    return (f"<{len(content.data):,} bytes, mode {content.mode:o}, {digest}>\n",)
