"""Go workspaces, and modules in subfolders."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.packaging import Layout, Packaging
from assay.ecosystems.languages.go.modules import module_name
from assay.sandbox.files import file_text


def _members(root: Path) -> list[str]:
    return re.findall(
        r'(?m)^(?:use)?[ \t]+"?([\w.][\w./-]*)"?\s*(?://.*)?$', file_text(root / "go.work")
    )


def _read(folder: Path) -> tuple[str, list[str]]:
    text = file_text(folder / "go.mod")
    return module_name(text) or "", re.findall(r"(\S+) v\d", text)


def _arrange(layout: Layout) -> Mapping[str, Sequence[Check]]:
    """`./...` stops at another module, so no test runs twice."""
    is_split = any(each.is_member for each in layout.packages)
    has_own = (layout.root / "go.mod").is_file()
    return {**layout.checks, ".": []} if is_split and not has_own else layout.checks


PACKAGING = Packaging(
    manifests=("go.mod",),
    members=_members,
    read=_read,
    # In a workspace a module may import another without requiring it.
    imports=r'(?m)^\s*(?:import\s+)?(?:[\w.]+\s+)?"([\w./~-]+)"',
    arrange=_arrange,
    install=lambda *_: "go mod download",
)
