"""Secret files, and the secret values that must reach no request, log or journal."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from assay.lazy_regex import regex
from assay.workspace.content import UnreadableError, decode, read_bytes
from assay.workspace.listing import TOOL_FOLDERS, is_ignored
from assay.workspace.patterns import matcher

MARK = "[redacted by Assay]"

_SECRET_FILE = regex(
    r"""(?ix) (?: \.env (?: [._-](?!(?:.*[._-])?(?:example|sample|template|dist)$) .+ )?
    | \.envrc | \.dev\.vars (?: \.(?!example$|sample$) .+ )?
    | .+\.env | .+\.(?:pem|key|p12|pfx|jks|keystore|tfvars|tfstate) | id_(?:rsa|dsa|ecdsa|ed25519)
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.git-credentials
    | credentials(?:\.json)? | \.?secrets\.(?:json|ya?ml|toml) ) $"""
)
_SECRET_NAME = regex(r"(?i)key|token|secret|passw|passphrase|pass$|credential|salt|dsn")
_NOT_A_SECRET_NAME = regex(r"(?i)(?:file|path|dir|url|name|sock|id)$|^git_config_key")
_ASSIGNMENT = regex(
    r"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]{0,9}[=:][ \t]{0,9}("[^"\n]*"|'[^'\n]*'|[^\n]*)"""
)
_URL_PASSWORD = regex(r"://[^/\s:@]{0,200}:([^/\s@]{4,200})@")
_TOKEN = regex(r"[\w+/=.-]{16,}")
_SEALED = regex("\0([0-9a-f]{16})\0")
_TELLING_CHARS = 16
"""Less of a secret than this may be no more than the prefix that all keys of its kind have."""
_CUT = regex(rf"(?<!\S)(\S{{{_TELLING_CHARS},2000}}?)(?=\.\.\.|…| \[line cut)")
_SEARCH_DEPTH = 3
_MAX_SNIFFED_BYTES = 64_000
_SETTING = regex(
    r"""(?<![\w.-])([\w.-]++)(?:["']?\]?[ \t]{0,9}(?:=>?|:)[ \t]{0,9}|>|["'], ?(?=["']))"""
    r"""(?:"([^"\s]{6,})"|'([^'\s]{6,})'|([^\s"'<>(){}\[\],;]{6,})(?=[ \t]*(?:$|#|</)))""",
    re.MULTILINE,
)
_PASSWORD_NAME = regex(r"(?i)(?:secret(?:_?key)?|passw(?:or)?d|passphrase|(?<![a-z])pass)$")
_KEY_NAME = regex(r"(?i)(?:key|token|credentials?|auth|salt|dsn)$")
_SOURCE = regex(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|swift|cs|c|h|cpp)$")


class _Listing(NamedTuple):
    """What follows from a list of files alone, kept because a large one is slow to go through."""

    files: Sequence[str] | None
    listed: frozenset[str]
    hidden: set[str]
    folders: set[str]


class Secrets:
    def __init__(self, root: Path, patterns: Sequence[str] = ()) -> None:
        self._root = root
        self._patterns = tuple(patterns)
        self._is_named = matcher(patterns)
        self._values: dict[str, str] = {}
        self._finder: re.Pattern[str] | None = None
        self._listing = _Listing(None, frozenset(), set(), set())
        self._sniffed: dict[str, tuple[tuple[int, int], set[str]]] = {}
        """The credentials in each file that is not listed, as of its size and time."""

    def hides(self, path: str) -> bool:
        return self._hides_by_name(path) or bool(self._credentials(path))

    def _credentials(self, path: str) -> set[str]:
        """Those in a small file that git ignores, which is where projects keep them by any name."""
        if path in self._listing.listed or not TOOL_FOLDERS.isdisjoint(path.split("/")):
            return set()
        with suppress(OSError, ValueError, UnreadableError):
            found = (self._root / path).lstat()
            stamp = found.st_size, found.st_ctime_ns
            if not stat.S_ISREG(found.st_mode) or found.st_size > _MAX_SNIFFED_BYTES:
                return set()
            if (known := self._sniffed.get(path)) is None or known[0] != stamp:
                data = (read_bytes(self._root / path, path) or b"").replace(b"\r", b"")
                values = set(credentials_in(path, "" if b"\0" in data else decode(data, path)[0]))
                known = stamp, values if values and is_ignored(self._root, path) else set()
                self._sniffed[path] = known
            return known[1]
        return set()

    def _hides_by_name(self, path: str) -> bool:
        return is_secret_name(path.rpartition("/")[2]) or self._is_named(path)

    def learn(self, files: Sequence[str], unsaved: Mapping[str, str]) -> set[str]:
        """Note the secrets in the environment and in secret files, and return those files."""
        hidden = self._secret_files(files) | set(filter(self.hides, unsaved))
        found = {value for name, value in os.environ.items() if _named_secret(name, value)}
        found.update(value for _, values in list(self._sniffed.values()) for value in values)
        for path in filter(self._hides_by_name, hidden):
            found.update(_values_in(unsaved.get(path, "")))
            with suppress(UnreadableError):
                found.update(
                    _values_in(decode(read_bytes(self._root / path, path) or b"", path)[0])
                )
        if not found <= set(self._values.values()):
            self._values = self._values | {_digest(value): value for value in found}
            longest_first = sorted(self._values.values(), key=len, reverse=True)
            self._finder = re.compile("|".join(map(re.escape, longest_first)))
        return hidden

    def redact(self, text: str) -> str:
        if self._finder is None:
            return text
        return _CUT.sub(self._without_head, self._finder.sub(MARK, text))

    def _without_head(self, cut: re.Match[str]) -> str:
        """A line that was cut short, by Assay or by a test runner, may end in most of a secret."""
        word = cut[1]
        for value in self._values.values():
            at = word.find(value[:_TELLING_CHARS])
            if at >= 0 and value.startswith(word[at:]):
                return word[:at] + MARK
        return word

    def seal(self, text: str) -> str:
        """Like `redact`, but `unseal` can put back the values that are still known."""
        if self._finder is None:
            return text
        return self._finder.sub(lambda found: f"\0{_digest(found[0])}\0", text)

    def unseal(self, text: str) -> str:
        return _SEALED.sub(lambda found: self._values.get(found[1], MARK), text)

    def _secret_files(self, files: Sequence[str]) -> set[str]:
        listing = self._listing
        if listing.files is not files:
            shallow = (path for path in files if path.count("/") < _SEARCH_DEPTH)
            folders = {"", *(path[: path.rfind("/") + 1] for path in shallow)}
            named = set(filter(self._hides_by_name, files))
            listing = self._listing = _Listing(files, frozenset(files), named, folders)
        found = set(listing.hidden)
        # Secret files are usually ignored, and so not listed: look beside the files that are.
        for folder in listing.folders:
            with suppress(OSError):
                for entry in os.scandir(f"{self._root}/{folder}"):
                    path = folder + entry.name
                    hides = self.hides if entry.is_file() else self._hides_by_name
                    if path not in listing.listed and hides(path):
                        found.add(path)
        for pattern in self._patterns:
            with suppress(OSError, ValueError, NotImplementedError):
                for match in self._root.glob(pattern.strip("/")):
                    inside = match.rglob("*") if match.is_dir() else [match]
                    found.update(file.relative_to(self._root).as_posix() for file in inside)
        return found


def is_secret_name(name: str) -> bool:
    """Whether a file of this name holds secrets, whatever is in it."""
    return bool(_SECRET_FILE.match(name))


def _values_in(text: str) -> Iterator[str]:
    for name, raw in _ASSIGNMENT.findall(text):
        quoted = raw[:1] in "\"'" and raw[-1:] == raw[:1]
        value = raw[1:-1] if quoted else raw.partition(" #")[0].strip()
        if _named_secret(name, value) or _looks_random(value):
            yield value
    yield from (value for value in _URL_PASSWORD.findall(text) if _is_distinctive(value))
    # The body of a key, or a file that holds a bare token.
    for word in text.replace("\\n", " ").split():
        if _looks_random(word) and "=" not in word.rstrip("="):
            yield word


def credentials_in(path: str, text: str) -> Iterator[str]:
    """Stricter than `_values_in`, since the file may be a log or generated code."""
    for name, double, single, bare in _SETTING.findall(text):
        value = double or single or ("" if _SOURCE.search(path) else bare)
        is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
        named = _PASSWORD_NAME.search(name) or (is_mixed and _KEY_NAME.search(name))
        if (named and _is_distinctive(value)) or (name.isupper() and _looks_random(value)):
            yield value
    yield from filter(_is_distinctive, _URL_PASSWORD.findall(text))
    if "PRIVATE KEY-----" in text or _TOKEN.fullmatch(text.strip()):
        yield from _values_in(text)


def _named_secret(name: str, value: str) -> bool:
    secret_name = _SECRET_NAME.search(name) and not _NOT_A_SECRET_NAME.search(name)
    return bool(secret_name) and _is_distinctive(value)


def _is_distinctive(value: str) -> bool:
    """Redacting a plain word or number would also blank it out all over the source."""
    if value.isalpha() or value.replace(".", "").isdigit():
        return len(value) >= 12
    return len(value) >= 6 and not value.startswith(("/", "./", "~/", "${"))


def _looks_random(value: str) -> bool:
    if not _TOKEN.fullmatch(value) or value.startswith(("/", "./")):
        return False
    longest = max(re.findall(r"[A-Za-z0-9+/]+", value), key=len, default="")
    return len(longest) >= 12 and not longest.isalpha() and any(map(str.isalpha, longest))


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode("utf-8", "surrogatepass")).hexdigest()[:16]
