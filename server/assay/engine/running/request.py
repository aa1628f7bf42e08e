"""What a front door asks the engine to do: from plain values, a task file, or both.

`docs/cli.md` gives the format of a task file.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay.config.toml_file import read_toml
from assay.config.validate import as_list, known_keys, record, validate_checks, validate_settings
from assay.core.errors import AssayError, SetupError
from assay.models.conversation import Model
from assay.models.images import Image, image_from_base64, image_from_bytes, image_from_file
from assay.task.budget import LIMITS
from assay.task.records import TaskDescription
from assay.verdicts.cases import Case, parse_case
from assay.verdicts.requirements import Requirements
from assay.workspace.paths import find_root

GIVEN = "The options given"
_KEYS = ("objective", "criteria", "context", "cases", "checks", "targets", "limits", *LIMITS)


@dataclass(frozen=True)
class TaskRequest:
    """What a front door asks the engine to start."""

    description: TaskDescription
    requirements: Requirements = field(default_factory=Requirements)
    """Checks, cases or an evaluator given here replace the configured checks, and need no trust."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """These win over every other source."""
    model: Model | None = None
    """Takes the place of the configured model."""


def request_for(task: str | None, **options: Any) -> TaskRequest:
    """The options are named as those of `assay.run`, and any others are passed over.

    Lists add to those of a task `file`. The task and the `settings` replace its own. One item may
    stand for a list of one. Raises SetupError.
    """
    if not isinstance(task, str | None):
        raise SetupError(f"The task is {task!r}, not a string. Give a task file as `file`.")
    file = options.get("file")
    base = (
        TaskRequest(TaskDescription(""))
        if file is None
        else read_task_file(Path(file).expanduser())
    )
    if not (objective := (task or "").strip() or base.description.objective):
        raise SetupError("There is no task. Say what you want done, or name a task file.")
    return _extended(base, objective, options, GIVEN)


def requirements_for(**options: Any) -> Requirements:
    """From `checks`, `targets` and `allow_test_changes`. Raises SetupError."""
    return _extended(TaskRequest(TaskDescription("")), "", options, GIVEN).requirements


def read_task_file(file: Path) -> TaskRequest:
    if (found := read_toml(file)) is None:
        raise SetupError(f"The task file {file} does not exist. Check its path.")
    table = known_keys(found, _KEYS, file)
    objective = table.get("objective")
    if not isinstance(objective, str) or not objective.strip():
        raise SetupError(f'{file}: `objective` needs text. Add objective = "what you want done".')
    in_limits = f"{file}, in `limits`"
    limits = validate_settings(known_keys(table.get("limits", {}), LIMITS, in_limits), in_limits)
    limits |= validate_settings({key: table.get(key) for key in LIMITS}, file)
    return _extended(
        TaskRequest(TaskDescription(""), settings=limits), objective.strip(), table, file
    )


def read_images(given: object) -> tuple[Image, ...]:
    """From paths, bytes or `data:` URLs, or from one of those. Raises SetupError."""
    images = []
    for number, each in enumerate(as_list(given), 1):
        if isinstance(each, bytes):
            images.append(image_from_bytes(f"image {number}", each))
        elif isinstance(each, str) and each.startswith("data:"):
            images.append(image_from_base64(f"image {number}", each))
        elif isinstance(each, str | os.PathLike):
            images.append(image_from_file(Path(each).expanduser()))
        else:
            raise SetupError(f"Image {number} is not a path, bytes or a data: URL.")
    return tuple(images)


def root_for(folder: str | os.PathLike[str] | None) -> Path:
    """The folder that was named, or else the current folder's project. Raises SetupError."""
    if folder is None:
        return find_root(Path.cwd())
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise SetupError(f"The root {root} is not a folder. Create it, or name another.")
    return root


def _extended(
    base: TaskRequest, objective: str, table: Mapping[str, Any], where: object
) -> TaskRequest:
    def texts(key: str) -> tuple[str, ...]:
        found = as_list(table.get(key))
        if not all(isinstance(text, str) for text in found):
            raise SetupError(f"{where}: `{key}` should be a string or a list of strings.")
        return tuple(filter(None, map(str.strip, found)))

    criteria = base.description.criteria + texts("criteria")
    context = base.description.context + texts("context")
    checks = [*map(vars, base.requirements.checks), *as_list(table.get("checks"))]
    cases = enumerate(as_list(table.get("cases")), 1)
    requirements = Requirements(
        checks=validate_checks(checks, where),
        cases=(
            *base.requirements.cases,
            *(_case(each, f"{where}, in case {n}") for n, each in cases),
        ),
        targets=base.requirements.targets + texts("targets"),
        allow_test_changes=table.get("allow_test_changes", False),
    )
    ask, images = table.get("ask", False), read_images(table.get("images"))
    description = TaskDescription(objective, criteria, context, ask=ask, images=images)
    return TaskRequest(
        description, requirements, {**base.settings, **(table.get("settings") or {})}
    )


def _case(entry: object, where: str) -> Case:
    """From a `FILE::EXPRESSION` string, or from a table, which can name it."""
    try:
        return parse_case(entry) if isinstance(entry, str) else record(Case, entry, where)
    except SetupError:
        raise
    except AssayError as error:
        raise SetupError(f"{where}: {error}") from error
