"""Secrets that their shape gives away: tokens, private keys and passwords in URLs.

Randomness alone is never enough, since hashes and ids are random too.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from assay.redaction.guesses import is_distinctive, is_made_up, is_placeholder, looks_random

Span = tuple[int, int]

# Each pattern begins with literal text, which `re` finds far faster than an alternation.
_TOKENS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_\w{40,}",
        r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
        r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{24,}|sk-[A-Za-z0-9]{32,}",
        r"sk_(?:live|test)_[A-Za-z0-9]{20,}",
        r"rk_(?:live|test)_[A-Za-z0-9]{20,}",
        r"whsec_[A-Za-z0-9+/]{24,}",
        r"A[KS]IA[A-Z0-9]{16}\b",
        r"AIza[\w-]{35}(?![\w+/=-])",
        r"ya29\.[\w.-]{40,}",
        r"GOCSPX-[\w-]{24,}",
        r"x(?:ox[abeprs]|app)-\d[\w-]{18,}",
        r"hooks\.slack\.com/services/\w+/\w+/\w{20,}",
        r"npm_[A-Za-z0-9]{36}\b",
        r"pypi-AgE[\w-]{50,}",
        r"hf_[A-Za-z0-9]{34,}",
        r"gsk_[A-Za-z0-9]{48,}",
        r"xai-[A-Za-z0-9]{60,}",
        r"SG\.[\w-]{22}\.[\w-]{43}",
        r"do[por]_v1_[0-9a-f]{64}",
        r"dckr_pat_[\w-]{24,}",
        r"shp(?:at|ss|ca|pa)_[0-9a-f]{32}",
        r"hv[sb]\.[\w-]{24,}",
        r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    )
]
_TOKEN_START = re.compile(r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})")
_JWT_SIGNATURE = re.compile(r"eyJ(?<![\w-]...)[\w-]{10,}+\.eyJ[\w-]{10,}+\.([\w-]{40,})", re.ASCII)
_LABELLED = re.compile(
    r"""(?x) (?: passw(?:or)?d | secret(?:[_-]?access)?(?:[_-]?key)? | api[_-]?key | account_?key
        | (?:auth|access|session|refresh|api)[_-]?token )
        \\?["']? [ \t]{0,3} [=:] [ \t]{0,3} \\?["']?
      | authorization \\?["']? [ \t]{0,3} [=:,] [ \t]{0,3} \\?["']? (?:bearer|basic|token) [ ]"""
)
_LABELLED_VALUE = re.compile(r"[\w+/-]{20,}+={0,2}(?![(.\[])", re.ASCII)
_LOWER_CASE = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_URL = re.compile(r"://([^\s/:@\"'<>]{0,200}):([^\s/\"<>`]{1,300})@(?=[\w\[${])")

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_BASE64 = re.compile(r"(?:(?<=\\[nr])|(?<![\\A-Za-z0-9+/]))[A-Za-z0-9+/]++={0,2}")
_KEY_LINE_CHARS = 40
_KEY_GAP_CHARS = 150
"""What may stand between a key's lines: quotes, a runner's margin, or the key's own headers."""
_KEY_CHARS = 20_000


def shaped_spans(text: str) -> Iterator[Span]:
    """Where `text` holds something with a secret's shape. The spans may overlap."""
    for pattern in _TOKENS:
        for found in pattern.finditer(text):
            if _TOKEN_START.match(text, found.start()) and _is_real(found[0]):
                yield found.span()
    yield from (found.span(1) for found in _JWT_SIGNATURE.finditer(text))
    lower = text.lower() if text.isascii() else text.translate(_LOWER_CASE)
    for label in _LABELLED.finditer(lower):
        if (value := _LABELLED_VALUE.match(text, label.end())) and _is_generated(value[0]):
            yield value.span()
    for url in _URL.finditer(text):
        user, password = url[1], unquote(url[2])
        if password != user and is_distinctive(password) and not is_placeholder(password):
            yield url.span(2)
    yield from private_key_spans(text)


def _is_real(token: str) -> bool:
    return not is_made_up(token) and len(set(token)) >= 10


def _is_generated(value: str) -> bool:
    """Unlike a long identifier or a hash, it has both cases, and digits in several places."""
    has_both_cases = value not in (value.lower(), value.upper())
    has_digits = len(re.findall(r"\d+", value)) >= 2
    return has_both_cases and has_digits and looks_random(value) and _is_real(value)


def private_key_spans(text: str) -> Iterator[Span]:
    """The lines of each private key, even in a string literal or with its start or end cut off."""
    edges = list(_KEY_EDGE.finditer(text))
    for number, edge in enumerate(edges):
        if edge[1] == "BEGIN":
            limit = edges[number + 1].start() if edges[number + 1 : number + 2] else len(text)
            words = _base64_words(text, edge.end(), min(limit, edge.end() + _KEY_CHARS))
            yield from _key_lines(words, edge.end())
        else:
            limit = edges[number - 1].end() if number else 0
            words = _base64_words(text, max(limit, edge.start() - _KEY_CHARS), edge.start())
            if lines := _key_lines(words[::-1], edge.start()):
                yield from lines
                # The last line is shorter. Line numbers and margins are no part of it.
                tail = (span for span in words if span[0] > lines[0][1] and span[1] - span[0] > 3)
                yield from (span for span in tail if not text[slice(*span)].isdigit())


def _base64_words(text: str, start: int, end: int) -> list[Span]:
    return [word.span() for word in _BASE64.finditer(text, start, end)]


def _key_lines(words: list[Span], edge: int) -> list[Span]:
    """The long words that follow closely on each other, going away from `edge`."""
    lines, last = [], (edge, edge)
    for start, end in words:
        if max(start - last[1], last[0] - end) > _KEY_GAP_CHARS:
            break
        if end - start >= _KEY_LINE_CHARS:
            lines.append(last := (start, end))
    return lines
