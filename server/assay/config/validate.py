"""From a table of settings, as people write them, to checked values."""

import dataclasses
import difflib
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from assay.config.settings import ADDITIVE, Check, Prices, Settings, spell
from assay.errors import SetupError
from assay.workspace.content import UnreadableError, decode, read_bytes

_ABOVE_ZERO = frozenset(
    {"max_attempts", "max_steps", "max_tokens", "max_cost", "max_reply_tokens"}
    | {"context_window", "model_timeout", "timeout"}
)
_LISTS = ADDITIVE | {"paths"}


def read_toml(file: Path) -> dict[str, Any] | None:
    """A TOML file in any encoding that an editor may have saved it in, or None if it is missing."""
    try:
        data = read_bytes(file, str(file))
        return None if data is None else tomllib.loads(decode(data, str(file))[0])
    except UnreadableError as error:
        raise SetupError(f"{error} Save it as UTF-8 text.") from error
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{file} is not valid TOML: {error}. Correct that line.") from error


def known_keys(table: object, keys: Iterable[str], where: str) -> dict[str, Any]:
    """`table` with its keys spelt with underscores. An unknown key is an error."""
    if not isinstance(table, Mapping):
        raise SetupError(f"{where}: expected a table of keys and values, and found {table!r}.")
    known = sorted(keys)
    spelt = {str(key).replace("-", "_"): value for key, value in table.items()}
    for key in spelt.keys() - known:
        close = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.7)
        remedy = f"Did you mean `{close[0]}`?" if close else f"The keys are: {', '.join(known)}."
        raise SetupError(f"{where}: unknown key `{key}`. {remedy}")
    return spelt


def validate_settings(table: object, where: str) -> dict[str, Any]:
    """The settings that `table` gives, each of the right type. `where` names its source."""
    values = known_keys(table, _fields(Settings), where)
    checked: dict[str, Any] = {}
    for key, value in values.items():
        if value is None:
            continue
        if key == "checks":
            checked[key] = validate_checks(value, where)
        elif key == "prices":
            checked[key] = _record(Prices, value, f"{where}, in `prices`")
        else:
            checked[key] = _value(Settings, key, value, where)
    if not checked.get("base_url", "http://").startswith(("http://", "https://")):
        raise SetupError(f"{where}: `base_url` must begin with http:// or https://.")
    return checked


def validate_checks(entries: object, where: str) -> tuple[Check, ...]:
    """Checks from tables or bare commands. One that has no name is named after its program."""
    checks: dict[str, Check] = {}
    for number, entry in enumerate(entries if isinstance(entries, list | tuple) else [entries], 1):
        place = f"{where}, in check {number}"
        table = known_keys(entry if isinstance(entry, Mapping) else {"run": entry}, _CHECK, place)
        if isinstance(env := table.get("env"), Mapping):
            table["env"] = {name: _as_text(value) for name, value in env.items()}
        check: Check = _record(Check, {"name": "", **table}, place)
        if not spell(check.run).strip(" '"):
            raise SetupError(f"{place}: `run` is empty. Give the command to run.")
        folder = PureWindowsPath(check.cwd)
        if folder.anchor or ".." in folder.parts:
            raise SetupError(f"{place}: `cwd` must be a folder inside the root, relative to it.")
        if check.name in checks:
            raise SetupError(f"{place}: the name `{check.name}` is taken. Give each its own.")
        name = check.name or _default_name(check, checks)
        checks[name] = dataclasses.replace(check, name=name)
    return tuple(checks.values())


def _default_name(check: Check, taken: Mapping[str, Check]) -> str:
    words = spell(check.run).split()
    program = words[2] if words[1:2] == ["-m"] and words[2:] else PureWindowsPath(words[0]).name
    program = program.strip("'\"") or "check"
    return f"{program}-{len(taken) + 1}" if program in taken else program


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


def _record(kind: type, table: object, where: str) -> Any:
    values = known_keys(table, _fields(kind), where)
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in values:
            raise SetupError(f"{where}: the key `{field.name}` is missing. Add it.")
    return kind(**{key: _value(kind, key, value, where) for key, value in values.items()})


def _value(kind: type, key: str, value: object, where: str) -> Any:
    if key in _LISTS and isinstance(value, str):
        value = [value]
    try:
        checked = TypeAdapter(_fields(kind)[key]).validate_python(value)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].replace("Input should", "it should")
        raise SetupError(f"{where}: `{key}` is {value!r}, but {wanted}.") from error
    if isinstance(checked, int | float) and not isinstance(checked, bool):
        positive = key in _ABOVE_ZERO
        if isinstance(value, bool) or not (checked > 0 if positive else checked >= 0):
            wanted = "above zero" if positive else "of zero or more"
            raise SetupError(f"{where}: `{key}` is {value!r}, but it should be a number {wanted}.")
    return checked


@cache
def _fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


_CHECK = tuple(_fields(Check))
