"""Seeded sessions of typing, agent edits and accepts, over the real engine and simulated time.

ASSAY_TEST_OPERATIONS sets the length, and ASSAY_TEST_SEED the first session's seed. A seed also
decides how long each piece of the server's work in a thread takes, so any change to that work gives
it another story. To keep a failure, turn it into a test of its own.
"""

import os
import re
from collections import Counter
from dataclasses import replace

import pytest

from assay.draft import rebase
from assay.draft.draft import Draft
from assay.engine.review import delivery
from assay.lsp.edits import FileEdits
from assay.lsp.positions import Positions
from assay.task.task import Task
from assay.workspace import live_draft
from tests.simulation.simulation import simulate

LENGTH = int(os.environ.get("ASSAY_TEST_OPERATIONS", 12_000))
FIRST = int(os.environ.get("ASSAY_TEST_SEED", 0))


@pytest.mark.timeout(300 + LENGTH // 10)
def test_nothing_is_lost_leaked_or_vouched_for_wrongly(root):
    tally = Counter()

    while tally["operations"] < LENGTH:
        simulate(root, FIRST + tally["sessions"], tally)
        tally["sessions"] += 1

    print(dict(sorted(tally.items())))
    if LENGTH >= 12_000:
        assert min(tally["fresh verdicts compared"], tally["originals restored"]) > 3
        assert min(tally["undone and redone: edit"], tally["drafts back after a switch"]) > 10
        assert tally["undone and redone: create"] + tally["undone and redone: delete"] > 1
        assert tally["with two drafts of one file"] > 300
        assert min(tally[f"reply {how}"] for how in ("late", "split", "refused", "false")) > 3


def columns_count_characters(monkeypatch):
    monkeypatch.setattr(Positions, "index", lambda _, line, at: min(at, len(line.rstrip("\r\n"))))


def typing_leaves_hunks_pending(monkeypatch):
    monkeypatch.setattr(rebase, "_new_start", lambda hunk, near, shift, *_: hunk.start + shift)


def a_files_hunks_go_together(monkeypatch):
    batch = delivery._next_batch
    monkeypatch.setattr(
        delivery,
        "_next_batch",
        lambda draft, ids: [h for f in batch(draft, ids)[:1] for h in draft.files[f.path].hunks],
    )


def edits_carry_a_blank_line(monkeypatch):
    edit = FileEdits.workspace_edit

    def padded(self, hunks, confirm=None):
        return edit(self, [replace(hunk, new=("\n", *hunk.new)) for hunk in hunks], confirm)

    monkeypatch.setattr(FileEdits, "workspace_edit", padded)


def verdicts_never_go_stale(monkeypatch):
    monkeypatch.setattr(Task, "draft_changed", lambda _: None)


def undo_forgets_earlier_accepts(monkeypatch):
    reverse = live_draft.with_reverse
    monkeypatch.setattr(
        live_draft, "with_reverse", lambda undo, new: reverse(Draft(undo.tag, undo.made), new)
    )


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (columns_count_characters, "not the editor's"),
        (typing_leaves_hunks_pending, "Keystrokes were lost|lacks keystrokes|changed under its id"),
        (a_files_hunks_go_together, "Unaccepted text"),
        (edits_carry_a_blank_line, "is not the draft"),
        (verdicts_never_go_stale, "A fresh verdict"),
        (undo_forgets_earlier_accepts, "Undo gave"),
    ],
)
def test_a_planted_fault_is_found(root, monkeypatch, fault, complaint):
    fault(monkeypatch)

    def failures():
        for seed in range(40):
            try:
                simulate(root, seed, Counter())
            except Exception as error:
                yield error

    assert any(re.search(complaint, str(error)) for error in failures())
