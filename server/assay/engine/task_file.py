"""A task written down in a TOML file. `docs/cli.md` gives the format."""

from pathlib import Path

from assay.config.toml_file import read_toml
from assay.config.validate import as_list, known_keys, record, validate_checks, validate_settings
from assay.engine.order import Order
from assay.errors import AssayError, SetupError
from assay.task.records import Brief
from assay.verify.cases import Case, parse_case
from assay.verify.requirements import Standard

_KEYS = ("objective", "criteria", "context", "cases", "checks", "targets", "limits")
_LIMITS = ("max_attempts", "max_steps", "max_tokens", "max_cost")


def read_task_file(file: Path) -> Order:
    if (found := read_toml(file)) is None:
        raise SetupError(f"The task file {file} does not exist. Check its path.")
    table = known_keys(found, _KEYS + _LIMITS, file)
    objective = table.get("objective")
    if not isinstance(objective, str) or not objective.strip():
        raise SetupError(f'{file}: `objective` needs text. Add objective = "what you want done".')
    in_limits = f"{file}, in `limits`"
    limits = validate_settings(known_keys(table.get("limits", {}), _LIMITS, in_limits), in_limits)
    limits |= validate_settings({key: table.get(key) for key in _LIMITS}, file)
    criteria, context, targets = (
        read_texts(table.get(key), key, file) for key in ("criteria", "context", "targets")
    )
    return Order(
        Brief(objective.strip(), criteria, context),
        Standard(
            checks=validate_checks(table.get("checks"), file),
            cases=read_cases(table.get("cases"), file),
            targets=targets,
        ),
        limits,
    )


def read_texts(value: object, key: str, source: object) -> tuple[str, ...]:
    texts = as_list(value)
    if not all(isinstance(text, str) for text in texts):
        raise SetupError(f"{source}: `{key}` should be a string or a list of strings.")
    return tuple(filter(None, map(str.strip, texts)))


def read_cases(value: object, source: object) -> tuple[Case, ...]:
    """Cases from `FILE::EXPRESSION` strings and from tables, which can name them."""
    entries = enumerate(as_list(value), 1)
    return tuple(_case(entry, f"{source}, in case {number}") for number, entry in entries)


def _case(entry: object, where: str) -> Case:
    try:
        return parse_case(entry) if isinstance(entry, str) else record(Case, entry, where)
    except SetupError:
        raise
    except AssayError as error:
        raise SetupError(f"{where}: {error}") from error
