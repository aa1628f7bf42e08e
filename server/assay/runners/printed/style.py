"""The one reader of reports that list tests, explain failures and end in a summary."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from assay.runners.printed.lines import Account, Lines, count
from assay.runners.project_paths import Place
from assay.runners.results import TestStatus
from assay.runners.tally import Tally, headline

_NEVER = "(?!)"
_NUMBER = re.compile(r" #\d+$")
_TRAILING_LINES = 2000
_LOGGED_CHARACTERS = 1500


@dataclass
class Report:
    tests: list[Account] = field(default_factory=list)
    failures: list[tuple[str, Account]] = field(default_factory=list)
    logs: dict[str, Account] = field(default_factory=dict)
    """What was logged, by test or by file."""
    scopes: dict[int, str] = field(default_factory=dict)
    """By indentation, the file and the groups that the next test is in."""
    part: str = ""
    open: Account | None = None
    promised: bool = False
    summary: str = ""
    base: str | None = None


class Style:
    """How a runner prints. A subclass gives the patterns, each matched at the start of a line."""

    runner: str
    opens: str
    """May give the `base` that paths start from."""
    closes: str
    promises: str
    """After this line, a report with no summary is unfinished."""
    stopped = _NEVER
    """The run was cut short, whatever the summary says."""
    nested = _NEVER
    """Within a report, the start of a run that one of its tests made."""
    listed: tuple[tuple[str, str], ...]
    """Patterns for a part and for its lines, which give a `name`, then `passed`, `skipped` or
    `failed`, in one line or two."""
    failure: tuple[str, str]
    """The same for the heading of a failure's account. With no `name`, no test is to blame."""
    ends: str
    """The end of an account. It may give the name of the `part` that it begins."""
    logged = _NEVER
    """The heading of what a test logged. With no `name`, it is the whole file's."""
    richer = False
    """Whether a printed account says more than the one that the runner's probe gets."""
    rule = _NEVER
    """A line that is only decoration."""
    scope = _NEVER
    """The `indent` and `name` of a file or group, which the ids below it begin with."""

    def id(self, printed: str, report: Report, tally: Tally) -> str:
        return printed

    def unique(self, name: str, tally: Tally) -> str:
        """The id of one more test called `name`. Most runners have no namesakes."""
        return name

    def file(self, test: str, tally: Tally) -> str | None:
        return None

    def heading(self, test: str) -> str:
        """What a test's account is headed with."""
        return test

    def explain(self, text: str, report: Report, tally: Tally) -> tuple[str, Place]:
        """The message and the place in an account."""
        raise NotImplementedError

    def passes(self, report: Report, lines: Lines, tally: Tally) -> int:
        return count(report.summary, "passed", "xpassed")

    def read(self, lines: Lines, tally: Tally) -> None:
        report, own = Report(), tally.unless_reported(self.runner)
        rest: deque[str] = deque(maxlen=_TRAILING_LINES)
        for line in lines:
            own.unfinished |= bool(re.match(self.stopped, line))
            if re.match(self.closes, line):
                report.summary = line
                break
            if report.part and re.match(self.nested, line):
                next((inner for inner in lines if re.match(self.closes, inner)), None)
                continue
            report.promised |= bool(re.match(self.promises, line))
            if opening := re.match(self.opens, line):
                report.base = report.base or opening.groupdict().get("base")
            if self._take(line, report, lines, tally) or opening:
                rest.clear()
            else:
                rest.append(line)
        own.unfinished |= report.promised and not report.summary
        self._record(report, self.passes(report, lines, own), own)
        self._explain_more(report, tally)
        # With no summary to end the report, what follows it may be another tool's.
        while rest and not report.summary:
            lines.put_back(rest.pop())

    def _take(self, line: str, report: Report, lines: Lines, tally: Tally) -> bool:
        def named(printed: str, depth: int) -> str:
            scopes = [name for indent, name in report.scopes.items() if indent < depth]
            return self.id(" > ".join(filter(None, [*scopes, printed])), report, tally)

        if heading := _match([self.failure], report.part, line):
            # Tests that fail alike may be listed together above one account.
            if report.open is None or report.open.has_text:
                report.open = lines.account("")
            name = heading["name"]
            report.failures.append((lines.account(name and named(name, 1)).name, report.open))
            return True
        if re.match(self.rule, line):
            return True
        if logged := re.match(self.logged, line):
            name = named(logged.groupdict().get("name", ""), 1)
            report.open = report.logs.setdefault(name, lines.account(name))
            return True
        if ended := re.match(self.ends, line):
            report.open, report.part = None, ended.groupdict().get("part") or report.part
        if report.open:
            report.open.add(line)
        elif found := _match(self.listed, report.part, line):
            if found.get("name"):
                report.tests.append(lines.account(named(found["name"], _indent(line))))
                report.tests[-1].add(found.get("message", ""))
            if report.tests and report.tests[-1].status is None:
                report.tests[-1].status = next((s for s in TestStatus if found.get(s)), None)
        elif scope := re.match(self.scope, line):
            depth = len(scope["indent"] or "")
            report.scopes = {at: name for at, name in report.scopes.items() if at < depth}
            report.scopes[depth] = scope["name"]
        else:
            return bool(ended)
        return True

    def _explain_more(self, report: Report, tally: Tally) -> None:
        """Add what no probe is told: errors outside any test, diffs and what tests logged."""
        for name, account in report.failures:
            if not name:
                message, place = (
                    headline(account.text),
                    self.explain(account.text, report, tally)[1],
                )
                tally.failure(tally.distinct(f"unhandled: {message}"), message, place, account.text)
        # Namesakes are printed in their order, and a line loses the spaces at its end.
        waiting: dict[str, list[str]] = {}
        for name in tally.failures if self.richer else ():
            waiting.setdefault(_NUMBER.sub("", name).rstrip(" >"), []).append(name)
        for name, account in report.failures:
            if names := waiting.get(_NUMBER.sub("", name).rstrip(" >")):
                # A file's log would belong to each of its failures, and once is enough.
                log = report.logs.pop(name, None) or report.logs.pop(name.split(" > ")[0], None)
                logged = f"\nLogged:\n{log.text[-_LOGGED_CHARACTERS:]}" if log else ""
                place = self.explain(account.text, report, tally)[1]
                tally.explain(names.pop(0), place, account.text + logged)

    def _record(self, report: Report, passes: int, tally: Tally) -> None:
        accounts = {name: account.text for name, account in reversed(report.failures) if name}
        said = {test.name: test.text for test in report.tests if test.status is TestStatus.FAILED}
        headed = set(map(self.heading, said))
        tests = [(test.name, test.status) for test in report.tests if test.status]
        tests += [(name, TestStatus.FAILED) for name in reversed(accounts) if name not in headed]
        ids: dict[TestStatus, set[str]] = {status: set() for status in TestStatus}
        for name, status in tests:
            ids[status].add(test := self.unique(name, tally))
            tally.test(test, status)
            if status is TestStatus.FAILED:
                text = accounts.get(self.heading(name) if name in said else name, "")
                message, (path, line) = self.explain(text, report, tally)
                place = (path or self.file(name, tally), line)
                tally.failure(test, message or said.get(name, ""), place, text)
        tally.unnamed_passes += max(passes - len(ids[TestStatus.PASSED]), 0)
        named = len(ids[TestStatus.FAILED])
        words = ("failed",) if named else ("failed", "error", "errors")
        tally.unnamed_failures(self.runner, count(report.summary, *words) - named)
        tally.closed |= {self.runner} if report.summary else set()


def _match(patterns: Sequence[tuple[str, str]], part: str, line: str) -> dict[str, str] | None:
    matches = (re.match(pattern, line) for parts, pattern in patterns if re.match(parts, part))
    return next((found.groupdict("") for found in matches if found), None)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
