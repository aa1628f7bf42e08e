"""The message that opens a conversation: the first, or a new one when the context has filled."""

import posixpath
import re
import time
from contextlib import suppress
from dataclasses import replace

from assay.agent import prompts, rules, skills
from assay.agent.failures import cut
from assay.agent.prompts import data, section
from assay.agent.reading import digest, glimpse, locate, numbered
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.core.errors import AssayError
from assay.draft.lines import Lines, unified
from assay.draft.patch import hunk_patch
from assay.task.events import QuestionKind
from assay.task.plan import checklist
from assay.task.records import Shown
from assay.task.task import Task
from assay.verdicts.verdict import CheckResult
from assay.workspace.patches import readable_patch

_AROUND_SELECTION = 20
_MAX_OPEN_FILES = 30
_MAX_MENTIONED = 10
_REJECTION_CHARS = 600
_SHORT_ACCOUNT = 1200


async def opening(bench: Workbench, repo_map: RepoMap) -> str:
    task, description = bench.task, bench.task.description
    task.work.shown = {
        path: Shown(glimpsed=seen.glimpsed) for path, seen in task.work.shown.items()
    }
    files = await bench.files(recent_will_do=True)
    open_files = [p for p in task.live.workspace.buffers() if not bench.secrets.hides(p)]
    may_use_skills = "use_skill" in task.work.tools and not task.work.without_tools
    parts = [
        section("objective", description.objective),
        section("criteria", description.criteria),
        section("context", "\n\n".join(description.context)),
        section("standard", _requirements(task)),
        await _rules(bench),
        skills.catalogue(await skills.skills_of(bench), bench.room) if may_use_skills else "",
        await skills.invoked(bench, [description.objective, *task.review.instructions]),
        await _selection(bench),
        await _mentioned(bench, files),
        section("diagnostics", _data(bench, "\n".join(description.diagnostics))),
        section("open", _data(bench, "\n".join(open_files[-_MAX_OPEN_FILES:]))),
        await _map(bench, repo_map, files, open_files),
        _progress(bench),
    ]
    if task.work.without_tools:
        parts.append(section("begin", prompts.BEGIN_WITHOUT_TOOLS))
    else:
        parts.append(section("limits", _limits(bench)))
        # A small model answers a page of code with a page of prose, unless the page ends otherwise.
        begin = prompts.GO_ON if task.work.plan and task.work.notes else prompts.BEGIN
        begin = bench.role.begin if bench.role else "" if description.ask else begin
        parts.append(section("begin", begin))
    return "".join(parts).rstrip()


def _data(bench: Workbench, text: str) -> str:
    return data(bench.secrets.redact(text), bench.room) if text else ""


def _requirements(task: Task) -> list[str]:
    requirements = task.setup.requirements
    if requirements is None or task.description.ask:
        return []
    return prompts.requirements(requirements) if requirements.has_checks else [prompts.NO_CHECKS]


async def _rules(bench: Workbench) -> str:
    task = bench.task
    touched = [*task.draft.texts, task.description.selection and task.description.selection.path]
    touched += [path for path in task.work.shown if posixpath.basename(path) in rules.NAMES]
    return await rules.from_above(bench) + await rules.for_paths(bench, touched, again=True)


def _limits(bench: Workbench) -> list[str]:
    limits = [f"Today is {time.strftime('%Y-%m-%d')}. Budget: {bench.task.limits.left}."]
    if QuestionKind.ASK not in bench.askable:
        limits.append("Nobody is there to answer a question. Decide, and say what you assumed.")
    if not bench.task.description.ask:
        limits.append(prompts.SANDBOX)
    if "run_command" in bench.task.work.tools and QuestionKind.COMMAND not in bench.askable:
        trust = bench.approvals()
        if bench.settings.commands != "isolated" and not trust.allows_isolated():
            limits.append(f"Only these commands may run: {'; '.join(trust.remembered())}")
    return limits


async def _selection(bench: Workbench) -> str:
    place = bench.task.description.selection
    if place is None or place.path.endswith(".ipynb"):
        return ""
    lines = None
    with suppress(AssayError):
        lines = await bench.task.live.read(locate(bench, place.path))
    if lines is None:
        return ""
    start = max(place.start - _AROUND_SELECTION, 0)
    page = _show(bench, place.path, lines, start, place.end + _AROUND_SELECTION, bench.room)
    names = {"path": place.path, "first": place.start + 1, "last": max(place.end, place.start + 1)}
    return section("selection", page, **names)


async def _mentioned(bench: Workbench, files: list[str]) -> str:
    """The files that the user named with `@`."""
    task, parts = bench.task, []
    said = " ".join([task.description.objective, *task.review.instructions])
    named = [path for path in files if f"@{path}" in said] if "@" in said else []
    named = [path for path in named if re.search(rf"@{re.escape(path)}(?!\.?[\w/-])", said)]
    for path in named[:_MAX_MENTIONED]:
        with suppress(AssayError):
            lines = await task.live.read(locate(bench, path)) or ()
            if (
                lines
                and not task.work.shown.get(path, Shown()).lines
                and not path.endswith(".ipynb")
            ):
                page = _show(bench, path, lines, 0, len(lines), bench.room // len(named))
                kind = "file" if task.work.shown[path].lines else "excerpt"
                parts.append(section(kind, page, path=path, line=1))
    return "".join(parts)


def _show(bench: Workbench, path: str, lines: Lines, start: int, end: int, room: int) -> str:
    page = numbered(bench, lines, start, end, room)
    whole = len(page) == len(lines) and sum(map(len, page)) >= sum(map(len, lines))
    bench.task.work.shown[path] = Shown(digest(lines), len(lines) if whole else 0)
    return data("\n".join(page))


async def _map(bench: Workbench, repo_map: RepoMap, files: list[str], open_files: list[str]) -> str:
    task, description = bench.task, bench.task.description
    tokens = min(bench.settings.map_tokens, bench.room // 8)
    if not tokens:
        return ""
    failures = task.verdict.failures[:20] if task.verdict else ()
    requirements = task.setup.requirements
    query = [
        description.objective,
        *description.criteria,
        *description.diagnostics,
        *task.review.instructions,
    ]
    query += [*requirements.targets, *map(str, requirements.cases)] if requirements else []
    query += [f"{failure.path or ''} {failure.id} {failure.message}" for failure in failures]
    focus = [description.selection.path] if description.selection else []
    focus += [*task.draft.texts, *reversed(open_files)]
    found = await repo_map.survey(files, bench.unsaved(), "\n".join(query), focus, tokens)
    parts = []
    if found.outline and not task.work.without_tools:
        named = {line.removesuffix(":") for line in found.outline.splitlines()}.intersection(files)
        partial = prompts.PARTIAL_MAP.format(named=len(named), total=len(files))
        parts.append(section("map", _data(bench, found.outline) + partial))
    for each in found.excerpts:
        if task.work.shown.get(each.path, Shown()).lines:
            continue
        text = _data(bench, each.text)
        kind = "file" if each.whole and len(each.text) <= bench.room else "excerpt"
        parts.append(section(kind, text, path=each.path, line=each.start_line))
        glimpse(bench, [each.path])
        with suppress(AssayError):
            lines = await task.live.read(each.path) or () if kind == "file" else ()
            if lines and "".join(unified(lines)).strip() == each.text.strip():
                task.work.shown[each.path] = Shown(digest(lines), len(lines))
    return "".join(parts)


def _progress(bench: Workbench) -> str:
    """The instructions, rejections, plan, diff and verdict that a new conversation starts with."""
    task = bench.task
    rejections = "\n".join(
        f"{each.hunk.path}.{prompts.because(each.feedback)}\n"
        + cut(hunk_patch(each.hunk), _REJECTION_CHARS)
        for each in task.review.rejections
    )
    told = section("instructions", task.review.instructions)
    told += section("rejections", _data(bench, rejections))
    if task.work.without_tools:
        # It sees the code as it is now, and would only be misled by how that came about.
        checks = [_as_new(check) for check in (task.verdict.checks if task.verdict else ())]
        return told + section("verdict", prompts.failures(checks, _SHORT_ACCOUNT).strip())
    last = task.verdict and prompts.verdict(task.verdict, bench.room, task.on_draft.stale)
    told += section("notes", _notes(bench))
    told += section("plan", checklist(task.work.plan))
    told += section("diff", _data(bench, readable_patch(task.draft, task.live.undo)))
    return told + section("verdict", last or "")


def _notes(bench: Workbench) -> str:
    work = bench.task.work
    if not work.notes:
        return ""
    read = ", ".join(path for path, seen in work.shown.items() if not seen.glimpsed)
    used = f"\nSkills that you used, and may need to load again: {', '.join(work.skills)}"
    files = f"\nFiles that you have seen: {cut(read, bench.room // 8)}" if read else ""
    return _data(bench, work.notes + files + (used if work.skills else ""))


def _as_new(check: CheckResult) -> CheckResult:
    failures = sorted(check.failures, key=lambda failure: failure.preexisting)
    return replace(check, failures=tuple(replace(each, preexisting=False) for each in failures))
