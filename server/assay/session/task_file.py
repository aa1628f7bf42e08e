"""A task written down in a TOML file. `docs/cli.md` gives the format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assay.agent.task import Brief
from assay.checks.cases import Case, parse_case
from assay.checks.standard import Standard
from assay.config.validate import known_keys, read_toml, validate_checks, validate_settings
from assay.errors import AssayError, SetupError
from assay.session.order import Order

_KEYS = ("objective", "criteria", "context", "cases", "checks", "targets", "limits")
_LIMITS = ("max_attempts", "max_steps", "max_tokens", "max_cost")


def read_task_file(file: Path) -> Order:
    where = str(file)
    found = read_toml(file)
    if found is None:
        raise SetupError(f"The task file {file} does not exist. Check its path.")
    table = known_keys(found, _KEYS + _LIMITS, where)
    objective = table.get("objective")
    if not isinstance(objective, str) or not objective.strip():
        raise SetupError(f'{where}: `objective` is missing. Add objective = "what you want done".')
    limits = known_keys(table.get("limits", {}), _LIMITS, f"{where}, in `limits`")
    limits |= {key: table[key] for key in _LIMITS if key in table}
    cases = table.get("cases", [])
    return Order(
        Brief(objective.strip(), _texts(table, "criteria", where), _texts(table, "context", where)),
        Standard(
            checks=validate_checks(table.get("checks", []), where),
            cases=tuple(
                _case(entry, f"{where}, in case {number}")
                for number, entry in enumerate(cases if isinstance(cases, list) else [cases], 1)
            ),
            targets=_texts(table, "targets", where),
        ),
        validate_settings(limits, where),
    )


def _texts(table: Mapping[str, Any], key: str, where: str) -> tuple[str, ...]:
    value = table.get(key, [])
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise SetupError(f"{where}: `{key}` should be a string or a list of strings.")
    return tuple(text.strip() for text in texts)


def _case(entry: object, where: str) -> Case:
    table = (
        None if isinstance(entry, str) else known_keys(entry, ("name", "file", "expression"), where)
    )
    try:
        if table is None:
            return parse_case(str(entry))
        if not table.keys() >= {"file", "expression"} or {*map(type, table.values())} != {str}:
            raise AssayError("it needs `file` and `expression`, as strings.")
        return Case(**table)
    except AssayError as error:
        raise SetupError(f"{where}: {error}") from error
