"""From a table of settings, as people write them, to checked values."""

import dataclasses
import difflib
import math
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PureWindowsPath
from typing import Any, get_type_hints

from pathspec import GitIgnoreSpec
from pydantic import TypeAdapter, ValidationError

from assay.config.settings import ADDITIVE, Check, Prices, Settings, spell
from assay.config.toml_file import Place
from assay.errors import SetupError
from assay.plain import one_line

_ABOVE_ZERO = frozenset(
    {"max_attempts", "max_steps", "max_tokens", "max_cost", "max_reply_tokens"}
    | {"context_window", "model_timeout", "timeout"}
)
_LISTS = ADDITIVE | {"paths"}
_GLOBS = _LISTS - {"deny_commands"}
_LARGEST = 10**12
_WANTED = {
    "run": "a command, or a list of its arguments in quotes",
    "fix": "a command, or a list of its arguments in quotes",
    "env": 'a table of strings, such as { NAME = "value" }',
    **dict.fromkeys(_LISTS, "a string or a list of strings"),
}


def known_keys(table: object, keys: Iterable[str], where: Place) -> dict[str, Any]:
    """`table` with its keys spelt with underscores. An unknown key is an error."""
    if not isinstance(table, Mapping):
        raise SetupError(f"{where}: expected a table of keys and values, found {_shown(table)}.")
    known, spelt = sorted(keys), {}
    for written, value in table.items():
        key = str(written).replace("-", "_")
        if key not in known:
            remedy = _remedy(key, known, where)
            raise SetupError(f"{where.at(key)}: unknown key `{written}`. {remedy}")
        if key in spelt:
            raise SetupError(f"{where.at(key)}: `{key}` is given twice. Remove one.")
        spelt[key] = value
    return spelt


def _remedy(key: str, known: list[str], where: Place) -> str:
    if where.within and key in _fields(Settings):
        return "It is a setting of its own: move it above the [table] headers."
    if key in ("tool", "assay"):
        return "Only pyproject.toml has a [tool.assay] header. Remove the header."
    if "key" in key.lower():
        return "API keys come from the environment: set ANTHROPIC_API_KEY or OPENAI_API_KEY."
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.7):
        return f"Did you mean `{close[0]}`?"
    if key in _fields(Check) and "checks" in known:
        return "It belongs to a check: put it under a [[checks]] header."
    return f"The keys are: {', '.join(known)}."


def validate_settings(table: object, source: Place | str) -> dict[str, Any]:
    """The settings that `table` gives, each of the right type."""
    where = Place.of(source)
    checked: dict[str, Any] = {}
    for key, value in known_keys(table, _fields(Settings), where).items():
        if value is None:
            continue
        if key == "checks":
            checked[key] = validate_checks(value, where.at(key))
        elif key == "prices":
            checked[key] = _record(Prices, value, where.at(key, within="`prices`"))
        else:
            checked[key] = _value(Settings, key, value, where)
    if not checked.get("base_url", "http://").startswith(("http://", "https://")):
        raise SetupError(f"{where.at('base_url')}: `base_url` must begin with http:// or https://.")
    return checked


def validate_checks(entries: object, source: Place | str) -> tuple[Check, ...]:
    """Checks from tables or bare commands. One that has no name is named after its program."""
    where = Place.of(source)
    found: list[tuple[Place, Check]] = []
    if isinstance(entries, list | tuple):
        for index, entry in enumerate(entries):
            place = where.at(index, within=f"check {index + 1}")
            found.append((place, _check(entry, place)))
    else:
        found.append((where, _check(entries, where.at(within="check 1"))))
    checks: dict[str, Check] = {}
    chosen = {check.name for _, check in found}
    for place, check in found:
        if check.name in checks:
            raise SetupError(
                f"{place.at('name')}: the name `{check.name}` is taken. Give each its own."
            )
        name = check.name or _default_name(check, len(checks) + 1, chosen | checks.keys())
        checks[name] = dataclasses.replace(check, name=name)
    return tuple(checks.values())


def _check(entry: object, place: Place) -> Check:
    table = known_keys(
        entry if isinstance(entry, Mapping) else {"run": entry}, _fields(Check), place
    )
    if isinstance(env := table.get("env"), Mapping):
        table["env"] = {name: _as_text(value) for name, value in env.items()}
    check: Check = _record(Check, {"name": "", **table}, place)
    for key, command in (("run", check.run), ("fix", check.fix)):
        if command is not None and not spell(command).strip().strip(" '"):
            raise SetupError(f"{place.at(key)}: `{key}` is empty. Give the command to run.")
    if any(not name or "=" in name for name in check.env):
        raise SetupError(f"{place.at('env')}: a name in `env` is empty or holds `=`. Correct it.")
    folder = PureWindowsPath(check.cwd)
    if folder.anchor or ".." in folder.parts:
        raise SetupError(
            f"{place.at('cwd')}: `cwd` must be a folder inside the root, relative to it."
        )
    return dataclasses.replace(check, cwd=folder.as_posix())


def _default_name(check: Check, number: int, taken: set[str]) -> str:
    words = spell(check.run).split()
    while len(words) > 1 and "=" in words[0]:
        words.pop(0)
    program = words[2] if words[1:2] == ["-m"] and words[2:] else PureWindowsPath(words[0]).name
    name = program = program.strip("'\"") or "check"
    while name in taken:
        name, number = f"{program}-{number}", number + 1
    return name


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


def _record(kind: type, table: object, where: Place) -> Any:
    values = known_keys(table, _fields(kind), where)
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in values:
            raise SetupError(f"{where}: the key `{field.name}` is missing. Add it.")
    return kind(**{key: _value(kind, key, value, where) for key, value in values.items()})


def _value(kind: type, key: str, value: object, where: Place) -> Any:
    def wrong(wanted: str) -> SetupError:
        # These may hold a password.
        found = "not valid" if key in ("env", "base_url") else _shown(value)
        return SetupError(f"{where.at(key)}: `{key}` is {found}, but it should be {wanted}.")

    given = [value] if key in _LISTS and isinstance(value, str) else value
    try:
        checked = TypeAdapter(_fields(kind)[key]).validate_python(given)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input should be ").partition(", unable")[0]
        raise wrong(_WANTED.get(key, wanted)) from error
    if isinstance(checked, int | float) and not isinstance(checked, bool):
        least = math.ulp(0) if key in _ABOVE_ZERO else 0
        if isinstance(value, bool) or not checked >= least:
            raise wrong("a number above zero" if least else "a number of zero or more")
        if checked > _LARGEST:
            raise wrong(f"at most {_LARGEST:,}")
    if any("\0" in text for text in _texts(checked)):
        raise wrong("text with no NUL in it")
    if key == "model" and not checked.strip():
        raise wrong("the name of a model")
    if key in _GLOBS:
        try:
            GitIgnoreSpec.from_lines(checked)
        except ValueError as error:
            raise wrong("globs in gitignore syntax, with forward slashes") from error
    return checked


def _texts(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    return [value] if isinstance(value, str) else list(value) if isinstance(value, tuple) else []


def _shown(value: object) -> str:
    return one_line(repr(value))


@cache
def _fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)
