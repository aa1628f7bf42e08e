"""The message that opens a conversation: the first, or a new one when the context has filled."""

import asyncio

from assay.agent import prompts
from assay.agent.prompts import data, section
from assay.agent.reading import digest, locate, numbered
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.context.rules import read_rules
from assay.draft.patch import hunk_patch
from assay.errors import AssayError
from assay.task.plan import checklist
from assay.task.task import Shown, Task
from assay.workspace.live import read_saved
from assay.workspace.patches import readable_patch

_AROUND_SELECTION = 20
_MAX_OPEN_FILES = 30
_REJECTION_CHARS = 600


async def opening(bench: Workbench, repo_map: RepoMap) -> str:
    task, brief = bench.task, bench.task.brief
    files = await bench.files(recent_will_do=True)
    open_files = [p for p in task.live.workspace.buffers() if not bench.secrets.hides(p)]
    parts = [
        section("objective", brief.objective),
        section("criteria", brief.criteria),
        section("context", "\n\n".join(brief.context)),
        section("standard", _standard(task)),
        await _rules(bench),
        await _selection(bench),
        section("diagnostics", _data(bench, "\n".join(brief.diagnostics))),
        section("open", _data(bench, "\n".join(open_files[-_MAX_OPEN_FILES:]))),
        await _map(bench, repo_map, files, open_files),
        _progress(bench),
        section("budget", str(task.left)),
    ]
    return "".join(parts).rstrip()


def _data(bench: Workbench, text: str) -> str:
    return data(bench.secrets.redact(text), bench.room) if text else ""


def _standard(task: Task) -> list[str]:
    standard = task.standard
    if standard is None or task.brief.ask:
        return []
    has_judge = standard.checks or standard.cases or standard.evaluator
    return prompts.standard(standard) if has_judge else [prompts.NO_CHECKS]


async def _rules(bench: Workbench) -> str:
    unsaved = bench.unsaved()

    def read(name: str) -> str | None:
        try:
            path = locate(bench, name)
            return unsaved.get(path) or "".join(
                read_saved(bench.task.live.workspace.root, path) or ()
            )
        except AssayError:
            return None

    found = await asyncio.to_thread(read_rules, read)
    if found is None:
        return ""
    name, text = found
    return section("rules", prompts.cut(bench.secrets.redact(text), bench.room), name=name)


async def _selection(bench: Workbench) -> str:
    place = bench.task.brief.selection
    if place is None or place.path.endswith(".ipynb"):
        return ""
    try:
        lines = await bench.task.live.read(locate(bench, place.path))
    except AssayError:
        return ""
    if lines is None:
        return ""
    start = max(place.start - _AROUND_SELECTION, 0)
    page = numbered(bench, lines, start, place.end + _AROUND_SELECTION, bench.room)
    whole = len(page) == len(lines) and sum(map(len, page)) >= sum(map(len, lines))
    bench.task.shown[place.path] = Shown(digest(lines), len(lines) if whole else 0)
    names = {"path": place.path, "first": place.start + 1, "last": max(place.end, place.start + 1)}
    return section("selection", data("\n".join(page)), **names)


async def _map(bench: Workbench, repo_map: RepoMap, files: list[str], open_files: list[str]) -> str:
    task, brief = bench.task, bench.task.brief
    tokens = min(bench.settings.map_tokens, bench.room // 8)
    if not tokens:
        return ""
    failures = task.verdict.failures[:20] if task.verdict else ()
    standard = task.standard
    query = [brief.objective, *brief.criteria, *brief.diagnostics, *task.instructions]
    query += [*standard.targets, *map(str, standard.cases)] if standard else []
    query += [f"{failure.path or ''} {failure.id} {failure.message}" for failure in failures]
    focus = [brief.selection.path] if brief.selection else []
    focus += [*task.draft.texts, *reversed(open_files)]
    found = await repo_map.survey(files, bench.unsaved(), "\n".join(query), focus, tokens)
    return section("map", _data(bench, found.outline)) + "".join(
        section("excerpt", _data(bench, each.text), path=each.path, line=each.start_line)
        for each in found.excerpts
        if task.shown.get(each.path, Shown()).lines == 0
    )


def _progress(bench: Workbench) -> str:
    """What must outlive a conversation."""
    task = bench.task
    rejections = "\n".join(
        f"{each.hunk.path}.{prompts.because(each.feedback)}\n"
        + prompts.cut(hunk_patch(each.hunk), _REJECTION_CHARS)
        for each in task.rejections
    )
    return "".join(
        [
            section("instructions", task.instructions),
            section("plan", checklist(task.plan)),
            section("rejections", _data(bench, rejections)),
            section("diff", _data(bench, readable_patch(task.draft, task.live.undo))),
            section("verdict", prompts.verdict(task.verdict, bench.room) if task.verdict else ""),
        ]
    )
