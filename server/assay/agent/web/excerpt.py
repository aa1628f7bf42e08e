"""The part of a page's text that fits in one result, and directions to the rest."""

import re
from collections.abc import Iterator

from assay.core.text import one_line

_HEADING_OR_FENCE = re.compile(r"^(?:(#{1,4}) (.+)|```.*)$", re.MULTILINE)
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")


def end_of_part(text: str, start: int, room: int) -> int:
    """Where to stop: at the end of a line, unless that would waste much of the room."""
    end = start + room
    if end >= len(text):
        return len(text)
    return text.rfind("\n", end - room // 8, end) + 1 or end


def other_sections(text: str, start: int, end: int, room: int) -> str:
    """The headings outside `start:end` with their offsets. Higher and nearer ones are kept."""
    outside = [each for each in _headings(text) if not start <= each[1] < end]
    kept = []
    for _, at, title in sorted(outside, key=lambda each: (each[0], abs(each[1] - end))):
        line = f"{at}: {title}"
        room -= len(line) + 1
        if room < 0:
            break
        kept.append((at, line))
    return "\n".join(line for _, line in sorted(kept))


def _headings(text: str) -> Iterator[tuple[int, int, str]]:
    """Each Markdown heading's level, offset and words."""
    in_code = False
    for found in _HEADING_OR_FENCE.finditer(text):
        if not found[1]:
            in_code = not in_code
        elif not in_code:
            yield len(found[1]), found.start(), one_line(_LINK.sub(r"\1", found[2][:500]), 60)
