"""New text for a file or a part of one, with the line endings that the file has."""

from collections.abc import Sequence

from assay.draft.diff import diff
from assay.draft.lines import Lines, body, ending, ending_near, split_lines
from assay.draft.placeholders import refuse_placeholders

BOM = "\ufeff"


def rewrite(text: str, content: str) -> str:
    """Give `content` the line endings of `text`, the file that it replaces.

    Raises MatchError if `content` has a placeholder comment in place of real lines.
    """
    content = content.removeprefix(BOM)
    if not body(text) or not body(content):
        return content
    lines = split_lines(text)
    old = [body(line) for line in split_lines(body(text))]
    new = [body(line) for line in split_lines(body(content))]
    refuse_placeholders(old, new)
    return body(spliced(lines[: len(old)], 0, len(old), new)) + ending(text)


def spliced(lines: Lines, start: int, end: int, bodies: Sequence[str]) -> str:
    """Replace `lines[start:end]` with `bodies`. Every line of the result has a line ending."""
    old = [body(line) for line in lines[start:end]]
    result, at = list(lines[:start]), start
    for change in diff(old, bodies):
        first, last = start + change.start, start + change.end
        result += lines[at:first]
        # A changed line ends as the line that it replaces, and an added one as the line above.
        for row, line in enumerate(bodies[change.new_start : change.new_end], first):
            result.append(line + ending_near(lines, max(min(row, last - 1), 0)))
        at = last
    return _joined([*result, *lines[at:]], ending_near(lines, len(lines)))


def _joined(lines: list[str], last_ending: str) -> str:
    for row, line in enumerate(lines):
        if not line.endswith(("\n", "\r")):
            lines[row] += last_ending
        elif line == "\n" and row and lines[row - 1].endswith("\r"):
            # Side by side, the two endings would read as one CRLF, and a line would be lost.
            lines[row] = "\r\n"
    return "".join(lines)
