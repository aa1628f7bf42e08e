"""Tool calls that a model printed in Python's syntax, as Gemini, Gemma and Llama do."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from assay.models.calls import new_call_id
from assay.models.conversation import Reply, Stop, ToolCall, ToolSpec

_OPENERS = r"```\w*|`|<tool_(?:call|code)>|<\|(?:python_start|python_tag|tool_call_start)\|>"
_CLOSERS = ("```", "`", "</tool_call>", "</tool_code>", "<|python_end|>", "<|tool_call_end|>")
_START = re.compile(
    rf"(?m)^[ \t]*+(?:(?:{_OPENERS})\s*+)?"
    r"(?P<code>(?:\[\s*+)?(?:print\(\s*+)?(?:default_api\.|functions\.)?(?P<name>\w++)\()"
)
_CONSTANTS = {"true": True, "false": False, "null": None}
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def with_python_calls(reply: Reply, tools: Mapping[str, ToolSpec]) -> Reply:
    """`reply`, with the calls that end its text moved into `calls`. Nothing is evaluated.

    A call that is broken, or that has more text after it, makes the reply unreadable. Code that
    only shares a tool's name, as an answer about the project may, is left alone.
    """
    text = reply.text
    start = next((found for found in _START.finditer(text) if found["name"] in tools), None)
    if start is None:
        return reply
    prose, code = text[: start.start()].strip(), text[start.start("code") :].rstrip()
    for closer in _CLOSERS:
        code = code.removesuffix(closer).rstrip()
    if calls := _calls(code, tools):
        return replace(reply, text=prose, calls=calls)
    names = "|".join(map(re.escape, tools[start["name"]].schema.get("properties", ())))
    has_its_argument = re.compile(rf"\s*(?:{names})\s*=").match(text, start.end())
    is_all_of_it = not prose and code.endswith((")", ")]"))
    return replace(reply, stop=Stop.UNREADABLE) if has_its_argument or is_all_of_it else reply


def _calls(code: str, tools: Mapping[str, ToolSpec]) -> tuple[ToolCall, ...]:
    """Empty unless `code` is nothing but calls of tools, with literal arguments."""
    try:
        nodes: list[ast.AST] = []
        for statement in ast.parse(code).body:
            value = statement.value if isinstance(statement, ast.Expr) else statement
            nodes += value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        return tuple(_call(node, tools) for node in nodes)
    except _UNPARSABLE:
        return ()


def _call(node: ast.AST, tools: Mapping[str, ToolSpec]) -> ToolCall:
    match node:
        case ast.Call(func=ast.Name(id="print"), args=[inner]):
            return _call(inner, tools)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in tools:
            parameters = [*tools[name].schema.get("properties", ())]
            given = dict(zip(parameters[: len(node.args)], node.args, strict=True))
            given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
            if given.keys() <= set(parameters):
                return ToolCall(new_call_id(), name, {k: _value(v) for k, v in given.items()})
    raise ValueError("not a call of a tool")


def _value(node: ast.AST | None) -> Any:
    """The JSON value that a literal spells."""
    match node:
        case ast.Constant(value=str() | int() | None as value):
            return value
        case ast.Constant(value=float() as number) if number != float("inf"):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as number_node):
            return -_value(number_node)
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [*map(_value, items)]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(each) for key, each in zip(keys, values, strict=True)}
    raise ValueError("not a literal")
