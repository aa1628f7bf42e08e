"""Whether a hunk in a test file only adds tests or assertions.

This only decides which hunks are flagged. A passing draft is still rerun without these hunks.
"""

import re

from assay.draft.hunk import Hunk, Kind
from assay.draft.lines import Lines

_IMPORT = re.compile(r"\s*(import|from|use)\b|.*\brequire\(|\s*(require(_relative)? |#include\b)")
_NEW_TEST = re.compile(
    r"\s*((@|#\[|//|# ).*\n(?:[ \t)\]].*\n)*?\s*)*?"
    r"(((async |pub |public |static |@Test )*(def|fn|func|fun|function|void|class) \w+)"
    r"|(test|it|describe|suite|context)((\.each)?[(`]| [\"'{]).*|(t\.Run|TEST(_F|_P|_CASE)?)\(.*)"
)
_ASSERTION = re.compile(
    r"\s*(await )?(self\.|self::|\$this->|Assert\w*\.)?"
    r"(assert|refute|expect\(|require\.\w+\(|(EXPECT|ASSERT)_\w+\()"
)
_ROW = re.compile(r"""\s*(?:[-(\[{"'`\d|$]|[bfr]["']|(?:pytest\.)?param\(|[A-Z]\w*[({]|None\b)""")
_TOKEN = re.compile(r"\w+|\S")
_DISARMS = re.compile(r"skip|xfail|\.only\b|\.todo\b|#\[ignore", re.IGNORECASE)
_MAX_SLIDE = 5


def only_adds(hunk: Hunk, live: Lines) -> bool:
    """New tests, assertions, rows of a table, or the imports that they need."""
    if hunk.kind is not Kind.EDIT:
        return hunk.kind is Kind.CREATE
    old, new = "".join(hunk.old), "".join(hunk.new)
    written = [line for line in hunk.new if line.strip() and line.lstrip()[0] not in "#/"]
    if all(_IMPORT.match(line) for line in hunk.old + hunk.new if line.strip()):
        return set(re.findall(r"\w+", old)) <= set(re.findall(r"\w+", new))
    if old.strip():
        return _extends_a_list(old, new)
    if any(_opens_a_test(text, live) for text in _slid(hunk, live)):
        return True
    above = "".join(live[max(hunk.start - _MAX_SLIDE, 0) : hunk.start])
    above = re.sub(r"(?m)\s(#|//) .*$", "", above).rstrip()
    if not written or _DISARMS.search(new):
        return False
    outermost = _outermost(written)
    is_data = all(map(_ROW.match, outermost)) and ";" not in written[-1][-3:]
    in_a_table = above.endswith((",", "[", "(", "{", "|", "}"))
    return (in_a_table and is_data) or all(map(_ASSERTION.match, outermost))


def _slid(hunk: Hunk, live: Lines) -> list[str]:
    """A diff may begin an insertion inside the test above it or below, which has the same lines."""
    new, start = hunk.new, hunk.start
    shifts = range(1, min(_MAX_SLIDE, len(new)))
    down = [n for n in shifts if new[:n] == live[hunk.end : hunk.end + n]]
    up = [-n for n in shifts if n <= start and new[-n:] == live[start - n : start]]
    return ["".join(new[n:] + new[:n]) for n in (0, *down, *up)]


def _opens_a_test(text: str, live: Lines) -> bool:
    opening = _NEW_TEST.match(text[:5000])
    return bool(opening and not re.search(rf"{re.escape(opening[3])}(?!\w)", "".join(live)))


def _outermost(lines: list[str]) -> list[str]:
    """Those that begin a statement or a row."""
    depth = min(len(line) - len(line.lstrip()) for line in lines)
    return [line for line in lines if not line[depth].isspace() and line[depth] not in ")]}"]


def _extends_a_list(old: str, new: str) -> bool:
    """Whether `new` is `old` with more rows, in one place."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    at = next(
        (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), len(before)
    )
    added = after[at : at + len(after) - len(before)]
    if not added or after[at + len(added) :] != before[at:] or _DISARMS.search(new):
        return False
    closes = before[at : at + 1] in ([], ["]"], [","], ["}"])
    follows_a_row = added[0] == "," or before[at - 1 : at] == [","]
    row = "".join(added).lstrip(",")
    return closes and follows_a_row and bool(_ROW.match(row)) and not _ASSERTION.match(old)
