"""pytest's terminal report, for runs that the probe could not reach."""

import re
from collections import deque

from assay.runners.printed.lines import Account, Lines, count
from assay.runners.results import TestStatus
from assay.runners.tally import Tally
from assay.runners.tracebacks import python_message, python_place

_COUNTS = r"\d{1,9} (?:passed|failed|skipped|xfailed|xpassed|errors?|deselected|warnings?)"
_NONE_RUN = r"no tests ran|(?:no|[\d/]{1,20}) tests? collected"
_SUMMARY = rf"(?:=+ )?(?:{_COUNTS}|{_NONE_RUN})[\w, /()]{{0,200}} in \d{{1,9}}\.\d+(?:s| seconds)"
OPENS = rf"=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =+$|{_SUMMARY}"
PROGRESS = r"[.FEsxX]{1,2000} +\[ *(?:\d{1,3}%|\d{1,9}/\d{1,9})\]$"

_PROGRESS = re.compile(PROGRESS)
_COMPLETE = re.compile(r"\[(?:100%|(\d+)/\1)\]$")
_CLOSES = re.compile(_SUMMARY)
_PART = re.compile(r"=+ (.{1,100}) =+$")
_TITLE = re.compile(r"_+ (?!_ )(?:ERROR (?:collecting|at \w+ of) )?(.+) _+$")
_WORDS = "(PASSED|XPASS|FAILED|ERROR|SKIPPED|XFAIL)"
_LEADING = re.compile(rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?{_WORDS} ([^\s\[].*)")
_TRAILING = re.compile(rf" {_WORDS}(?: \(| +\[|$)")
_LAST_PART = "short test summary info"
_TRAILING_LINES = 2000
_STATUS = {
    **dict.fromkeys(("PASSED", "XPASS"), TestStatus.PASSED),
    **dict.fromkeys(("FAILED", "ERROR"), TestStatus.FAILED),
    **dict.fromkeys(("SKIPPED", "XFAIL"), TestStatus.SKIPPED),
}


def read_progress(lines: Lines, tally: Tally) -> None:
    """The rows of dots, which under -qq are all that a passing run prints."""
    tally = tally.unless_reported("pytest")
    tally.dotted_passes = 0
    for line in lines:
        if not _PROGRESS.match(line):
            lines.put_back(line)
            break
        tally.dotted_passes += line.count(".") + line.count("X")
        tally.dots_stopped = not _COMPLETE.search(line)
        if not tally.dots_stopped:
            break
    tally.unnamed_passes += tally.dotted_passes


def read(lines: Lines, tally: Tally) -> None:
    tally = tally.unless_reported("pytest")
    tests: list[Account] = []
    blocks: dict[str, Account] = {}
    block = None
    part = summary = ""
    started = False
    rest: deque[str] = deque(maxlen=_TRAILING_LINES)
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
            block = _block(line, block, blocks, lines)
        elif test := _test(line, part, lines):
            tests.append(test)
            rest.clear()
        elif part == _LAST_PART:
            rest.append(line)
        tally.unfinished |= line.startswith("!") and "outcomes.Exit" in line
    if started:
        # Those dots were another run's.
        tally.dotted_passes = 0
    # Under -qq there is neither a header nor a summary.
    tally.unfinished |= started and not summary
    _record(tests, blocks, summary, tally)
    # With no summary to end the report, what follows the last failure may be another tool's.
    while rest and not summary:
        lines.put_back(rest.pop())


def _block(
    line: str, block: Account | None, blocks: dict[str, Account], lines: Lines
) -> Account | None:
    """Take a line of the failures' tracebacks, and give the traceback that is open after it."""
    if found := _TITLE.match(line):
        return blocks.setdefault(found[1], lines.account(found[1]))
    if block is None or (line.startswith("---") and " Captured " in line):
        return None
    block.add(line)
    return block


def _test(line: str, part: str, lines: Lines) -> Account | None:
    listed = part == _LAST_PART or line.startswith("[gw")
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
    passes = count(summary, "passed", "xpassed") if summary else tally.dotted_passes
    tally.unnamed_passes += max(passes - len(passed), 0) - tally.dotted_passes
    tally.dotted_passes = 0
    if not failed and not unlisted:
        tally.unnamed_failures("pytest", count(summary, "failed", "error", "errors"))
    if summary:
        tally.closed.add("pytest")
        tally.dots_stopped = False
