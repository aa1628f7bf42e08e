"""What a command sees of the home folder.

Programs keep credentials anywhere in it, under any name, so all of it is hidden. Then what the
command's tools need is shown: their installations, their caches and their settings.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import translate
from functools import lru_cache
from itertools import islice
from pathlib import Path

from assay.sandbox.files import file_text
from assay.sandbox.policy.access import Access, Level
from assay.sandbox.visibility.clean_files import CleanFiles, clean_files
from assay.workspace.secrets import credentials_in, is_secret_name

MOVABLE = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
    "GOPATH": "go",
    "GRADLE_USER_HOME": ".gradle",
}
"""The parts of the home folder that a variable can move."""

_CACHES = """
    .cache Library/Caches .npm .pnpm-store .local/share/pnpm/store Library/pnpm/store .yarn/berry
    .bun/install/cache .cargo/registry .cargo/git go/pkg .m2/repository .m2/wrapper .gradle/caches
    .gradle/wrapper .gradle/native .ivy2 .nuget/packages .ccache
""".split()  # noqa: SIM905
_CACHE_VARIABLE = re.compile(r"(?i)\w*cache(_?dir|_folder|prefix)?|npm_config_store_dir")
_INSTALLATIONS = """
    .rustup .local/lib .local/share/uv .local/share/virtualenvs .virtualenvs .local/share/hatch
    .local/share/mise .local/share/gem .gem .asdf .conda/envs .gradle/jdks sdk Library/Python
    Library/Java .rbenv/versions .rubies .rvm/gems .rvm/rubies
""".split()  # noqa: SIM905
"""Toolchain folders that are not on PATH, because a launcher picks among them."""
_SETTINGS = """
    .config/git/config .config/git/ignore .config/git/attributes .config/pip/pip.conf .pip/pip.conf
    .config/uv/uv.toml .config/pypoetry/config.toml .config/pnpm/rc .config/go/env
    .config/mise/config.toml .cargo/config.toml .cargo/config .cargo/env .m2/settings.xml
    .m2/toolchains.xml .gradle/gradle.properties .bundle/config
""".split()  # noqa: SIM905
_FOUND_UPWARD = """
    .gitconfig* .gitignore* .ignore .editorconfig .npmrc .yarnrc* .condarc .tool-versions .nvmrc
    .*-version rust-toolchain* *mise.toml package.json pnpm-workspace.yaml [jt]sconfig.json
    .eslintrc* .prettierrc* .babelrc* .browserslistrc pyproject.toml setup.cfg tox.ini pytest.ini
    *ruff.toml uv.toml Cargo.toml *rustfmt.toml go.mod go.work
""".split()  # noqa: SIM905
"""Settings that tools look for in the home folder, or in every folder above their own."""
_IS_FOUND_UPWARD = re.compile("|".join(map(translate, _FOUND_UPWARD))).match

_CREDENTIAL = r"(?:tokens?|credentials?|secrets?|auth|passwords?|cookies?|keys?)"
_CREDENTIAL_NAME = re.compile(
    rf"(?i)(?:.*[._-])?{_CREDENTIAL}(?:[._-]\w+)?(?:\.(?:json|ya?ml|toml|txt|ini|db))?"
)
_CODE = re.compile(r".*\.(?:py[ci]?|[cm]?[jt]s|go|rs|rb|sh|so|h)")
_CREDENTIAL_LINE = re.compile(
    r"(?im)^(?![ \t]*\[)[^=:>\n]*(?:token|passw|secret|_auth|api.?key|extraheader|gpgsign).*\n?"
    r"|^[ \t]*//\S*:_\w+[ \t]*=.*\n?"
)
_URL_USER = re.compile(r"(?<=://)[^/\s@]+@")
_MAX_LISTED, _MAX_SNIFFED, _MAX_SNIFFED_BYTES = 1000, 30, 16_000


def home_folders(env: Mapping[str, str]) -> list[Path]:
    """The one that HOME names, and the account's own, which some programs use whatever it says."""
    named = [env.get("HOME") or env.get("USERPROFILE", "")]
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            named.append(pwd.getpwuid(os.getuid()).pw_dir)
    found = (Path(os.path.realpath(each)) for each in named if Path(each).is_absolute())
    return [each for each in dict.fromkeys(found) if each.is_dir() and each != each.parent]


def hide_home(access: Access, env: Mapping[str, str]) -> None:
    moved = [Path(env[name]) for name in MOVABLE if name.startswith("XDG_") and env.get(name)]
    for folder in home_folders(env):
        access.hide(folder)
    for folder in filter(Path.is_absolute, moved):
        if folder != Path(env.get("XDG_CACHE_HOME", "")) and _is_shown(access, folder):
            access.hide(folder)


def show_tools(access: Access, env: Mapping[str, str], above: list[Path]) -> None:
    """`above` are the folders whose parents a tool may search for settings."""
    caches = [Path(value) for name, value in env.items() if _CACHE_VARIABLE.fullmatch(name)]
    for cache in (*_places(_CACHES, env), *filter(_is_cache, caches)):
        show_but_for_credentials(access, cache, Level.CACHE)
    for folder in _places(_INSTALLATIONS, env):
        if not _is_shown(access, folder):
            show_but_for_credentials(access, folder)
    settings = [*_places(_SETTINGS, env), *map(Path, filter(None, [env.get("GIT_CONFIG_GLOBAL")]))]
    for folder in {*home_folders(env), *(parent for each in above for parent in each.parents)}:
        if access.level(folder) is Level.HIDDEN:
            settings += [Path(e.path) for e in _entries(folder) if _IS_FOUND_UPWARD(e.name)]
            access.show(folder / "node_modules")
    for file in filter(Path.is_absolute, settings):
        _show_settings(access, file)


def show_but_for_credentials(access: Access, folder: Path, level: Level = Level.DISCARD) -> None:
    """Make `folder` visible, but hide credential files in its top two levels.

    That is where tools store their logins.
    """
    if not (real := access.show(folder, level)):
        return
    entries, clean = _entries(real), clean_files()
    inner = [_entries(each.path) for each in entries if each.is_dir(follow_symlinks=False)]
    for listing in (entries, *inner):
        for entry in listing:
            if _holds_credentials(entry, clean, sniff=len(listing) <= _MAX_SNIFFED):
                access.rules.setdefault(Path(entry.path), Level.HIDDEN)


def _places(parts: list[str], env: Mapping[str, str]) -> Iterator[Path]:
    """Where each of these parts of the home folder is, if it exists."""
    homes = home_folders(env)
    moved = {part: env[name] for name, part in MOVABLE.items() if env.get(name)}
    for part in parts:
        paths = [f"{home}/{part}" for home in homes]
        paths += [
            to + part[len(at) :] for at, to in moved.items() if f"{part}/".startswith(at + "/")
        ]
        yield from (Path(p) for p in paths if os.path.isabs(p) and os.path.exists(p))  # noqa: PTH110, PTH117


def _is_shown(access: Access, path: Path) -> bool:
    return access.level(access.follow(path)) is not Level.HIDDEN


def _is_cache(folder: Path) -> bool:
    """A variable with such a name may also hold the path of a sign-in."""
    return folder.is_absolute() and folder.is_dir() and not _CREDENTIAL_NAME.fullmatch(folder.name)


def without_credentials(file: Path) -> str:
    """The text of a settings file, less the lines that hold one."""
    cleaned = _URL_USER.sub("", _CREDENTIAL_LINE.sub("", file_text(file)))
    secrets = set(credentials_in(file.name, cleaned))
    lines = cleaned.splitlines(keepends=True)
    return "".join(line for line in lines if not any(each in line for each in secrets))


def _show_settings(access: Access, file: Path) -> None:
    """Make a settings file visible, with its credentials removed.

    Git's signing options are removed too, since the user's key is hidden.
    """
    if (cleaned := without_credentials(file)) != file_text(file):
        real = access.follow(file)
        access.hide(real)
        access.copies[real] = cleaned.encode("utf-8", "replace")
    elif file.is_file() and not _is_shown(access, file):
        access.show(file, Level.READ)


def _holds_credentials(entry: os.DirEntry[str], clean: CleanFiles, *, sniff: bool) -> bool:
    name = entry.name
    if entry.is_dir(follow_symlinks=False):
        return name in ("credentials", "secrets", "tokens")
    is_named = _names_credentials(name)
    if not (is_named or sniff) or entry.is_symlink() or _CODE.fullmatch(name):
        return False
    try:
        found = entry.stat()
    except OSError:
        return False
    if found.st_mode & 0o111 or not entry.is_file():
        return False
    if name.endswith(".pem"):
        return "PRIVATE KEY" in file_text(Path(entry.path))
    is_small = found.st_size <= _MAX_SNIFFED_BYTES
    return is_named or (is_small and clean.holds_credentials(entry.path, found))


@lru_cache(8192)
def _names_credentials(name: str) -> bool:
    """Every run asks this of the same few thousand names."""
    return is_secret_name(name) or bool(_CREDENTIAL_NAME.fullmatch(name))


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, _MAX_LISTED))
    except OSError:
        return []
