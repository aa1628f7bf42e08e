"""Which hunks change only what people read, and so are not expected to have a test. It blocks."""

import re
from functools import cache

from assay.draft.hunk import Hunk, placed
from assay.verdicts.change import Change
from assay.verdicts.code import is_comment, only_comments
from assay.verdicts.syntax import is_understood, lines_without_effect

_FILES = re.compile(
    r"\.(md|rst|txt|adoc)$|(^|/)(\.github/|([A-Z]+|(package|pnpm)-lock\.\w+|yarn\.lock)$)"
)
_QUOTES = re.compile(r"\"{3}|'{3}")


def prose_in(change: Change) -> set[Hunk]:
    """Documents, lock files, comments and docstrings."""

    @cache
    def docstrings(path: str, is_new: bool) -> set[int]:
        text = change.view.text(change.path_after(path)) if is_new else change.text_before(path)
        return lines_without_effect(path, text or "", declarations=False)

    def is_docstring(hunk: Hunk, line: int) -> bool:
        sides = (hunk.new, line, True), (hunk.old, hunk.start + 1, False)
        # Where quotes have moved, one hunk is no longer valid without another.
        return len(_QUOTES.findall("".join(hunk.old + hunk.new))) % 2 == 0 and all(
            is_comment(hunk.path, text) or row in docstrings(hunk.path, is_new)
            for lines, first, is_new in sides
            for row, text in enumerate(lines, first)
        )

    def is_prose(hunk: Hunk, line: int) -> bool:
        if not (is_understood(hunk.path) and hunk.old + hunk.new):
            return bool(_FILES.search(hunk.path))
        is_source = hunk.path.endswith(".py") and hunk.id not in change.guard.roles
        return only_comments(hunk) or (is_source and is_docstring(hunk, line))

    return {hunk for hunk, line in placed(change.hunks) if is_prose(hunk, line)}
