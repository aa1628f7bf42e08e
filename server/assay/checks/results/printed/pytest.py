"""pytest's terminal report, for runs that the probe could not reach."""

import re

from assay.checks.results.printed.lines import Account, Lines, count
from assay.checks.results.tally import Tally
from assay.checks.results.tracebacks import python_message, python_place
from assay.checks.verdict import TestStatus

_COUNTS = r"\d{1,9} (?:passed|failed|skipped|xfailed|xpassed|errors?|deselected|warnings?)"
_NONE_RUN = r"no tests ran|(?:no|[\d/]{1,20}) tests? collected"
_SUMMARY = rf"(?:=+ )?(?:{_COUNTS}|{_NONE_RUN})[\w, /()]{{0,200}} in \d{{1,9}}\.\d+(?:s| seconds)"
OPENS = rf"=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =+$|{_SUMMARY}"

_CLOSES = re.compile(_SUMMARY)
_PART = re.compile(r"=+ (.{1,100}) =+$")
_TITLE = re.compile(r"_+ (?!_ )(?:ERROR (?:collecting|at \w+ of) )?(.+) _+$")
_WORDS = "(PASSED|XPASS|FAILED|ERROR|SKIPPED|XFAIL)"
_LEADING = re.compile(rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?{_WORDS} ([^\s\[].*)")
_TRAILING = re.compile(rf" {_WORDS}(?: \(| +\[|$)")
_STATUS = {
    **dict.fromkeys(("PASSED", "XPASS"), TestStatus.PASSED),
    **dict.fromkeys(("FAILED", "ERROR"), TestStatus.FAILED),
    **dict.fromkeys(("SKIPPED", "XFAIL"), TestStatus.SKIPPED),
}


def read(lines: Lines, tally: Tally) -> None:
    tally = tally.unless_reported("pytest")
    tests: list[Account] = []
    blocks: dict[str, Account] = {}
    block = None
    part = summary = ""
    started = False
    for line in lines:
        if _CLOSES.match(line):
            summary = line
            break
        if (started or part) and "= test session starts =" in line:
            # A test's own run of pytest.
            next(filter(_CLOSES.match, lines), None)
        elif found := _PART.match(line):
            part, block = found[1], None
            started |= part == "test session starts"
        elif part in ("FAILURES", "ERRORS"):
            if found := _TITLE.match(line):
                block = blocks.setdefault(found[1], lines.account(found[1]))
            elif line.startswith("---") and " Captured " in line:
                block = None
            elif block:
                block.add(line)
        elif test := _test(line, part, lines):
            tests.append(test)
        tally.unfinished |= line.startswith("!") and "outcomes.Exit" in line
    # Under -qq there is neither a header nor a summary.
    tally.unfinished |= started and not summary
    _record(tests, blocks, summary, tally)


def _test(line: str, part: str, lines: Lines) -> Account | None:
    listed = part == "short test summary info" or line.startswith("[gw")
    if listed and (found := _LEADING.match(line)):
        # A parameter can hold the dash that otherwise ends the id.
        text = found[2]
        bracket = text.partition(" - ")[0].find("[")
        end = text.find("] - ", bracket) + 1 if bracket >= 0 else max(text.find(" - "), 0)
        test = lines.account(text[:end] or text, _STATUS[found[1]])
        test.add(text[end + 3 :] if end else "")
        return test
    named = part == "test session starts" and "::" in line.partition(" ")[0]
    if named and (found := _TRAILING.search(line)):
        return lines.account(line[: found.start()].partition(" <- ")[0], _STATUS[found[1]])
    return None


def _record(tests: list[Account], blocks: dict[str, Account], summary: str, tally: Tally) -> None:
    for test in tests:
        tally.test(test.name, test.status or TestStatus.FAILED)
    failed = {test.name: test.text for test in tests if test.status is TestStatus.FAILED}
    titles = {name: name.split("::", 1)[-1].replace("::", ".") for name in failed}
    for name, message in failed.items():
        detail = blocks[titles[name]].text if titles[name] in blocks else ""
        path, line = python_place(detail, tally.places)
        place = (path or tally.places.path(name.partition("::")[0]), line)
        tally.failure(name, python_message(detail) or message, place, detail)
    titled = set(titles.values())
    unlisted = [block for title, block in blocks.items() if title not in titled]
    for block in unlisted:
        place = python_place(block.text, tally.places)
        tally.failed_test(block.name, python_message(block.text), place, block.text)
    passed = {test.name for test in tests if test.status is TestStatus.PASSED}
    tally.unnamed_passes += max(count(summary, "passed", "xpassed") - len(passed), 0)
    if not failed and not unlisted:
        tally.unnamed_failures("pytest", count(summary, "failed", "error", "errors"))
    if summary:
        tally.closed.add("pytest")
