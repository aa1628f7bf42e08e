"""A task written down in a TOML file. `docs/cli.md` gives the format."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from assay.config.toml_file import Place, read_toml
from assay.config.validate import known_keys, validate_checks, validate_settings
from assay.engine.order import Order
from assay.errors import AssayError, SetupError
from assay.task.task import Brief
from assay.verify.cases import Case, parse_case
from assay.verify.requirements import Standard

_KEYS = ("objective", "criteria", "context", "cases", "checks", "targets", "limits")
_LIMITS = ("max_attempts", "max_steps", "max_tokens", "max_cost")
_CASE_KEYS = ("name", "file", "expression")


def read_task_file(file: Path) -> Order:
    found = read_toml(file)
    if found is None:
        raise SetupError(f"The task file {file} does not exist. Check its path.")
    where = found[1]
    table = known_keys(found[0], _KEYS + _LIMITS, where)
    objective = table.get("objective")
    if not isinstance(objective, str) or not objective.strip():
        raise SetupError(f'{where}: `objective` needs text. Add objective = "what you want done".')
    limits = known_keys(table.get("limits", {}), _LIMITS, where.at("limits", within="`limits`"))
    limits = validate_settings(limits, where.at("limits", within="`limits`"))
    limits |= validate_settings({key: table[key] for key in _LIMITS if key in table}, where)
    criteria, context, targets = (
        read_texts(table.get(key), key, where) for key in ("criteria", "context", "targets")
    )
    return Order(
        Brief(objective.strip(), criteria, context),
        Standard(
            checks=validate_checks(table.get("checks", []), where.at("checks")),
            cases=read_cases(table.get("cases"), where),
            targets=targets,
        ),
        limits,
    )


def as_list(value: object) -> list[object]:
    """One string or table stands for a list of one."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return [] if value is None else [value]


def read_texts(value: object, key: str, source: Place | str) -> tuple[str, ...]:
    where, texts = Place.of(source), []
    for text in as_list(value):
        if not isinstance(text, str):
            raise SetupError(f"{where.at(key)}: `{key}` should be a string or a list of strings.")
        texts.append(text.strip())
    return tuple(filter(None, texts))


def read_cases(value: object, source: Place | str) -> tuple[Case, ...]:
    """Cases from `FILE::EXPRESSION` strings and from tables, which can name them."""
    where, entries = Place.of(source).at("cases"), enumerate(as_list(value))
    return tuple(
        _case(entry, where.at(index, within=f"case {index + 1}")) for index, entry in entries
    )


def _case(entry: object, where: Place) -> Case:
    table = None if isinstance(entry, str) else known_keys(entry, _CASE_KEYS, where)
    try:
        if table is None:
            return parse_case(str(entry))
        if not table.keys() >= {"file", "expression"} or {*map(type, table.values())} != {str}:
            raise AssayError("it needs `file` and `expression`, and every value must be a string.")
        return Case(**table)
    except AssayError as error:
        raise SetupError(f"{where}: {error}") from error
