"""What is under the cursor. This runs for every code action request, so it parses nothing."""

import re
from typing import NamedTuple

from assay.draft.lines import Lines

_REACH = 200
_LONG_LINE = 500

_COMMENT = re.compile(
    r"""(?:^|(?<=\s))(?:\#+|//[/!]?|--|;+|%+|/\*+|<!--|\(\*|\{-|\{\#|\{/\*|\*|["'](?=\s)|REM)
    [ \t]*assay:[ \t]*(?P<task>\S.*?)(?:[ \t]*(?:\*/\}?|-->|\*\)|-\}|\#\})|[ \t]*$)""",
    re.VERBOSE | re.IGNORECASE,
)
_HEADER = re.compile(
    r"""\b(?:def|fn|function\*?|fun|func(?:[ ]\([^)]*\))?)[ ]+(?P<keyword>[\w$.:]+)[ ]*[(<\[]
    | \b(?:const|let|var)[ ]+(?P<arrow>[\w$]+)[^=]*=[ ]*(?:async[ ]*)?(?:function\b|[^=]*=>)
    | (?<![\w.$])(?!(?:if|for|while|switch|catch|with)\b)(?P<braced>[\w$]+)\([^()=]*\)[^=;()]*\{""",
    re.VERBOSE,
)
_STUB = re.compile(
    r"NotImplemented|UnsupportedOperation|(?:todo|unimplemented)!|\bTODO\b|not.?implemented"
    r"|(?:^|:)\s*(?:pass|\.\.\.)\s*$|\{\s*\}\s*;?\s*$",
    re.IGNORECASE,
)


class Comment(NamedTuple):
    line: int
    text: str
    """All of it, with its delimiters."""
    task: str


class Function(NamedTuple):
    name: str
    start: int
    end: int
    is_stub: bool


def comment_in(lines: Lines, start: int, end: int) -> Comment | None:
    """The first `assay:` comment in lines `start:end`."""
    for number in range(start, min(end, len(lines), start + _REACH)):
        line = lines[number]
        if len(line) < 4 * _LONG_LINE and "assay:" in line.lower():
            found = _COMMENT.search(line.rstrip("\r\n"))
            # After an odd number of quotes, it is the inside of a string.
            if found and line.count('"', 0, found.start()) % 2 == 0:
                return Comment(number, found[0].rstrip(), found["task"])
    return None


def function_at(lines: Lines, cursor: int) -> Function | None:
    """The function that holds the cursor, going by indentation."""
    depth = _LONG_LINE
    for number in range(min(cursor, len(lines) - 1), max(cursor - _REACH, -1), -1):
        line = lines[number]
        if not line.strip() or _indent(line) >= depth or line.lstrip()[0] in "{})":
            continue
        if len(line) < _LONG_LINE and "(" in line and (header := _HEADER.search(line)):
            name = header["keyword"] or header["arrow"] or header["braced"]
            return _function(lines, number, name)
        depth = _indent(line)
        if depth == 0:
            break
    return None


def _function(lines: Lines, start: int, name: str) -> Function:
    end, depth = start + 1, _indent(lines[start])
    for number in range(start + 1, min(len(lines), start + _REACH)):
        if text := lines[number].strip():
            if _indent(lines[number]) <= depth and text[0] not in "{})":
                break
            end = number + 1
    rest = [line.strip()[:_LONG_LINE] for line in lines[start + 1 : end]]
    code = [line for line in rest if line not in ("", "{", "}", "};")]
    is_stub = not code and "{" in "".join(lines[start : start + 2]) and "}" not in lines[start]
    last = code[-1] if code else lines[start].strip()
    return Function(name, start, end, is_stub or bool(_STUB.search(last)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
