"""The options that `run`, `Session` and `Toolbox` share."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.config.validate import validate_settings
from assay.core.errors import SetupError
from assay.engine.running.request import GIVEN, TaskRequest, request_for, root_for
from assay.models.function import FunctionModel
from assay.task.budget import LIMITS

PathLike = str | os.PathLike[str]
Texts = str | Iterable[str]
Entries = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]
"""Checks or cases, each a string or a table as a task file has them."""
Images = PathLike | bytes | Iterable[PathLike | bytes]
"""Each is a file's path, its bytes or a `data:` URL."""
ModelFunction = Callable[..., Any]


def read_options(options: Mapping[str, Any]) -> tuple[Path, TaskRequest]:
    """The root and the task request that a function's arguments describe. Raises SetupError."""
    settings, model, evaluator = (options.get(key) for key in ("settings", "model", "evaluator"))
    if "checks" in validate_settings(settings or {}, "`settings`"):
        raise SetupError("`settings` cannot hold checks. Pass them as `checks`.")
    if not (evaluator is None or callable(evaluator)):
        raise SetupError(f"`evaluator` is {evaluator!r}. Pass a function that takes the draft.")
    if not (isinstance(model, str | None) or callable(model)):
        raise SetupError(f"`model` is {model!r}. Pass a model's name, or a function.")
    # The approval mode that suits the user's editor must not decide whether a script runs.
    chosen = {"approval": "hunks"} | {k: v for k, v in (settings or {}).items() if v is not None}
    chosen |= validate_settings(
        {key: options.get(key) for key in (*LIMITS, "approval", "race", "second_opinion")}, GIVEN
    )
    chosen |= {"model": model} if isinstance(model, str) else {}
    request = request_for(**{**options, "settings": chosen})
    requirements = replace(request.requirements, evaluator=evaluator)
    function = FunctionModel(model) if callable(model) else None
    return root_for(options["root"]), replace(request, requirements=requirements, model=function)
