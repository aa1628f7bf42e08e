"""A task's events as JSON, as `docs/lsp.md` describes them. Their keys are a promise."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from assay.lsp.documents import Documents
from assay.task.events import Event, Judged, ToolUse


def event_json(event: Event, root: Path, documents: Documents) -> dict[str, Any]:
    def uri(path: str | None) -> str | None:
        """The model may name any path, and only one in the project becomes a link."""
        inside = path and not Path(path).anchor and ".." not in Path(path).parts
        return documents.uri_of(root / path) if path and inside else None

    found = {"task": event.task, "seq": event.seq, "kind": event.kind, "text": event.text}
    if isinstance(event.detail, ToolUse):
        return found | {"tool": asdict(event.detail) | {"uri": uri(event.detail.path)}}
    if isinstance(event.detail, Judged):
        verdict = asdict(event.detail)
        for failure in (each for check in verdict["checks"] for each in check["failures"]):
            del failure["detail"]
            failure["uri"] = uri(failure["path"])
        return found | {"verdict": verdict}
    return found
