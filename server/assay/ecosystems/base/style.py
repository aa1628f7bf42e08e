"""The one reader of reports that list tests, explain failures and end in a summary."""

import re
from collections import deque

from assay.ecosystems.base.lines import Account, Lines, count
from assay.ecosystems.base.project_paths import NOWHERE, Cause
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.tally import Tally, headline

_NEVER = "(?!)"
_TRAILING_LINES = 2000


class Style:
    """How a runner prints. A subclass gives the patterns, each matched at the start of a line.

    An instance reads one report, from stdout and stderr in the order in which they were written.
    A report can have named parts, such as a file's tests or a list of failures. `ends` begins one,
    and `self.part` is its name.
    """

    runner: str
    """The `name` of its `Runner`."""
    opens: str
    """The report's first line. It may give the `base` that paths start from."""
    closes: str
    """The summary, which is the report's last line."""
    promises: str
    """After this line, a report with no summary is unfinished."""
    stopped = _NEVER
    """The run was cut short or a file crashed, whatever the summary says.

    Match every way to fail without a failed test, here or in `failure`. Otherwise an old failure
    can hide it.
    """
    nested = _NEVER
    """Within a report, the start of a run that one of its tests made."""
    listed: tuple[tuple[str, str], ...]
    """Pairs of patterns: one for the current part, where "" matches any, and one for a test's line.

    The second has the groups `name`, then `passed`, `skipped` or `failed`, in one line or two.
    """
    failure = ("", _NEVER)
    """Like `listed`, for the heading of a failure's details.

    With no `name`, the failure belongs to no test.
    """
    ends = _NEVER
    """The end of an account. It may give the name of the `part` that it begins."""
    logged = _NEVER
    """The heading of what a test logged. With no `name`, it is the whole file's."""
    namesakes = False
    """Whether two tests can have one name."""
    rule = _NEVER
    """A line that is only decoration."""
    scope = _NEVER
    """The `indent` and `name` of a file or group, which begins the ids of the tests that are
    indented further. Where they are not indented, make the heading a part and use it in `id`."""

    def __init__(self, lines: Lines, tally: Tally) -> None:
        self.lines, self.places = lines, tally.places
        self.tally = tally.unless_reported(self.runner)
        self.tests: list[Account] = []
        self.failures: list[tuple[str, Account]] = []
        self.logs: dict[str, Account] = {}
        """What was logged, by test or by file."""
        self.promised = False
        self.summary = self.base = self.part = ""
        self._scopes: dict[int, str] = {}
        """By indentation, the file and the groups that the next test is in."""
        self._open: Account | None = None

    def id(self, printed: str) -> str:
        """A test's id, such as `file > name`. It must not change when other tests are added."""
        return printed

    def file(self, test: str) -> str | None:
        """The path of a test's file, if its id tells."""
        return None

    def heading(self, test: str) -> str:
        """What a test's account is headed with."""
        return test

    def cause(self, account: str) -> Cause:
        """The message and the place of a failure, from the details that were printed of it."""
        return headline(account), NOWHERE

    def passes(self) -> int:
        """How many tests passed in all. This also counts those that have no name to list."""
        return count(self.summary, "passed", "xpassed")

    @classmethod
    def read(cls, lines: Lines, tally: Tally) -> None:
        report, rest = cls(lines, tally), deque[str](maxlen=_TRAILING_LINES)
        for line in lines:
            report.tally.unfinished |= bool(re.match(cls.stopped, line))
            if re.match(cls.closes, line):
                report.summary = line
                break
            if report.part and re.match(cls.nested, line):
                next((inner for inner in lines if re.match(cls.closes, inner)), None)
                continue
            report.promised |= bool(re.match(cls.promises, line))
            if opening := re.match(cls.opens, line):
                report.base = report.base or opening.groupdict().get("base", "")
            if report._take(line) or opening:
                rest.clear()
            else:
                rest.append(line)
        report.record(tally)
        # With no summary to end the report, what follows it may be another tool's.
        while rest and not report.summary:
            lines.put_back(rest.pop())

    def _take(self, line: str) -> bool:
        if heading := self._match(line, self.failure):
            # Tests that fail alike may be listed together above one account.
            if self._open is None or self._open.kept:
                self._open = self.lines.account("")
            name = heading["name"] and self._named(heading["name"], 1)
            self.failures.append((self.lines.account(name).name, self._open))
            return True
        if re.match(self.rule, line):
            return True
        if logged := re.match(self.logged, line):
            name = self._named(logged.groupdict().get("name", ""), 1)
            self._open = self.logs.setdefault(name, self.lines.account(name))
            return True
        if ended := re.match(self.ends, line):
            self._open, self.part = None, ended.groupdict().get("part") or self.part
        depth = len(line) - len(line.lstrip(" "))
        if self._open:
            self._open.add(line)
        elif found := self._match(line, *self.listed):
            if found.get("name"):
                self.tests.append(self.lines.account(self._named(found["name"], depth)))
                self.tests[-1].add(found.get("message", ""))
            if self.tests and self.tests[-1].status is None:
                self.tests[-1].status = next((s for s in TestStatus if found.get(s)), None)
        elif scope := re.match(self.scope, line):
            depth = len(scope["indent"] or "")
            self._scopes = {at: name for at, name in self._scopes.items() if at < depth}
            self._scopes[depth] = scope["name"]
        else:
            return bool(ended)
        return True

    def _match(self, line: str, *patterns: tuple[str, str]) -> dict[str, str] | None:
        matches = (re.match(each, line) for parts, each in patterns if re.match(parts, self.part))
        return next((found.groupdict("") for found in matches if found), None)

    def _named(self, printed: str, depth: int) -> str:
        scopes = [name for indent, name in self._scopes.items() if indent < depth]
        return self.id(" > ".join(filter(None, [*scopes, printed])))

    def record(self, whole: Tally) -> None:
        """`whole` is the check's tally. The report's own is that too, unless a probe reported."""
        tally, passes = self.tally, self.passes()
        tally.unfinished |= self.promised and not self.summary
        accounts = {name: account.text for name, account in reversed(self.failures) if name}
        said = {test.name: test.text for test in self.tests if test.status is TestStatus.FAILED}
        headed = set(map(self.heading, said))
        tests = [(test.name, test.status) for test in self.tests if test.status]
        tests += [(name, TestStatus.FAILED) for name in reversed(accounts) if name not in headed]
        ids: dict[TestStatus, set[str]] = {status: set() for status in TestStatus}
        for name, status in tests:
            ids[status].add(test := tally.distinct(name) if self.namesakes else name)
            tally.test(test, status)
            if status is TestStatus.FAILED:
                text = accounts.get(self.heading(name) if name in said else name, "")
                message, (path, line) = self.cause(text)
                place = (path or self.file(name), line)
                tally.failure(test, message or said.get(name, ""), place, text)
        tally.unnamed_passes += max(passes - len(ids[TestStatus.PASSED]), 0)
        named = len(ids[TestStatus.FAILED])
        words = ("failed",) if named else ("failed", "error", "errors")
        tally.unnamed_failures(self.runner, count(self.summary, *words) - named)
        tally.closed |= {self.runner} if self.summary else set()
