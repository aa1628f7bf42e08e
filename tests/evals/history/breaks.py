"""Finding one small change to a commit's code that its suite catches by hand.

The operators are this module's own, not those of Assay's evidence. Lines nearest to what the commit
changed are tried first, and then those of other source files. A break counts if the suite ends and
has a failure that neither the commit nor its parent has.
"""

import re
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from tests.evals.first_request import is_source
from tests.evals.history.changes import changed_rows, inline_test_rows, is_test_file

_SWAPS = (
    (b" === ", b" !== "),
    (b" !== ", b" === "),
    (b" == ", b" != "),
    (b" != ", b" == "),
    (b" is not ", b" is "),
    (b" is None", b" is not None"),
    (b"if not ", b"if "),
    (b"if (!", b"if ("),
    (b"if !", b"if "),
    (b" && ", b" || "),
    (b" < ", b" >= "),
    (b" > ", b" <= "),
)
_CONDITION = re.compile(rb"\s*(\} else if|else if|elif|if|return)\b")
"""Loops are left alone, since breaking one tends to hang."""
_TRIES = 4
"""In the commit's own files. Twice as many go to the others."""


class Break(NamedTuple):
    path: str
    row: int
    line: bytes

    def __str__(self):
        return f"{self.path}:{self.row + 1} {self.line.decode(errors='replace').strip()}"

    def make(self, root):
        lines = (root / self.path).read_bytes().split(b"\n")
        lines[self.row] = self.line
        (root / self.path).write_bytes(b"\n".join(lines))


def find_break(checkout, by_hand, commit) -> Break | None:
    usual, before = by_hand.at(commit.id), by_hand.at(commit.parent)
    for candidate in candidates(checkout, commit):
        checkout.go_to(commit.id)
        candidate.make(checkout.root)
        run = by_hand.now_beside(usual)
        if not run.hung and run.fails_beyond(usual, before):
            return candidate
    return None


def candidates(checkout, commit):
    own = [file for file in commit.files if file.to and is_code(file.to)]
    near = [
        _in_file(checkout, commit, file.to, changed_rows(checkout, commit, file)[1]) for file in own
    ]
    paths = checkout.git("ls-tree", "-r", "-z", "--name-only", commit.id).split("\0")
    others = [path for path in paths if is_code(path)]
    far = [_in_file(checkout, commit, path) for path in others]
    return chain(_in_turns(near, _TRIES), _in_turns(far, 2 * _TRIES))


def is_code(path):
    return is_source(path) and not is_test_file(path)


def _in_file(checkout, commit, path, near=()):
    """Nearest to those rows first, or with none, from the middle of the file outwards."""
    lines = checkout.blob(commit.id, path).split(b"\n")
    tests, near = set(inline_test_rows(path, lines)), near or [len(lines) // 2]
    rows = [row for row, line in enumerate(lines) if _CONDITION.match(line) and row not in tests]
    for row in sorted(rows, key=lambda row: min(abs(row - other) for other in near)):
        if swap := next((swap for swap in _SWAPS if swap[0] in lines[row]), None):
            yield Break(path, row, lines[row].replace(*swap, 1))


def _in_turns(groups, count):
    return islice(filter(None, chain.from_iterable(zip_longest(*groups))), count)
