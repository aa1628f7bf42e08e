"""Reading LCOV and Cobertura files as streams, since they can be far larger than the project."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

_LONGEST_LINE = 100_000
_CHUNK = 1 << 20


@dataclass
class Record:
    """What a report says of one source file."""

    file: str
    sources: list[str] = field(default_factory=list)
    """The folders that `file` may be relative to."""
    test: str = ""
    ran: set[int] = field(default_factory=set)
    code: set[int] = field(default_factory=set)

    def add(self, line: str, hits: str) -> None:
        # gcov gives a negative count where threads have raced, and some tools write 1.2e6.
        if (number := int(line)) > 0:
            self.code.add(number)
            self.ran.update([number] if float(hits) else ())


def read_report(report: Path, is_wanted: Callable[[str], bool]) -> list[Record] | None:
    """The records of the wanted files, or None if `report` is some other kind of file.

    Raises ValueError if it is damaged or cut short.
    """
    with report.open("rb") as file:
        is_wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8-sig", "replace")
        start = text.read(1000).lstrip()
        text.seek(0)
        if start.startswith("<"):
            return _Cobertura(is_wanted).read(text)
        is_lcov = any(line.startswith(("TN:", "SF:")) for line in start.split("\n"))
        return list(_lcov(text, is_wanted)) if is_lcov else None


def _lcov(text: io.TextIOWrapper, is_wanted: Callable[[str], bool]) -> Iterator[Record]:
    test, record, is_open = "", None, False
    for line in iter(partial(text.readline, _LONGEST_LINE), ""):
        if line.startswith("DA:"):
            if record:
                number, hits, *_checksum = line[3:].split(",")
                record.add(number, hits)
        # In files that were joined, a BOM can come before any record.
        elif (line := line.strip("\ufeff \t\n")).startswith("TN:"):
            test = line[3:].strip()
        elif line.startswith("SF:"):
            if is_open:
                break
            is_open, file = True, line[3:].strip()
            record = Record(file, test=test) if is_wanted(file) else None
        elif line == "end_of_record":
            yield from filter(None, [record])
            record, is_open = None, False
    if is_open:
        raise ValueError("a record has no end")


class _OtherFormatError(Exception):
    pass


class _Cobertura:
    def __init__(self, is_wanted: Callable[[str], bool]) -> None:
        self._is_wanted = is_wanted
        self._records: list[Record] = []
        self._sources: list[str] = []
        self._record: Record | None = None
        self._source: list[str] | None = None
        self._depth = 0

    def read(self, text: io.TextIOWrapper) -> list[Record] | None:
        from xml.parsers import expat

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = self._refuse_entity
        try:
            with suppress(_OtherFormatError):
                parser.Parse(text.read(_CHUNK).lstrip())
                while chunk := text.read(_CHUNK):
                    parser.Parse(chunk)
                parser.Parse("", True)
                return self._records
        except (expat.ExpatError, KeyError) as error:
            raise ValueError(error) from error
        return None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if tag == "line" and self._record:
            self._record.add(attributes["number"], attributes["hits"])
        # Clover's root has the same name.
        elif (self._depth == 1 and tag != "coverage") or (self._depth == 2 and tag == "project"):
            raise _OtherFormatError
        elif tag == "class" and self._is_wanted(file := attributes["filename"]):
            self._record = Record(file, self._sources)
            self._records.append(self._record)
        elif tag == "source":
            self._source = []
        elif self._depth > 100:
            raise ValueError("its elements are nested too deeply")

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if tag == "class":
            self._record = None
        elif tag == "source" and self._source is not None:
            self._sources.append("".join(self._source).strip())
            self._source = None

    def _text(self, text: str) -> None:
        if self._source is not None:
            self._source.append(text)

    def _refuse_entity(self, *declaration: object) -> None:
        """No report has one, and a few lines of them can expand to fill the memory."""
        raise ValueError("it declares an entity")
