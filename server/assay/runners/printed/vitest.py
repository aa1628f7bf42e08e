"""vitest's report, for runs that the probe could not reach, and for errors outside any test."""

import re

from assay.runners.printed.lines import Account, Lines
from assay.runners.printed.summary import record_javascript
from assay.runners.results import TestStatus
from assay.runners.tally import Tally, headline
from assay.runners.tracebacks import javascript_place

OPENS = r" RUN  v\d+\.\d+\.\S+ "

_MARK = re.compile(r" ([✓×↓□]) (?:\|.{1,100}?\| )?(\S{1,500}) > (.*?)(?: \d{1,9}ms)?$")
_FAIL = re.compile(r" FAIL  (?:\|.{1,100}?\| )?(\S{1,500})(?: \[ .*|( > .*))$")
_UNHANDLED = re.compile(r"⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception) ⎯")
_STATUS = {"✓": TestStatus.PASSED, "×": TestStatus.FAILED}


def read(lines: Lines, tally: Tally) -> None:
    base = next(lines).split(maxsplit=2)[-1]
    tests: list[Account] = []
    blocks: list[Account] = []
    strays: list[Account] = []
    listening: list[Account] = []
    summary = ""
    for line in lines:
        if line.startswith("      Tests  "):
            summary = line
            break
        if found := _MARK.match(line):
            name = f"{tally.places.path(found[2], base) or found[2]} > {found[3]}"
            tests.append(lines.account(name, _STATUS.get(found[1], TestStatus.SKIPPED)))
        elif found := _FAIL.match(line):
            file = tally.places.path(found[1], base) or found[1]
            blocks.append(lines.account(file + (found[2] or "")))
            # Tests that fail alike are listed together above one account.
            listening = [*listening[-100:], blocks[-1]]
        elif _UNHANDLED.match(line):
            strays.append(lines.account(""))
            listening = strays[-1:]
        elif line.startswith(("⎯", " Test Files ")):
            listening = []
        else:
            for account in listening:
                account.add(line)
    for stray in strays:
        message = headline(stray.text)
        place = javascript_place(stray.text, tally.places, base)
        tally.failure(tally.distinct(f"unhandled: {message}"), message, place, stray.text)
    tally = tally.unless_reported("vitest")
    record_javascript("vitest", tests, blocks, summary, tally, base)
    tally.unfinished |= not summary and bool(tests or blocks)
