"""Cargo workspaces, and crates in subfolders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.packaging import Layout, Packaging, strings
from assay.sandbox.files import setting

_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


def _members(root: Path) -> list[str]:
    """A crate that a member needs by its path is a member too, whether or not it is listed."""
    manifest = root / "Cargo.toml"
    if not isinstance(workspace := setting(manifest, "workspace"), dict):
        return []
    needed = (*_needed(setting(manifest)).values(), *_needed(workspace).values())
    paths = [str(each["path"]) for each in needed if isinstance(each, dict) and "path" in each]
    left_out = (f"!{glob}" for glob in strings(workspace.get("exclude")))
    return [*strings(workspace.get("members")), *paths, *left_out]


def _needed(table: object) -> dict[str, object]:
    if not isinstance(table, dict):
        return {}
    targets = table["target"].values() if isinstance(table.get("target"), dict) else ()
    found = (table[key] for key in _DEPENDENCIES if isinstance(table.get(key), dict))
    return {name: how for each in (*found, *map(_needed, targets)) for name, how in each.items()}


def _read(folder: Path) -> tuple[str, list[str]]:
    manifest = folder / "Cargo.toml"
    needed = _needed(setting(manifest)).items()
    names = [str(how.get("package", n)) if isinstance(how, dict) else n for n, how in needed]
    return str(setting(manifest, "package", "name") or ""), names


def _arrange(layout: Layout) -> Mapping[str, Sequence[Check]]:
    """The root keeps whatever of its workspace has no check of its own."""
    members = [package.name for package in layout.packages if package.is_member]
    if not members:
        return layout.checks
    own, _ = _read(layout.root)
    rest = [
        replace(check, run=f"cargo test -p {own} --no-fail-fast") for check in layout.checks["."]
    ]
    return {**layout.checks, ".": rest if own else []}


PACKAGING = Packaging(
    manifests=("Cargo.toml",),
    members=_members,
    read=_read,
    arrange=_arrange,
    install=lambda *_: "cargo fetch",
)
