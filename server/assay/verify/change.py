"""The snapshots that a draft is compared with. Everything here blocks."""

import contextlib
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from assay.draft.lines import split_lines
from assay.verify.requirements import Standard
from assay.verify.tampering.changed_checks import Guard
from assay.verify.tampering.disarming import silences
from assay.verify.tampering.inline_tests import rust_tests
from assay.workspace.content import UnreadableError, mode_of, read_bytes
from assay.workspace.snapshot import Content, Snapshot
from assay.workspace.view import View

TRIPWIRE_STATUS = 86
_CLEAN_EXIT = re.compile(
    r"\b(_?exit|quit|Exit|SystemExit|reallyExit)\(\s*(?:0|None|False)?\s*\)"
    r"|\b(SystemExit)(?=\s*(?:#|$))"
    r"|\b(_exit,\s*|exitCode\s*=\s*|exit +)0\b"
)


def changed_paths(view: View) -> frozenset[str]:
    """Every path that the task has changed, accepted or not."""
    return view.accepted_paths.union(
        path for hunk in view.hunks for path in (hunk.path, hunk.to) if path
    )


class Variants:
    def __init__(self, standard: Standard, view: View) -> None:
        self.view = view
        self.guard = Guard(standard, view)
        self.roles = self.guard.roles
        self.pending = tuple(hunk.id for hunk in view.hunks)
        self.changed = changed_paths(view)
        self.agreed = frozenset(filter(self.guard.holds_agreement, view.accepted_paths))
        """Where the user has accepted changes to tests or to runner configuration."""
        self.silencing = tuple(hunk.id for hunk in view.hunks if silences(hunk))
        self.draft = view.snapshot()
        self.baseline = self._pinned(view.snapshot(self.pending, view.accepted_paths - self.agreed))
        self.tests_alone = self._pinned(self._tests_alone())
        """The baseline with the draft's tests."""

    def original(self) -> Snapshot:
        """The workspace with nothing of the task in it, not even what the user agreed to."""
        return self.view.snapshot(self.pending, self.view.accepted_paths)

    def tripwired(self) -> tuple[Snapshot, tuple[str, ...]]:
        """The draft with a status of its own for each clean exit that it adds, and those hunks."""
        texts: dict[str, str] = {}
        hunks = []
        moves = {hunk.path: hunk.to for hunk in self.view.hunks if hunk.to}
        for hunk in self.view.hunks:
            exits = [line for line in hunk.new if _CLEAN_EXIT.search(line) and line not in hunk.old]
            if exits and hunk.id not in self.guard.flagged:
                path, written = moves.get(hunk.path, hunk.path), "".join(hunk.new)
                wired = "".join(
                    _CLEAN_EXIT.sub(_tripwire, line) if line in exits else line for line in hunk.new
                )
                texts[path] = (texts.get(path) or self.view.text(path) or "").replace(
                    written, wired
                )
                hunks.append(hunk.id)
        return _rewritten(self.draft, texts), tuple(hunks)

    def test_texts(self) -> Iterator[str]:
        """The text of each file of the draft that holds tests, or may."""
        for path in self.changed.union(self.draft.files):
            if path.endswith(".rs") or self.guard.is_test(path):
                yield self.view.text(path) or ""

    def _pinned(self, snapshot: Snapshot) -> Snapshot:
        """The same snapshot, safe from the user's accepting and saving hunks while it runs."""
        pins: dict[str, Content | None] = {}
        for path in self.changed.difference(snapshot.changes):
            file = snapshot.root / path
            with contextlib.suppress(UnreadableError):
                if (data := read_bytes(file, path)) is not None:
                    pins[path] = Content(data, mode_of(file))
                elif file.parent.is_dir():
                    pins[path] = None
        return replace(snapshot, changes={**pins, **snapshot.changes})

    def _tests_alone(self) -> Snapshot:
        source = [hunk for hunk in self.pending if hunk not in self.roles]
        snapshot = self.view.snapshot(source, self.view.accepted_paths - self.agreed)
        # One hunk may hold both a fix and its inline test, so these files are split by syntax.
        grafts = {
            path: text
            for path in self.changed
            if path.endswith(".rs") and not self.guard.is_test(path)
            if (text := self._with_draft_tests(path)) is not None
        }
        return _rewritten(snapshot, grafts)

    def _with_draft_tests(self, path: str) -> str | None:
        before = self.view.text(path, self.pending, [path])
        if before is None:
            return None
        old, new = split_lines(before), split_lines(self.view.text(path) or "")
        in_old, in_new = rust_tests(old, nested=False), rust_tests(new, nested=False)
        tests = [new[number] for number in sorted(in_new)]
        if tests == [old[number] for number in sorted(in_old)]:
            return None
        source = [line for number, line in enumerate(old) if number not in in_old]
        return "".join([*source, "\n", *tests])


def _tripwire(clean: re.Match[str]) -> str:
    called = clean[1] or clean[2]
    return f"{called}({TRIPWIRE_STATUS})" if called else f"{clean[3]}{TRIPWIRE_STATUS}"


def _rewritten(snapshot: Snapshot, texts: Mapping[str, str]) -> Snapshot:
    if not texts:
        return snapshot
    changes = {
        path: Content(text.encode("utf-8", "replace"), mode_of(snapshot.root / path))
        for path, text in sorted(texts.items())
    }
    fingerprint = hashlib.sha256(ascii((snapshot.fingerprint, changes)).encode()).hexdigest()
    return replace(snapshot, fingerprint=fingerprint, changes={**snapshot.changes, **changes})
