"""jest. The preload asks for its JSON, and its printed report serves where that cannot reach.

jest does not say which test logged a line, so a file's log goes with its first failure.
"""

import re
from dataclasses import replace

from assay.ecosystems.languages.javascript.common import JavaScriptStyle, jest_like

_FILE = r" ?(?:PASS|FAIL) (?:.{0,100} )?(?=\S{1,500}\.[cm]?[jt]sx?(?: \([\w., ]{1,60}\))?$)"
_MARK = r" {2,80}(?:(?P<passed>[✓√])|(?P<failed>[✕×])|(?P<skipped>○ skipped|✎ todo))"
_NOT_TESTS = " |Console|Cannot log after tests|Validation Warning|Deprecation Warning"


class _Printed(JavaScriptStyle):
    runner = "jest"
    closes = "Tests: "
    stopped = r"  ●  process\.exit called with "
    opens = rf"{_FILE}|{stopped}|Tests: +\d.* total$"
    promises = rf"  ● (?!{_NOT_TESTS})"
    # The first ● ends a file's list, so that nothing that its tests logged is taken for it.
    listed = (("PASS|FAIL", rf"{_MARK} (?P<name>.*?)(?: \([\d.]{{1,12}} ?m?s\))?$"),)
    failure = ("", rf"{promises}(?P<name>.+)")
    logged = "  ● Console$"
    ends = r" ?(?P<part>PASS|FAIL|(?<= ) ●)| {0,3}\S"
    scope = rf"(?:{_FILE}|(?P<indent> {{2,80}}))(?P<name>(?(indent)[^\s●].*|\S+))"


RUNNER = replace(
    jest_like(_Printed, lambda _, path: "." if path == "." else f"(^|/){re.escape(path)}"),
    indexes_sources=True,
)
