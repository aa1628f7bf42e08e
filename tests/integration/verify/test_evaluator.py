"""A plain function as the check."""

import asyncio
import subprocess
import sys
import threading

import pytest

from assay.verdicts.evaluator import Evaluation


async def agrees_later(files):
    await asyncio.sleep(0)
    return True


@pytest.mark.parametrize(
    ("evaluator", "status", "score"),
    [
        (lambda files: True, "passed", None),
        (agrees_later, "passed", None),
        (lambda files: Evaluation(True, 0.5), "passed", 0.5),
        (lambda files: (True, 1, "good"), "passed", 1),
        (lambda files: {"passed": True, "score": 0.9}, "passed", 0.9),
        (lambda files: False, "failed", None),
        (lambda files: (False, 1.0, "no"), "failed", 1),
        (lambda files: None, "failed", None),
        (lambda files: 1, "failed", None),
        (lambda files: "passed", "failed", None),
        (lambda files: {"passed": "false"}, "failed", None),
        (lambda files: Evaluation("no"), "failed", None),
        (lambda files: 1 / 0, "failed", None),
        (lambda files: sys.exit(0), "failed", None),
    ],
)
async def test_only_a_plain_yes_is_a_pass(task, evaluator, status, score):
    task.start({}, evaluator=evaluator).write("a.txt", "a\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.checks[0].score) == (status, score)
    assert verdict.evidence != "red_to_green"


async def test_it_reads_the_draft_once_and_its_feedback_is_the_failure(task):
    seen = []

    def evaluator(files):
        seen.append((files.paths, files.changed, files.read("edited"), files.read("./kept")))
        for absent in ("deleted", "never", "../project.txt"):
            with pytest.raises(FileNotFoundError):
                files.read(absent)
        return Evaluation(False, 0.25, "Too terse.")

    task.start({"edited": "old\n", "kept": "same\n", "deleted": "x\n"}, evaluator=evaluator)
    task.write("edited", "new\n")
    task.write("deleted", None)
    task.start_baseline()
    await task.verify()

    assert [failure.message for failure in (await task.verify()).failures] == ["Too terse."]
    assert seen == [(("edited", "kept"), ("deleted", "edited"), "new\n", "same\n")]


async def test_a_stuck_evaluator_does_not_hold_up_a_cancel(task):
    started, release = threading.Event(), threading.Event()
    task.start({}, evaluator=lambda files: started.set() or release.wait())
    verifying = asyncio.create_task(task.verify())
    await asyncio.to_thread(started.wait)
    verifying.cancel()
    with pytest.raises(asyncio.CancelledError):
        await verifying
    release.set()


def test_the_public_types_are_light_to_import():
    code = "import sys, assay.verdicts.evaluator, assay.verdicts.cases; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"asyncio", "pathspec", "pydantic"}.isdisjoint(loaded)
