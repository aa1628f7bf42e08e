"""Calling a task's evaluator as a check."""

import asyncio
import os
import time
import traceback
from collections.abc import Hashable, Iterable
from pathlib import Path

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.system.callbacks import call_back
from assay.verdicts.evaluator import DraftFiles, Evaluator, as_evaluation
from assay.verdicts.runs import Job, Run, Started
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.content import UnreadableError, decode, read_bytes
from assay.workspace.snapshot import Snapshot

NAME = "evaluator"


def evaluator_job(evaluator: Evaluator, changed: Iterable[str], key: Hashable) -> Job:
    async def execute(snapshot: Snapshot, on_start: Started) -> Run:
        on_start()
        started = time.monotonic()
        files = await asyncio.to_thread(_files, snapshot, changed)
        score = None
        try:
            evaluation = as_evaluation(await call_back(evaluator, files))
        except (Exception, SystemExit) as error:
            passed, output = False, traceback.format_exc()
            failure = Failure(
                TestId(NAME), f"The evaluator gave no answer: {error!r}", detail=output
            )
        else:
            passed, score, output = evaluation.passed, evaluation.score, evaluation.feedback
            failure = Failure(TestId(NAME), output or "The evaluator did not pass the draft.")
        status = CheckStatus.PASSED if passed else CheckStatus.FAILED
        result = CheckResult(
            NAME,
            status,
            failures=() if passed else (failure,),
            output=output,
            seconds=time.monotonic() - started,
            summary=str(status) if score is None else f"{status}, score {score:g}",
            score=score,
        )
        return Run(result)

    return Job(NAME, execute, key)


def _files(snapshot: Snapshot, changed: Iterable[str]) -> DraftFiles:
    root, changes = snapshot.root, snapshot.changes

    def read(name: str) -> str:
        file = Path(os.path.realpath(root / name))
        if file.is_relative_to(root):
            path = file.relative_to(root).as_posix()
            try:
                if path in changes:
                    data = content.data if (content := changes[path]) else None
                else:
                    data = read_bytes(file, path)
                if data is not None:
                    return decode(data, path)[0]
            except UnreadableError as error:
                raise FileNotFoundError(str(error)) from error
        raise FileNotFoundError(f"The draft has no file {name}.")

    paths = (path for path in {*snapshot.files, *changes} if changes.get(path, True))
    return DraftFiles(root, tuple(sorted(paths)), tuple(sorted(changed)), read)
