"""Picking the secret values out of variables, secret files and other files."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, unquote_plus

from assay.redaction.guesses import (
    is_distinctive,
    is_path,
    is_placeholder,
    is_template,
    looks_random,
)
from assay.redaction.shapes import private_key_spans, shaped_spans

_SECRET_NAME = re.compile(
    r"(?i)key|token|secret|passw|passphrase|pass$|_pwd?$|credential|salt|dsn|auth(?:orization)?$"
)
_NOT_A_SECRET_NAME = re.compile(r"(?i)(?:file|path|dir|url|name|sock|id)$|^git_config_key")
_PASSWORD_NAME = re.compile(
    r"(?i)(?:secret(?:_?key)?|passw(?:or)?d|passphrase|(?<![a-z])pass|_pwd)$"
)
_KEY_NAME = re.compile(r"(?i)(?:key|token|credentials?|auth|salt|dsn)$")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]{0,9}[=:][ \t]{0,9}("[^"\n]*"|'[^'\n]*'|[^\n]*)"""
)
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)(?:["']?\]?[ \t]{0,9}(?:=>?|:)[ \t]{0,9}|>|["'], ?(?=["']))"""
    r"""(?:"([^"\s]{6,})"|'([^'\s]{6,})'|([^\s"'<>(){}\[\],;]{6,})(?=[ \t]*(?:$|#|</)))""",
    re.MULTILINE,
)
# People write `@` and `/` in a password without encoding them. Digits after the colon are a port.
_URL_LOGIN = re.compile(
    r"://([^/\s:@]{0,200})(?::([^/\s\"]{1,300}|(?!\d+/)[^\s\"@,]{1,300}))?@(?=[\w\[${])"
)
_PARAMETER = re.compile(
    r"(?i)(?:passw(?:or)?d|pwd|secret|token|(?:api|access|account|[?&])_?-?key|[?&]sig)="
    r"([^\s&;\"']+)"
)
_URL_IN_VALUE = re.compile(r"(?i)(?:webhook|hook)(?:_url)?$")
_PUBLIC_BLOCK = re.compile(r"-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]*-----END \1-----")
_BARE_TOKEN = re.compile(r"[\w+/=.-]{16,}")
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|swift|cs|c|h|cpp)$")


def secrets_of_variables(variables: Mapping[str, str]) -> Iterator[str]:
    """The values that are secret by their name, and the secret parts of all the others."""
    for name, value in variables.items():
        if _is_secret(name, value := value.strip()):
            yield value
            yield from filter(looks_random, value.split())  # As in `Bearer TOKEN`.
        elif _URL_IN_VALUE.search(name) and looks_random(last := value.rpartition("/")[2]):
            yield last
        yield from _embedded(value)
        if value.startswith("{"):
            yield from credentials_in("", value)


def secrets_of_file(text: str) -> Iterator[str]:
    """The values in a file that is known to hold secrets."""
    text = _PUBLIC_BLOCK.sub("", text)
    for name, raw in _ASSIGNMENT.findall(text):
        quoted = raw[:1] in "\"'" and raw[-1:] == raw[:1]
        value = raw[1:-1] if quoted else raw.partition(" #")[0].strip()
        if _is_secret(name, value) or looks_random(value):
            yield value
    yield from _embedded(text)
    # The body of a key, or a file that holds a bare token.
    for word in text.replace("\\n", " ").split():
        if looks_random(word) and "=" not in word.rstrip("="):
            yield word


def credentials_in(path: str, text: str) -> Iterator[str]:
    """Stricter than `secrets_of_file`, since the file may be a log or generated code."""
    is_source = _SOURCE.search(path)
    for name, double, single, bare in _SETTING.findall(text):
        value = double or single or ("" if is_source else bare)
        is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
        named = _PASSWORD_NAME.search(name) or (is_mixed and _KEY_NAME.search(name))
        if (named and is_distinctive(value)) or (name.isupper() and looks_random(value)):
            yield value
    embedded = _logins(text) if is_source else _embedded(text)
    yield from filter(is_distinctive, embedded)
    if any(private_key_spans(text)) or _BARE_TOKEN.fullmatch(text.strip()):
        yield from secrets_of_file(text)


def _is_secret(name: str, value: str) -> bool:
    if not _SECRET_NAME.search(name) or _NOT_A_SECRET_NAME.search(name):
        return False
    return is_distinctive(value) or bool(_PASSWORD_NAME.search(name) and _is_password(value))


def _is_password(value: str) -> bool:
    if is_distinctive(value):
        return not is_template(value)
    return len(value) >= 4 and not is_path(value) and not is_placeholder(value)


def _embedded(text: str) -> Iterator[str]:
    """The secrets inside URLs, connection strings and options, as written and decoded."""
    yield from _logins(text)
    for value in filter(_is_password, _PARAMETER.findall(text)):
        yield from filter(is_distinctive, (value, unquote(value), unquote_plus(value)))
    yield from (text[start:end] for start, end in shaped_spans(text) if end - start >= 16)


def _logins(text: str) -> Iterator[str]:
    for user, password in _URL_LOGIN.findall(text):
        if password != user and _is_password(password):
            yield from (password, unquote(password))
        elif looks_random(user):
            yield user
