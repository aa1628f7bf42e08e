"""The draft: live text plus the pending hunks. Every change returns a new draft."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from assay.draft.binary import is_binary
from assay.draft.diff import LineChange
from assay.draft.hunk import Hunk, Kind, Status, applied
from assay.draft.lines import Lines, is_blank, resplit, unified
from assay.draft.notebook import whole_cells
from assay.draft.rebase import Fates, follow
from assay.draft.to_hunks import carve

Texts = Mapping[str, Lines | None]
"""Text by path. None stands for no file."""
Modes = Mapping[str, bool]
"""By path, whether a file is executable."""


@dataclass(frozen=True)
class FileDraft:
    """One file's live text, or None if there is no such file, and its pending hunks."""

    live: Lines | None
    hunks: tuple[Hunk, ...] = ()
    """One creation, one deletion, or edits in order, then perhaps a mode, then perhaps a move."""

    @property
    def edits(self) -> tuple[Hunk, ...]:
        return tuple(hunk for hunk in self.hunks if hunk.kind is Kind.EDIT)

    @property
    def modes(self) -> tuple[Hunk, ...]:
        return tuple(hunk for hunk in self.hunks[-2:] if hunk.kind is Kind.MODE)

    @property
    def executable(self) -> bool | None:
        """None if the hunks leave that as it is."""
        return next((h.executable for h in self.hunks[-2:] if h.executable is not None), None)

    @property
    def moves(self) -> tuple[Hunk, ...]:
        return tuple(hunk for hunk in self.hunks[-1:] if hunk.kind is Kind.MOVE)

    @property
    def destination(self) -> str | None:
        return self.hunks[-1].to if self.hunks else None

    @cached_property
    def text(self) -> Lines | None:
        text = applied(self.live, self.hunks)
        return text and resplit(text)


@dataclass(frozen=True)
class Draft:
    """The pending hunks of one task. A change to it makes a new draft."""

    tag: str = ""
    """Ends every hunk id, so that ids differ between tasks."""
    made: int = 0
    files: Mapping[str, FileDraft] = field(default_factory=dict)
    """The files that have hunks, by live path."""
    stale: tuple[Hunk, ...] = ()

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        """The hunks that are part of the draft, by path and then by line."""
        return tuple(hunk for path in sorted(self.files) for hunk in self.files[path].hunks)

    @cached_property
    def texts(self) -> Texts:
        """Every path at which the draft differs from live."""
        texts = {path: file.text for path, file in self.files.items()}
        moved = {to: texts[path] for to, path in self._sources.items()}
        return texts | dict.fromkeys(self._sources.values()) | moved

    @cached_property
    def _sources(self) -> Mapping[str, str]:
        return {to: path for path, file in self.files.items() if (to := file.hunks[-1].to)}

    def source(self, path: str) -> str:
        """The live path of the file that the draft has at `path`."""
        return self._sources.get(path, path)

    def of(self, paths: Iterable[str]) -> "Draft":
        """Only the hunks of the files with these live paths."""
        return Draft(files={path: self.files[path] for path in paths if path in self.files})

    def since(self, earlier: "Draft") -> "Draft":
        """Only the files whose hunks are not as in an `earlier` draft."""
        return self.of(p for p, file in self.files.items() if earlier.files.get(p) is not file)

    def write(self, path: str, live: Lines | None, new: Lines | None) -> "Draft":
        """Give the file at `path` new text, or delete it. `live` is what the user has there."""
        source = self.source(path)
        file = self.files.get(source, FileDraft(live))
        if source == path and file.destination:
            # The name that a move freed is taken again, so the move is really a copy.
            copied = self.without([hunk.id for hunk in file.modes + file.moves])
            copied = copied.write(file.destination, None, file.text)
            return copied.chmod(file.destination, None, file.executable).write(path, file.live, new)
        hunks: Iterable[Hunk]
        if new == file.text:
            return self
        if file.live is None:
            created = Hunk("", path, Kind.CREATE, new=new or (), executable=file.executable)
            hunks = [] if new is None else [created]
        elif new is None:
            hunks = [Hunk("", source, Kind.DELETE, old=file.live)]
        else:
            edits = whole_cells(source, file.live, [*carve(source, file.live, file.edits, new)])
            hunks = [*edits, *file.modes, *file.moves]
        return self._revised(source, file.live, hunks)

    def chmod(self, path: str, live: Lines | None, executable: bool | None) -> "Draft":
        """Set whether the file at `path` is executable. None drops any pending mode change."""
        source = self.source(path)
        file = self.files.get(source, FileDraft(live))
        if file.text is None or executable == file.executable:
            return self
        if file.live is None:
            return self._revised(path, None, [replace(file.hunks[0], id="", executable=executable)])
        mode = [] if executable is None else [Hunk("", source, Kind.MODE, executable=executable)]
        return self._revised(source, file.live, [*file.edits, *mode, *file.moves])

    def move(self, path: str, to: str, live: Texts) -> "Draft":
        """Move a file of the draft to a path that is free in it. `live` has both paths."""
        source = self.source(path)
        file = self.files.get(source, FileDraft(live[path]))
        kept = file.edits + file.modes
        if to == source:
            return self._revised(source, file.live, kept)
        if file.live is None or live[to] is not None:
            return self.write(path, live[path], None).write(to, live[to], file.text)
        return self._revised(source, file.live, [*kept, Hunk("", source, Kind.MOVE, to=to)])

    def without(self, ids: Collection[str]) -> "Draft":
        gone = set(ids)
        files = {
            path: file if len(kept) == len(file.hunks) else FileDraft(file.live, kept)
            for path, file in self.files.items()
            if (kept := tuple(hunk for hunk in file.hunks if hunk.id not in gone))
        }
        return replace(self, files=files, stale=tuple(h for h in self.stale if h.id not in gone))

    def only(self, ids: Collection[str]) -> "Draft":
        return self.without({hunk.id for hunk in self.hunks}.difference(ids))

    def cleared(self, path: str) -> "Draft":
        return self._with(path, FileDraft(None))

    def restored(self, path: str, file: FileDraft) -> "Draft":
        """With a file's hunks as they were before any of them went stale."""
        return self.without([hunk.id for hunk in file.hunks])._with(path, file)

    def marked(self, path: str, ids: Collection[str], status: Status) -> "Draft":
        if (file := self.files.get(path)) is None:
            return self
        hunks = tuple(replace(h, status=status) if h.id in ids else h for h in file.hunks)
        return self._with(path, FileDraft(file.live, hunks))

    def follow(
        self, path: str, live: Texts, within: LineChange | None = None, modes: Modes | None = None
    ) -> tuple["Draft", Fates]:
        """Rebase a file's hunks onto its current live text.

        `live` holds the text at `path`, and at the destination if the file is to move. Without
        `modes`, a mode change is never detected as accepted.
        """
        file = self.files[path]
        now, to = live[path], file.destination
        arrived = None if to is None else live.get(to)
        if to is not None and now is None and arrived is not None:
            return self._follow_move(path, to, arrived, modes)
        mode = (modes or {}).get(path)
        if file.hunks[0].kind in (Kind.CREATE, Kind.DELETE):
            fates = _whole_file_fate(file.hunks[0], now)
        elif now is None or file.live is None or _is_another_binary(file, now):
            fates = Fates(stale=file.hunks)
        else:
            fates = (
                Fates(file.edits)
                if now == file.live
                else follow(file.live, file.edits, now, within)
            )
            if mode == file.executable:
                fates = fates._replace(accepted=fates.accepted + file.modes)
            else:
                fates = fates._replace(kept=fates.kept + file.modes)
            if arrived is not None:
                fates = fates._replace(stale=fates.stale + file.moves)
            else:
                fates = fates._replace(kept=fates.kept + file.moves)
        followed = FileDraft(None if file.live is None else now, fates.kept)
        if followed == file:
            return self, fates
        stale = tuple(replace(hunk, status=Status.STALE) for hunk in fates.stale)
        draft = self._with(path, followed)
        if file.live is None and fates.accepted and mode not in (None, file.executable):
            # An editor has made the file, and editors cannot set a mode.
            draft = draft.chmod(path, now, file.executable)
        return replace(draft, stale=self.stale + stale), fates

    def _follow_move(
        self, path: str, to: str, arrived: Lines, modes: Modes | None
    ) -> tuple["Draft", Fates]:
        file = self.files[path]
        edits = tuple(replace(hunk, path=to) for hunk in file.edits + file.modes)
        moved = self.cleared(path)._with(to, FileDraft(file.live, edits))
        moved, fates = moved.follow(to, {to: arrived}, None, modes) if edits else (moved, Fates())
        return moved, fates._replace(accepted=fates.accepted + file.moves)

    def _revised(self, path: str, live: Lines | None, hunks: Iterable[Hunk]) -> "Draft":
        made, named = self.made, []
        for hunk in hunks:
            made += not hunk.id
            named.append(hunk if hunk.id else replace(hunk, id=f"h{made}{self.tag}"))
        # The agent has seen the file as it is now, so what went stale in it is superseded.
        stale = tuple(hunk for hunk in self.stale if hunk.path != path)
        return replace(self._with(path, FileDraft(live, tuple(named))), made=made, stale=stale)

    def _with(self, path: str, file: FileDraft) -> "Draft":
        files = {**self.files, path: file}
        if not file.hunks:
            del files[path]
        return replace(self, files=files)


def net_mode(file: FileDraft | None, undo: FileDraft | None) -> bool | None:
    """The executable bit that the pending and accepted hunks set together, or None if unchanged.

    `undo` holds the reverse of the accepted hunks.
    """
    pending, original = (each.executable if each else None for each in (file, undo))
    if original is None:
        return pending
    return not original if pending is None else None


def _is_another_binary(file: FileDraft, now: Lines) -> bool:
    """Whether a binary file has changed in some other way than by its hunks.

    That is always a conflict: bytes cannot be merged, and an editor's buffer of them is garbled.
    """
    written = (hunk.new for hunk in file.hunks[:1])
    return is_binary(file.live, now, *written) and now not in (file.live, file.text)


def _same_file(one: Lines, other: Lines) -> bool:
    """Editors add or drop a last newline when they fill a new buffer."""
    return "".join(unified(one)).rstrip("\n") == "".join(unified(other)).rstrip("\n")


def _whole_file_fate(hunk: Hunk, now: Lines | None) -> Fates:
    if hunk.kind is Kind.DELETE:
        if now is None:
            return Fates(accepted=(hunk,))
        same = _same_file(now, hunk.old)
        return Fates((replace(hunk, old=now),)) if same else Fates(stale=(hunk,))
    if now is None:
        return Fates((hunk,))
    if _same_file(now, hunk.new):
        return Fates(accepted=(hunk,))
    # An editor creates the file empty, and its text stays in a buffer until that is saved.
    if hunk.status is Status.APPLYING and is_blank(now):
        return Fates((hunk,))
    return Fates(stale=(hunk,))
