"""`assay.run`: one task, from start to result."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from assay.api.background import Background
from assay.api.caller_thread import Errands
from assay.api.options import Entries, ModelFunction, PathLike, Texts, settings_for, with_functions
from assay.api.results import Result, result_of
from assay.engine.engine import Engine
from assay.engine.order import Order
from assay.engine.request import order_for, root_for
from assay.verify.evaluator import Evaluator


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
) -> Result:
    """Run one task to its end. No file changes unless `apply` is set and the outcome is passed.

    Raises SetupError if the task cannot start. Any other ending is the result's outcome.
    """
    order = order_for(
        task,
        file=file,
        checks=checks,
        cases=cases,
        criteria=criteria,
        context=context,
        targets=targets,
        ask=ask,
        allow_test_changes=allow_test_changes,
        settings=settings_for(
            settings,
            max_attempts=max_attempts,
            max_steps=max_steps,
            max_tokens=max_tokens,
            max_cost=max_cost,
        ),
    )
    errands = Errands()
    order = with_functions(
        order,
        errands.handed_back(model) if callable(model) else model,
        errands.handed_back(evaluator) if callable(evaluator) else evaluator,
    )
    engine = Engine(lambda event: None)
    work = partial(_see_through, engine, root_for(root), order, apply)
    with closing(errands), closing(Background(engine)) as background:
        return errands.run_until(background.submit(work))


async def _see_through(engine: Engine, root: Path, order: Order, apply: bool) -> Result:
    handle = engine.start(root, order)
    await handle.wait()
    handle.require_set_up()
    if apply:
        await handle.apply_if_passed()
    return await result_of(handle)
