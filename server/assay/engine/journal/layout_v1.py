"""Version 1 of the journal's keys: each record as plain data, and back.

`LAYOUT` is the format, whatever the classes are called. To rename an attribute, write
`stored:attribute` there. A new key needs a default, and any other change needs a new version and a
migration. `tests/data/stored` holds a sample of each released version, and a test fails if a
record has a field that is missing here.
"""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from assay.config.settings import Check, CommandLine
from assay.core.ids import TestId
from assay.core.remedies import Remedy
from assay.draft.draft import FileDraft
from assay.draft.hunk import Hunk
from assay.ecosystems.base.results import Failure
from assay.models.conversation import Reply, ToolCall, ToolMessage, Usage, UserText
from assay.models.images import Image
from assay.sandbox.denials import Denial
from assay.task.budget import Budget
from assay.task.events import CheckExcerpt, Detail, TaskEvent, ToolUse, VerdictExcerpt
from assay.task.parts import Budgets, Review, Setup, Spending, TaskStatus, Work
from assay.task.plan import Step
from assay.task.records import Attempt, RaceDraft, Rejection, SelectedLines, Shown, TaskDescription
from assay.task.task import Task
from assay.verdicts.cases import Case
from assay.verdicts.opinion.records import Opinion, WrittenTests
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Agreement, CheckResult, Verdict
from assay.workspace.content import Encoding, Form

if TYPE_CHECKING:
    from cattrs import Converter

LAYOUT: dict[type, str] = {
    Task: "brief:description created warnings",
    Setup: "needs_trust has_model draft_of chosen_model chosen_over",
    TaskStatus: "phase outcome reason remedies interrupted model race other_drafts",
    Budgets: "allowance left",
    Spending: "usage cost",
    Work: "plan attempts summary earlier_summary gave_up flagged warned_of_special_cases inbox "
    "tools without_tools shown agent agent_session notes skills hosts takes_no_images "
    "told_of_uncovered",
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
    "disk setup teardown coverage",
    Case: "file expression name",
    Budget: "attempts steps tokens cost",
    Step: "text done",
    Attempt: "status summary fingerprint hunks score",
    Verdict: "status fingerprint reason checks isolation evidence advice to_agree agreed "
    "repairable fixed warnings altered protection partial flaky unread asks_once red_before",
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
    VerdictExcerpt: "status reason checks evidence summary standing fails_without",
    CheckExcerpt: "name status summary failures",
}


def as_plain(value: Any, change: Callable[[str], str]) -> Any:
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
        return {key: as_plain(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return [as_plain(item, change) for item in value]
    if callable(value):
        return True
    if dataclasses.is_dataclass(value):
        keys = keys_of(LAYOUT[type(value)])
        return {key: as_plain(getattr(value, name), change) for key, name in keys.items()}
    return value


@cache
def keys_of(layout: str) -> dict[str, str]:
    return {word.partition(":")[0]: word.rpartition(":")[2] for word in layout.split()}


@cache
def reader() -> "Converter":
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
        renamed: Any = {name: override(rename=key) for key, name in keys_of(LAYOUT[kind]).items()}
        return make_dict_structure_fn(kind, converter, **renamed)

    converter.register_structure_hook_factory(LAYOUT.__contains__, by_layout)
    return converter
