"""The packages of a repository, and which of them depend on which. Everything here blocks."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from assay.ecosystems.base.ecosystem import Ecosystem
from assay.ecosystems.base.packaging import Package, is_inside
from assay.ecosystems.registry import ECOSYSTEMS, SUFFIXES, ecosystem_of
from assay.sandbox.files import file_text
from assay.workspace.listing import each_file, not_ignored, walk

MANIFESTS = frozenset(n for each in ECOSYSTEMS if each.packaging for n in each.packaging.manifests)

_NO_PACKAGE = re.compile(
    r"[._].*|docs?|(?:examples?|samples?|demos?|templates?|bench(?:es|marks?)?|fuzz)|tests?|spec"
    r"|fixtures|testdata|vendor|third[_-]?party|extern(?:al)?|deps|build|dist|target|out",
    re.IGNORECASE,
)
"""Folders whose manifests are not the project's own, unless a workspace lists them."""
_MOST_FOLDERS = 400
_RELATIVE_PATH = re.compile(r"(?<![\w./])(?:\./)?(?:\.\./)+[\w@./-]+")
_MAY_NAME_PATHS = (*SUFFIXES, ".json", ".toml", ".yaml", ".yml", ".sh", ".cfg", ".ini", ".vue")
_LONGEST_LIST = 12


class Monorepo:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.packages = {each.name: list(self._packages_of(each)) for each in ECOSYSTEMS}
        """By language."""

    @cached_property
    def subfolders(self) -> list[str]:
        """Where a package may lie that no workspace lists: `backend`, or `services/api`."""

        def is_candidate(path: str) -> bool:
            parts = path.split("/")
            return not parts[-1] and len(parts) <= 3 and not _NO_PACKAGE.fullmatch(parts[-2])

        found = sorted(
            (f"{path}/" for path, _ in walk(self.root, is_candidate)), key=_shallowest_first
        )
        return [path[:-1] for path in not_ignored(self.root, found[:_MOST_FOLDERS])]

    @cached_property
    def folders(self) -> list[str]:
        return sorted({each.folder for packages in self.packages.values() for each in packages})

    def dependencies(self, folder: str) -> list[str]:
        """The packages that one's manifest needs, however indirectly, each after its own."""
        return _reached(self._declared, folder)

    def dependents(self, paths: Iterable[str]) -> frozenset[str]:
        """The packages whose manifests need one that holds any of `paths`."""
        owners = set(map(self._owner, paths))
        return frozenset(f for f in self.folders if not owners.isdisjoint(self.dependencies(f)))

    def paths(self, folder: str) -> tuple[str, ...]:
        """Globs of all that can affect a package: everything but the packages that it never uses.

        So a lock file, shared configuration or a folder that is added later all count.
        """
        used = [folder, *_reached(self._used, folder)]
        others = [
            other
            for other in self.folders
            if not any(is_inside(other, each) or is_inside(each, other) for each in used)
        ]
        globs = [f"!/{_escaped(other)}/**" for other in others]
        for parent in sorted({posixpath.dirname(other) for other in others} - {""}):
            inside = [f"{parent}/{each.name}" for each in (self.root / parent).glob("*/")]
            if len(set(inside).intersection(others)) > _LONGEST_LIST:
                prefix = f"!/{_escaped(parent)}/"
                globs = [*(glob for glob in globs if not glob.startswith(prefix)), f"{prefix}*/**"]
                globs += [f"/{_escaped(each)}/**" for each in sorted(inside) if each not in others]
        return ("**", *globs) if globs else ()

    def _packages_of(self, ecosystem: Ecosystem) -> Iterator[Package]:
        if (packaging := ecosystem.packaging) is None:
            return
        members = packaging.member_folders(self.root)
        plain = [folder for folder in self.subfolders if packaging.is_in(self.root / folder)]
        plain = [folder for folder in plain if posixpath.dirname(folder) not in (*plain, *members)]
        for folder in sorted({*members, *plain}):
            name, needs = packaging.read(self.root / folder)
            yield Package(folder, name, frozenset(needs), folder in members)

    @cached_property
    def _declared(self) -> dict[str, set[str]]:
        needs: dict[str, set[str]] = {folder: set() for folder in self.folders}
        for packages in self.packages.values():
            for package in packages:
                needs[package.folder].update(p.folder for p in packages if p.name in package.needs)
        return needs

    @cached_property
    def _used(self) -> dict[str, set[str]]:
        """What each package's manifest or code names. This reads all of the code."""
        needs = {folder: set(declared) for folder, declared in self._declared.items()}
        for path in each_file(self.root) if len(needs) > 1 else ():
            if path.endswith(_MAY_NAME_PATHS) and (owner := self._owner(path)):
                needs[owner].update(self._named_in(path))
        return needs

    def _named_in(self, path: str) -> Iterator[str]:
        """The packages that a file imports, or reaches by a relative path."""
        text, owner = file_text(self.root / path), self._owner(path)
        for way in set(_RELATIVE_PATH.findall(text)) if "../" in text else ():
            for start in (posixpath.dirname(path), owner):
                if other := self._owner(posixpath.normpath(f"{start}/{way}")):
                    yield other
        language = ecosystem_of(path)
        for name in set(re.findall(language.packaging.imports, text) if language.packaging else ()):
            # Two services may each have a module `app`, and each then means its own.
            modules = self._modules[language.name]
            found = [folder for module, folder in modules if is_inside(name, module)]
            yield from () if owner in found and "/" not in name else found

    @cached_property
    def _modules(self) -> dict[str, list[tuple[str, str]]]:
        """By language, each name that can be imported, with its package's folder."""
        return {
            each.name: [
                (module, package.folder)
                for package in self.packages[each.name]
                for module in each.packaging.imported_as(self.root / package.folder, package.name)
            ]
            for each in ECOSYSTEMS
            if each.packaging
        }

    def _owner(self, path: str) -> str | None:
        return next((each for each in reversed(self.folders) if is_inside(path, each)), None)


def _reached(needs: Mapping[str, set[str]], start: str) -> list[str]:
    seen, ordered = {start}, []
    path = [(start, iter(sorted(needs.get(start, ()))))]
    while path:
        if (needed := next(path[-1][1], None)) is None:
            ordered.append(path.pop()[0])
        elif needed not in seen:
            seen.add(needed)
            path.append((needed, iter(sorted(needs[needed]))))
    return ordered[:-1]


def _shallowest_first(folder: str) -> tuple[int, str]:
    return folder.count("/"), folder


def _escaped(folder: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", folder)
