"""The wire form of a message and its remedies."""

from collections.abc import Sequence
from pathlib import Path

from assay.config.load import project_file, user_file
from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.lsp.documents import Documents
from assay.lsp.positions import Json


def remedies_json(
    remedies: Sequence[Remedy], root: Path | None, documents: Documents
) -> list[Json]:
    """One entry for each button. Remedies that differ only in their advice are joined."""
    found: dict[str, Json] = {}
    for remedy in remedies:
        if (same := found.get(remedy.title)) is not None:
            same["advice"] = f"{same['advice']} {remedy.advice}".strip()
            continue
        file = Path(remedy.path) if remedy.path else None
        if remedy.kind is RemedyKind.CHECKS and root is not None:
            file = _settings_file(root)
        elif remedy.kind is RemedyKind.SETTING and remedy.name:
            file = user_file()
        found[remedy.title] = {
            "kind": remedy.kind,
            "title": remedy.title,
            "advice": remedy.advice,
            "name": remedy.name or None,
            "variable": remedy.variable,
            "uri": file and documents.uri_of(file),
            "line": remedy.line,
        }
    return list(found.values())


def _settings_file(root: Path) -> Path:
    try:
        return project_file(root)
    except SetupError:
        return root / "assay.toml"
