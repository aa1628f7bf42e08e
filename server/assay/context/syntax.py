"""Whether an edit broke a file's syntax. It blocks, so call it off the event loop."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from functools import partial

from assay.system.parsing import as_source, call_in_child, language_of, parse

_MAX_CHARS = 2_000_000
_TIMEOUT_SECONDS = 120
_SOURCE_NAME = "<assay-draft>"
_JSON_WITH_COMMENTS = re.compile(
    r"(^|/)([tj]sconfig[^/]*|\.eslintrc|\.?devcontainer|\.(vscode|zed)/[^/]*)\.json$|\.jsonc$"
)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])')
# What later Pythons accept and an earlier `ast` does not.
_NEWER_PYTHON = re.compile(
    r"""^\s*(type\s+\w+\s*[=\[]|(async\s+)?(def|class)\s+\w+\s*\[|lazy\s+(import|from)\s)"""
    r"""|^\s*except\*?\s[^:(]*,|\b(r?t|tr)["']|[\[{(]\s*\*.*\bfor\b""",
)


def new_syntax_error(path: str, before: str | None, after: str) -> str | None:
    """ "line N: what", if `after` does not parse though `before` did. None is a new file."""
    if _check_for(path) is None or len(after) > _MAX_CHARS:
        return None
    return call_in_child(_new_error, path, before, after, seconds=_TIMEOUT_SECONDS)


def _new_error(path: str, before: str | None, after: str) -> str | None:
    check = _check_for(path)
    assert check
    try:
        error = check(as_source(after).decode())
        if error and before and before.strip() and check(as_source(before).decode()):
            return None
    except (RecursionError, MemoryError):
        return None
    return error


def _check_for(path: str) -> Callable[[str], str | None] | None:
    if _JSON_WITH_COMMENTS.search(path):
        return _json_with_comments
    if path.endswith((".json", ".ipynb")):
        return _json
    if path.endswith(".toml"):
        return _toml
    language = language_of(path)
    if language == "python":
        return _python
    return partial(_tree_sitter, language) if language else None


def _python(text: str) -> str | None:
    # catch_warnings is not safe in threads. This filter only ever applies to the text parsed here.
    warnings.filterwarnings("ignore", module=_SOURCE_NAME)
    try:
        ast.parse(text, _SOURCE_NAME)
    except SyntaxError as error:
        line = error.lineno or 1
        source = "".join(text.split("\n")[line - 1 : line])
        if _may_be_newer(error, source):
            # tree-sitter knows newer syntax, but it overlooks too much to be the only judge.
            return _tree_sitter("python", text) if _is_known_to_tree_sitter(source) else None
        return f"line {line}: {error.msg}"
    except ValueError as error:
        return f"line 1: {error}"
    return None


def _may_be_newer(error: SyntaxError, source: str) -> bool:
    if isinstance(error, IndentationError):
        return False
    in_f_string = "f-string" in error.msg or re.search(r"""\b(r?f|fr)["'].*\{""", source)
    return bool(in_f_string or _NEWER_PYTHON.search(source))


def _is_known_to_tree_sitter(source: str) -> bool:
    """Its grammar lacks defaults for type parameters, lazy imports and unpacking comprehensions."""
    return not re.search(r"^\s*(lazy\s|(type|def|class)\s+\w+\[[^\]]*=)|\*.*\bfor\b", source)


def _json(text: str) -> str | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg}"
    return None


def _json_with_comments(text: str) -> str | None:
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "\n" * found[0].count("\n") + " ", text)
    return _json(text)


def _toml(text: str) -> str | None:
    try:
        tomllib.loads(text)
    except ValueError as error:
        what, _, where = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", where)
        last = text.rstrip("\n").count("\n") + 1
        return f"line {line[1] if line else last}: {what}"
    return None


def _tree_sitter(language: str, text: str) -> str | None:
    node = parse(language, text.encode()).root_node
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    line = node.start_point[0] + 1
    if node.is_missing:
        return f"line {line}: missing `{node.type}`"
    near = (node.text or b"").decode("utf-8", "replace").strip().partition("\n")[0][:60]
    return f"line {line}: invalid syntax at or after `{near}`"
