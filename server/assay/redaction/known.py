"""Finding known secret values in text, even when they are escaped, encoded or truncated."""

import base64
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from assay.redaction.guesses import is_distinctive, looks_random
from assay.redaction.shapes import Span

_PIECE_CHARS = 16
"""The shortest fragment to redact. A shorter one may be a prefix that all such keys share."""
_LONG_WORD = re.compile(rf"[A-Za-z0-9+/_-]{{{_PIECE_CHARS},}}")
_CUT = re.compile(r"\.\.\.|…| \[line cut")
_SHORTEST_ENCODED = 7
_LONGEST_ESCAPED = 300
_PASSWORD_LABEL = r"(?i:pass(?:w(?:or)?d|phrase)?|pwd|secret(?:_?key)?)['\"]?(?:=|: ?| = )['\"]?"
_COMMON_START = re.compile(r"^eyJ[\w-]*\.|^(?:MI|b3BlbnNzaC1rZXk).*")
"""A JWT's header and a private key's first line are much the same in all of their kind."""
_CONTROLS = {"\n": "n", "\r": "r", "\t": "t"}


class KnownValue:
    def __init__(self, value: str) -> None:
        self.value = value
        self.is_distinctive = is_distinctive(value)
        self._anchor = max(re.split(r"[^A-Za-z0-9]+", value), key=len)
        """The longest alphanumeric run. Escaping never changes it, so it is a quick pre-check."""
        self.encodings = frozenset(_encodings(value) if self.is_distinctive else ())

    def spans(self, text: str) -> Iterator[Span]:
        if self._anchor in text:
            yield from (found.span(1) for found in self._pattern.finditer(text))
            yield from self._truncated_spans(text)
        for encoded in self.encodings:
            if encoded in text:
                # The characters on either side hold some bits of the value.
                pattern = rf"[\w+/-]?{re.escape(encoded)}[\w+/-]?={{0,2}}"
                yield from (found.span() for found in re.finditer(pattern, text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        value = self.value
        is_long = len(value) > _LONGEST_ESCAPED
        escaped = re.escape(value) if is_long else "".join(map(_escape_pattern, value))
        if self.is_distinctive:
            return re.compile(f"({escaped})")
        # A short or plain password is redacted only where it stands as a password.
        return re.compile(rf"(?:{_PASSWORD_LABEL}|:(?={escaped}@))({escaped})(?![\w.(-])")

    def _truncated_spans(self, text: str) -> Iterator[Span]:
        """A line that was cut short, by Assay or by a test runner, may end in most of the value."""
        head, start = self.value[:_PIECE_CHARS], -1
        while len(self.value) > _PIECE_CHARS and (start := text.find(head, start + 1)) >= 0:
            cut = _CUT.search(text, start + _PIECE_CHARS, start + len(self.value) + 10)
            if cut and self.value.startswith(text[start : cut.start()]):
                yield start, cut.start()


class KnownValues:
    """An immutable set of values, so that one thread can search while another learns."""

    def __init__(self, values: Iterable[KnownValue] = ()) -> None:
        self.each = {known.value: known for known in values}
        self._pieces = {piece for known in self.each.values() for piece in _pieces(known)}

    def including(self, values: Iterable[str]) -> "KnownValues":
        new = set(values).difference(self.each, [""])
        return KnownValues([*self.each.values(), *map(KnownValue, new)]) if new else self

    def spans(self, text: str) -> Iterator[Span]:
        """Where `text` holds a value, or a fragment that identifies one. The spans may overlap."""
        for known in self.each.values():
            yield from known.spans(text)
        for word in _LONG_WORD.finditer(text) if self._pieces else ():
            for start in range(word.start(), word.end() - _PIECE_CHARS + 1):
                if text[start : start + _PIECE_CHARS] in self._pieces:
                    yield start, start + _PIECE_CHARS


def _escape_pattern(character: str) -> str:
    """A regex for `character`, plain or escaped for a URL, JSON, XML, a shell or a string."""
    if character.isascii() and character.isalnum():
        return character
    data, code = _bytes(character), ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in data),
        "".join(rf"\\{{1,4}}x{byte:02x}" for byte in data),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};",
    ]
    escapes += ["&(?:amp|lt|gt|quot|apos);"] if character in "&<>\"'" else []
    escapes += [rf"\\{{1,4}}{_CONTROLS[character]}"] if character in _CONTROLS else []
    escapes += [r"\+"] if character == " " else []
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,7}}{re.escape(character)})"


def _encodings(value: str) -> Iterator[str]:
    yield from _base64_forms(value)
    yield from (_bytes(value).hex(), _bytes(value).hex().upper())


def _base64_forms(value: str) -> Iterator[str]:
    """The characters that depend on `value` alone, at each offset in a longer encoded text."""
    data = _bytes(value)
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + data).decode()
        core = encoded[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
        if len(core) >= _SHORTEST_ENCODED:
            yield from (core, core.replace("+", "-").replace("/", "_"))


def _pieces(known: KnownValue) -> Iterator[str]:
    """Parts of a random value that identify it when it is wrapped or shortened."""
    if not looks_random(known.value):
        return
    for word in _LONG_WORD.findall(_COMMON_START.sub("", known.value)):
        for start in range(len(word) - _PIECE_CHARS + 1):
            piece = word[start : start + _PIECE_CHARS]
            if len(set(piece)) > 6 and len(re.findall(r"\d+|(?<=[a-z])[A-Z]", piece)) >= 3:
                yield piece


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
