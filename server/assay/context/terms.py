"""Words as the index holds them, and what a task's text asks for."""

import re
from functools import lru_cache
from typing import NamedTuple

IDENTIFIER = re.compile(r"[^\W\d]\w{1,63}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_SUFFIX = re.compile(r"(?<=\w{4})(ations?|ions?|ing|ies|ed|ers?|es|[ey])$|(?<=\w\w[^su])s$")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]")
_MARKED = re.compile(r"[`.:'\"](\w+)|(\w+)(?:\(|\.\w|::)|[a-z,] ([A-Z]\w+)")
_PATH = re.compile(r"""([^\s"'`<>:,;]+\.\w+)(?:(?::|\(|", line )(\d+))?""")
_MAX_QUERY_CHARS = 12_000
_MAX_TERMS = 40
_MAX_NAMES = 100
_COMMON = frozenset(
    """about add after all also and any are assert before but call can could def does doesn
    fail failed fails file fix for from had has have how instead into its last line make most must
    none not now only our out please recent return self should some than that the their them then
    there these they this too traceback use was what when where which while why will with would
    you""".split()  # noqa: SIM905
)


@lru_cache(maxsize=20_000)
def terms_of(identifier: str) -> tuple[str, ...]:
    """The stems of an identifier's parts, and the whole of a compound one.

    Each is a piece of the identifier in lower case, so it can be counted in text that has not
    been split into words.
    """
    parts = [part.lower() for part in _PART.findall(identifier)]
    stems = [_SUFFIX.sub("", part) for part in parts if len(part) > 2 and part not in _COMMON]
    return (identifier.lower().strip("_"), *stems) if len(parts) > 1 else tuple(stems)


def plain_words(text: str) -> str:
    """In lower case with single spaces, however `text` joins its words."""
    return " ".join(_PART.findall(text)).lower()


class Query(NamedTuple):
    terms: tuple[str, ...]
    names: frozenset[str]
    """The words that look like code, and so may name a symbol."""
    places: tuple[tuple[str, int], ...]
    """What may be a path or a dotted module, each with the line that it names, or 0."""
    words: str
    """Its `plain_words`, with a space at each end."""


def read_query(text: str) -> Query:
    if len(text) > _MAX_QUERY_CHARS:
        text = f"{text[: _MAX_QUERY_CHARS // 2]}\n{text[-_MAX_QUERY_CHARS // 2 :]}"
    text = re.sub(r"\S{300,}", " ", text)
    words = list(dict.fromkeys(IDENTIFIER.findall(text)))
    marked = {word for groups in _MARKED.findall(text) for word in groups}
    names = [word for word in words if word in marked or _CODE_LIKE.search(word)]
    terms = list(dict.fromkeys(term for word in words for term in terms_of(word)))
    places = [(path.replace("\\", "/"), int(line[:9] or 0)) for path, line in _PATH.findall(text)]
    return Query(
        tuple(terms[:_MAX_TERMS]),
        frozenset(names[:_MAX_NAMES]),
        tuple(dict.fromkeys(places)),
        f" {plain_words(text)} ",
    )
