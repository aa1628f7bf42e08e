"""Choosing the few tests that are to run first. It is pure."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import zip_longest

from assay.verdicts.coverage.reach import file_of

_MOST = 40
_SHARE_OF_SUITE = 0.03


def quickest(
    groups: Iterable[Mapping[str, float]],
    suite_seconds: float,
    is_likely: Callable[[str], bool],
    most_files: int = _MOST,
) -> list[str]:
    """At least one test of each group, and more while they are a small part of the suite's time.

    A group gives each of its tests' seconds. Those further tests keep within `most_files`.
    """
    ordered = [_in_order(group, is_likely) for group in groups]
    chosen: dict[str, float] = {}
    files: set[str] = set()
    for turn, tests in enumerate(zip_longest(*sorted(ordered, key=len))):
        for test, seconds in filter(None, tests):
            if len(chosen) >= _MOST:
                return list(chosen)
            file = "" if file_of(test) == test else file_of(test)
            has_time = sum(chosen.values()) + seconds <= _SHARE_OF_SUITE * suite_seconds
            if turn == 0 or (has_time and (file in files or len(files) < most_files)):
                chosen[test] = seconds
                files.add(file)
    return list(chosen)


def _in_order(
    group: Mapping[str, float], is_likely: Callable[[str], bool]
) -> Sequence[tuple[str, float]]:
    """Likely tests come first, and one case of each test before the second case of any."""
    cases: dict[str, int] = {}
    keys = {}
    for test in sorted(group, key=lambda test: (group[test], test)):
        family = re.sub(r"\[.*", "", test)
        cases[family] = cases.get(family, 0) + 1
        keys[test] = not is_likely(test), cases[family]
    return [(test, group[test]) for test in sorted(keys, key=keys.__getitem__)]
