"""Catching an edit that drops real lines and leaves "the rest is unchanged" in their place."""

import re
from collections.abc import Sequence

from assay.draft.diff import diff
from assay.draft.lookalikes import folded
from assay.draft.mismatch import MatchError

_MAX_CHARS = 160
_MAX_WORDS = 12
_STUB_COMMENT = re.compile(r"(?:[{:]|\.\.\.|\bpass)\s*(?:#|//|/\*)(.*)")
_CODE = re.compile(r"""[="`]|\w\(|(?<!\w)'""")
_BESIDE_ELLIPSIS = re.compile(
    r"\b(existing|rest|remain\w*|unchanged|same|previous|original|others?|omitted|more|snip)\b"
)
_THING = r"(code|file|content|implementation|function|method|class|module|logic|test|import|line)"
_PHRASE = re.compile(
    rf"\b(rest|remainder) of (the |this |your )?(\w+ )?{_THING}(e?s)?( (goes )?here)?$"
    rf"|^(keep |your |the )*(existing|remaining|previous|original) {_THING}(e?s)?( (goes )?here)?$"
    r"|\b(unchanged|unmodified|as before|(remains?|stays?) the same|for brevity)"
    r"( here| below| above)?$"
    rf"|\b{_THING}(e?s)? omitted$|^no changes (here|below|above)$"
)


def refuse_placeholders(old: Sequence[str], new: Sequence[str]) -> None:
    """Raise MatchError if a placeholder that is new in `new` stands for lines of `old`."""
    before, after = _filled(old), _filled(new)
    known = set(before)
    marks = {row for row, line in enumerate(after) if line not in known and _is_placeholder(line)}
    if not marks:
        return
    for start, end, new_start, new_end in diff(before, after):
        if inside := marks.intersection(range(new_start, new_end)):
            lost = (end - start) - (new_end - new_start - len(inside))
            if lost >= max(2, (end - start) / 4):
                raise _lazy(after[min(inside)], lost)
    if (lost := len(before) - len(after)) >= max(2, len(before) / 2):
        raise _lazy(after[min(marks)], lost)


def _filled(lines: Sequence[str]) -> list[str]:
    return [content for line in lines if (content := line.strip())]


def _is_placeholder(line: str) -> bool:
    if len(line) > _MAX_CHARS:
        return False
    remark = folded(line).lower()
    if comment := _STUB_COMMENT.search(remark):
        remark = "..." * ("..." in remark) + comment[1]
    elif _CODE.search(remark) and not remark.startswith(("#", "//", "/*", "<!--")):
        return False
    words = re.findall(r"\w+", remark)
    if not words:
        return "..." in remark and remark.startswith(("#", "//", "/*", "<!--"))
    if len(words) > _MAX_WORDS:
        return False
    # An ellipsis that touches a name is a spread, as in `...rest`.
    elided = re.search(r"\.\.\.(?!\w+\W*$)", remark) and _BESIDE_ELLIPSIS.search(remark)
    return bool(elided or _PHRASE.search(" ".join(words)))


def _lazy(placeholder: str, lost: int) -> MatchError:
    return MatchError(
        f"`{placeholder}` looks like a placeholder, and about {lost} real lines would be lost: "
        "text is written exactly as you give it. Nothing was changed. Write those lines out in "
        "full, or use edit_file on only the lines that change. If you do mean to delete them, "
        "leave the placeholder out."
    )
