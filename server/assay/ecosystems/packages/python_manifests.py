"""Reading what a Python project requires, from each kind of file that can say so."""

import ast
import configparser
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from packaging import requirements
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from assay.ecosystems.packages.base import CONSTRAINT, Requirement, table

PYTHON = "python"
"""The name under which the interpreter's own version is required."""

_NOT_BY_NAME = re.compile(r"[-.~/]|[^\s;@]*[/\\]|.*\$\{|\S+\.(?:whl|zip|tar\.gz)(?:\s|$)")
"""A line of a requirements file that is an option, a path or an address."""


def read(path: str, text: str) -> list[Requirement]:
    name = posixpath.basename(path)
    reader = _READERS.get(name)
    return list(reader(text) if reader else _requirements_file(name, text))


def _parsed(lines: Any, group: str = "") -> Iterator[Requirement]:
    for line in lines if isinstance(lines, list | tuple) else ():
        if isinstance(line, str):
            parsed = requirements.Requirement(line)
            parsed.name = canonicalize_name(parsed.name)
            yield Requirement(parsed.name, str(parsed), group)


def _lines(text: str) -> list[str]:
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    bare = (re.split(r"(?:^|\s)#|\s--?[a-z]", line)[0].strip() for line in lines)
    return [line for line in bare if line and not _NOT_BY_NAME.match(line)]


def _requirements_file(name: str, text: str) -> Iterator[Requirement]:
    is_main = name.partition(".")[0] in ("requirements", "base")
    return _parsed(_lines(text), "" if is_main else CONSTRAINT if "constraints" in name else name)


def _pyproject(text: str) -> Iterator[Requirement]:
    document = tomllib.loads(text)
    project, uv = table(document, "project"), table(document, "tool", "uv")
    found = [*_parsed(project.get("dependencies")), *_parsed(uv.get("dev-dependencies"))]
    if isinstance(versions := project.get("requires-python"), str):
        found += _parsed([PYTHON + versions])
    for extra, lines in table(project, "optional-dependencies").items():
        found += _parsed(lines, f"[{extra}]")
    for group, lines in table(document, "dependency-groups").items():
        found += _parsed(lines, "" if group == "dev" else group)
    poetry = table(document, "tool", "poetry")
    found += _poetry(table(poetry, "dependencies"), "")
    for group in table(poetry, "group"):
        found += _poetry(table(poetry, "group", group, "dependencies"), group)
    # An extra may name the project itself, to include another extra.
    own = canonicalize_name(str(project.get("name", "")))
    return (each for each in found if each.name != own)


def _poetry(wanted: dict[str, Any], group: str) -> Iterator[Requirement]:
    """Of a range in Poetry's own syntax, only the lowest version counts."""
    for name, value in wanted.items():
        entry = value if isinstance(value, dict) else {"version": value}
        if isinstance(value, list) or entry.keys() & {"markers", "python", "platform"}:
            continue
        versions = re.sub(r"^(?:\^|~(?!=))", ">=", str(entry.get("version", "")))
        try:
            versions = str(SpecifierSet(re.sub(r"^(?=\d)", "==", versions)))
        except InvalidSpecifier:
            versions = ""
        yield from _parsed([name + versions], CONSTRAINT if entry.get("optional") else group)


def _setup_cfg(text: str) -> Iterator[Requirement]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from error
    lists = {"": parser.get("options", "install_requires", fallback="")}
    if parser.has_section(extras := "options.extras_require"):
        lists |= {f"[{extra}]": lines for extra, lines in parser.items(extras)}
    for group, lines in lists.items():
        yield from () if lines.startswith("file:") else _parsed(_lines(lines), group)


def _setup_py(text: str) -> Iterable[Requirement]:
    """Only a list that is written out in the call can be read."""
    try:
        module = ast.parse(text)
    except SyntaxError as error:
        raise ValueError(f"{error.msg} on line {error.lineno}") from error
    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            items = node.value.elts if isinstance(node.value, ast.List | ast.Tuple) else []
            return _parsed([item.value for item in items if isinstance(item, ast.Constant)])
    return ()


def _uv_lock(text: str) -> Iterator[Requirement]:
    packages = tomllib.loads(text).get("package", [])
    # A package may be locked at one version for each platform.
    counts = Counter(table(each).get("name") for each in packages)
    for each in packages:
        if "registry" in table(each, "source") and counts[each.get("name")] == 1:
            yield from _parsed([f"{each.get('name')}=={each.get('version')}"], CONSTRAINT)


_READERS: dict[str, Callable[[str], Iterable[Requirement]]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "uv.lock": _uv_lock,
}
