"""From the plain values of a command line or a function call to an order."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assay.config.validate import as_list, validate_checks
from assay.engine.order import Order
from assay.engine.task_file import read_cases, read_task_file, read_texts
from assay.errors import SetupError
from assay.task.records import Brief
from assay.verify.requirements import Standard
from assay.workspace.paths import find_root

_WHERE = "The options given"


def order_for(
    task: str | None,
    *,
    file: str | os.PathLike[str] | None = None,
    checks: object = (),
    cases: object = (),
    targets: object = (),
    criteria: object = (),
    context: object = (),
    ask: bool = False,
    allow_test_changes: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Order:
    """Lists add to those of a task `file`. The task and the settings replace its own.

    One item may stand for a list of one. Raises SetupError.
    """
    if not isinstance(task, str | None):
        raise SetupError(f"The task is {task!r}, not a string. Give a task file as `file`.")
    base = Order(Brief("")) if file is None else read_task_file(Path(file).expanduser())
    objective = (task or "").strip() or base.brief.objective
    if not objective:
        raise SetupError("There is no task. Say what you want done, or name a task file.")
    brief = Brief(
        objective,
        base.brief.criteria + read_texts(criteria, "criteria", _WHERE),
        base.brief.context + read_texts(context, "context", _WHERE),
        ask=ask,
    )
    standard = Standard(
        checks=validate_checks([*map(vars, base.standard.checks), *as_list(checks)], _WHERE),
        cases=base.standard.cases + read_cases(cases, _WHERE),
        targets=base.standard.targets + read_texts(targets, "targets", _WHERE),
        allow_test_changes=allow_test_changes,
    )
    return Order(brief, standard, {**base.settings, **(settings or {})})


def root_for(folder: str | os.PathLike[str] | None) -> Path:
    """The folder that was named, or else the current folder's project. Raises SetupError."""
    if folder is None:
        return find_root(Path.cwd())
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise SetupError(f"The root {root} is not a folder. Create it, or name another.")
    return root
