"""A draft frozen at one moment, from which checks take their snapshots."""

import copy
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from assay.draft.accepted import whole_change
from assay.draft.binary import is_binary
from assay.draft.draft import Draft, Modes, Texts
from assay.draft.hunk import Hunk
from assay.draft.lines import Lines, ending, unified, with_ending
from assay.workspace.code_pages import as_editor_read
from assay.workspace.content import Form, UnreadableError, load, mode_of, read_bytes
from assay.workspace.installed import Installed
from assay.workspace.live import Workspace, load_saved
from assay.workspace.snapshot import Content, Snapshot


class View:
    """Make it on the event loop. Its methods block, and are safe to call from other threads."""

    def __init__(
        self,
        workspace: Workspace,
        draft: Draft | None = None,
        undo: Draft | None = None,
        forms: Mapping[str, Form] | None = None,
        tree: Mapping[str, Content | None] | None = None,
        installed: Installed | None = None,
    ) -> None:
        """If `tree` is given, it is overlaid on the disk in place of the editor's buffers."""
        self._forms = dict(forms or {})
        self.root = workspace.root
        self._snapshots = workspace.snapshots
        self._tree = tree or {}
        self._installed = installed
        self._buffers: Texts = workspace.buffers() if tree is None else {}
        self._base = self._buffers
        self._base_modes: Modes = {}
        self._draft = draft or Draft()
        self._undo = undo or Draft()
        self._lock = threading.Lock()
        self._scanned: dict[str, str] | None = None

    @property
    def hunks(self) -> tuple[Hunk, ...]:
        return self._draft.hunks

    def whole(self) -> "View":
        """The same draft with the accepted changes as hunks again, on the text they replaced."""
        self._scan()
        whole, draft = copy.copy(self), whole_change(self._draft, self._undo)
        whole._base, whole._draft, whole._undo = {**self._base, **self._undo.texts}, draft, Draft()
        whole._base_modes = {**self._base_modes, **_modes(self._undo)}
        return whole

    def text(self, path: str, without: Collection[str] = ()) -> str | None:
        """A file's text less the hunks in `without`, or None if there is no such text file."""
        lines = self.lines(path, without)
        return None if lines is None or is_binary(lines) else "".join(lines)

    def lines(self, path: str, without: Collection[str] = ()) -> Lines | None:
        """As `text`, and for a binary file too."""
        texts = self._draft.of([path, self._draft.source(path)]).without(without).texts
        try:
            if path in texts:
                return texts[path]
            return self._base[path] if path in self._base else self._saved(path)
        except UnreadableError:
            return None

    def snapshot(self, without: Collection[str] = ()) -> Snapshot:
        """The draft, less the hunks whose ids are in `without`."""
        snapshot, installed = self._files(without), self._installed
        if installed is None:
            return snapshot
        # Packages come and go with the changes that asked for them.
        hunks = (hunk for hunk in self.hunks if hunk.id not in without)
        kept = {path for h in hunks for path in (h.path, h.to) if path}.union(self._undo.files)
        if (without and not kept) or not kept.issuperset(installed.manifests):
            return snapshot
        fingerprint = f"{snapshot.fingerprint}+{installed.name}"
        return replace(snapshot, fingerprint=fingerprint, installed=installed)

    def _files(self, without: Collection[str]) -> Snapshot:
        overlay = dict(self._tree)
        draft = self._draft.without(without)
        modes = {**self._base_modes, **_modes(draft)}
        for path, lines in {**self._base, **draft.texts}.items():
            source = draft.source(path)
            form, mode = self._forms.get(source, Form()), modes.get(source)
            try:
                if self._is_garbled(path, lines):
                    continue
                if path not in self._tree or lines != self._saved(path) or mode is not None:
                    overlay[path] = (
                        None if lines is None else as_saved(self.root, source, lines, form, mode)
                    )
            except UnreadableError:
                # A huge file that is merely open in the editor stays as it is on disk.
                if path in self._draft.texts and lines is not None:
                    overlay[path] = Content("".join(lines).encode("utf-8", "replace"))
        return self._snapshots.take(overlay, self._scan())

    def overlays(self, path: str) -> bool:
        """Whether the file comes from a tree such as a commit's, in place of the user's own."""
        return path in self._tree

    def live(self) -> Snapshot:
        """The user's files, with none of the pending hunks and only their own packages."""
        snapshot = self.snapshot([hunk.id for hunk in self.hunks])
        return replace(snapshot, fingerprint=snapshot.fingerprint.partition("+")[0], installed=None)

    def disk_is_unchanged(self, but: Collection[str] = (), *, thorough: bool = False) -> bool:
        """Whether no other file has been written since this view's first snapshot."""
        if thorough:
            self._snapshots.scanner.confirm()
        then, now = self._scan(), self._snapshots.scan()
        return then == now or all(path in but for path, _ in then.items() ^ now.items())

    def written_since(
        self, earlier: "View", tree: Callable[["View"], Snapshot] = snapshot
    ) -> set[str]:
        """The files that a command on the `earlier` view read from disk, and that changed there."""
        then, now = earlier._scan(), self._scan()
        if then == now:
            return set()
        written = {path for path, _ in then.items() ^ now.items()}
        return written - tree(earlier).changes.keys()

    def _is_garbled(self, path: str, lines: Lines | None) -> bool:
        """Whether `lines` are only what an editor shows of a binary file."""
        is_buffer = lines is not None and lines is self._buffers.get(path)
        return is_buffer and is_binary(self._saved(path))

    def _saved(self, path: str) -> Lines | None:
        if path not in self._tree:
            return load_saved(self.root, path)
        content = self._tree[path]
        return None if content is None else load(content.data)[0]

    def _scan(self) -> Mapping[str, str]:
        with self._lock:
            if self._scanned is None:
                self._scanned = self._snapshots.scan()
            return self._scanned


def _modes(draft: Draft) -> Modes:
    files = draft.files.items()
    return {path: file.executable for path, file in files if file.executable is not None}


def as_saved(
    root: Path, path: str, lines: Lines, form: Form, executable: bool | None = None
) -> Content:
    """What saving `lines` at `path` would give. `form` serves if no file is there."""
    data = read_bytes(root / path, path)
    if data is not None:
        saved, encoding = load(data, form)
        if encoding.is_legacy:
            saved, encoding = as_editor_read(data, lines, encoding) or (saved, encoding)
        form = Form(encoding, mode_of(root / path))
        # Some editors send LF whatever the file has, and put its own endings back when they save.
        if saved != unified(saved) and lines == unified(lines):
            endings = {ending(line) for line in saved} - {""}
            if lines == unified(saved):
                lines = saved
            elif len(endings) == 1:
                lines = with_ending(lines, endings.pop())
    return Content(form.encoding.encode_anyhow("".join(lines)), form.made(executable).mode)
