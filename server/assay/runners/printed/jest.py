"""jest's report, for runs that the probe could not reach."""

import re

from assay.runners.printed.lines import Account, Lines
from assay.runners.printed.summary import record_javascript
from assay.runners.results import TestStatus
from assay.runners.tally import Tally

_FILE = r" ?(?:PASS|FAIL) (?:.{0,100} )?(\S{1,500}\.[cm]?[jt]sx?)(?: \([\d. smMBa-z,]{1,60}\))?$"
_EXITED = r"  ●  process\.exit called with "
OPENS = rf"{_FILE}|{_EXITED}|Tests: +\d.* total$"

_STARTS = re.compile(_FILE)
_MARK = re.compile(r"( {2,80})(?:([✓√])|([✕×])|○ skipped|✎ todo) (.*?)(?: \([\d.]{1,12} ?m?s\))?$")
_NOT_TESTS = ("Console", "Cannot log after tests", "Validation Warning", "Deprecation Warning")


def read(lines: Lines, tally: Tally) -> None:
    tally = tally.unless_reported("jest")
    tests: list[Account] = []
    blocks: list[Account] = []
    file = summary = ""
    repeating = False
    for line in lines:
        if line.startswith("Tests: "):
            summary = line
            break
        tally.unfinished |= bool(re.match(_EXITED, line))
        repeating |= line == "Summary of all failing tests"
        if repeating:
            continue
        if found := _STARTS.match(line):
            file = tally.places.path(found[1]) or found[1]
            tests += _listing(file, lines)
        elif line.startswith("  ● ") and not line[4:].startswith((" ", *_NOT_TESTS)):
            blocks.append(_block(file, line[4:], lines))
    record_javascript("jest", tests, blocks, summary, tally)
    tally.unfinished |= bool(blocks) and not summary


def _listing(file: str, lines: Lines) -> list[Account]:
    tests = []
    groups: list[str] = []
    for line in lines:
        if not line.startswith("  ") or line.startswith("  ●"):
            lines.put_back(line)
            break
        depth = (len(line) - len(line.lstrip(" "))) // 2
        del groups[depth - 1 :]
        if found := _MARK.match(line):
            failed = TestStatus.FAILED if found[3] else TestStatus.SKIPPED
            name = " > ".join([file, *groups, found[4]])
            tests.append(lines.account(name, TestStatus.PASSED if found[2] else failed))
        else:
            groups.append(line.strip())
    return tests


def _block(file: str, title: str, lines: Lines) -> Account:
    whole = title == "Test suite failed to run"
    block = lines.account(file if whole else f"{file} > {title.replace(' › ', ' > ')}")
    for line in lines:
        if line and not line.startswith("    "):
            lines.put_back(line)
            break
        block.add(line[4:])
    return block
