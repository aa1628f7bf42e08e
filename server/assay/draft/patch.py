"""Unified diffs in git's format."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from string import ascii_lowercase, ascii_uppercase

from assay.draft.diff import Change, diff
from assay.draft.hunk import Hunk, Kind
from assay.draft.lines import Lines, body

_CONTEXT = 3
_LENGTHS = ascii_uppercase + ascii_lowercase
"""Each line of a binary patch begins with the letter that says how many bytes it holds."""


def file_patch(path: str, to: str, old: Lines | None, new: Lines | None, mode: int) -> str:
    """The patch for one file, which may move from `path` to `to`."""
    if old == new and path == to:
        return ""
    lines = [_header(path, to, old is None, new is None, mode)]
    if (old or ()) != (new or ()):
        lines.append(f"--- {'/dev/null' if old is None else _quoted(f'a/{path}')}\n")
        lines.append(f"+++ {'/dev/null' if new is None else _quoted(f'b/{to}')}\n")
        lines += _sections(old or (), new or ())
    return "".join(lines)


def binary_patch(
    path: str, to: str, old: bytes | None, new: bytes | None, mode: int, blobs: tuple[str, str]
) -> str:
    """The same in ASCII, whatever the bytes are. `blobs` are git's ids of the two sides."""
    header = _header(path, to, old is None, new is None, mode)
    return f"{header}index {'..'.join(blobs)}\nGIT binary patch\n{_literal(new)}{_literal(old)}"


def _header(path: str, to: str, created: bool, deleted: bool, mode: int) -> str:
    header = f"diff --git {_quoted(f'a/{path}')} {_quoted(f'b/{to}')}\n"
    if created or deleted:
        git_mode = "100755" if mode & 0o100 else "100644"
        return f"{header}{'new' if created else 'deleted'} file mode {git_mode}\n"
    if path != to:
        return f"{header}rename from {_quoted(path)}\nrename to {_quoted(to)}\n"
    return header


def _literal(data: bytes | None) -> str:
    packed, size = zlib.compress(data or b""), len(_LENGTHS)
    parts = (packed[at : at + size] for at in range(0, len(packed), size))
    lines = (_LENGTHS[len(part) - 1] + base64.b85encode(part, pad=True).decode() for part in parts)
    return "\n".join([f"literal {len(data or b'')}", *lines, "\n"])


def hunk_patch(hunk: Hunk, live: Lines | None = None) -> str:
    """One hunk's lines for a person to read, amid a few lines of `live` if that is given."""
    if hunk.kind is Kind.MOVE:
        return f"-{hunk.path}\n+{hunk.to}\n"
    around = live if live and hunk.kind is Kind.EDIT else ()
    parts = (
        (" ", around[max(hunk.start - _CONTEXT, 0) : hunk.start]),
        ("-", hunk.old),
        ("+", hunk.new),
        (" ", around[hunk.end : hunk.end + _CONTEXT]),
    )
    return "".join(f"{sign}{body(line)}\n" for sign, lines in parts for line in lines)


def _sections(old: Lines, new: Lines) -> Iterator[str]:
    groups: list[list[Change]] = []
    for change in diff(old, new):
        if not groups or change.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(change)
    for group in groups:
        first, last = group[0], group[-1]
        above, below = min(first.start, _CONTEXT), min(len(old) - last.end, _CONTEXT)
        was = _span(first.start - above, last.end + below)
        yield f"@@ -{was} +{_span(first.new_start - above, last.new_end + below)} @@\n"
        done = first.start - above
        for change in group:
            yield from _signed(" ", old[done : change.start])
            yield from _signed("-", old[change.start : change.end])
            yield from _signed("+", new[change.new_start : change.new_end])
            done = change.end
        yield from _signed(" ", old[done : done + below])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _signed(sign: str, lines: Lines) -> Iterator[str]:
    for line in lines:
        ended = line.endswith("\n")
        yield sign + line + ("" if ended else "\n\\ No newline at end of file\n")


def _quoted(path: str) -> str:
    def special(char: str) -> bool:
        return char in '"\\' or not char.isprintable()

    def escaped(char: str) -> str:
        return "".join(f"\\{byte:03o}" for byte in char.encode("utf-8", "surrogateescape"))

    if " " not in path and not any(map(special, path)):
        return path
    return '"' + "".join(escaped(char) if special(char) else char for char in path) + '"'


def hunks_patch(hunks: Iterable[Hunk]) -> str:
    return "\n".join(f"{hunk.path}\n{hunk_patch(hunk)}" for hunk in hunks)
