"""What a command needs from outside the project: its programs, and what the project refers to."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from assay.sandbox.command import Launch
from assay.sandbox.environment import site_folders, upward
from assay.sandbox.files import file_text, modified
from assay.sandbox.linked_projects import editable_sources, path_dependencies
from assay.sandbox.policy.access import Access, Level
from assay.sandbox.repository import find_repository, project_top
from assay.sandbox.shell import invocations
from assay.sandbox.visibility.home import home_folders, show_but_for_credentials

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin", "Scripts")
_INSTALLED = ("lib", "libexec", "include", "pyvenv.cfg", "versions", "installs", "tools", "pkg")
"""A folder that holds one of these beside its programs is an installation."""
_SEARCH_PATH = re.compile(
    r"(?:PYTHON|NODE_|(?:DY)?LD_\w+_|LIBRARY_|C|CLASS|PKG_CONFIG_|CMAKE_PREFIX_|GEM_"
    r"|\w+_BROWSERS_)PATH"
)
_INSTALLATION = re.compile(r"(?!XDG_)\w+(?:_HOME|ROOT|_DIR|_PREFIX)")
_CERTIFICATES = re.compile(r"\w+_(?:CERT_FILE|CA_BUNDLE|CA_CERTS|CAINFO)")


def show_needs(access: Access, launch: Launch, top: Path, links: Iterable[Path]) -> None:
    """`links` are the symbolic links among the project's own files."""
    needs = _Needs(access, launch)
    for entry in launch.env["PATH"].split(os.pathsep):
        needs.programs(Path(entry))
    for call in (call for run in launch.commands for call in invocations(run, ".")):
        word = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home()), call.words[0])
        if "/" in word and os.access(program := launch.cwd / word, os.X_OK):
            needs.program(program)
    for name, value in launch.env.items():
        needs.variable(name, value)
    for folder in upward(launch.cwd, top):
        links = [*links, *_links_in(folder), *_linked_packages(folder / "node_modules")]
    for link in links:
        needs.source(link)
    for folder in path_dependencies(top, launch.cwd):
        needs.project(folder)


class _Needs:
    def __init__(self, access: Access, launch: Launch) -> None:
        self._access, self._seen = access, set[Path]()
        self._searched = set[Path]()
        """The Python installations whose editable packages have been shown."""
        self._homes = home_folders(launch.env)
        self._hidden = tuple(str(p) for p, level in access.rules.items() if level is Level.HIDDEN)

    def variable(self, name: str, value: str) -> None:
        if _SEARCH_PATH.fullmatch(name):
            for entry in value.split(os.pathsep):
                self.source(Path(entry))
        elif (
            _INSTALLATION.fullmatch(name) and self._is_installation(Path(value))
        ) or _CERTIFICATES.fullmatch(name):
            self.source(Path(value))

    def program(self, file: Path) -> None:
        for path in (file, Path(os.path.realpath(file))):
            if path.parent.name in _PROGRAM_FOLDERS:
                self.programs(path.parent)
        real = Path(os.path.realpath(file))
        # A script that is linked into a folder of programs may keep its own files beside it.
        self.source(real.parent if file.is_symlink() and real.parent not in self._homes else file)
        self.source(file)

    def programs(self, folder: Path) -> None:
        """A folder of programs, with the installation that it is a part of."""
        if not folder.is_absolute() or not self._is_new(folder):
            return
        prefix = folder.parent
        if folder.name in _PROGRAM_FOLDERS and self._is_installation(prefix):
            self.source(prefix)
            self._python(prefix)
        self.source(folder)
        for link, target in _targets(folder, modified(folder)):
            if target.startswith(self._hidden) and not self._is_shown(Path(link)):
                self.program(Path(link))

    def project(self, folder: Path) -> None:
        """Another project that this one builds on, with those that it builds on in turn."""
        real = Path(os.path.realpath(folder))
        if not self._is_shown(folder) and self._is_new(real):
            self.source(project_top(real, find_repository(real)))
            self.source(folder)
            for each in path_dependencies(real, real):
                self.project(each)

    def source(self, path: Path) -> None:
        if path.is_absolute() and not self._is_shown(path):
            show_but_for_credentials(self._access, path)

    def _python(self, prefix: Path) -> None:
        if base := re.search(r"(?m)^home *= *(.+)$", file_text(prefix / "pyvenv.cfg")):
            self.programs(Path(base[1].strip()))
        pythons = [p for p in (prefix, *prefix.glob("versions/*")) if p not in self._searched]
        self._searched.update(pythons)
        for site in (site for python in pythons for site in site_folders(python)):
            for folder in editable_sources(site):
                self.source(folder)

    def _is_installation(self, folder: Path) -> bool:
        """The home folder and `.local` have programs too, but hold all else besides."""
        if not folder.is_absolute() or folder.name == ".local" or folder in self._homes:
            return False
        return any(os.path.exists(f"{folder}/{name}") for name in _INSTALLED)  # noqa: PTH110

    def _is_shown(self, path: Path) -> bool:
        return self._access.level(self._access.follow(path)) is not Level.HIDDEN

    def _is_new(self, path: Path) -> bool:
        is_new = path not in self._seen
        self._seen.add(path)
        return is_new


@lru_cache(256)
def _targets(folder: Path, _modified: int) -> list[tuple[str, str]]:
    """The links that lead out of a folder, each with where it leads."""
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in filter(os.DirEntry.is_symlink, entries):
            if "/" in (target := os.readlink(entry)):  # noqa: PTH115
                found.append((entry.path, os.path.normpath(os.path.join(folder, target))))  # noqa: PTH118
    return found


def _links_in(folder: Path) -> list[Path]:
    return [Path(link) for link, _ in _targets(folder, modified(folder))]


def _linked_packages(modules: Path) -> Iterator[Path]:
    """Those that `npm link` or a `file:` dependency has put there, and not pnpm's own."""
    for folder in (modules, *modules.glob("@*")):
        for link, target in _targets(folder, modified(folder)):
            if not target.startswith(str(modules)):
                yield Path(link)
