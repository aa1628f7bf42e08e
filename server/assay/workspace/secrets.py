"""A workspace's secret files, and the values that must reach no request, log or journal."""

import os
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from assay.redaction.redactor import MARK, Redactor
from assay.redaction.sources import credentials_in, secrets_of_file, secrets_of_variables
from assay.workspace.content import UnreadableError, decode, read_bytes
from assay.workspace.listing import TOOL_FOLDERS, ignored_among
from assay.workspace.patterns import matcher
from assay.workspace.unlisted import UnlistedFiles

__all__ = ["MARK", "Secrets", "credentials_in", "is_secret_name"]

_SECRET_FILE = re.compile(
    r"""(?ix) (?: \.env (?: [._-](?!(?:.*[._-])?(?:example|sample|template|dist)$) .+ )?
    | \.envrc | \.dev\.vars (?: \.(?!example$|sample$) .+ )?
    | .+\.env | .+\.(?:pem|key|p12|pfx|jks|keystore|tfvars|tfstate) | id_(?:rsa|dsa|ecdsa|ed25519)
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.git-credentials
    | credentials(?:\.json)? | \.?secrets\.(?:json|ya?ml|toml) ) $"""
)
_FIXTURE_FILE = re.compile(
    r"(?i)(?:^|[/_.-])(?:tests?|specs?|fixtures?|testdata|examples?|mocks?|conftest)[/_.-]"
)
_MAX_SNIFFED_BYTES = 64_000
_MAX_NAMESAKES = 50


class _Sniffed(NamedTuple):
    """The credentials in a file, as of its size and time."""

    stamp: tuple[int, int]
    values: frozenset[str]


class Secrets(Redactor):
    """A redactor that learns its values from the environment and from a workspace's files."""

    def __init__(self, root: Path, patterns: Sequence[str] = ()) -> None:
        super().__init__()
        self._root = root
        self._patterns = tuple(patterns)
        self._is_named = matcher(patterns)
        self._unlisted = UnlistedFiles(root, (), self._hides_by_name)
        self._sniffed: dict[str, _Sniffed] = {}
        self.add(secrets_of_variables(os.environ))

    def hides(self, path: str) -> bool:
        return self._hides_by_name(path) or bool(self._with_credentials([path]))

    def learn(self, files: Sequence[str], unsaved: Mapping[str, str]) -> set[str]:
        """Note the secrets in the environment and in secret files, and return those files."""
        hidden = self._secret_files(files) | set(filter(self.hides, unsaved))
        found = set(secrets_of_variables(os.environ))
        for path in filter(self._hides_by_name, hidden):
            found.update(secrets_of_file(unsaved.get(path, "")))
            found.update(secrets_of_file(self._text(path)))
        self.add(found)
        return hidden

    def note_fixtures(self, path: str, text: str) -> None:
        """Show the tokens and keys in one of the project's tests or examples as they are."""
        if path in self._unlisted.listed and _FIXTURE_FILE.search(path):
            self.allow_fixtures(text)

    def _hides_by_name(self, path: str) -> bool:
        return is_secret_name(path.rpartition("/")[2]) or self._is_named(path)

    def _secret_files(self, files: Sequence[str]) -> set[str]:
        unlisted = self._unlisted
        if unlisted.files is not files and unlisted.files != files:
            unlisted = self._unlisted = UnlistedFiles(self._root, files, self._hides_by_name)
        named, candidates = unlisted.find()
        found = {*unlisted.listed_secrets, *named, *self._with_credentials(candidates)}
        for pattern in self._patterns:
            with suppress(OSError, ValueError, NotImplementedError):
                for match in self._root.glob(pattern.strip("/")):
                    inside = match.rglob("*") if match.is_dir() else [match]
                    found.update(file.relative_to(self._root).as_posix() for file in inside)
        return found

    def _with_credentials(self, paths: Iterable[str]) -> list[str]:
        """Those that are small, ignored and hold credentials, which are learnt on the way."""
        stamps = {path: stamp for path in paths if (stamp := self._stamp(path))}
        fresh = {
            path: frozenset(credentials_in(path, self._text(path)))
            for path, stamp in stamps.items()
            if path not in self._sniffed or self._sniffed[path].stamp != stamp
        }
        ignored = ignored_among(self._root, [path for path in fresh if fresh[path]])
        secret = ignored - self._copies_of_listed(ignored)
        if secret:
            self.add(value for path in secret for value in fresh[path])
        for path, values in fresh.items():
            self._sniffed[path] = _Sniffed(stamps[path], values if path in secret else frozenset())
        return [path for path in stamps if self._sniffed[path].values]

    def _stamp(self, path: str) -> tuple[int, int] | None:
        """None unless it is a small file that is not listed."""
        if path in self._unlisted.listed or not TOOL_FOLDERS.isdisjoint(path.split("/")):
            return None
        with suppress(OSError, ValueError):
            found = os.lstat(f"{self._root}/{path}")
            if stat.S_ISREG(found.st_mode) and found.st_size <= _MAX_SNIFFED_BYTES:
                return found.st_size, found.st_ctime_ns
        return None

    def _copies_of_listed(self, paths: set[str]) -> set[str]:
        """A build copies the project's own files, whose values are no secret, to its output."""
        namesakes: dict[str, list[str]] = {path.rpartition("/")[2]: [] for path in paths}
        for listed in self._unlisted.files if paths else ():
            if (name := listed.rpartition("/")[2]) in namesakes:
                namesakes[name].append(listed)
        texts = {
            name: set(map(self._text, each[:_MAX_NAMESAKES])) for name, each in namesakes.items()
        }
        return {path for path in paths if self._text(path) in texts[path.rpartition("/")[2]]}

    def _text(self, path: str) -> str:
        """Empty for a file that is missing, binary or unreadable."""
        with suppress(OSError, ValueError, UnreadableError):
            text = decode(read_bytes(self._root / path, path) or b"", path)[0]
            return "" if "\0" in text else text.replace("\r", "")
        return ""


def is_secret_name(name: str) -> bool:
    """Whether a file of this name holds secrets, whatever is in it."""
    return bool(_SECRET_FILE.match(name))
