"""The options that `run`, `Session` and `Toolbox` share."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from assay.config.validate import validate_settings
from assay.engine.order import Order
from assay.errors import SetupError
from assay.models.function import FunctionModel
from assay.verify.evaluator import Evaluator

PathLike = str | os.PathLike[str]
Texts = str | Iterable[str]
Entries = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]
"""Checks or cases, each a string or a table as a task file has them."""
ModelFunction = Callable[..., Any]


def settings_for(settings: Mapping[str, Any] | None, **named: object) -> dict[str, Any]:
    """Named options win over `settings`. Raises SetupError."""
    if "checks" in validate_settings(settings or {}, "`settings`"):
        raise SetupError("`settings` cannot hold checks. Pass them as `checks`.")
    given = {key: value for key, value in (settings or {}).items() if value is not None}
    # The approval mode that suits the user's editor must not decide whether a script runs.
    return {"approval": "hunks", **given, **validate_settings(named, "The options given")}


def with_functions(
    order: Order, model: str | ModelFunction | None, evaluator: Evaluator | None
) -> Order:
    if evaluator is not None and not callable(evaluator):
        raise SetupError(f"`evaluator` is {evaluator!r}. Pass a function that takes the draft.")
    order = replace(order, standard=replace(order.standard, evaluator=evaluator))
    if model is None:
        return order
    if isinstance(model, str):
        return replace(order, settings={**order.settings, "model": model})
    if not callable(model):
        raise SetupError(f"`model` is {model!r}. Pass a model's name, or a function.")
    return replace(order, model=FunctionModel(model))
