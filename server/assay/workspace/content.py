"""Decoding a file's bytes to text, and encoding that back to exactly the same bytes."""

import codecs
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.core.errors import AssayError
from assay.core.limits import MAX_FILE_BYTES
from assay.draft import binary
from assay.draft.lines import Lines, split_lines

_UNICODE = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
_BOMS = [("\ufeff".encode(name), name) for name in _UNICODE]
_LEGACY = "windows-1252"
# Python's codec leaves five bytes undefined. Reading those as Latin-1 lets any file round-trip.
_LEGACY_CHARS = "".join(bytes([byte]).decode(_LEGACY, "ignore") or chr(byte) for byte in range(256))
# An editor that took the file for Latin-1 reports control characters in place of its quotes.
_LEGACY_BYTES = {byte: byte for byte in range(256)} | {
    ord(char): byte for byte, char in enumerate(_LEGACY_CHARS)
}
_NOT_IN_LATIN_1 = re.compile(rb"[\x80-\x9f]")
_DECLARED = re.compile(
    rb"""(?ix) (?:[^\n]{0,200}\n)? [ \t]*(?:\#|<\?xml) [^\n]{0,200}? coding[:=][ \t"']*
    (?: (?P<windows>(?:cp|windows-?)1252) | latin[-_]?1 | iso[-_]?8859[-_]1 ) \b"""
)
BINARY = "{name} is a binary file, so it cannot be read or edited. It can be moved or deleted."


class UnreadableError(AssayError):
    """The path holds something, but not text that Assay can work on."""


@dataclass(frozen=True)
class Encoding:
    """How a file's text is stored, with its byte order mark if it has one."""

    name: str = "utf-8"
    bom: bytes = b""

    @property
    def is_legacy(self) -> bool:
        return not self.name.startswith("utf")

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError for a character that this encoding lacks."""
        if binary.is_binary((text,)):
            return binary.as_bytes(text)
        if self.name == _LEGACY:
            return self.bom + codecs.charmap_encode(text, "strict", _LEGACY_BYTES)[0]
        return self.bom + text.encode(self.name)

    def encode_anyhow(self, text: str) -> bytes:
        """As `encode`, but in UTF-8 if this encoding lacks a character."""
        try:
            return self.encode(text)
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")


@dataclass(frozen=True)
class Form:
    """A file's encoding and permission bits."""

    encoding: Encoding = Encoding()
    mode: int = 0o644

    @property
    def executable(self) -> bool:
        return bool(self.mode & 0o100)

    def made(self, executable: bool | None) -> "Form":
        """A copy with the executable bits set for whoever may read, or cleared.

        None changes nothing.
        """
        if executable in (None, self.executable):
            return self
        runs = (self.mode & 0o444) >> 2 | 0o100 if executable else 0
        return Form(self.encoding, self.mode & ~0o111 | runs)


def decode(data: bytes, name: str, earlier: Form | None = None) -> tuple[str, Encoding]:
    """The text of the file called `name`, without its BOM, and how to turn it back into `data`.

    An edit may have taken out the only bytes that showed a legacy encoding, so the file's
    `earlier` one stands for as long as it fits.
    """
    bom, encoding = next((pair for pair in _BOMS if data.startswith(pair[0])), (b"", "utf-8"))
    rest = data[len(bom) :]
    try:
        text = rest.decode(encoding)
    except UnicodeDecodeError:
        text = codecs.charmap_decode(rest, "strict", _LEGACY_CHARS)[0]
        # With nothing to show that it is Windows-1252, a new `€` could be read as a control code.
        encoding = _declared(rest) or "latin-1"
        encoding = _LEGACY if _NOT_IN_LATIN_1.search(rest) else encoding
    if data.isascii():
        encoding = _declared(data) or encoding
    if "\0" in text:
        raise UnreadableError(BINARY.format(name=name))
    if earlier is not None and earlier.encoding.is_legacy:
        with suppress(UnicodeEncodeError):
            if earlier.encoding.encode(text) == data:
                return text, earlier.encoding
    return text, Encoding(encoding, bom)


def load(data: bytes, earlier: Form | None = None) -> tuple[Lines, Encoding]:
    """As `decode`, in lines, and for a binary file too."""
    try:
        text, encoding = decode(data, "", earlier)
    except UnreadableError:
        return (binary.as_line(data),), Encoding()
    return split_lines(text), encoding


def _declared(data: bytes) -> str | None:
    """The legacy encoding that a `coding:` comment or an XML declaration names."""
    found = _DECLARED.match(data)
    return found and (_LEGACY if found["windows"] else "latin-1")


def read_bytes(file: Path, name: str) -> bytes | None:
    """The bytes of a regular file, or None if there is no file. It never blocks on a pipe."""
    try:
        status = file.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnreadableError(f"{name} is a folder. Name a file in it.")
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(f"{name} is a pipe, socket or device, not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError(
                f"{name} has {status.st_size:,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
                "Search it instead, or work on a smaller file."
            )
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        reason = error.strerror or os.strerror(error.errno or 0)
        raise UnreadableError(f"{name} cannot be read: {reason}.") from error


def form_of(file: Path, name: str, earlier: Form | None = None) -> Form | None:
    data = read_bytes(file, name)
    return None if data is None else Form(load(data, earlier)[1], mode_of(file))


def mode_of(file: Path) -> int:
    try:
        return stat.S_IMODE(file.stat().st_mode)
    except OSError:
        return Form.mode
