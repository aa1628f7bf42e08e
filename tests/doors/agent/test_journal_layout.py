"""A field that is added to a task, or to a record in it, must be given a place in the journal."""

from dataclasses import fields

import pytest

from assay.ecosystems.base.results import Failure
from assay.engine.journal.format_v1 import _PARTS
from assay.engine.journal.layout_v1 import LAYOUT, keys_of
from assay.task.parts import Setup, TaskStatus, Work
from assay.task.task import Task

UNDER_KEYS_OF_THEIR_OWN = {
    Task: {"live", "on_draft", "on_files", "transcript", "checkpoints"},
    Setup: {"requirements"},
    Work: {"history"},
}
NOT_STORED = {
    Task: {"id", "evidence", "passed_draft"},
    TaskStatus: {"activity", "asking_opinion", "unsaved"},
    Failure: {"did_not_load", "subtests"},
}


@pytest.mark.parametrize("record", LAYOUT, ids=lambda record: record.__name__)
def test_every_field_is_stored_or_left_out_on_purpose(record):
    declared = {each.name for each in fields(record) if each.type not in _PARTS}
    elsewhere = UNDER_KEYS_OF_THEIR_OWN.get(record, set()) | NOT_STORED.get(record, set())
    assert set(keys_of(LAYOUT[record]).values()) == declared - elsewhere


def test_no_two_parts_of_a_task_share_a_key():
    keys = [key for part in (Task, *_PARTS) for key in keys_of(LAYOUT[part])]
    assert len(keys) == len(set(keys))
