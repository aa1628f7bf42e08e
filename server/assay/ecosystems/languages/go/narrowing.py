"""Running only some of Go's tests. Most of the time goes into linking each package's tests."""

import posixpath
import re

from assay.ecosystems.base.packaging import is_inside
from assay.ecosystems.base.runner import RunnerLaunch, WantedTests
from assay.ecosystems.languages.go.modules import package_folder

_EVERY_PACKAGE, _AND_BELOW = "./...", "/..."
_LEFT_OUT = re.compile(r"(?:^|/)(?:vendor|testdata|[._][^/]+)/")


def select(wanted: WantedTests) -> list[str]:
    """A flag for whole top-level tests, and then their folders if all of those are known."""
    names: list[str] = []
    folders: list[str | None] = []
    for path, rest in wanted.tests("go"):
        if path and not rest:
            names += wanted.declared(path, "*_test.go", r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")
        else:
            names += re.findall(r"(?:^|::)((?:Test|Example|Fuzz)\w*)(?:/|$)", rest)[:1]
        if path.endswith(".go"):
            folders.append(posixpath.dirname(path) or ".")
        else:
            folders.append(path + _AND_BELOW if path and not rest else _folder(wanted, rest))
    if not names or any(re.match(r"--?(test\.)?run\b", word) for word in wanted.call.words):
        return []
    known = [] if None in folders else sorted(set(filter(None, folders)))
    return [f"-run=^({'|'.join(dict.fromkeys(names))})$", *known]


def narrow(launch: RunnerLaunch) -> list[str]:
    """Name only the selected packages in a plain `go test ./...`. Returns what GOFLAGS needs."""
    flag, *folders = launch.selection.get("go") or [""]
    words = launch.run.split(" ") if isinstance(launch.run, str) else list(launch.run)
    named = [word for word in words if "/" in word or word.startswith("-C")]
    if folders and launch.alone and launch.draft and named == [_EVERY_PACKAGE]:
        packages = _packages(launch, folders)
        if packages and all(re.fullmatch(r"[\w./+-]+", each) for each in packages):
            words[(at := words.index(_EVERY_PACKAGE)) : at + 1] = packages
            launch.run = " ".join(words) if isinstance(launch.run, str) else tuple(words)
    return [flag] if flag else []


def _folder(wanted: WantedTests, test: str) -> str | None:
    """Where the package is that an id begins with."""
    package, joint, _ = test.partition("::")
    return package_folder(wanted.root, wanted.call.cwd, package) if joint else None


def _packages(launch: RunnerLaunch, folders: list[str]) -> list[str]:
    """Those of `folders` that have tests in this tree, and that `./...` would reach."""
    cwd, files = posixpath.normpath(launch.check.cwd), list(launch.draft_files())
    modules = [posixpath.dirname(path) for path in files if path.endswith("/go.mod")]
    others = [each for each in modules if each != cwd and is_inside(each, cwd)]
    tests = (path for path in files if path.endswith("_test.go") and not _LEFT_OUT.search(path))
    below = [each.removesuffix(_AND_BELOW) for each in folders if each.endswith(_AND_BELOW)]
    return sorted(
        posixpath.join(".", posixpath.relpath(f"/{folder}", posixpath.normpath(f"/{cwd}")))
        for folder in {posixpath.dirname(path) or "." for path in tests}
        if folder in folders or any(is_inside(folder, each) for each in below)
        if is_inside(folder, cwd) and not any(is_inside(folder, each) for each in others)
    )
