"""Unified diffs in git's format."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from string import ascii_lowercase, ascii_uppercase

from assay.draft.binary import described, is_binary
from assay.draft.diff import LineChange, diff
from assay.draft.hunk import Hunk, Kind, Status, applied
from assay.draft.lines import Lines, body, split_lines
from assay.draft.notebook import notebook_in

_CONTEXT = 3
_LENGTHS = ascii_uppercase + ascii_lowercase
"""Each line of a binary patch begins with the letter that says how many bytes it holds."""


def header(path: str, to: str, was: bool | None, now: bool | None) -> str:
    """The git header for the file at `path`, whose new path is `to`.

    `was` and `now` say whether it is executable before and after. None means that it is absent.
    """
    text = f"diff --git {_quoted(f'a/{path}')} {_quoted(f'b/{to}')}\n"
    old, new = ("100755" if executable else "100644" for executable in (was, now))
    if was is None or now is None:
        return text + (f"new file mode {new}\n" if was is None else f"deleted file mode {old}\n")
    text += f"old mode {old}\nnew mode {new}\n" if was != now else ""
    return text + (f"rename from {_quoted(path)}\nrename to {_quoted(to)}\n" if path != to else "")


def text_patch(path: str, to: str, old: Lines | None, new: Lines | None) -> str:
    """What follows a file's header."""
    if (old or ()) == (new or ()):
        return ""
    was = "/dev/null" if old is None else _quoted(f"a/{path}")
    now = "/dev/null" if new is None else _quoted(f"b/{to}")
    return f"--- {was}\n+++ {now}\n" + "".join(_sections(old or (), new or ()))


def binary_patch(old: bytes | None, new: bytes | None, blobs: tuple[str, str]) -> str:
    """A git binary patch, which is always ASCII. `blobs` are git's ids of the two sides."""
    return f"index {'..'.join(blobs)}\nGIT binary patch\n{_literal(new)}{_literal(old)}"


def _literal(data: bytes | None) -> str:
    packed, size = zlib.compress(data or b""), len(_LENGTHS)
    parts = (packed[at : at + size] for at in range(0, len(packed), size))
    lines = (_LENGTHS[len(part) - 1] + base64.b85encode(part, pad=True).decode() for part in parts)
    return "\n".join([f"literal {len(data or b'')}", *lines, "\n"])


def readable(path: str, old: Lines | None, new: Lines | None) -> tuple[Lines | None, Lines | None]:
    """Both sides of a file in readable form: a notebook as cells, a binary file as its size."""
    if is_binary(old, new):
        was, now = old and described(old), new and described(new)
        return was, ("[Other bytes]\n",) if was == now and old != new else now
    before, after = notebook_in(path, old), notebook_in(path, new)
    was, now = (
        split_lines(side.view(numbered=False)) if side else None for side in (before, after)
    )
    # Show the raw JSON if a notebook is broken, or only its outputs or metadata differ.
    if (old and not before) or (new and not after) or (was == now and old != new):
        return old, new
    if before and after and now and after.hides_a_change_from(before):
        now += ("[Outputs or metadata change too]\n",)
    return was or old, now or new


def preview(hunk: Hunk, live: Lines | None) -> str | None:
    """A readable diff for a mode change, a binary file or a notebook. None for other hunks."""
    if hunk.kind is Kind.MODE:
        return "+executable\n" if hunk.executable else "-executable\n"
    if hunk.kind is Kind.MOVE:
        return hunk_patch(hunk) if is_binary(live) else None
    if is_binary(hunk.old, hunk.new):
        return "".join(_sections(*(side or () for side in readable("", hunk.old, hunk.new))))
    placed = hunk.kind is Kind.CREATE or (live and hunk.status is not Status.STALE)
    if not placed or not hunk.path.endswith(".ipynb"):
        return None
    was, now = readable(hunk.path, live, new := applied(live, [hunk]))
    return None if (was, now) == (live, new) else "".join(_sections(was or (), now or ()))


def hunk_patch(hunk: Hunk, live: Lines | None = None) -> str:
    """One hunk's lines for a person to read, amid a few lines of `live` if that is given."""
    if hunk.kind is Kind.MOVE:
        return f"-{hunk.path}\n+{hunk.to}\n"
    if shown := preview(hunk, live):
        return shown
    around = live if live and hunk.kind is Kind.EDIT else ()
    parts = (
        (" ", around[max(hunk.start - _CONTEXT, 0) : hunk.start]),
        ("-", hunk.old),
        ("+", hunk.new),
        (" ", around[hunk.end : hunk.end + _CONTEXT]),
    )
    return "".join(f"{sign}{body(line)}\n" for sign, lines in parts for line in lines)


def _sections(old: Lines, new: Lines) -> Iterator[str]:
    groups: list[list[LineChange]] = []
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
    def escaped(char: str) -> str:
        if char.isprintable() and char not in '"\\':
            return char
        return "".join(f"\\{byte:03o}" for byte in char.encode("utf-8", "surrogateescape"))

    name = "".join(map(escaped, path))
    return path if name == path and " " not in path else f'"{name}"'


def hunks_patch(hunks: Iterable[Hunk]) -> str:
    return "\n".join(f"{hunk.path}\n{hunk_patch(hunk)}" for hunk in hunks)
