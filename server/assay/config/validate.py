"""Validating settings tables and converting them to typed values, with pydantic."""

import dataclasses
import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from assay.config.settings import (
    ADDITIVE,
    Check,
    LanguageServer,
    McpServer,
    Prices,
    Settings,
    format_command,
)
from assay.config.sizes import parse_size
from assay.core.errors import SetupError
from assay.workspace.patterns import matcher

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")

_ABOVE_ZERO = frozenset(
    {"max_attempts", "max_steps", "max_tokens", "max_cost", "max_reply_tokens"}
    | {"context_window", "model_timeout", "timeout"}
)
_GLOBS = frozenset({"test_files", "secret_files", "paths", "artifacts", "files"})
_LISTS = ADDITIVE | _GLOBS | {"writable", "readable", "allow_hosts"}
_LARGEST = 10**12
_MAX_RACE = 10
_A_SIZE = 'a size in quotes, such as "2GB" or "500MB"'
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def validate_settings(table: object, where: object) -> dict[str, Any]:
    """The settings that `table` gives. A SetupError names `where`, the key and the remedy."""
    values = known_keys(table, Settings.__annotations__, where)
    if "checks" in values:
        values["checks"] = validate_checks(values["checks"], where)
    if "prices" in values:
        values["prices"] = record(Prices, values["prices"], f"{where}, in `prices`")
    if "mcp_servers" in values:
        values["mcp_servers"] = _servers(values["mcp_servers"], where)
    if "language_servers" in values:
        values["language_servers"] = _language_servers(values["language_servers"], where)
    settings = record(Settings, values, where)
    return {key: getattr(settings, key) for key in values}


def validate_checks(entries: object, where: object) -> tuple[Check, ...]:
    """Checks from tables or bare commands. One that has no name is named after its program."""
    numbered = enumerate(as_list(entries), 1)
    found = [_check(entry, f"{where}, in check {number}") for number, entry in numbered]
    checks: dict[str, Check] = {}
    chosen = {check.name for check in found}
    for number, check in enumerate(found, 1):
        if check.name in checks:
            raise SetupError(f"{where}: the name `{check.name}` is taken. Give each check its own.")
        name = check.name or _default_name(check, number, chosen | checks.keys())
        checks[name] = dataclasses.replace(check, name=name)
    return tuple(checks.values())


def record(kind: type[T], table: object, where: object) -> T:
    """The dataclass `kind`, from a table. No message shows a value, since it may be a password."""
    values = known_keys(table, kind.__annotations__, where)
    values |= {key: as_list(values[key]) for key in _LISTS & values.keys()}
    typed = {}
    # Validate key by key: pydantic is slow to build a validator, and most keys are not given.
    for each in dataclasses.fields(kind):
        if each.name in values:
            typed[each.name] = _typed(each.name, each.type, values[each.name], where)
        elif each.default is each.default_factory is dataclasses.MISSING:
            raise SetupError(f"{where}: `{each.name}` is missing. Add it.")
    made = kind(**typed)
    for key, written in values.items():
        if wanted := _expected(key, written, getattr(made, key)):
            raise SetupError(f"{where}: `{key}` should be {wanted}.")
    return made


def known_keys(table: object, known: Collection[str], where: object) -> dict[str, Any]:
    """The values that `table` sets, with `-` in keys changed to `_`. An unknown key is an error."""
    if not isinstance(table, Mapping):
        raise SetupError(f"{where}: expected a table of keys and values.")
    normalized = {}
    for written, value in table.items():
        key = str(written).replace("-", "_")
        if key not in known:
            raise SetupError(f"{where}: unknown key `{written}`. {_remedy(key, known)}")
        if key in normalized:
            raise SetupError(f"{where}: `{key}` is given twice. Remove one.")
        normalized[key] = value
    return {key: value for key, value in normalized.items() if value is not None}


def as_list(value: object) -> list[Any]:
    """One string or table stands for a list of one."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return [] if value is None else [value]


def _typed(key: str, kind: object, value: object, where: object) -> object:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        words = error.errors()[0]["msg"].removeprefix("Input ")
        if key in ("run", "fix", "setup", "teardown", "agent", "install"):
            words = "should be a command, or a list of its arguments in quotes"
        elif key in ("memory", "disk"):
            words = f"should be {_A_SIZE}"
        elif key == "command":
            words = "should be a list: the program and its arguments, each in quotes"
        raise SetupError(f"{where}: `{key}` {words}.") from None


def _remedy(key: str, known: Collection[str]) -> str:
    if "run" in known and key in Settings.__annotations__:
        return "It is a setting of its own: move it above the [table] headers."
    if key in ("tool", "assay"):
        return "Only pyproject.toml has a [tool.assay] header. Remove the header."
    if "key" in key.lower():
        return (
            "API keys come from the environment: set ANTHROPIC_API_KEY or OPENAI_API_KEY, "
            "or ASSAY_API_KEY for `base_url`."
        )
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.7):
        return f"Did you mean `{close[0]}`?"
    if key in Check.__annotations__ and "checks" in known:
        return "It belongs to a check: put it under a [[checks]] header."
    return f"The keys are: {', '.join(sorted(known))}."


def _expected(key: str, written: Any, value: Any) -> str | None:
    """Describe what was expected, if a value has the right type but is invalid. Else None."""
    parts = [*value, *value.values()] if isinstance(value, Mapping) else as_list(value)
    if any(isinstance(part, str) and "\0" in part for part in parts):
        return "text with no NUL in it"
    if key in _ABOVE_ZERO and not value > 0:
        return "a number above zero"
    if key == "allow_hosts" and not all(host.strip() and "/" not in host for host in value):
        return 'hosts with no scheme or path, such as "docs.python.org" or "*.readthedocs.io"'
    if key == "race" and not 1 <= value <= _MAX_RACE:
        return f"a number from 1 to {_MAX_RACE}"
    if type(value) in (int, float) and (type(written) is bool or not 0 <= value <= _LARGEST):
        return f"a number from 0 to {_LARGEST:,}"
    is_text = key in ("run", "fix", "setup", "teardown", "model")
    if is_text and not "".join(map(str, as_list(written))).strip():
        return "more than an empty text"
    if key in ("base_url", "url") and not value.startswith(("http://", "https://")):
        return "an address that begins with http:// or https://"
    if key == "cwd" and (PureWindowsPath(value).anchor or ".." in PureWindowsPath(value).parts):
        return "a folder inside the root, relative to it"
    if key == "env" and any(not name or "=" in name for name in value):
        return "a table whose names are not empty and hold no `=`"
    return _syntax(key, value)


def _syntax(key: str, value: Any) -> str | None:
    if key in ("writable", "readable") and any(not p.strip() or "*" in p for p in value):
        return 'paths of files or folders, such as "~/data", and not globs'
    try:
        matcher(value if key in _GLOBS else ())
        if key in ("memory", "disk"):
            parse_size(value)
    except ValueError:
        return "globs in gitignore syntax, with forward slashes" if key in _GLOBS else _A_SIZE
    return None


def _check(entry: object, where: str) -> Check:
    table = {"name": "", **(entry if isinstance(entry, Mapping) else {"run": entry})}
    check = record(Check, _with_text_env(table), where)
    return dataclasses.replace(check, cwd=PureWindowsPath(check.cwd).as_posix())


def _servers(tables: object, where: object) -> dict[str, McpServer]:
    # Lua has one empty table, which an editor sends as a list.
    if not isinstance(tables := tables or {}, Mapping):
        raise SetupError(f"{where}: give each MCP server a table, headed [mcp_servers.NAME].")
    servers = {}
    for name, entry in tables.items():
        at = f"{where}, in `mcp_servers.{name}`"
        table = known_keys(entry, McpServer.__annotations__, at)
        table["allow"] = as_list(table.get("allow"))
        servers[name] = server = record(McpServer, _with_text_env(table), at)
        if bool(server.command) == bool(server.url):
            raise SetupError(f"{at}: give either `command` or `url`.")
    return servers


def _language_servers(tables: object, where: object) -> dict[str, LanguageServer]:
    if not isinstance(tables := tables or {}, Mapping):
        raise SetupError(f"{where}: give each server a table, headed [language_servers.NAME].")
    servers = {}
    for name, entry in tables.items():
        at = f"{where}, in `language_servers.{name}`"
        servers[name] = server = record(LanguageServer, entry, at)
        if server.command and not server.files:
            raise SetupError(f'{at}: `files` is missing. Add globs such as ["*.py"].')
    return servers


def _with_text_env(table: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(env := table.get("env"), Mapping):
        return table
    normalized = {
        name: str(env[name]).lower() for name in env if isinstance(env[name], int | float)
    }
    return table | {"env": {**env, **normalized}}


def _default_name(check: Check, number: int, taken: set[str]) -> str:
    words = format_command(check.run).split()
    while len(words) > 1 and "=" in words[0]:
        words.pop(0)
    program = words[2] if words[1:2] == ["-m"] and words[2:] else PureWindowsPath(words[0]).name
    name = program = program.strip("'\"") or "check"
    while name in taken:
        name, number = f"{program}-{number}", number + 1
    return name
