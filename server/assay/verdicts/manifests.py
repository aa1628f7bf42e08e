"""Whether the checks ran with the packages that a change's manifests ask for.

Checks use whatever is installed, so they cannot notice a requirement that nothing meets, or a
package that they import and that no manifest lists. Only what the change alters counts.
"""

import asyncio
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from assay.config.settings import Check, format_command
from assay.core.errors import SetupError
from assay.core.text import listed, one_line
from assay.ecosystems.packages.base import CONSTRAINT, Environment, Packages, Probe, Requirement
from assay.ecosystems.packages.registry import family_of, is_manifest
from assay.sandbox.command import Command
from assay.sandbox.files import file_text, read_regular
from assay.sandbox.isolation import Isolation
from assay.sandbox.policy.policy import Policy
from assay.verdicts.change import Change
from assay.verdicts.check_job import scratch_folder
from assay.verdicts.observations import ManifestFacts

_PROBE_SECONDS = 60
_INSTALLS = re.compile(r"\b(?:pip3?|p?npm|yarn|bun|uv|poetry|pdm|pipenv) (?:install|ci|sync|i)\b")


@dataclass(frozen=True)
class _Manifest:
    """A manifest that the change alters, or that the checked tree has in another version."""

    path: str
    family: Packages
    before: frozenset[Requirement] | None
    """None if there was no such file, or it could not be read."""
    after: frozenset[Requirement]
    on_disk: frozenset[Requirement]
    """What the user's environment was installed from, as far as can be known."""
    error: str = ""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path) or "."

    @property
    def every_requirement(self) -> frozenset[Requirement]:
        return self.after.union(self.on_disk, self.before or ())

    @property
    def changed(self) -> frozenset[Requirement]:
        return self.after - (self.before or frozenset())

    @property
    def left_out(self) -> set[str]:
        """The packages that only the user's own version of the file lists, or lists so."""
        return {each.name for each in self.on_disk - self.after if each.group != CONSTRAINT}


class _Answer(NamedTuple):
    probe: Probe
    installed: Environment


def requested_packages(change: Change) -> tuple[str, ...]:
    """The packages whose requirements the change adds or alters. It blocks."""
    changed = (each for manifest in _manifests(change) for each in manifest.changed)
    return tuple(sorted({each.name for each in changed if each.group != CONSTRAINT}))


async def check_manifests(
    isolation: Isolation, checks: Sequence[Check], change: Change
) -> ManifestFacts:
    """It runs nothing unless a manifest's requirements differ."""
    manifests = await asyncio.to_thread(_manifests, change)
    requested = frozenset(change.head.installed.requested if change.head.installed else ())
    unmet = [f"{each.path} is not valid: {each.error}." for each in manifests if each.error]
    unlisted, warnings = [], []
    checks = [check for check in checks if not _installs_first(check)]
    for family in dict.fromkeys(each.family for each in manifests):
        own = [each for each in manifests if each.family is family and not each.error]
        own = [each for each in own if each.changed or each.left_out or requested]
        probes = await asyncio.to_thread(family.probes, change.head.root, checks) if own else []
        asked = sorted({(m.path, r.name) for m in own for r in m.every_requirement})
        answers = [await _ask(isolation, change, family, probe, asked) for probe in probes]
        for manifest in own:
            if not (nearest := _nearest(manifest, [each for each in answers if each])):
                if manifest.changed and any(probe.is_certain for probe in probes):
                    warnings.append(
                        f"What is installed could not be compared with {manifest.path}."
                    )
                continue
            # The checks may have several environments, such as one for a linter alone.
            results = [list(_unmet(manifest, each, checks, requested)) for each in nearest]
            fewest = min(results, key=len)
            unmet += fewest
            found = nearest[results.index(fewest)].installed
            needed, other = await asyncio.to_thread(_left_out, manifest, found, change)
            unlisted += needed
            warnings += other
    if requested and (stray := requested - await asyncio.to_thread(_all_names, change)):
        unmet.append(f"The draft has {listed(sorted(stray))} installed, which no manifest lists.")
    return ManifestFacts(tuple(unmet), tuple(unlisted), tuple(warnings))


def _installs_first(check: Check) -> bool:
    """Such a check has packages of its own, and fails if it cannot get them."""
    return any(_INSTALLS.search(format_command(each)) for each in (check.setup, check.run) if each)


def _manifests(change: Change) -> list[_Manifest]:
    found = []
    for path in sorted(change.paths.union(filter(change.view.overlays, change.head.changes))):
        if (family := family_of(path)) and not change.guard.is_test(path):
            before = _read(family, path, change.text_before(path))
            on_disk = _read(family, path, file_text(change.head.root / path)) or frozenset()
            after, error = frozenset[Requirement](), ""
            try:
                text = change.view.text(path)
                after = frozenset(family.read(path, text) if text else ())
            except ValueError as problem:
                if before is None and change.text_before(path):
                    continue
                error = one_line(str(problem).partition("\n")[0], 200).rstrip(".")
            found.append(_Manifest(path, family, before, after, on_disk, error))
    return found


def _read(family: Packages, path: str, text: str) -> frozenset[Requirement] | None:
    with suppress(ValueError):
        return frozenset(family.read(path, text)) if text else None
    return None


async def _ask(
    isolation: Isolation, change: Change, family: Packages, probe: Probe, asked: object
) -> _Answer | None:
    """What is installed, as a check sees it. None if there is no such environment."""
    check = probe.check
    async with scratch_folder() as folder:
        (file := folder / "packages.json").write_text(json.dumps(asked))
        words, policy = (*probe.words, str(file)), Policy(readable=check.readable)
        command = Command(words, _PROBE_SECONDS, check.cwd, check.env, policy=policy)
        with suppress(SetupError, ValueError, TypeError, LookupError):
            if (await isolation.run(change.head, replace(command, scratch=folder))).exit_code == 0:
                return _Answer(probe, family.environment(json.loads(read_regular(file) or b"")))
    return None


def _nearest(manifest: _Manifest, answers: list[_Answer]) -> list[_Answer]:
    """Those of the checks that run in the manifest's own folder, or else all."""
    return [each for each in answers if each.probe.check.cwd == manifest.folder] or answers


def _unmet(
    manifest: _Manifest, answer: _Answer, checks: Sequence[Check], requested: frozenset[str]
) -> Iterator[str]:
    path, found, changed = manifest.path, answer.installed, manifest.changed
    known = {each.name for each in manifest.before or ()}
    is_main = answer.probe.is_certain and manifest.folder in (".", *(c.cwd for c in checks))
    for each in sorted(manifest.after):
        version = found.version(path, each.name)
        is_suspect = each in changed or (each.name in requested and version)
        if not is_suspect or not found.applies(each) or found.satisfies(path, each):
            continue
        if (version and each.name in known) or _is_in_use(manifest, each.group, found, is_main):
            has = f"{each.name} {version}" if version else f"no {each.name}"
            yield f"{path} requires {each.text}, but the checks ran with {has} installed."


def _is_in_use(manifest: _Manifest, group: str, found: Environment, is_main: bool) -> bool:
    """Whether the checks' environment is meant to have this group of the manifest's packages.

    One that is not the main manifest may be an example's, or the documentation's.
    """
    if group == CONSTRAINT:
        return False
    earlier = (each for each in manifest.before or () if each.group == group)
    installed = [
        bool(found.version(manifest.path, each.name))
        for each in earlier
        if found.applies(each) and each.name != "python"
    ]
    if group:
        return bool(installed) and all(installed)
    return is_main or (any(installed) if installed else manifest.before is not None)


def _left_out(
    manifest: _Manifest, found: Environment, change: Change
) -> tuple[list[str], list[str]]:
    """What the user has installed and the checked manifest lacks: as faults, and as warnings."""
    path = manifest.path
    names = {name for name in manifest.left_out if found.version(path, name)}
    kept = (each for each in manifest.after - manifest.changed if each.name in names)
    upgraded = {e.name for e in kept if found.applies(e) and not found.satisfies(path, e)}
    names = names and (names - _all_names(change)) | upgraded
    code = "\n".join(change.view.text(each) or "" for each in change.paths) if names else ""

    def named(some: Iterable[str]) -> str:
        return listed(f"{name} {found.version(path, name)}" for name in sorted(some))

    if used := [name for name in names if found.is_imported(name, code)]:
        return [
            f"The change imports {named(used)}, which is installed here but which the checked "
            f"{path} does not list."
        ], []
    # The change itself took the others out.
    if mine := {each.name for each in manifest.on_disk - (manifest.before or set())} & names:
        return [], [f"Your change to {path} is left out, but the checks ran with {named(mine)}."]
    return [], []


def _all_names(change: Change) -> set[str]:
    """Every package that any manifest of the changed tree lists."""
    return {
        each.name
        for path in filter(is_manifest, change.paths.union(change.head.files))
        if (family := family_of(path))
        for each in _read(family, path, change.view.text(path) or "") or ()
    }
