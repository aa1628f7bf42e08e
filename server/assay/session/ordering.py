"""From the plain values of a command line or a function call to an order."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from assay.agent.task import Brief
from assay.checks.cases import parse_case
from assay.checks.standard import Standard
from assay.config.validate import validate_checks
from assay.errors import SetupError
from assay.session.order import Order
from assay.session.task_file import read_task_file


def order_for(
    task: str | None,
    *,
    file: Path | None = None,
    checks: Sequence[object] = (),
    cases: Sequence[str] = (),
    targets: Sequence[str] = (),
    criteria: Sequence[str] = (),
    context: Sequence[str] = (),
    ask: bool = False,
    allow_test_changes: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Order:
    """Lists add to those of a task `file`. The task and the settings replace its own."""
    if file is None and not (task or "").strip():
        raise SetupError("There is no task. Say what you want done, or name a task file.")
    base = Order(Brief("")) if file is None else read_task_file(file)
    brief = Brief(
        task or base.brief.objective,
        (*base.brief.criteria, *criteria),
        (*base.brief.context, *context),
        ask=ask,
    )
    standard = Standard(
        checks=validate_checks([*map(vars, base.standard.checks), *checks], "The checks given"),
        cases=(*base.standard.cases, *map(parse_case, cases)),
        targets=(*base.standard.targets, *targets),
        allow_test_changes=allow_test_changes,
    )
    return Order(brief, standard, {**base.settings, **(settings or {})})
