"""The line diff is right on any text, and its work grows in proportion to the text."""

from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.draft.diff import LineChange, diff

few_lines = st.lists(st.sampled_from("aaabbcdefg"), max_size=30)


def patched(old, new, changes):
    result = list(old)
    for change in reversed(changes):
        result[change.start : change.end] = new[change.new_start : change.new_end]
    return result


def assert_explains(old, new, changes):
    assert patched(old, new, changes) == list(new)
    assert all(change.size for change in changes)
    for one, other in pairwise(changes):
        assert other.start - one.end == other.new_start - one.new_end > 0


@settings(max_examples=300)
@given(few_lines, few_lines)
def test_the_changes_turn_one_text_into_the_other(old, new):
    assert_explains(old, new, diff(old, new))
    assert diff(old, old) == []


@given(few_lines, few_lines, few_lines, few_lines)
def test_no_change_lies_outside_the_bounds_given(above, old, new, below):
    bounds = LineChange(len(above), len(above + old), len(above), len(above + new))
    old, new = above + old + below, above + new + below

    changes = diff(old, new, bounds)

    assert_explains(old, new, changes)
    assert all(bounds.start <= change.start and change.end <= bounds.end for change in changes)


@given(st.sets(st.integers(0, 59)), st.sets(st.integers(0, 60)))
def test_among_distinct_lines_nothing_untouched_is_in_a_change(removed, added):
    old = [str(n) for n in range(60)]
    new = [
        line
        for n in range(61)
        for line in [f"+{n}"] * (n in added) + old[n : n + (n not in removed)]
    ]

    assert sum(change.size for change in diff(old, new)) == len(removed) + len(added)


def scattered(lines, random):
    return lines, [random.choice(lines) if random.random() < 0.05 else line for line in lines]


def two_letters(size, random):
    return random.choices("ab", k=size)


SHAPES = {
    "scattered edits": lambda n, random: scattered([str(i) for i in range(n)], random),
    "repeated lines": lambda n, random: scattered(two_letters(n, random), random),
    "unrelated repeats": lambda n, random: (two_letters(n, random), two_letters(n, random)),
    "nothing shared": lambda n, random: (two_letters(n, random), random.choices("cd", k=n)),
    "shuffled": lambda n, random: (range(n), random.sample(range(n), n)),
    "reversed": lambda n, _: (range(n), range(n)[::-1]),
    "one anchor at a time": lambda n, _: (
        [i // 2 + i % 2 * 2 for i in range(n)],
        [i // 2 if i % 2 else -1 for i in range(n)],
    ),
    "a long run against a short one": lambda n, _: ("a" * (n // 10), "b" + "ab" * 15),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_text_is_about_ten_times_the_work(shape):
    looks = 0

    class Line(str):
        def __eq__(self, other):
            nonlocal looks
            looks += 1
            return str.__eq__(self, other)

        def __hash__(self):
            nonlocal looks
            looks += 1
            return str.__hash__(self)

    def work(size):
        old, new = ([Line(line) for line in text] for text in SHAPES[shape](size, Random(size)))
        before = looks
        changes = diff(old, new)
        done = looks - before
        assert_explains(old, new, changes)
        return done

    assert work(10_000) < 20 * work(1_000)
