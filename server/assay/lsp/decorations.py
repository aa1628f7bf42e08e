"""What any editor shows of hunks and failures: diagnostics, hovers and code lenses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lsprotocol import types

from assay.core.text import fenced, markdown_text, one_line, printable
from assay.draft.hunk import Hunk, Kind, Status
from assay.draft.lines import body
from assay.draft.patch import hunk_patch, preview
from assay.ecosystems.base.results import Failure
from assay.engine.engine import Engine
from assay.engine.reports.state import TaskState
from assay.lsp import opinions
from assay.lsp.documents import Documents
from assay.lsp.positions import Json, span
from assay.verdicts.evidence.findings import Finding

SOURCE = "assay"
_HOVER_CHARS = 20_000
_MAX_FAILURES = 500
_Severity = types.DiagnosticSeverity


def hunks_at(engine: Engine, file: Path, start: int, end: int) -> list[tuple[TaskState, Hunk]]:
    """The hunks that are marked in lines `start:end` of a file."""
    found = []
    for task in engine.tasks:
        draft = task.draft
        if (draft.files or draft.stale) and file.is_relative_to(task.root):
            path = file.relative_to(task.root).as_posix()
            hunks = draft.files[path].hunks if path in draft.files else ()
            for hunk in (*hunks, *(each for each in draft.stale if each.path == path)):
                first, last = _marked_lines(task, hunk)
                if first < end and start < last:
                    found.append((task, hunk))
    return found


def failures_at(engine: Engine, file: Path, start: int, end: int) -> list[Failure]:
    near = ((root, each) for root, each in _failures(engine) if start < (each.line or 1) <= end)
    return [failure for root, failure in near if root / (failure.path or "") == file]


def findings_at(engine: Engine, file: Path, start: int, end: int) -> list[Finding]:
    """The evidence on the user's own hunks in those lines."""
    found = []
    for root, own in _findings(engine):
        first, last = own.line - 1, own.line - 1 + max(len(own.hunk.new), 1)
        if first < end and start < last and root / own.path == file:
            found.append(own)
    return found


def diagnostics(engine: Engine, documents: Documents, *, hunks: bool) -> dict[str, list[Json]]:
    found: dict[Path, list[Json]] = defaultdict(list)

    def add(file: Path, lines: tuple[int, int], severity: int, message: str, **more: Any) -> None:
        place = _range(documents, file, *lines)
        found[file].append(
            {"range": place, "message": message, "severity": severity, "source": SOURCE, **more}
        )

    tasks = engine.tasks if hunks else ()
    for task in tasks:
        at = cache(task.root.joinpath)
        for hunk in task.draft.hunks + task.draft.stale:
            severity = _Severity.Warning if hunk.status is Status.STALE else _Severity.Information
            said = f"{_headline(task, hunk)} [{_status_text(tasks, task, hunk)}]"
            lines = _marked_lines(task, hunk)
            add(at(hunk.path), lines, severity, said, code=hunk.id, data={"hunk": hunk.id})
    for root, failure in _failures(engine):
        file, line = root / (failure.path or ""), failure.line or 1
        said = printable(f"{failure.message}\n{failure.id}"[:2000])
        add(file, (line - 1, line), _Severity.Error, said, data={"failure": failure.id})
    for file, line, said in opinions.marks(engine):
        add(file, (line, line + 1), _Severity.Warning, printable(said))
    for root, own in _findings(engine):
        for gap in own.gaps(own.survivors[0].line if own.survivors else own.line):
            severity = _Severity.Hint if gap.is_only_unrun else _Severity.Information
            add(root / own.path, (gap.first - 1, gap.last), severity, printable(gap.text))
    return {documents.uri_of(file): each for file, each in found.items()}


def hover(engine: Engine, file: Path, line: int, kind: types.MarkupKind) -> types.Hover | None:
    markdown = kind is types.MarkupKind.Markdown
    prose = markdown_text if markdown else printable
    parts, tasks = [], engine.tasks
    for task, hunk in hunks_at(engine, file, line, line + 1):
        patch = (_preview(task, hunk) or hunk_patch(hunk))[:_HOVER_CHARS]
        parts.append(prose(f"Assay proposes this change: {_status_text(tasks, task, hunk)}"))
        parts.append(fenced(patch, "diff") if markdown else printable(patch).rstrip("\n"))
        if task.fresh is not None:
            parts.append(prose(one_line(task.fresh.reason, 400)))
        parts += map(prose, task.evidence[hunk.id].details if hunk.id in task.evidence else ())
    for own in findings_at(engine, file, line, line + 1):
        parts += map(prose, [f"Assay: {own.summary}", *own.details])
    return types.Hover(types.MarkupContent(kind, "\n\n".join(parts))) if parts else None


def lenses(engine: Engine, file: Path, *, hunks: bool) -> Iterator[types.CodeLens]:
    tasks = engine.tasks
    for task, hunk in hunks_at(engine, file, 0, 1 << 31) if hunks else ():
        line = _marked_lines(task, hunk)[0]
        if hunk.status is Status.PENDING:
            title = f"Accept ({_status_text(tasks, task, hunk)})"
            yield _lens(line, title, "accept", {"hunks": [hunk.id]})
            yield _lens(line, "Reject", "reject", {"hunks": [hunk.id]})
        elif hunk.status is Status.STALE:
            yield _lens(line, "Reject (stale)", "reject", {"hunks": [hunk.id]})
    for own in findings_at(engine, file, 0, 1 << 31):
        yield _lens(own.line - 1, own.note, "show", {"what": "change", "uri": file.as_uri()})


def _lens(line: int, title: str, name: str, argument: Json) -> types.CodeLens:
    position = types.Position(line, 0)
    command = types.Command(title, command=f"assay.{name}", arguments=[argument])
    return types.CodeLens(types.Range(position, position), command)


def has_other_drafts(tasks: Sequence[TaskState], task: TaskState) -> bool:
    """Whether another task of its root has hunks too, so that they must be told apart."""
    others = (each for each in tasks if each.root == task.root and each.id != task.id)
    return any(each.draft.hunks or each.draft.stale for each in others)


def task_name(task: TaskState) -> str:
    return f"“{one_line(task.description.objective, 30)}” ({task.id})"


def _findings(engine: Engine) -> Iterator[tuple[Path, Finding]]:
    for root, checks in engine.live_checks.items():
        kept = (each for each in checks.findings if each.hunk.kind is not Kind.DELETE)
        yield from ((root, each) for each in kept if each.note)


def _failures(engine: Engine) -> Iterator[tuple[Path, Failure]]:
    for root, checks in engine.live_checks.items():
        if checks.tracked.verdict is not None:
            failures = map(checks.moved, checks.tracked.verdict.failures[:_MAX_FAILURES])
            yield from ((root, failure) for failure in failures if failure.path)


def _marked_lines(task: TaskState, hunk: Hunk) -> tuple[int, int]:
    """An insertion has no lines of its own, so it is marked on the line that follows it."""
    if hunk.old or hunk.status is Status.STALE:
        return hunk.start, max(hunk.end, hunk.start + 1)
    line = max(min(hunk.start, len(task.draft.files[hunk.path].live or ()) - 1), 0)
    return line, line + 1


def _range(documents: Documents, file: Path, start: int, end: int) -> Json:
    lines = documents.buffers.get(file, ())
    if end > len(lines):
        return span(start, end)
    return span(start, end - 1, documents.positions.width(body(lines[end - 1])))


def _preview(task: TaskState, hunk: Hunk) -> str | None:
    file = task.draft.files.get(hunk.path)
    return preview(hunk, file.live if file else None)


def _headline(task: TaskState, hunk: Hunk) -> str:
    if hunk.kind is Kind.MOVE:
        return f"Proposed: move this file to {one_line(hunk.to or '')}"
    if hunk.kind is Kind.MODE:
        return f"Proposed: make this file {'' if hunk.executable else 'not '}executable"
    if hunk.kind is not Kind.EDIT:
        return f"Proposed: {hunk.kind} this {'executable ' if hunk.executable else ''}file"
    old, new = hunk.old, hunk.new
    if shown := _preview(task, hunk):
        old, new = (tuple(x[1:] for x in shown.split("\n") if x[:1] == sign) for sign in "-+")
    first = next((line for line in new if line.strip()), "")
    return f"Proposed (+{len(new)} -{len(old)}) {one_line(first, 60)}".rstrip()


def _status_text(tasks: Sequence[TaskState], task: TaskState, hunk: Hunk) -> str:
    owner = f"{task_name(task)}: " if has_other_drafts(tasks, task) else ""
    if hunk.status is not Status.PENDING:
        return owner + hunk.status
    flag = "changes tests or their set-up" if hunk.id in task.flagged else ""
    note = task.evidence[hunk.id].note if hunk.id in task.evidence else ""
    return owner + "; ".join(filter(None, [task.label, flag, note]))
