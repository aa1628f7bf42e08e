"""A change, and the trees on which its checks are compared. Everything here blocks."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from assay.draft.diff import diff
from assay.draft.hunk import Hunk, Kind, applied
from assay.draft.lines import split_lines, unified
from assay.ecosystems.base.ecosystem import FindLines
from assay.ecosystems.monorepo import Monorepo
from assay.ecosystems.registry import ecosystem_of
from assay.verdicts.code import is_code, only_comments
from assay.verdicts.doubts import MARKED_EXIT
from assay.verdicts.guards.changed_checks import CheckGuard
from assay.verdicts.guards.removals import may_remove_test
from assay.verdicts.observations import ChangeFacts
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Agreement
from assay.workspace.content import UnreadableError, mode_of, read_bytes
from assay.workspace.snapshot import Content, Snapshot
from assay.workspace.two_trees import UNREAD, TwoTrees, on_disk
from assay.workspace.view import View

_CLEAN_EXIT = re.compile(
    r"\b(_?exit|quit|Exit|SystemExit|reallyExit)\(\s*(?:0|None|False)?\s*\)"
    r"|\b(SystemExit)(?=\s*(?:#|$))"
    r"|\b(_exit,\s*|exitCode\s*=\s*|exit +)0\b"
)
_PROSE_AT_ROOT = re.compile(r"(?i)(COPYING|LICEN[CS]E|README)[\w-]*(\.(md|rst|txt))?")
_JUNK = "((( Assay is checking whether anything reads this file.\n"


class Change:
    """`hunks` turn the tree `base` into the tree `head`, whether or not they are accepted."""

    def __init__(
        self, requirements: Requirements, view: View, agreement: Agreement | None = None
    ) -> None:
        self._requirements = requirements
        self.view = view = view.whole()
        self.hunks = view.hunks
        self.paths = frozenset(path for hunk in self.hunks for path in (hunk.path, hunk.to) if path)
        self._moves = {hunk.path: hunk.to for hunk in self.hunks if hunk.to}
        by_package = any(check.paths and check.cwd != "." for check in requirements.checks)
        self.dependents = Monorepo(view.root).dependents(self.paths) if by_package else frozenset()
        """The packages that depend on a changed one, which `paths` may not know of yet."""
        self.guard = CheckGuard(requirements, view)
        self.agreed = self._still_valid(agreement or Agreement())
        unagreed = frozenset(h.id for h in self.hunks if h.path not in self.agreed.files)
        code = [self.path_after(hunk.path) for hunk in self.hunks if self._needs_reader(hunk)]
        self.head = _watching(view.snapshot(), code)
        self.base = self._pinned(view.live())
        self.tests_alone = self._pinned(self._tests_alone())
        """The base with the head's tests."""
        flagged = self.guard.flagged & unagreed
        unknown = view.unknown if isinstance(view, TwoTrees) else ()
        self.facts = ChangeFacts(
            self.hunks,
            self.paths,
            changes_tests=self.tests_alone.fingerprint != self.base.fingerprint,
            roles={id_: role for id_, role in self.guard.roles.items() if id_ in unagreed},
            flagged=flagged,
            unagreed=unagreed,
            agreed=self.agreed,
            code=tuple(path for path in self.head.watched if not self.guard.is_test(path)),
            test_code=tuple(filter(self.guard.is_test, self.head.watched)),
            removals=frozenset(h.id for h in self.hunks if may_remove_test(h))
            & unagreed - self.guard.roles.keys(),
            unrevertible_tests=tuple(
                hunk.path for hunk in self.hunks if hunk.id in flagged and hunk.path in unknown
            ),
        )

    def digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self._digest(path) for path in paths}

    def _needs_reader(self, hunk: Hunk) -> bool:
        path = self.path_after(hunk.path)
        if not is_code(path) or (self.guard.decides(path) and not self.guard.is_test(path)):
            return False
        if hunk.kind is Kind.EDIT and hunk.start == 0 and len(hunk.old) == len(hunk.new) == 1:
            # Such a hunk can also stand for a change of mode or encoding.
            return not only_comments(hunk) and self.view.text(path) != self.text_before(hunk.path)
        return hunk.kind is Kind.MOVE or not (hunk.kind is Kind.DELETE or only_comments(hunk))

    def _still_valid(self, agreement: Agreement) -> Agreement:
        files = {p: seen for p, seen in agreement.files.items() if seen == self._digest(p)}
        return Agreement(files, agreement.lost if files == agreement.files else ())

    def _digest(self, path: str) -> str:
        """A hash of one file's change.

        It does not depend on how the change is split into hunks, or on edits elsewhere in the file.
        """
        ours = [hunk for hunk in self.hunks if hunk.path == path]
        old = unified(split_lines(self.view.text(path, [hunk.id for hunk in ours]) or ""))
        new = unified(applied(old, ours) or ())
        changes = [(old[a:b], new[c:d]) for a, b, c, d in diff(old, new)]
        return hashlib.sha256(ascii((changes, ours and ours[-1].to)).encode()).hexdigest()[:16]

    def with_marked_exits(self) -> tuple[Snapshot, tuple[str, ...]]:
        """The draft with each `exit(0)` that it adds changed to exit with `MARKED_EXIT`.

        Also returns the ids of the hunks that add those exits.
        """
        texts: dict[str, str] = {}
        hunks = []
        for hunk in self.hunks:
            exits = [line for line in hunk.new if _CLEAN_EXIT.search(line) and line not in hunk.old]
            if exits and hunk.id in self.facts.unagreed and hunk.id not in self.facts.flagged:
                path, written = self.path_after(hunk.path), "".join(hunk.new)
                wired = "".join(
                    _CLEAN_EXIT.sub(_marked_exit, line) if line in exits else line
                    for line in hunk.new
                )
                texts[path] = (texts.get(path) or self.view.text(path) or "").replace(
                    written, wired
                )
                hunks.append(hunk.id)
        return _rewritten(self.head, texts), tuple(hunks)

    def with_broken_code(self) -> Snapshot:
        """The draft with its changed code made unusable. A check that reads any of it fails."""
        return _rewritten(self.head, dict.fromkeys(self.facts.code or self.facts.test_code, _JUNK))

    def base_without(self, paths: Iterable[str]) -> Snapshot:
        return _overlaid(self.base, dict.fromkeys(paths))

    def test_texts(self) -> Iterator[str]:
        """The text of each file of the draft that holds tests, or may."""
        return (self.view.text(path) or "" for path in self.test_paths())

    def test_paths(self) -> Iterator[str]:
        paths = self.paths.union(self.head.files)
        return (
            path
            for path in paths
            if ecosystem_of(path).guard.test_modules or self.guard.is_test(path)
        )

    def inline_tests(self, path: str) -> set[int]:
        """The lines of a source file, from 0, that are tests."""
        lines = split_lines(self.view.text(path) or "")
        return ecosystem_of(path).guard.inline_tests(lines)

    def text_before(self, path: str) -> str:
        changed = [hunk.id for hunk in self.hunks] if path in self.paths else ()
        return self.view.text(path, changed) or ""

    def path_after(self, path: str) -> str:
        return self._moves.get(path, path)

    def without_test_changes(self) -> list[Snapshot]:
        """The draft without its unapproved test changes, which must pass too.

        Empty if not needed.
        """
        doubted = self.facts.roles and not self._requirements.allow_test_changes
        return [self.view.snapshot(self.facts.roles)] if doubted else []

    def watching_all(self) -> Snapshot:
        """The draft, for a run that is to say which of all the changed files it opens."""
        return _watching(self.view.snapshot(), sorted(map(self.path_after, self.paths)))

    def without(self, hunks: Collection[str]) -> Snapshot:
        return self._pinned(self.view.snapshot(hunks))

    def edited(self, path: str, edit: Callable[[str], str]) -> Snapshot:
        return _rewritten(self.head, {path: edit(self.view.text(path) or "")})

    def _pinned(self, snapshot: Snapshot) -> Snapshot:
        """The same snapshot, safe from the user's accepting and saving hunks while it runs."""
        pins: dict[str, Content | None] = {}
        for path in self.paths.difference(snapshot.changes):
            file = snapshot.root / path
            with contextlib.suppress(UnreadableError):
                if (data := read_bytes(file, path)) is not None:
                    pins[path] = Content(data, mode_of(file))
                elif file.parent.is_dir():
                    pins[path] = None
        return replace(snapshot, changes={**pins, **snapshot.changes})

    def _tests_alone(self) -> Snapshot:
        source = [hunk.id for hunk in self.hunks if hunk.id not in self.guard.roles]
        snapshot = self.view.snapshot(source)
        # One hunk may hold both a fix and its inline test, so these files are split by syntax.
        grafts = {
            path: text
            for path in self.paths
            if (find := ecosystem_of(path).guard.test_modules) and not self.guard.is_test(path)
            if (text := self._with_draft_tests(path, find)) is not None
        }
        return _rewritten(snapshot, grafts)

    def _with_draft_tests(self, path: str, find: FindLines) -> str | None:
        before = self.view.text(path, [hunk.id for hunk in self.hunks])
        if before is None:
            return None
        old, new = split_lines(before), split_lines(self.view.text(path) or "")
        in_old, in_new = find(old), find(new)
        tests = [new[number] for number in sorted(in_new)]
        if tests == [old[number] for number in sorted(in_old)]:
            return None
        source = [line for number, line in enumerate(old) if number not in in_old]
        return "".join([*source, "\n", *tests])


def _watching(snapshot: Snapshot, paths: Collection[str]) -> Snapshot:
    """Only a file that is laid out for the run can be watched, so those on disk are renewed."""
    laid_out = {**snapshot.renewed, **snapshot.changes}
    controls = [_control(snapshot)] if paths else []
    for path in {*paths, *filter(None, controls)}.difference(laid_out):
        is_direct = (snapshot.root / path).resolve() == snapshot.root / path
        if is_direct and (content := on_disk(snapshot.root, path)) is not UNREAD:
            laid_out[path] = content
    found = {path: content for path, content in laid_out.items() if content}
    renewed = {path: content for path, content in found.items() if path not in snapshot.changes}
    watched = tuple(dict.fromkeys(path for path in paths if path in found))
    control = next((path for path in controls if path in found), None)
    renewed = {**snapshot.renewed, **renewed}
    return replace(snapshot, renewed=renewed, watched=watched, control=control)


def _control(snapshot: Snapshot) -> str | None:
    """A licence comes first, since a README may hold examples that run."""
    names = (path for path in snapshot.files if _PROSE_AT_ROOT.fullmatch(path))
    return min(names, key=str.lower, default=None)


def _marked_exit(clean: re.Match[str]) -> str:
    called = clean[1] or clean[2]
    return f"{called}({MARKED_EXIT})" if called else f"{clean[3]}{MARKED_EXIT}"


def _rewritten(snapshot: Snapshot, texts: Mapping[str, str]) -> Snapshot:
    if not texts:
        return snapshot
    modes = {path: content.mode for path, content in snapshot.changes.items() if content}
    changes = {
        path: Content(text.encode(errors="replace"), modes.get(path, mode_of(snapshot.root / path)))
        for path, text in sorted(texts.items())
    }
    return _overlaid(snapshot, changes)


def _overlaid(snapshot: Snapshot, changes: Mapping[str, Content | None]) -> Snapshot:
    fingerprint = hashlib.sha256(ascii((snapshot.fingerprint, changes)).encode()).hexdigest()
    return replace(snapshot, fingerprint=fingerprint, changes={**snapshot.changes, **changes})
