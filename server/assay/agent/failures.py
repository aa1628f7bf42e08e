"""Describing a failing check to the model: each cause once, with the tests that it breaks."""

import re
from collections.abc import Sequence
from functools import partial

from assay.core.text import count
from assay.ecosystems.base.frames import own_frames
from assay.ecosystems.base.results import Failure
from assay.verdicts.verdict import CheckResult

_NAMED_TESTS = 4
_FLOOD = 50
_SMALLEST_ACCOUNT = 2000
"""A traceback that is cut to less than this no longer shows the way to the fault."""
_RAISED = re.compile(r"\b(?!Assertion)(\w{1,80}(?:Error|Exception))(?:: |\((?=['\"]))(.{1,200})")
_SAME_ON_BOTH_SIDES = re.compile(r"(?m)^- (.*\S.*)\n\+ \1$")
_ADDRESS = re.compile(r"0x[0-9a-f]+")


def account(check: CheckResult, room: int, *, old_in_full: bool = True) -> str:
    """What went wrong in `check`, in at most about `room` characters."""
    causes = _causes(check.failures)
    whole = [failure.id for failure in check.failures] == [check.name]
    if check.output.strip() and (whole or not any(failure.detail for failure in check.failures)):
        # Little was read from this output, and the cause may be at either end of it.
        told = check.failures[0].message if whole else _fitted(causes, room // 2, old_in_full)
        output = _cut(own_frames(check.output), room - len(told) - 100)
        return f"{told}\n\nOutput:\n{output}".lstrip()
    if len(causes) > _NAMED_TESTS and _is_broad(causes[0], check.failures):
        # The others are mostly its echoes, such as an output that came back empty.
        lines = [*map(_in_brief, causes[1 : _NAMED_TESTS + 1])]
        rest = len(check.failures) - len(causes[0])
        note = f"Fix that first: the other {rest:,} failures may follow from it. Among them:"
        return _cut("\n".join([_in_full(causes[0]), "", note, *lines]), room)
    return _fitted(causes, room, old_in_full)


def _is_broad(alike: list[Failure], failures: Sequence[Failure]) -> bool:
    """Whether one error accounts for most of a large number of failures."""
    peers = sum(failure.preexisting == alike[0].preexisting for failure in failures)
    return len(alike) >= max(_FLOOD, peers / 2) and bool(_RAISED.match(alike[0].message))


def _causes(failures: Sequence[Failure]) -> list[list[Failure]]:
    """New failures before old ones, and of those the widest cause first."""
    causes: dict[tuple[object, ...], list[Failure]] = {}
    for failure in failures:
        causes.setdefault((failure.preexisting, *_cause(failure)), []).append(failure)
    for alike in causes.values():
        # One that raised the error has its traceback, which one that only quotes it lacks.
        alike.sort(key=lambda failure: (not _RAISED.match(failure.message), not failure.detail))
    return sorted(causes.values(), key=lambda alike: (alike[0].preexisting, -len(alike)))


def _cause(failure: Failure) -> tuple[object, ...]:
    """A key for grouping failures: an error by its message, and an assertion by its place."""
    if _is_finding(failure):
        return (failure.message,)
    if raised := _RAISED.search(failure.message):
        words = re.split(r"""['"]\)""", _ADDRESS.sub("", raised[2]))[0]
        return raised[1], *re.findall(r"\w+", words)
    return (failure.path, failure.line) if failure.line else (failure.id,)


def _is_finding(failure: Failure) -> bool:
    """Whether a linter or a compiler reported it, and not a test."""
    return failure.id.startswith(f"{failure.path}: ")


def _fitted(causes: list[list[Failure]], room: int, old_in_full: bool) -> str:
    """As many causes in full as fit, and then a line for each of the rest while those fit."""
    texts = [_in_full(alike) for alike in causes if old_in_full or not alike[0].preexisting]
    left = room if sum(len(text) + 2 for text in texts) <= room else room * 3 // 4
    parts: list[str] = []
    for number, text in enumerate(texts):
        # What the later ones do not need is this one's to use.
        share = max(left - sum(map(len, texts[number + 1 : number + 50])), left // 2)
        if parts and len(text) > share and share < _SMALLEST_ACCOUNT:
            break
        parts.append(_cut(text, share))
        left -= len(parts[-1]) + 2
    left = room - sum(len(part) + 2 for part in parts) - 100
    rest, lines = causes[len(parts) :], []
    for alike in rest:
        line = _in_brief(alike)
        if (left := left - len(line) - 1) < 0:
            break
        lines.append(line)
    if unnamed := sum(map(len, rest[len(lines) :])):
        lines.append(f"… and {unnamed} more.")
    return "\n\n".join([*parts, "\n".join(lines)]).rstrip()


def _in_full(alike: list[Failure]) -> str:
    first, *others = alike
    # The runner's own account usually holds the message, and a long one is not worth two copies.
    repeated = all(line.strip() in first.detail for line in first.message.splitlines())
    said = _gist(first) if repeated else first.message
    opens = said in first.detail.lstrip().partition("\n")[0]
    lines = [f"FAILED {_title(first)}", "" if opens else said, first.detail]
    if _SAME_ON_BOTH_SIDES.search(first.detail):
        lines.append("Lines that look alike here may differ in colour codes, which are not shown.")
    if others and _is_finding(first):
        lines.append(f"The same at: {', '.join(f'{o.path}:{o.line or 1}' for o in others)}")
    elif others:
        lines.append(f"The same cause fails {count(len(others), 'more test')}:")
        for other in others[:: max(len(others) // _NAMED_TESTS, 1)][:_NAMED_TESTS]:
            differs = _gist(other) != _gist(first) and not _RAISED.search(other.message)
            lines.append(f"  {other.id[:200]}" + (f": {_gist(other)}" if differs else ""))
        lines.append("  …" if len(others) > _NAMED_TESTS else "")
    return "\n".join(filter(None, lines))


def _in_brief(alike: list[Failure]) -> str:
    more = f" (and {len(alike) - 1} like it)" if alike[1:] else ""
    return f"FAILED {_title(alike[0])}{more}: {_gist(alike[0])}"


def _title(failure: Failure) -> str:
    place = f" at {failure.path}:{failure.line or 1}" if failure.path else ""
    age = " (old: it failed before your change too)" if failure.preexisting else ""
    return f"{'' if _is_finding(failure) else failure.id[:200]}{place}{age}".lstrip()


def _gist(failure: Failure) -> str:
    return failure.message.partition("\n")[0][:200]


def cut(text: str, room: int, spare: int = 0) -> str:
    """At most about `room` characters: the head and the tail, less `spare` for the mark between."""
    if len(text) <= room:
        return text
    half = max((room - spare) // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


_cut = partial(cut, spare=40)
