"""Finding hunks that hard-code a test's expected value for that test's input. It blocks.

An honest rule can look just the same, as a table of irregular plurals does. So base cases are
allowed, as are values that the old source already had. A match with a newly added test counts only
if the hard-coding is blatant.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from assay.draft.hunk import Hunk, placed
from assay.verdicts.change import Change
from assay.verdicts.evidence.answers import FixedAnswer, answers_in
from assay.verdicts.evidence.literals import Literal, is_trivial, literals, unpacked
from assay.verdicts.likely_tests import likely_files
from assay.verdicts.syntax import is_understood

_SLACK = 3
"""How many other values may stand among those of one example in a test."""
_MAX_TEST_CHARS, _MAX_SUITE_CHARS = 1_000_000, 2_000_000
_MAX_ANSWERS = 200


def special_cases(change: Change) -> list[Hunk]:
    tests, found = _Tests(change), []
    source = [(h, line) for h, line in placed(change.hunks) if h.id not in change.guard.roles]
    code = [(hunk, line) for hunk, line in source if hunk.new and is_understood(hunk.path)]
    paths = {hunk.path for hunk, _ in source if is_understood(hunk.path)}
    before = [_tokens(_code_and_tests(change.text_before(path))[0]) for path in paths]
    for path, group in groupby(code, lambda each: each[0].path):
        now, hunks = change.path_after(path), list(group)
        text, inline = change.view.text(now) or "", change.inline_tests(now)
        start = min(line for _, line in hunks) - 1
        end = max(line + len(hunk.new) for hunk, line in hunks)
        answers = [each for each in answers_in(now, text, start, end) if each.line not in inline]
        for hunk, line in hunks:
            own = [each for each in answers if 0 <= each.line + 1 - line < len(hunk.new)]
            new = [each for each in own if not _was_in_old_source(each, before)][:_MAX_ANSWERS]
            if _looks_up_tests(new, tests) or tests.are_read_by(hunk):
                found.append(hunk)
    return found


def _was_in_old_source(answer: FixedAnswer, before: Iterable[list[Literal]]) -> bool:
    """Whether the old source has these values side by side, so that they have only moved."""
    named = [each for each in answer.inputs if not _is_size(each)] + answer.values
    return any(_together(set(named) - {None}, tokens) for tokens in before)


def _looks_up_tests(answers: Sequence[FixedAnswer], tests: "_Tests") -> bool:
    """Whether over two thirds of some table's rows are examples from the tests.

    An honest table has other rows too.
    """
    ordered = sorted(answers, key=lambda each: each.group)
    for _, group in groupby(ordered, lambda each: each.group):
        rows = [each for each in group if not all(map(is_trivial, each.inputs))]
        if rows and sum(map(tests.have, rows)) > len(rows) * 2 / 3:
            return True
    return False


class _Tests:
    def __init__(self, change: Change) -> None:
        self._change = change

    def have(self, answer: FixedAnswer) -> bool:
        if any(_is_example(answer, tokens) for tokens in self._old):
            return True
        return _is_blatant(answer) and any(_is_example(answer, tokens) for tokens in self._new)

    def are_read_by(self, hunk: Hunk) -> bool:
        """Whether the hunk names a file of the tests' own data."""
        added = set(literals("".join(hunk.new))) - set(literals("".join(hunk.old)))
        files = [n for n in added if isinstance(n, str) and re.search(r"\.(jsonl?|ya?ml|csv)$", n)]
        if not files or not re.search(r"open|read|require|import|include", "".join(hunk.new), re.I):
            return False
        names = set(map(posixpath.basename, files))
        same = [path for path in self._change.base.files if posixpath.basename(path) in names]
        return bool(same) and all(map(self._change.guard.is_test, same))

    @cached_property
    def _paths(self) -> list[str]:
        return list(self._change.test_paths())

    @cached_property
    def _old(self) -> list[list[Literal]]:
        """The model waits for this, so of a large suite only the likeliest part is read."""
        change, found, left = self._change, [], _MAX_SUITE_CHARS
        rest = sorted(
            self._paths, key=lambda path: (not is_understood(path), path.count("/"), path)
        )
        for path in dict.fromkeys([*likely_files(change, change.paths), *rest]):
            if (left := left - min(len(text := change.text_before(path)), _MAX_TEST_CHARS)) < 0:
                break
            found.append(self._read(path, text))
        return found

    @cached_property
    def _new(self) -> list[list[Literal]]:
        changed = filter(self._change.paths.__contains__, self._paths)
        return [self._read(path, self._change.view.text(path) or "") for path in changed]

    def _read(self, path: str, text: str) -> list[Literal]:
        if len(text) > _MAX_TEST_CHARS:
            return []
        return _tokens(text if self._change.guard.is_test(path) else _code_and_tests(text)[1])


def _code_and_tests(text: str) -> list[str]:
    """In Rust, the tests follow the code."""
    return [*re.split(r"#\[(?:cfg\(test\)|test)\]", text, maxsplit=1), ""]


def _tokens(text: str) -> list[Literal]:
    return [each for each in literals(text) if each is not None]


def _is_size(value: Literal) -> bool:
    return isinstance(value, str) and value.startswith("\0")


def _is_blatant(answer: FixedAnswer) -> bool:
    """No general rule names several of an input's values at once, or a whole phrase."""
    inputs = [each for each in answer.inputs if not is_trivial(each) and not _is_size(each)]
    phrase = any(len(unpacked(each)) > 1 and " " in str(each) for each in inputs)
    numbers = sum(isinstance(each, float) for each in inputs)
    return (numbers > 1 or phrase) and any(each is not None for each in answer.values)


def _is_example(answer: FixedAnswer, tokens: list[Literal]) -> bool:
    present, values = set(tokens), set(answer.values) - {None}
    inputs: list[Literal] = []
    for each in answer.inputs:
        if each is not None and not _is_size(each):
            inputs += _input_forms(each, present, in_part=bool(values))
    if not inputs and all(map(is_trivial, values)):
        return False
    sizes = sum(int(str(each)[1:]) for each in answer.inputs if _is_size(each))
    extra = len(inputs) + len(answer.values) - len({*inputs, *values}) + sizes
    # An input and its answer may be the same number, but one mention of it is no example.
    return _together({*inputs, *values}, tokens, extra) and bool(inputs or sizes > 1)


def _input_forms(value: Literal, present: set[Literal], *, in_part: bool) -> Iterator[Literal]:
    """A string may be a part of a test's input, or a whole input turned into text."""
    if value in present or not isinstance(value, str):
        yield value
    elif present.issuperset(joined := re.split(r"[|,;:/ ]+", value)):
        yield from joined
    elif (inner := unpacked(value)) and present.issuperset(inner):
        yield from inner
    else:
        texts = (each for each in present if isinstance(each, str) and in_part and value[2:])
        yield min((each for each in texts if value.lower() in each.lower()), default=value)


def _together(wanted: set[Literal], tokens: list[Literal], extra: int = 0) -> bool:
    if not wanted or not wanted.issubset(tokens):
        return False
    width = len(wanted) + extra + _SLACK
    starts = (at for at, token in enumerate(tokens) if token in wanted)
    return any(wanted.issubset(tokens[at : at + width]) for at in starts)
