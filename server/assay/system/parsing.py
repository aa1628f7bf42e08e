"""Parsing with tree-sitter, whose grammars load when first needed, and in a child process."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TypeVar, cast

from tree_sitter import Language, Parser, Tree

T = TypeVar("T")

_IN_PROCESS_CHARS = 50_000
"""Parsing holds the GIL, so a thread would not help. A longer text goes to a child process."""
_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "ruby": "rb rake gemspec",
    "php": "php",
    "c_sharp": "cs",
    "c": "c",
    # A header may be either, and the C++ grammar reads nearly all of C.
    "cpp": "h cc cpp cxx c++ hh hpp hxx",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    _, dot, suffix = path.rpartition(".")
    return _LANGUAGES.get(suffix.lower()) if dot else None


@cache
def _grammar(language: str) -> Language:
    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    if language == "php":
        return Language(import_module("tree_sitter_php").language_php())
    return Language(import_module(f"tree_sitter_{language}").language())


def parse(language: str, source: bytes) -> Tree:
    return Parser(_grammar(language)).parse(source)


def as_source(text: str) -> bytes:
    """The bytes to parse. tree-sitter counts rows by LF alone."""
    return text.replace("\r\n", "\n").replace("\r", "\n").encode("utf-8", "replace")


def call_in_child(
    function: Callable[..., T], *arguments: str | int | None, seconds: float
) -> T | None:
    """Call a module-level `function`, in a child process if an argument is long.

    The result must be JSON-serializable. Returns None if the child crashed or timed out.
    """
    if all(len(str(each)) <= _IN_PROCESS_CHARS for each in arguments):
        return function(*arguments)
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, function.__module__, function.__name__],
            input=json.dumps(arguments).encode(),
            capture_output=True,
            timeout=seconds,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return cast(T, json.loads(done.stdout))


if __name__ == "__main__":
    _function = getattr(import_module(sys.argv[1]), sys.argv[2])
    json.dump(_function(*json.load(sys.stdin.buffer)), sys.stdout)
