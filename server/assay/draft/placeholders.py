"""Detecting an edit that replaces real lines with a placeholder, such as `# rest unchanged`.

A placeholder can be worded in any way, so a large loss of lines is judged by the edit's shape. A
legitimate edit may lose a few lines too, so a small loss is judged by the comment's wording.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from assay.draft.diff import diff
from assay.draft.indentation import width
from assay.draft.lookalikes import folded
from assay.draft.mismatch import MatchError

_LARGE_LOSS = 10
_MAX_CHARS, _MAX_LINES = 300, 3
_WORD = re.compile(r"\w+")
_COMMENT = re.compile(r"(#(?![#!\[a-z])|\{?/[/*]|<!--|(--|;+|%+|\*) |\*/$)")
_ASIDE = re.compile(
    r"""(?x) (\"{3}|'{3}).+(\"{3}|'{3})$ | [(\[<][\w.]+\ \w+\ [\w\ .]+[)\]>]$ | \.\.\.(?!\w+\W*$)"""
)
_STUB = re.compile(r"(?:(?:^|[{:]\s*)(?:\.\.\.|pass)|[{])\s*((?:#|//|/\*).*)")
_ELISION = re.compile(
    r"(?i)^\W*(\.\.\.|(unchanged|unmodified|(same )?as before|no changes)( here)?\W*$)"
    r"|\b(rest|remainder) (of|is|unchanged)\b|\bfor brevity"
    r"|\b(existing|remaining|previous|original) (code|implementation|logic|lines)\b"
)


def refuse_placeholders(old: Sequence[str], new: Sequence[str]) -> None:
    """Raise MatchError if `new` adds a placeholder in place of lines of `old`."""
    known = {line.strip() for line in old}
    if not any(_remark(line) for line in new if line.strip() not in known):
        return
    before = [line for line in old if line.strip() and not _COMMENT.match(line.strip())]
    rows = [row for row, line in enumerate(new) if line.strip()]
    blocks = diff([line.strip() for line in before], [new[row].strip() for row in rows])
    # The remark may stand elsewhere than the loss, so the whole text is judged too.
    for start, end, new_start, new_end in [*blocks, (0, len(before), 0, len(rows))]:
        gone, came = before[start:end], rows[new_start:new_end]
        code = [new[row] for row in came if not _remark(new[row])]
        lost = len(gone) - len(code)
        if lost < max(2, len(gone) / 4):
            continue
        large = lost >= max(_LARGE_LOSS, len(gone) * 2 / 3)
        for row in (row for row in came if new[row].strip() not in known):
            if (remark := _remark(new[row])) and (
                _ELISION.search(remark)
                or (
                    large
                    and _is_placeholder(new, row, gone, code)
                    and not _documents(old, new, row)
                )
            ):
                raise MatchError(
                    f"`{new[row].strip()}` looks like a placeholder, and about {lost} real lines "
                    "would be lost: text is written exactly as you give it. Nothing was changed. "
                    "Write those lines out in full, or use edit_file on only the lines that "
                    "change. If you do mean to delete them, leave that line out, and add it with "
                    "another edit if it belongs there."
                )


def _remark(line: str) -> str | None:
    """The text of a line that is only a comment, a stub or prose. None for real code."""
    text = folded(line.strip()) if len(line) <= _MAX_CHARS else ""
    if stub := _STUB.search(text):
        return stub[1]
    is_prose = _ELISION.search(text) and not re.search(r"""[="'`(,]""", text)
    return text if is_prose or _COMMENT.match(text) or _ASIDE.match(text) else None


def _is_placeholder(new: Sequence[str], row: int, gone: Sequence[str], code: Sequence[str]) -> bool:
    """Whether the comment at `row` looks like a placeholder for the lines that are `gone`.

    A real comment describes the code directly below it, not definitions that were removed.
    """
    quotes = new[row].strip()[:3]
    if quotes in ('"""', "'''") and (not row or gone[0].strip().startswith(quotes)):
        return False  # It is a docstring where one belongs.
    under = next((line for line in new[row + 1 :] if not _remark(line)), "")
    if not code or not under.strip() or width(under) < width(new[row]):
        return True
    outermost_lost = sum(not width(line) for line in gone) - sum(not width(line) for line in code)
    passage = " ".join(takewhile(str.strip, new[new.index(under, row) :]))
    is_about_it = under in code and any(
        len(word) > 4 for word in set(_WORD.findall(new[row])).intersection(_WORD.findall(passage))
    )
    return not width(new[row]) and outermost_lost > 3 and not is_about_it


def _documents(old: Sequence[str], new: Sequence[str], row: int) -> bool:
    """Whether the comment around `row` is long, or says again most of one that it replaces."""
    sides = new[row::-1], new[row + 1 :]
    around = [line for side in sides for line in takewhile(_is_no_code, side)]
    if len(around) > _MAX_LINES:
        return True
    comment_words, kept = set(_WORD.findall(" ".join(around))), {line.strip() for line in new}
    replaced = (line for line in map(str.strip, old) if _COMMENT.match(line) and line not in kept)
    olds = (set(_WORD.findall(line)) for line in replaced)
    return any(len(words & comment_words) >= max(4, len(words) * 2 / 3) for words in olds)


def _is_no_code(line: str) -> bool:
    return bool(_COMMENT.match(line.strip()) or _remark(line))
