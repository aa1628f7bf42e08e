"""What one check's coverage says of a change's hunks. It runs nothing, and it blocks."""

import re
from collections.abc import Iterable, Sequence

from assay.draft.hunk import Hunk, Kind, placed
from assay.draft.lines import split_lines
from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.sandbox.reads import Reads
from assay.verdicts.change import Change
from assay.verdicts.code import DECLARATIONS, is_comment
from assay.verdicts.coverage.kept_results import KeptResults
from assay.verdicts.flaky.related import defined
from assay.verdicts.runs import Run

_NEARLY_ALL = 0.75
_WORD = re.compile(r"[a-z_]\w*")
_ASSIGNS = re.compile(r"\s*(?:(?:export|const|let|var) )*(\w+)\s*(?::[^=]+)?=(?![=>])")
_KEYWORDS = frozenset({"import", "from", "as", "const", "let", "var", "export", "require", "self"})
_NOT_A_STATEMENT = re.compile(r"[\W_]*(?:else|finally)?[\W_]*")


class Reach:
    def __init__(self, change: Change, run: Run | None, own: Run | None) -> None:
        """`run` is the traced run, if there is one. The verdict's `own` may have left a report."""
        self._change = change
        self._coverage = (run and run.coverage) or Coverage()
        self._reported = (own and own.coverage) or Coverage()
        self._traced, self._own = run, own
        self.took = run.result.seconds if run else 0
        self.only_lints = own is not None and own.only_lints
        self.seconds = self._coverage.seconds
        """What each test takes, where that is known."""
        self.start_up = max(self.took - sum(self.seconds.values()), 0) if self.seconds else 0
        """The seconds that a run takes besides its tests, such as for a build."""
        self.builds_each_package = self._coverage.builds_each_package
        self._rows = {
            hunk.id: range(line, line + len(hunk.new)) for hunk, line in placed(change.hunks)
        }
        self._texts = {
            path: split_lines(change.view.text(path) or "") for path in change.facts.code
        }
        self._inline_tests = {path: change.inline_tests(path) for path in self._texts}
        self._paths = {path: change.path_after(path) for path in change.paths}
        self._without_effect: dict[str, set[int]] = {}
        self._shared: dict[str, list[str]] = {}
        self._words: dict[str, list[set[str]]] = {}
        self._names: dict[str, set[str]] = {}
        self._reaching: dict[str, set[str]] = {}
        self._kept = KeptResults(change, self._coverage)
        self._unseen_users: dict[str, set[str] | None] = {}

    def uncovered(self, hunk: Hunk) -> set[int] | None:
        """The hunk's lines of code that this check does not run. None if that is not known."""
        path = self._path(hunk)
        if path not in self._texts or path.endswith(DECLARATIONS) or hunk.kind is Kind.MOVE:
            return None
        text, tests = self._texts[path], self._inline_tests[path]
        code = [
            row
            for row in self._rows[hunk.id]
            if row <= len(text) and row - 1 not in tests and _holds_code(path, text[row - 1])
        ]
        for coverage in (self._coverage, self._reported):
            if path in coverage.unsure:
                return None
            if path in coverage.lines:
                lines = coverage.lines[path]
                return {row for row in code if row in lines and not lines[row]}
        if not (
            self._is_unread(hunk, by_tests=True) and path.endswith(tuple(self._coverage.suffixes))
        ):
            return None
        # This loads tree-sitter, and is seldom needed.
        from assay.verdicts.syntax import lines_without_effect

        if path not in self._without_effect:
            self._without_effect[path] = lines_without_effect(
                path, "".join(text), declarations=True
            )
        return set(code) - self._without_effect[path]

    def _is_unread(self, hunk: Hunk, *, by_tests: bool = False) -> bool:
        """Whether the check was seen not to open the hunk's file, or only its tests were."""
        path, coverage = self._path(hunk), self._coverage
        # A tracer may itself open the files of code.
        run = self._own if path in self._change.head.watched else self._traced
        reads = run.reads if run else Reads()
        is_watched = hunk.kind in (Kind.EDIT, Kind.CREATE) and reads.opened and not reads.is_unsure
        was_seen = path in reads.by_tests or path in coverage.lines or path in coverage.unsure
        is_linted = not by_tests and path in reads.opened
        return bool(is_watched) and not (was_seen or is_linted)

    def knows_tests_of(self, hunk: Hunk) -> bool:
        path = self._path(hunk)
        is_sure = path in self._coverage.lines and path not in self._coverage.unsure
        return bool(self.seconds) and (is_sure or bool(self.of_hunk(hunk)))

    def of_line(self, path: str, row: int) -> set[str] | None:
        """The tests that depend on a line, perhaps with `OUTSIDE`. None if that is not known."""
        lines = self._lines(path)
        tests = None if lines is None else lines.get(row)
        if not tests or OUTSIDE in tests:
            return tests
        readers = self._kept.readers(path, [row])
        unseen = self._coverage.unsure.get(path, ())
        return tests.union(unseen, [OUTSIDE] if readers is None else readers)

    def of_hunk(self, hunk: Hunk) -> set[str]:
        """The tests that were seen to run the hunk, or to use what it defines."""
        if hunk.id not in self._reaching:
            found = self.running(hunk)
            if self._is_shared(hunk):
                found |= self._users(self._defines(hunk))
            self._reaching[hunk.id] = found - {OUTSIDE}
        return self._reaching[hunk.id]

    def running(self, hunk: Hunk) -> set[str]:
        """Only those that were seen to run it."""
        lines = self._lines(self._path(hunk)) or {}
        return set().union(*(lines[row] for row in self._traced_rows(hunk))) - {OUTSIDE}

    def _traced_rows(self, hunk: Hunk) -> list[int]:
        path, rows = self._path(hunk), self._rows[hunk.id]
        lines = self._lines(path) or {}
        own = [row for row in rows if row in lines]
        # What was taken out lies between its neighbours.
        if not own or len(hunk.old) > len(hunk.new):
            own += sorted(row for row in lines if row < rows.start)[-1:]
            own += sorted(row for row in lines if row >= rows.stop)[:1]
        return own

    def to_clear(self, hunk: Hunk, others: Sequence[Hunk]) -> set[str] | None:
        """The tests that must pass without `hunk` alone, before one run without all may clear it.

        Taking out `others` too could hide a failure, as when they use a name that `hunk` defines.
        None if only a whole run without this hunk alone can rule that out, or that is as quick.
        """
        if self._traced and self._is_unread(hunk):
            return set()
        if self._lines(self._path(hunk)) is None or hunk.kind is not Kind.EDIT:
            return None
        if (unseen := self._unseen_users_of(hunk)) is None:
            return None
        names = self._defines(hunk) if self._is_shared(hunk) else set()
        tied = [other for other in others if other is not hunk and names & _words(other.new)]
        if any(self._share_values(hunk, other) for other in others if other is not hunk):
            return None
        loaders = [self.loader(each) for each in (hunk, *tied) if not self._is_unread(each)]
        due = self.of_hunk(hunk).union(unseen, filter(None, loaders))
        return None if None in loaders or self._is_nearly_all(due) else due

    def loader(self, hunk: Hunk) -> str | None:
        """The quickest test that is sure to load the hunk's file."""
        tests = set().union(*(self._lines(self._path(hunk)) or {}).values()) - {OUTSIDE}
        return min(tests, key=lambda test: (self.seconds.get(test, 0), test), default=None)

    def _path(self, hunk: Hunk) -> str:
        return self._paths[hunk.path]

    def _lines(self, path: str) -> dict[int, set[str]] | None:
        return self._coverage.lines.get(path)

    def _unseen_users_of(self, hunk: Hunk) -> set[str] | None:
        """The tests that may depend on it though no trace shows that. None if any test may."""
        if hunk.id not in self._unseen_users:
            path = self._path(hunk)
            unseen, text = self._coverage.unsure.get(path, set()), self._texts.get(path, ())
            code = (
                n for n in self._rows[hunk.id] if n <= len(text) and _holds_code(path, text[n - 1])
            )
            rows = {*code, *self._traced_rows(hunk)}
            readers = None if OUTSIDE in unseen else self._kept.readers(path, rows)
            self._unseen_users[hunk.id] = None if readers is None else readers | unseen
        return self._unseen_users[hunk.id]

    def _is_nearly_all(self, tests: set[str]) -> bool:
        # A file's seconds include those of its tests.
        files = {file_of(test) for test in self.seconds if file_of(test) != test}
        timed = {test: took for test, took in self.seconds.items() if test not in files}
        ours = [took for test, took in timed.items() if test in tests or file_of(test) in tests]
        return len(ours) > len(timed) / 2 and sum(ours) > _NEARLY_ALL * sum(timed.values())

    def _is_shared(self, hunk: Hunk) -> bool:
        """Whether it has code that serves any test: a declaration, or what runs at import."""
        return bool(self._shared_lines(hunk)) or not hunk.new

    def _shared_lines(self, hunk: Hunk) -> list[str]:
        if hunk.id not in self._shared:
            path = self._path(hunk)
            lines = self._lines(path) or {}
            self._shared[hunk.id] = [
                text
                for row, text in zip(self._rows[hunk.id], hunk.new, strict=True)
                if OUTSIDE in lines.get(row, [OUTSIDE]) and _holds_code(path, text)
            ]
        return self._shared[hunk.id]

    def _defines(self, hunk: Hunk) -> set[str]:
        """The names by which other code may use the hunk."""
        if hunk.id not in self._names:
            shared = self._shared_lines(hunk)
            names = {*defined(shared), *_assigned(shared)}
            rest = [line for line in shared if not (any(defined([line])) or _assigned([line]))]
            if rest or not shared:
                above = self._texts.get(self._path(hunk), ())[: self._rows[hunk.id].start - 1]
                names |= _words(rest) - _words(hunk.old) | {next(defined(reversed(above)), "")}
            self._names[hunk.id] = names - _KEYWORDS - {""}
        return self._names[hunk.id]

    def _users(self, names: set[str]) -> set[str]:
        found: set[str] = set()
        for path, text in self._texts.items():
            if path not in self._words:
                self._words[path] = [_words([line]) for line in text]
            lines = self._lines(path) or {}
            for row, words in enumerate(self._words[path], 1):
                found.update(lines.get(row, ()) if names & words else ())
            # A function's own lines need not name it.
            for (first, last), tests in self._coverage.functions.get(path, {}).items():
                found.update(tests if next(defined(text[first - 1 : last]), "") in names else ())
        return found

    def _share_values(self, one: Hunk, other: Hunk) -> bool:
        """A test can read a value that was computed at import, and no trace would show that."""
        ours, theirs = self._shared_lines(one), self._shared_lines(other)
        return bool(_assigned(ours) & _used(theirs) or _assigned(theirs) & _used(ours))


def uncovered(hunk: Hunk, reaches: Iterable[Reach]) -> tuple[int, ...] | None:
    """The hunk's lines that no check runs. None if some check may run them unseen."""
    readers = [each for each in reaches if not each.only_lints]
    found = [each.uncovered(hunk) for each in readers]
    known = [each for each in found if each is not None]
    return tuple(sorted(set.intersection(*known))) if known and len(known) == len(found) else None


def file_of(test: str) -> str:
    """The file or package that a test's name begins with, if it has one."""
    return test.partition("::")[0].partition(" > ")[0]


def _holds_code(path: str, line: str) -> bool:
    return not (is_comment(path, line) or _NOT_A_STATEMENT.fullmatch(line))


def _words(lines: Iterable[str]) -> set[str]:
    return set(_WORD.findall(" ".join(lines).lower()))


def _assigned(lines: Iterable[str]) -> set[str]:
    return {found[1].lower() for line in lines if (found := _ASSIGNS.match(line[:300]))}


def _used(lines: Iterable[str]) -> set[str]:
    return _words(_ASSIGNS.sub("", line[:300], count=1) + line[300:] for line in lines)
