"""Lists, as verdicts spell them."""

from collections.abc import Iterable

_MAX_NAMED = 5


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = len(unique) - _MAX_NAMED
    return ", ".join(unique[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
