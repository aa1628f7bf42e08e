"""Hunks that may take a test out of a check, in files that are not known to hold tests."""

import re

from assay.draft.hunk import Hunk, Kind
from assay.draft.lines import Lines
from assay.verdicts.code import is_code, is_comment

_OF_A_TEST = re.compile(r"(?i)test|assert|expect|check|verify|(?<![a-z])specs?(?![a-z])")
_PROSE = (".md", ".rst", ".adoc")


def may_remove_test(hunk: Hunk) -> bool:
    """A file that goes, a list or a table that gets shorter, or code that checks less."""

    def lines_that_count(lines: Lines) -> int:
        kept = (line for line in lines if not is_comment(hunk.path, line))
        return sum(not is_code(hunk.path) or bool(_OF_A_TEST.search(line)) for line in kept)

    if hunk.path.endswith(_PROSE):
        return False
    is_gone = hunk.kind in (Kind.DELETE, Kind.MOVE)
    return is_gone or lines_that_count(hunk.new) < lines_that_count(hunk.old)
