"""Finding a project's checks when its settings name none. Nothing here runs a command."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check, format_command
from assay.ecosystems.base.ecosystem import Ecosystem
from assay.ecosystems.base.packaging import Layout
from assay.ecosystems.commands import MAKEFILES, CheckCommands, make_rules
from assay.ecosystems.monorepo import Monorepo
from assay.ecosystems.registry import ECOSYSTEMS
from assay.sandbox.files import file_text

_ByFolder = Mapping[str, Sequence[Check]]


def detect(root: Path) -> tuple[Check, ...]:
    """The checks for a project with no settings: the root's, and its packages' where those fail.

    Nobody has tried these, so a root with tests of its own gets none for its other folders.
    """
    repo, found, optional = Monorepo(root), [], []
    for ecosystem in ECOSYSTEMS:
        own, packaging = _checks_in(root, ecosystem), ecosystem.packaging
        has_members = any(package.is_member for package in repo.packages[ecosystem.name])
        if own and (packaging is None or packaging.is_run_from_root):
            found += own
            continue
        arranged = _arranged(repo, ecosystem, own)
        if arranged.get(".") and not has_members:
            found += own
        elif own or has_members:
            found += _placed(arranged)
        else:
            optional += _placed(arranged)
    make = _make(root)
    return _named([*found, *make, *(() if make or "." in {c.cwd for c in found} else optional)])


def detect_by_package(repo: Monorepo) -> tuple[Check, ...]:
    """A check for each package, with the `paths` that can affect it and the builds it needs."""
    found = []
    for ecosystem in ECOSYSTEMS:
        for check in _placed(_arranged(repo, ecosystem, _checks_in(repo.root, ecosystem))):
            steps = [*_builds(repo, ecosystem, check.cwd), format_command(check.setup or "")]
            setup = " && ".join(filter(None, steps)) or None
            paths = repo.paths(check.cwd) if check.cwd in repo.folders else ()
            found.append(replace(check, setup=setup, paths=paths))
    return _named([*found, *_make(repo.root)])


def named_apart(checks: Sequence[Check], taken: Sequence[Check] = ()) -> list[Check]:
    """`checks`, with a number after each name that is in use."""
    uses, renamed = Counter(check.name for check in taken), []
    for check in checks:
        uses[check.name] += 1
        number = f"-{uses[check.name]}" if uses[check.name] > 1 else ""
        renamed.append(replace(check, name=check.name + number))
    return renamed


def _checks_in(folder: Path, ecosystem: Ecosystem) -> list[Check]:
    return [check for runner in ecosystem.runners if (check := runner.detect(folder))]


def _arranged(repo: Monorepo, ecosystem: Ecosystem, own: Sequence[Check]) -> _ByFolder:
    packages = repo.packages[ecosystem.name]
    if ecosystem.packaging is None:
        # A build at the top, such as Maven's or CMake's, takes in the folders below it.
        checks: dict[str, Sequence[Check]] = {".": own}
        for folder in () if own else repo.subfolders:
            if not checks.get(posixpath.dirname(folder)):
                checks[folder] = _checks_in(repo.root / folder, ecosystem)
        return checks
    checks = {".": own, **{p.folder: _checks_in(repo.root / p.folder, ecosystem) for p in packages}}
    layout = Layout(repo.root, packages, checks, repo.dependencies)
    return ecosystem.packaging.arrange(layout) if packages else checks


def _placed(checks: _ByFolder) -> list[Check]:
    return [replace(check, cwd=folder) for folder in sorted(checks) for check in checks[folder]]


def _named(checks: Sequence[Check]) -> tuple[Check, ...]:
    """A package's check is named after its folder."""
    in_folder = Counter(check.cwd for check in checks)
    namesakes = Counter(map(posixpath.basename, in_folder))

    def name(check: Check) -> str:
        label = posixpath.basename(check.cwd)
        label = check.cwd.replace("/", "-") if namesakes[label] > 1 else label
        return f"{label}-{check.name}" if in_folder[check.cwd] > 1 else label

    return tuple(named_apart([c if c.cwd == "." else replace(c, name=name(c)) for c in checks]))


def _builds(repo: Monorepo, ecosystem: Ecosystem, folder: str) -> Iterator[str]:
    for needed in (*repo.dependencies(folder), folder):
        if build := ecosystem.build(repo.root / needed):
            way = format_command((posixpath.relpath(needed, folder),))
            yield build if needed == folder else f"(cd {way} && {build})"


def _make(root: Path) -> list[Check]:
    """The Makefile's tests, unless they are those of a runner that was detected."""
    makefiles = {name: file_text(root / name) for name in MAKEFILES}
    rules = make_rules(next(filter(None, makefiles.values()), ""))
    if not (target := next((name for name in ("test", "tests", "check") if name in rules), None)):
        return []
    make = Check("make", f"make {target}")
    reached = " ".join(
        " ".join(call.words) for call in CheckCommands(root, [make], makefiles.get).calls
    )
    runners = (runner for ecosystem in ECOSYSTEMS for runner in ecosystem.runners)
    found = ((runner, check) for runner in runners if (check := runner.detect(root)))
    suites = (runner.in_makefile or rf"\b{check.name}\b" for runner, check in found)
    return [] if any(re.search(words, reached, re.IGNORECASE) for words in suites) else [make]
