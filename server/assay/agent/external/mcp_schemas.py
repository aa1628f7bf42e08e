"""Adapting the schemas that MCP servers write to what the SDK and the model APIs accept."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from mcp import types
from pydantic import ValidationError

from assay.models.references import without_references
from assay.models.shapes import Json

_ARGUMENT_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "enum", "const", "not", "if", "then", "else")
_IDENTITY = ("$schema", "$id")
_MAX_NOTE = 1000
_WRAPPED = "x-assay-schema"
_META = Draft202012Validator(Draft202012Validator.META_SCHEMA)


class UnusableSchemaError(Exception):
    """No model could call the tool. The message says why."""


def readable_tools(entries: Iterable[Any], left_out: Callable[[str, str], None]) -> Iterator[Json]:
    """The entries of a listing, in a form that the SDK accepts."""
    for entry in entries:
        try:
            schema = entry.get("inputSchema") or {}
            # The SDK insists on the shape of these keys, which `portable_schema` mends later.
            plain = {"type": "object", _WRAPPED: schema}
            if isinstance(properties := schema.get("properties"), dict):
                plain["properties"] = {k: v for k, v in properties.items() if isinstance(v, dict)}
            tool = {key: entry[key] for key in entry if key != "outputSchema"}
            types.Tool.model_validate(tool := tool | {"inputSchema": plain})
        except (AttributeError, ValidationError):
            name = entry.get("name") if isinstance(entry, dict) else None
            left_out(str(name or "with no name"), "its definition does not follow MCP")
        else:
            yield tool


def portable_schema(listed: Mapping[str, Any]) -> Json:
    """The schema of a tool from `readable_tools`, as one plain object that every provider takes.

    It may allow more than the original, which is safe: the server checks the arguments.
    """
    try:
        schema = _without_invalid_keywords(without_references(listed[_WRAPPED]))
        flat = _flattened(schema)
        _give_arrays_items(flat)
    except RecursionError:
        raise UnusableSchemaError("its schema is nested too deeply") from None
    if "object" not in flat.get("type", "object"):
        raise UnusableSchemaError("its arguments are not an object")
    for name in flat["properties"]:
        if not _ARGUMENT_NAME.fullmatch(name):
            raise UnusableSchemaError(f"model APIs refuse an argument named {name!r:.70}")
    if rules := {key: schema[key] for key in ("anyOf", "oneOf") if key in schema}:
        note = f"The arguments must also match: {json.dumps(rules)[:_MAX_NOTE]}"
        flat["description"] = f"{flat.get('description', '')} {note}".lstrip()
    return flat | {"type": "object"}


def _without_invalid_keywords(schema: Json) -> Json:
    """Drop what JSON Schema 2020-12 forbids, such as the `"required": true` of older drafts."""
    for path in {tuple(error.absolute_path) for error in _META.iter_errors(schema)}:
        while isinstance(path[-1], int):
            path = path[:-1]
        with suppress(LookupError):
            holder: Any = reduce(getitem, path[:-1], schema)
            if path[-2:-1] == ("properties",):
                holder[path[-1]] = {}
            else:
                del holder[path[-1]]
    return schema


def _flattened(schema: Json) -> Json:
    """Merge the alternatives at the top, where Anthropic and OpenAI both refuse them."""
    variants = {name: [each] for name, each in schema.get("properties", {}).items()}
    required = [*schema.get("required", ())]
    for key in ("allOf", "anyOf", "oneOf"):
        branches = [_flattened(each) for each in schema.get(key, ()) if isinstance(each, dict)]
        needs = [branch.get("required", ()) for branch in branches]
        required += [
            n for each in needs for n in each if key == "allOf" or all(n in o for o in needs)
        ]
        for name, each in (item for branch in branches for item in branch["properties"].items()):
            known = variants.setdefault(name, [])
            known += [] if each in known else [each]
    flat = {key: schema[key] for key in schema if key not in (*_NOT_AT_THE_TOP, *_IDENTITY)}
    flat["properties"] = {n: v[0] if len(v) == 1 else {"anyOf": v} for n, v in variants.items()}
    return flat | {"required": [*dict.fromkeys(required)]} if required else flat


def _give_arrays_items(node: Any) -> None:
    """OpenAI and Gemini refuse an array that does not say what is in it."""
    if isinstance(node, dict):
        if isinstance(kind := node.get("type"), str | list) and "array" in kind:
            node.setdefault("items", {})
        node = [value for key, value in node.items() if key not in ("const", "default", "enum")]
    for child in node if isinstance(node, list) else ():
        _give_arrays_items(child)
