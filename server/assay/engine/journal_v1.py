"""A task as the keys of its journal, and back.

The dataclasses that are stored here are the journal's format. A new field needs a default, and any
other change needs a new format version and a migration. `tests/data/stored` holds a sample of each
released version.
"""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, get_type_hints

from assay.config.settings import CommandLine
from assay.draft.draft import Draft, FileDraft
from assay.draft.hunk import Hunk, Status
from assay.draft.lines import split_lines
from assay.errors import AssayError
from assay.models.conversation import Reply, ToolResult, UserText
from assay.task.task import Brief, Task
from assay.verify.evaluator import Evaluation
from assay.verify.requirements import Standard
from assay.workspace.content import Form
from assay.workspace.live import Workspace
from assay.workspace.live_draft import LiveDraft
from assay.workspace.secrets import MARK

if TYPE_CHECKING:
    from cattrs import Converter

_FIELDS = (
    *("brief", "created", "needs_trust", "has_model", "allowance", "left", "phase", "outcome"),
    *("reason", "summary", "plan", "verdict", "attempts", "accepted", "flagged", "usage", "cost"),
    *("warnings", "commit", "inbox", "instructions", "rejections", "shown", "gave_up", "tools"),
)
_MESSAGES = {"user": UserText, "reply": Reply, "result": ToolResult}
_ROLES = {kind: role for role, kind in _MESSAGES.items()}


def values_of(task: Task) -> dict[str, object]:
    """What is to be stored. The values never change, so they can be compared and encoded later."""
    values = {name: getattr(task, name) for name in _FIELDS}
    values |= {"shown": dict(task.shown), "forms": dict(task.live.forms), "standard": task.standard}
    for side, draft in (("draft", task.live.draft), ("undo", task.live.undo)):
        values[side] = {"made": draft.made, "stale": draft.stale, "paths": tuple(draft.files)}
        for path, file in draft.files.items():
            values[f"{side}.live:{path}"] = file.live
            values[f"{side}.hunks:{path}"] = file.hunks
    for number, message in enumerate(task.history):
        values[f"message:{number}"] = {_ROLES[type(message)]: message}
    return values


def encode(key: str, value: Any, seal: Callable[[str], str]) -> Any:
    if key.startswith(("draft.live:", "undo.live:")) and value is not None:
        value = "".join(value)
    return _plain(value, seal)


def task_from(
    task_id: str, workspace: Workspace, stored: Mapping[str, Any], unseal: Callable[[str], str]
) -> Task:
    try:
        return _task_from(task_id, workspace, _plain(stored, unseal))
    except Exception as error:
        raise AssayError(
            f"The journal of task {task_id} is damaged ({error!r}), so the task cannot be opened."
        ) from error


def _task_from(task_id: str, workspace: Workspace, values: Mapping[str, Any]) -> Task:
    structure, types = _converter().structure, get_type_hints(Task)
    live = LiveDraft(workspace, task_id.removeprefix("t-"))
    live.draft = _draft_from(values, "draft", live.draft.tag)
    live.undo = _draft_from(values, "undo", live.undo.tag)
    live.forms = structure(values["forms"], dict[str, Form])
    task = Task(task_id, live, Brief(""))
    for name in values.keys() & _FIELDS:
        setattr(task, name, structure(values[name], types[name]))
    standard = dict(values["standard"])
    evaluator = _lost_evaluator if standard.pop("evaluator") else None
    task.standard = dataclasses.replace(structure(standard, Standard), evaluator=evaluator)
    while message := values.get(f"message:{len(task.history)}"):
        ((role, fields),) = message.items()
        task.history.append(structure(fields, _MESSAGES[role]))
    return task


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
    # These held a secret that is no longer known, and must never write its mark into a file.
    spoilt = [h for h in draft.hunks if MARK in "".join(h.new)]
    stale = tuple(dataclasses.replace(hunk, status=Status.STALE) for hunk in spoilt)
    return dataclasses.replace(draft.without([h.id for h in spoilt]), stale=draft.stale + stale)


def _lost_evaluator(_: object) -> Evaluation:
    return Evaluation(False, None, "The task's evaluator was a function in another process.")


def _plain(value: Any, change: Callable[[str], str]) -> Any:
    """`value` as JSON data, with `change` applied to every string in it."""
    if isinstance(value, str):
        return change(str(value))
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Mapping):
        return {key: _plain(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return [_plain(item, change) for item in value]
    if callable(value):
        return True
    if dataclasses.is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name), change) for f in dataclasses.fields(value)}
    return value


@cache
def _converter() -> "Converter":
    from cattrs import Converter

    converter = Converter(detailed_validation=False)
    converter.register_structure_hook(bytes, lambda value, _: bytes.fromhex(value))
    converter.register_structure_hook_func(
        lambda kind: kind in (CommandLine, CommandLine | None),
        lambda value, _: tuple(value) if isinstance(value, list) else value,
    )
    return converter
