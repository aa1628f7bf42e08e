"""Text as lines. Only LF, CRLF and CR end a line, and each line keeps its ending."""

import io

Lines = tuple[str, ...]


def split_lines(text: str) -> Lines:
    # str.splitlines would also break at a form feed, U+0085 and U+2028, which no editor does.
    return tuple(io.StringIO(text, newline="").readlines())


def resplit(lines: Lines) -> Lines:
    """Split the lines again as an editor would: a lone CR followed by an LF is one CRLF."""
    text = "".join(lines)
    return split_lines(text) if "\r" in text else lines


def body(line: str) -> str:
    return line.rstrip("\r\n")


def ending(line: str) -> str:
    return line[len(body(line)) :]


def ending_near(lines: Lines, index: int) -> str:
    """The ending that a new line should take at `index`."""
    index = min(index, len(lines) - 1)
    for line in reversed(lines[max(index - 1, 0) : index + 1]):
        if found := ending(line):
            return found
    return "\n"


def with_ending(lines: Lines, wanted: str) -> Lines:
    """The same lines, each ended as `wanted`. A last line with no ending keeps none."""
    return tuple(body(line) + wanted if line.endswith(("\n", "\r")) else line for line in lines)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unified(lines: Lines) -> Lines:
    """The lines with LF endings, for comparing texts whose endings an editor may have changed."""
    text = "".join(lines)
    return split_lines(with_lf(text)) if "\r" in text else lines


def is_blank(lines: Lines) -> bool:
    """Whether this is an empty buffer, which some editors report as one empty line."""
    return len(lines) <= 1 and not body("".join(lines))
