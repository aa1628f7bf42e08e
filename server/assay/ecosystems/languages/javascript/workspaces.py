"""Workspaces of npm, pnpm, yarn and bun, and their packages' checks."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check, format_command
from assay.ecosystems.base.packaging import Layout, Packaging, strings
from assay.ecosystems.languages.javascript.fan_out import FanOut, fan_out
from assay.ecosystems.languages.javascript.node import package_manager
from assay.sandbox.files import file_text, setting
from assay.sandbox.shell import Invocation, invocations
from assay.workspace.listing import not_ignored

_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ENTRY_POINTS = ("main", "module", "exports", "bin")
_FINDS_EVERY_TEST = re.compile(r"(?:npx )?(?:jest|vitest(?: run)?|node --test)(?: -\S+)*")
_IN_FOLDER = {"npm": "--prefix", "pnpm": "--dir", "yarn": "--cwd", "bun": "--cwd"}


def chosen_by(root: Path, call: Invocation, fan: FanOut) -> list[str]:
    """The folders of the packages in which `call` runs something."""
    top = posixpath.normpath(call.cwd)
    while not (members := PACKAGING.member_folders(root / top)) and top not in (".", "/"):
        top = posixpath.dirname(top) or "."
    folders = [posixpath.normpath(f"{top}/{member}") for member in members]
    here = posixpath.normpath(call.cwd)
    if call.program == "turbo" and here in folders and not fan.filters:
        return [here]
    return [
        folder
        for folder, member in zip(folders, members, strict=True)
        if fan.chooses(member, _read(root / folder)[0])
    ]


def _members(root: Path) -> list[str]:
    listed = setting(root / "package.json", "workspaces")
    if text := file_text(root / "pnpm-workspace.yaml"):
        import yaml

        try:
            listed = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError, RecursionError):
            listed = None
    globs = strings(listed.get("packages") if isinstance(listed, dict) else listed)
    return globs or strings(setting(root / "lerna.json", "packages"))


def _read(folder: Path) -> tuple[str, list[str]]:
    manifest = setting(folder / "package.json")
    table = manifest if isinstance(manifest, dict) else {}
    needs = [name for key in _DEPENDENCIES for name in strings(table.get(key))]
    return str(table.get("name", "")), needs


def _arrange(layout: Layout) -> Mapping[str, Sequence[Check]]:
    """A root script that only runs each package's gives way to those."""
    root, checks = layout.root, dict(layout.checks)
    members = [package.folder for package in layout.packages if package.is_member]
    script = str(setting(root / "package.json", "scripts", "test") or "").strip()
    calls = list(invocations(script, "."))
    fans = [(call, fan) for call in calls if (fan := fan_out(call))]
    covered = members if fans or _FINDS_EVERY_TEST.fullmatch(script) else []
    for folder in covered:
        checks[folder] = []
    tasks = dict.fromkeys(set(members).difference(covered), "test")
    # A variable in front of the command, or a second task, would be lost in splitting it.
    if len(calls) == len(fans) == 1 and script.startswith(calls[0].program):
        call, fan = fans[0]
        if len(fan.scripts) == 1 and fan.is_plain and (folders := chosen_by(root, call, fan)):
            checks["."], tasks = [], dict.fromkeys(folders, fan.scripts[0])
    for folder, task in tasks.items():
        checks[folder] = list(_package_checks(layout, folder, task))
    return checks


def _package_checks(layout: Layout, folder: str, task: str) -> Iterator[Check]:
    root, manager = layout.root, package_manager(layout.root)
    if task == "test":
        found = layout.checks.get(folder, ())
    else:
        has_task = setting(root / folder / "package.json", "scripts", task)
        found = [Check("node", f"{manager} run {task}")] if has_task else []
    # turbo.json may have comments, so it is not parsed.
    pipeline = file_text(root / "turbo.json") + file_text(root / folder / "turbo.json")
    needs_turbo = re.search(rf'["#]{re.escape(task)}"\s*:\s*\{{[^}}]*"dependsOn"([^\]]*)', pipeline)
    by_turbo = needs_turbo and re.search(r'"\^?build"', needs_turbo[1])
    builds = [
        (manager, "run", _IN_FOLDER[manager], posixpath.relpath(needed, folder), "build")
        for needed in layout.dependencies(folder)
        if not by_turbo and (built := _built_entry_points(root, needed))
        # turbo knows what the tests need, so a build that was never made is not among that.
        if not needs_turbo or any((root / path).exists() for path in built)
    ]
    setup = " && ".join(map(format_command, builds)).replace("yarn run --cwd", "yarn --cwd") or None
    script = "test" if task == "test" and manager != "bun" else f"run {task}"
    for check in found:
        run = f"turbo run {task}" if needs_turbo else f"{manager} {script}"
        yield replace(check, run=run, setup=setup)


def _built_entry_points(root: Path, folder: str) -> set[str]:
    """The files of its build that others import. They would not show a change to its source."""
    manifest = root / folder / "package.json"
    entries = " ".join(repr(setting(manifest, key)) for key in _ENTRY_POINTS)
    named = re.findall(r"'([^']+\.[cm]?js)'", entries)
    paths = [posixpath.normpath(f"{folder}/{path}") for path in named]
    has_build = setting(manifest, "scripts", "build")
    return set(paths).difference(not_ignored(root, paths)) if has_build else set()


def _own_build(root: Path, folder: str) -> str | None:
    is_built = _built_entry_points(root, folder)
    return f"{package_manager(root / folder)} run build" if is_built else None


def build(folder: Path) -> str | None:
    """npm puts its own node-gyp on the path of the commands that it runs."""
    is_addon = (folder / "binding.gyp").is_file()
    return 'npm exec --offline -c "node-gyp build"' if is_addon else None


PACKAGING = Packaging(
    manifests=("package.json",),
    members=_members,
    read=_read,
    imports=r"""(?:from|import|require)\s*\(?\s*["']((?:@[\w.-]+/)?[\w.-]+)""",
    arrange=_arrange,
    own_build=_own_build,
    install=lambda root, folder: f"{package_manager(folder)} install",
)
