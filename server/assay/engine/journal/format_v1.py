"""Version 1 of the journal's keys: a task as plain data, and back.

`_LAYOUT` is the format, whatever the classes are called. To rename an attribute, write
`stored:attribute` there. A new key needs a default, and any other change needs a new version and a
migration. `tests/data/stored` holds a sample of each released version, and a test fails if a
record has a field that is missing here.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, get_type_hints

from assay.agent.dispatch import announced, answered
from assay.agent.tool import ToolOutcome
from assay.config.settings import Check, CommandLine
from assay.core.errors import AssayError
from assay.core.ids import TestId
from assay.core.remedies import Remedy
from assay.draft.aside import SetAside
from assay.draft.draft import Draft, FileDraft
from assay.draft.hunk import Hunk, Status
from assay.draft.lines import split_lines
from assay.ecosystems.base.results import Failure
from assay.models.conversation import Reply, ToolCall, ToolMessage, Usage, UserText
from assay.models.images import Image
from assay.redaction.redactor import MARK, Redactor
from assay.sandbox.denials import Denial
from assay.task.budget import Budget
from assay.task.checkpoints import Checkpoint
from assay.task.events import CheckExcerpt, Detail, EventKind, TaskEvent, ToolUse, VerdictExcerpt
from assay.task.parts import Budgets, Review, Setup, Spending, TaskStatus, Work
from assay.task.plan import Step
from assay.task.records import Attempt, RaceDraft, Rejection, SelectedLines, Shown, TaskDescription
from assay.task.task import Task
from assay.verdicts.cases import Case
from assay.verdicts.evaluator import Evaluation
from assay.verdicts.opinion.records import Opinion, WrittenTests
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Agreement, CheckResult, Verdict
from assay.workspace.content import Encoding, Form
from assay.workspace.installed import Installed
from assay.workspace.live import Workspace
from assay.workspace.live_draft import LiveDraft

if TYPE_CHECKING:
    from cattrs import Converter

_LAYOUT: dict[type, str] = {
    Task: "brief:description created warnings",
    Setup: "needs_trust has_model draft_of chosen_model chosen_over",
    TaskStatus: "phase outcome reason remedies interrupted model race other_drafts",
    Budgets: "allowance left",
    Spending: "usage cost",
    Work: "plan attempts summary earlier_summary gave_up flagged warned_of_special_cases inbox "
    "tools without_tools shown agent agent_session notes skills hosts takes_no_images",
    Review: "instructions images rejections just_rejected agreement accepted undone commit opinion",
    Opinion: "status reason fingerprint failures tests diff task dismissed kept",
    WrittenTests: "path old new",
    TaskDescription: "objective criteria context selection diagnostics ask comment was_ask images",
    Remedy: "kind advice name variable path line",
    RaceDraft: "number activity outcome attempts hunks chosen won task",
    SelectedLines: "path start end",
    Requirements: "checks cases evaluator targets allow_test_changes require_tests test_files "
    "needs_change from_settings",
    Check: "name run timeout cwd env network paths junit fix artifacts writable readable memory "
    "disk setup teardown",
    Case: "file expression name",
    Budget: "attempts steps tokens cost",
    Step: "text done",
    Attempt: "status summary fingerprint hunks score",
    Verdict: "status fingerprint reason checks isolation evidence advice to_agree agreed "
    "repairable fixed warnings altered protection partial flaky unread asks_once",
    Agreement: "files lost",
    CheckResult: "name status exit_code failures tests output seconds summary score artifacts "
    "denial",
    Denial: "cause setting value certain",
    Failure: "id:test message path line detail preexisting",
    Hunk: "id path kind start old new to status executable",
    FileDraft: "live hunks",
    Rejection: "hunk above below feedback",
    Shown: "digest lines glimpsed",
    Form: "encoding mode",
    Encoding: "name bom",
    Usage: "input_tokens output_tokens cached_tokens cache_write_tokens",
    Image: "name url",
    UserText: "text images",
    Reply: "text calls stop reasoning usage wire listed_cost stop_reason",
    ToolCall: "id name arguments",
    ToolMessage: "call_id text is_error images",
    TaskEvent: "kind task text detail seq continues remedies rewindable to",
    ToolUse: "call name path error status note",
    VerdictExcerpt: "status reason checks evidence summary standing",
    CheckExcerpt: "name status summary failures",
}
_PARTS = (Setup, TaskStatus, Budgets, Spending, Work, Review)
_TYPED = ("brief", "instructions", "inbox")
"""The user's own words, which may hold a pasted token that is known only by its shape."""
_MESSAGES = {"user": UserText, "reply": Reply, "result": ToolMessage}
_ROLES = {kind: role for role, kind in _MESSAGES.items()}


def values_of(task: Task) -> dict[str, object]:
    """What is to be stored. The values never change, so they can be compared and encoded later."""
    values = moment_of(task)
    values |= {"verdict": task.verdict, "files_verdict": task.on_files.verdict}
    values |= {"standard": task.setup.requirements}
    values |= {f"event:{event.seq}": event for event in task.transcript.events}
    values |= {f"checkpoint:{seq}": each for seq, each in task.checkpoints.by_seq.items()}
    return values


def moment_of(task: Task) -> dict[str, object]:
    """The values that a checkpoint keeps: all but the verdicts, the checks and the transcript."""
    values = {key: getattr(part, name) for part, key, name in _top_level_keys(task)}
    values |= {"shown": dict(task.work.shown), "forms": dict(task.live.forms)}
    aside = task.live.aside
    values |= {f"stale:{path}": files for path, files in aside.stale.items()}
    values |= {f"conflict:{path}": (file,) for path, file in aside.conflicts.items()}
    values |= {f"rejected:{number}": files for number, files in aside.rejected.items()}
    values |= {"installed": task.live.installed.name} if task.live.installed else {}
    values |= {"moves": dict(task.live.moves)} if task.live.moves else {}
    for side, draft in (("draft", task.live.draft), ("undo", task.live.undo)):
        values[side] = {"made": draft.made, "stale": draft.stale, "paths": tuple(draft.files)}
        for path, file in draft.files.items():
            values[f"{side}.live:{path}"] = file.live
            values[f"{side}.hunks:{path}"] = file.hunks
    for number, message in enumerate(task.work.history):
        values[f"message:{number}"] = {_ROLES[type(message)]: message}
    return values


def _top_level_keys(task: Task) -> Iterator[tuple[object, str, str]]:
    """The journal is flat. Yields each key with the part and the attribute that it stores."""
    for part in (task, *(getattr(task, each.name) for each in dataclasses.fields(task))):
        if part is task or type(part) in _PARTS:
            yield from ((part, key, name) for key, name in _keys(_LAYOUT[type(part)]).items())


def encode(key: str, value: Any, seal: Callable[[str], str]) -> Any:
    if isinstance(value, Checkpoint):
        return {
            "changed": {k: encode(k, v, seal) for k, v in value.changed.items()},
            "appended": {k: encode(k, v, seal) for k, v in value.appended.items()},
            "dropped": list(value.dropped),
        }
    if key.startswith(("draft.live:", "undo.live:")) and value is not None:
        value = "".join(value)
    if key in _TYPED or (isinstance(value, TaskEvent) and value.kind is EventKind.USER):
        return _plain(value, lambda text: Redactor().redact(seal(text)))
    return _plain(value, seal)


def task_from(
    task_id: str, workspace: Workspace, stored: Mapping[str, Any], unseal: Callable[[str], str]
) -> Task:
    try:
        task = _task_from(task_id, workspace, values := _plain(stored, unseal))
        _read_checkpoints(task, values)
        return task
    except Exception as error:
        raise AssayError(
            f"The journal of task {task_id} is damaged ({error!r}), so the task cannot be opened."
        ) from error


def task_at(task: Task, seq: int) -> Task:
    """A copy of the task as its checkpoint has it, with no verdict."""
    values = task.checkpoints.values_at(seq) | {"standard": Requirements()}
    plain = {key: encode(key, value, str) for key, value in values.items()}
    return _task_from(task.id, task.live.workspace, plain)


def _read_checkpoints(task: Task, values: Mapping[str, Any]) -> None:
    """Their values stay plain data until a rewind needs them."""
    checkpoints = task.checkpoints
    for event in task.transcript.events:
        if stored := values.get(f"checkpoint:{event.seq}"):
            parts = stored["changed"], stored["appended"], tuple(stored["dropped"])
            checkpoints.by_seq[event.seq] = Checkpoint(*parts)
    # The next checkpoint is compared with these, so those that still hold must be records again.
    latest, now = checkpoints.values_at(len(task.transcript.events)), moment_of(task)
    checkpoints.latest = latest | {
        k: now[k] for k in now if k in latest and latest[k] == values.get(k)
    }


def _aside_from(values: Mapping[str, Any]) -> SetAside:
    aside = SetAside()
    for key, value in values.items():
        group, _, name = key.partition(":")
        if group not in ("stale", "conflict", "rejected"):
            continue
        stored = _converter().structure(value, tuple[FileDraft, ...])
        files = tuple(file for file in stored if not any(map(_is_redacted, file.hunks)))
        if files and group == "stale":
            aside.stale[name] = files
        elif files and group == "conflict":
            aside.conflicts[name] = files[0]
        elif files:
            aside.rejected[int(name)] = files
    return aside


def _is_redacted(hunk: Hunk) -> bool:
    """Whether it held a secret that is no longer known. Its mark must never reach a file."""
    return MARK in "".join(hunk.new)


def _task_from(task_id: str, workspace: Workspace, values: Mapping[str, Any]) -> Task:
    structure = _converter().structure
    live = LiveDraft(workspace, task_id.removeprefix("t-"))
    live.draft = _draft_from(values, "draft", live.draft.tag)
    live.undo = _draft_from(values, "undo", live.undo.tag)
    live.forms = structure(values["forms"], dict[str, Form])
    live.moves = structure(values.get("moves", {}), dict[str, str])
    live.installed = Installed.load(name) if (name := values.get("installed")) else None
    task = Task(task_id, live, TaskDescription(""))
    for part, key, name in _top_level_keys(task):
        if key in values:
            setattr(part, name, structure(values[key], get_type_hints(type(part))[name]))
    live.aside, live.created = _aside_from(values), task.created
    for key, tracked in (("verdict", task.on_draft), ("files_verdict", task.on_files)):
        if stored := values.get(key):
            tracked.verdict = structure(stored, Verdict)
            # The first release stored these flags on a verdict that was stale or not yet agreed.
            if stored.get("stale") or stored.get("needs_agreement"):
                tracked.invalidate()
    events = task.transcript.events
    while event := values.get(f"event:{len(events) + 1}"):
        events.append(structure(event, TaskEvent))
    requirements = dict(values["standard"])
    evaluator = _lost_evaluator if requirements.pop("evaluator") else None
    task.setup.requirements = dataclasses.replace(
        structure(requirements, Requirements), evaluator=evaluator
    )
    while message := values.get(f"message:{len(task.work.history)}"):
        ((role, fields),) = message.items()
        if fields.get("image"):  # At first, a result had at most one.
            fields = fields | {"images": [{"name": "image", "url": fields["image"]}]}
        task.work.history.append(structure(fields, _MESSAGES[role]))
    missing = [] if events else [*_events_from_history(task)]
    # An outcome is journalled before it is announced.
    if task.status.outcome and not _ends(events):
        missing.append(task.ended)
    events += [dataclasses.replace(each, seq=n) for n, each in enumerate(missing, len(events) + 1)]
    return task


def _events_from_history(task: Task) -> Iterator[TaskEvent]:
    """Rebuild the events of a journal from the first release, which stored none."""
    yield TaskEvent(EventKind.USER, task.id, task.description.objective)
    uses = {}
    for message in task.work.history:
        if isinstance(message, Reply):
            yield from [TaskEvent(EventKind.TEXT, task.id, message.text)] if message.text else ()
            uses = {call.id: announced(task.id, call) for call in message.calls}
        elif isinstance(message, ToolMessage) and (use := uses.get(message.call_id)):
            yield use
            yield answered(use, ToolOutcome(message.text, message.is_error))
    yield from (TaskEvent(EventKind.USER, task.id, said) for said in task.review.instructions)


def _ends(events: list[TaskEvent]) -> bool:
    of_work = (EventKind.ENDED, EventKind.TOOL, EventKind.TEXT, EventKind.ATTEMPT)
    return [each.kind for each in events if each.kind in of_work][-1:] == [EventKind.ENDED]


def _draft_from(values: Mapping[str, Any], side: str, tag: str) -> Draft:
    def hunks(stored: object) -> tuple[Hunk, ...]:
        return _converter().structure(stored, tuple[Hunk, ...])

    files = {}
    for path in values[side]["paths"]:
        text = values[f"{side}.live:{path}"]
        # Whether an accept got through is learnt from live text, so none is still under way.
        pending = [
            dataclasses.replace(hunk, status=Status.PENDING)
            for hunk in hunks(values[f"{side}.hunks:{path}"])
        ]
        files[path] = FileDraft(None if text is None else split_lines(text), tuple(pending))
    draft = Draft(tag, values[side]["made"], files, hunks(values[side]["stale"]))
    redacted = [*filter(_is_redacted, draft.hunks)]
    stale = tuple(dataclasses.replace(hunk, status=Status.STALE) for hunk in redacted)
    return dataclasses.replace(draft.without([h.id for h in redacted]), stale=draft.stale + stale)


def _lost_evaluator(_: object) -> Evaluation:
    return Evaluation(False, None, "The task's evaluator was a function in another process.")


def _plain(value: Any, change: Callable[[str], str]) -> Any:
    """`value` as JSON data, with `change` applied to every string in it."""
    if isinstance(value, str):
        return change(str(value))
    if isinstance(value, TestId):
        return change(value.text)
    if isinstance(value, Image):
        # Some of its base64 could be taken for a token, and redacted.
        return {"name": change(value.name), "url": value.url}
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Mapping):
        return {key: _plain(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return [_plain(item, change) for item in value]
    if callable(value):
        return True
    if dataclasses.is_dataclass(value):
        keys = _keys(_LAYOUT[type(value)])
        return {key: _plain(getattr(value, name), change) for key, name in keys.items()}
    return value


@cache
def _keys(layout: str) -> dict[str, str]:
    return {word.partition(":")[0]: word.rpartition(":")[2] for word in layout.split()}


@cache
def _converter() -> "Converter":
    from cattrs import Converter
    from cattrs.gen import make_dict_structure_fn, override

    converter = Converter(detailed_validation=False)
    converter.register_structure_hook(TestId, lambda text, _: TestId(text))
    converter.register_structure_hook(bytes, lambda value, _: bytes.fromhex(value))
    converter.register_structure_hook_func(
        lambda kind: kind in (CommandLine, CommandLine | None),
        lambda value, _: tuple(value) if isinstance(value, list) else value,
    )
    converter.register_structure_hook_func(
        lambda kind: kind == Detail | None,
        lambda value, _: (
            value and converter.structure(value, ToolUse if "call" in value else VerdictExcerpt)
        ),
    )

    def by_layout(kind: type) -> Callable[..., Any]:
        renamed: Any = {name: override(rename=key) for key, name in _keys(_LAYOUT[kind]).items()}
        return make_dict_structure_fn(kind, converter, **renamed)

    converter.register_structure_hook_factory(_LAYOUT.__contains__, by_layout)
    return converter
