"""Writing out the `$ref`s of a JSON schema, which chat templates and some APIs do not follow."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import unquote

_MAX_NODES = 5000
"""Definitions that share definitions can grow without bound when they are written out."""
_DEFINITIONS = ("$defs", "definitions")
_VALUES = ("const", "default", "enum", "examples")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas")


def without_references(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A reference that is circular, leads nowhere or would make it too large allows any value."""
    return dict(_written(schema, ("#",), schema, count(1)))


def _written(
    node: Any, inside: tuple[str, ...], schema: Mapping[str, Any], nodes: Iterator[int]
) -> Any:
    number, written = next(nodes), partial(_written, schema=schema, nodes=nodes)
    if isinstance(node, list | tuple):
        return [written(item, inside) for item in node]
    if not isinstance(node, Mapping):
        return node
    if isinstance(target := node.get("$ref"), str):
        found = {} if target in inside or number > _MAX_NODES else _follow(schema, target)
        beside = {key: value for key, value in node.items() if key != "$ref"}
        return written({**found, **beside}, (*inside, target))
    result = {}
    for key, value in node.items():
        if key in _BY_NAME and isinstance(value, Mapping):
            result[key] = {name: written(each, inside) for name, each in value.items()}
        elif key not in _DEFINITIONS:
            result[key] = value if key in _VALUES else written(value, inside)
    return result


def _follow(schema: Mapping[str, Any], target: str) -> Mapping[str, Any]:
    """The part of `schema` that a JSON pointer names."""
    if not target.startswith("#/"):
        return {}
    node: Any = schema
    try:
        for step in unquote(target).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
    except (LookupError, TypeError, ValueError):
        return {}
    return node if isinstance(node, Mapping) else {}
