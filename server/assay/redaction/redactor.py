"""The redactor, which replaces known secret values and anything with a secret's shape."""

import hashlib
import re
import threading
from collections.abc import Iterable
from weakref import WeakSet

from assay.redaction.known import KnownValues
from assay.redaction.shapes import Span, private_key_spans, shaped_spans

MARK = "[redacted by Assay]"

_SEALED = re.compile("\0([0-9a-f]{16})\0")
_LINE = re.compile(r"[^\r\n]+")
_in_use: "WeakSet[Redactor]" = WeakSet()
_lock = threading.Lock()


class Redactor:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._known = KnownValues().including(values)
        self._key_lines: frozenset[str] = frozenset()
        self._fixtures: frozenset[str] = frozenset()

    def add(self, values: Iterable[str]) -> None:
        """Redact these from now on: here, and in this process's logs and error messages."""
        values = set(values)
        with _lock:
            self._known = self._known.including(values)
            _in_use.add(self)

    def allow_fixtures(self, text: str) -> None:
        """Stop redacting what `text` holds that only looks secret. Known values stay hidden."""
        found = {text[start:end] for start, end in shaped_spans(text)}
        with _lock:
            self._fixtures |= found

    def note_private_keys(self, text: str) -> None:
        """Remember the private keys in `text`. Call it before showing `text` line by line.

        A single line of a key cannot be recognised on its own.
        """
        if found := {text[start:end] for start, end in private_key_spans(text)}:
            with _lock:
                self._key_lines |= {line for line in found if len(line) >= 12}

    def spans(self, text: str) -> list[Span]:
        """What `redact` replaces, in order. No span holds a line break."""
        shaped = [*shaped_spans(text), *_occurrences(self._key_lines, text)]
        found = [span for span in shaped if text[slice(*span)] not in self._fixtures]
        merged = _merged([*found, *self._known.spans(text)])
        return [line.span() for span in merged for line in _LINE.finditer(text, *span)]

    def redact(self, text: str) -> str:
        return _replaced(text, [(span, MARK) for span in self.spans(text)])

    def seal(self, text: str) -> str:
        """Replace known values with digests, which `unseal` reverses while they are still known.

        What only has a secret's shape stays, since nothing could bring it back.
        """
        values = (known.value for known in self._known.each.values() if known.is_distinctive)
        seals, position = [], 0
        for start, end in sorted(_occurrences(values, text), key=lambda at: (at[0], -at[1])):
            if start >= position:
                seals.append(((start, end), f"\0{_digest(text[start:end])}\0"))
                position = end
        return _replaced(text, seals)

    def unseal(self, text: str) -> str:
        if "\0" not in text:
            return text
        values = {_digest(value): value for value in self._known.each}
        return _SEALED.sub(lambda found: values.get(found[1], MARK), text)


def redactors_in_use() -> list[Redactor]:
    with _lock:
        return list(_in_use)


def _occurrences(values: Iterable[str], text: str) -> list[Span]:
    present = (value for value in values if value in text)
    return [found.span() for value in present for found in re.finditer(re.escape(value), text)]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _replaced(text: str, replacements: Iterable[tuple[Span, str]]) -> str:
    parts, position = [], 0
    for (start, end), replacement in replacements:
        parts += [text[position:start], replacement]
        position = end
    return "".join([*parts, text[position:]])


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode("utf-8", "surrogatepass")).hexdigest()[:16]
