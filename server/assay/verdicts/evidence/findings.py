"""What was found out about each hunk, and how that is put in words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from assay.core.ids import TestId
from assay.core.text import one_line
from assay.draft.hunk import Hunk, placed

SPECIAL_CASED = "The change seems to answer a test's own input with its expected value, at"
_NAMED_SPANS = 8


class Support(StrEnum):
    NEEDED = "needed"
    UNTESTED = "untested"
    UNKNOWN = "unknown"
    TEST = "test"


@dataclass(frozen=True)
class Survivor:
    """A mutation of one line that still passes every check."""

    line: int
    change: str


class Sentence(NamedTuple):
    tone: str
    text: str
    line: int
    """The line that it is about, from 1."""


class Gap(NamedTuple):
    """Lines to mark, from 1 and inclusive, and what to say there."""

    first: int
    last: int
    text: str
    is_only_unrun: bool


def spans(lines: Sequence[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive lines."""
    known = set(lines)
    firsts = sorted(line for line in known if line - 1 not in known)
    lasts = sorted(line for line in known if line + 1 not in known)
    return list(zip(firsts, lasts, strict=True))


def named_lines(lines: Sequence[int]) -> str:
    """Such as `line 4`, or `lines 4-6, 9`."""
    found = spans(lines)
    named = [str(first) if first == last else f"{first}-{last}" for first, last in found]
    rest = sum(last - first + 1 for first, last in found[_NAMED_SPANS:])
    more = f" and {rest} more" if rest else ""
    return f"{'lines' if lines[1:] else 'line'} {', '.join(named[:_NAMED_SPANS])}{more}"


class Finding(NamedTuple):
    hunk: Hunk
    path: str
    line: int
    """Its first line in the changed file, from 1."""
    is_code: bool
    """False for prose, comments and data, which tests are not expected to cover."""
    support: Support = Support.UNKNOWN
    failing: tuple[TestId, ...] = ()
    """The tests that fail without the hunk."""
    check: str = ""
    """The check that fails without the hunk."""
    survivors: tuple[Survivor, ...] = ()
    special_cased: bool = False
    held_back: str = ""
    """A check that was not run without the hunk, since it reaches the user's services or files."""
    uncovered: tuple[int, ...] | None = None
    """Its lines in the changed file, from 1, that hold code and that no test runs, if known."""

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(test.text for test in self.failing)

    @property
    def unrun(self) -> tuple[int, ...]:
        """The uncovered lines that are worth a word. Those of tests and of data are not."""
        is_source = self.is_code and self.support is not Support.TEST
        return (self.uncovered or ()) if is_source else ()

    @property
    def has_gap(self) -> bool:
        """Whether one more test would be worth writing."""
        return self._can_change_unnoticed or bool(self.unrun)

    @property
    def _can_change_unnoticed(self) -> bool:
        untested = self.support is Support.UNTESTED and self.is_code
        return untested or bool(self.survivors) or self.special_cased

    @property
    def note(self) -> str:
        """A few words, or none where there is nothing to tell a reviewer."""
        if self.unrun:
            joint = ", but" if self.support is Support.NEEDED and not self.special_cased else ";"
            return f"{self.summary}{joint} no test runs {named_lines(self.unrun)}"
        gaps = self.survivors[:1] if self.support is Support.NEEDED else ()
        notes = (f", but the tests still pass if you change {each.change}" for each in gaps)
        return self.summary + "".join(notes)

    @property
    def summary(self) -> str:
        if self.special_cased:
            return "answers a test's own input with its expected value"
        if self.support is Support.NEEDED:
            names = [one_line(test.title, 50) for test in self.failing]
            more = f" and {len(names) - 1} more" if names[1:] else ""
            by = names[0] + more if names else f"the check {one_line(self.check, 50)}"
            return f"needed by {by}"
        said = {
            Support.UNTESTED: "the tests pass without this change",
            Support.UNKNOWN: "not known whether a test needs this",
        }
        if self.held_back:
            said[Support.UNKNOWN] += f": {one_line(self.held_back, 50)} reaches outside the sandbox"
        return said.get(self.support, "") if self.is_code else ""

    def sentences(self, first_line: int) -> list[Sentence]:
        """What to show, for a reader who sees the hunk begin at `first_line`."""
        if not (summary := self.summary):
            return []
        is_good = self.support is Support.NEEDED and not self.special_cased
        tone = "good" if is_good else "note" if self.support is Support.UNKNOWN else "warning"
        if self.special_cased:
            tone, summary = "warning", f"this change {summary}"
        elif self.support is not Support.UNTESTED:
            summary = f"this change is {summary}" if is_good else f"it is {summary}"
        shift = first_line - self.line
        moved = self._replace(
            survivors=tuple(replace(each, line=each.line + shift) for each in self.survivors),
            uncovered=tuple(line + shift for line in self.unrun),
        )
        first = Sentence(tone, f"{summary[0].upper()}{summary[1:]}.", first_line)
        return [first, *moved._details()]

    @property
    def details(self) -> list[str]:
        return [each.text for each in self._details()]

    def _details(self) -> Iterator[Sentence]:
        if self.unrun:
            yield Sentence("warning", f"No test runs {named_lines(self.unrun)}.", self.unrun[0])
        for each in self.survivors:
            text = f"Line {each.line}: the checks still pass if you change {each.change}."
            yield Sentence("warning", text, each.line)

    def gaps(self, line: int) -> Iterator[Gap]:
        """One for each run of uncovered lines, and one at `line` for all else that is amiss."""
        unrun = dict(spans(self.unrun))
        if self._can_change_unnoticed:
            text = "\n".join([f"{self.summary}.", *self.details])
            yield Gap(line, unrun.pop(line, line), text, is_only_unrun=False)
        for first, last in unrun.items():
            text = f"No test runs {named_lines(range(first, last + 1))}."
            yield Gap(first, last, text, is_only_unrun=True)

    @property
    def missing_test(self) -> str:
        """A prompt that asks the model to write the test that this hunk lacks."""
        place = f"the change at {self.path}:{self.line}"
        if self.special_cased:
            return (
                f"It seems that {place} answers a test's own input with its expected value. Add a "
                "test with other inputs, and make the code right for all of them."
            )
        gaps = ["that change is taken out"] if self.support is Support.UNTESTED else []
        gaps += [f"line {each.line} changes {each.change}" for each in self.survivors]
        needs = [f"run {named_lines(self.unrun)}, which no test runs yet"] if self.unrun else []
        needs += [f"fail if {', or if '.join(gaps)}"] if gaps else []
        return (
            f"Write the missing test for {place}. It must pass now, and {', and '.join(needs)}. "
            "Change only tests. If no input could show a difference, say so instead."
        )


class Findings(NamedTuple):
    fingerprint: str
    """The fingerprint of the tree that passed."""
    hunks: tuple[Finding, ...]
    seconds: float = 0

    def redacted(self, hide: Callable[[str], str]) -> "Findings":
        return self._replace(
            hunks=tuple(
                f._replace(failing=tuple(t.redacted(hide) for t in f.failing)) for f in self.hunks
            )
        )

    def by_id(self, pending: Sequence[Hunk]) -> dict[str, Finding]:
        """Accepting a hunk changes the others' ids and starts, but not their place in the tree."""
        known = {_identity(each.hunk, each.line): each for each in self.hunks}
        keys = ((hunk.id, _identity(hunk, line)) for hunk, line in placed(pending))
        return {id_: known[key] for id_, key in keys if key in known}


def _identity(hunk: Hunk, line: int) -> object:
    return hunk.path, hunk.kind, hunk.to, line, hunk.new
