"""`assay.run` and `assay.verify`, which each have an engine for the length of one call."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from functools import wraps
from typing import Any

from assay.api.background import BackgroundEngine, Errands
from assay.api.options import Entries, Images, ModelFunction, PathLike, Texts, read_options
from assay.engine.checking.change_opinion import ask_about, require_task
from assay.engine.checking.own_changes import VerifyRequest, verify_change
from assay.engine.engine import Engine
from assay.engine.reports.result import Result, change_result
from assay.system.callbacks import call_back
from assay.verdicts.evaluator import Evaluator


def run(
    task: str | None = None,
    *,
    root: PathLike | None = None,
    file: PathLike | None = None,
    checks: Entries = (),
    cases: Entries = (),
    criteria: Texts = (),
    context: Texts = (),
    targets: Texts = (),
    ask: bool = False,
    allow_test_changes: bool = False,
    model: str | ModelFunction | None = None,
    evaluator: Evaluator | None = None,
    max_attempts: int | None = None,
    max_steps: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    settings: Mapping[str, Any] | None = None,
    apply: bool = False,
    evidence: bool = False,
    race: int | None = None,
    images: Images = (),
    second_opinion: bool | None = None,
) -> Result:
    """Run one task to its end. No file changes unless `apply` is set and the outcome is passed.

    Raises SetupError if the task cannot start. Any other ending is the result's outcome.
    """
    options, errands = dict(locals()), Errands()
    for key in ("model", "evaluator"):
        if callable(options[key]):
            options[key] = _on_callers_thread(options[key], errands)
    folder, request = read_options(options)
    engine = Engine(lambda event: None)

    async def run_to_end() -> Result:
        handle = engine.start(folder, request)
        await handle.wait()
        handle.require_set_up()
        if evidence:
            await handle.gather_evidence()
        if apply:
            await handle.apply_if_passed()
        return await handle.result()

    with closing(BackgroundEngine(engine)) as background:
        return background.wait(run_to_end, errands)


def verify(
    *,
    root: PathLike | None = None,
    base: str = "HEAD",
    staged: bool = False,
    checks: Entries = (),
    targets: Texts = (),
    allow_test_changes: bool = False,
    evidence: bool = False,
    settings: Mapping[str, Any] | None = None,
    second_opinion: bool | None = None,
    task: str | None = None,
    model: str | ModelFunction | None = None,
) -> Result:
    """Judge the files, or the index, against `base`. It writes nothing.

    Only a second opinion needs a model, and the `task` that the change is for.

    Raises SetupError if the checks cannot be run.
    """
    options, errands = {**locals(), "task": "Verify the change"}, Errands()
    if callable(model):
        options["model"] = _on_callers_thread(model, errands)
    folder, request = read_options(options)
    if second_opinion or task is not None:
        task = require_task(task, "`task`")
    engine = Engine(lambda event: None)

    async def judged() -> Result:
        to_verify = VerifyRequest(
            str(base), staged, request.requirements, request.settings, trace=evidence
        )
        change = await verify_change(engine.project(folder), to_verify)
        if evidence:
            await change.gather_evidence()
        if task and change.settings.second_opinion:
            await ask_about(engine.project(folder), change, task, request.model)
        return await asyncio.to_thread(change_result, change)

    with closing(BackgroundEngine(engine)) as background:
        return background.wait(judged, errands)


def _on_callers_thread(function: ModelFunction, errands: Errands) -> ModelFunction:
    """Wrap a function to run on the caller's thread, the only one where Ctrl-C can stop it."""

    @wraps(function, updated=())
    async def stand_in(*arguments: object) -> object:
        return await call_back(function, *arguments, send=errands.put)

    return stand_in
