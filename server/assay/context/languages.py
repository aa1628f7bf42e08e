"""The languages that tree-sitter parses here. A grammar is loaded when it is first needed."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Tree

_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c",
    # A header may be either, and the C++ grammar reads nearly all of C.
    "cpp": "h cc cpp cxx c++ hh hpp hxx",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    _, dot, suffix = path.rpartition(".")
    return _LANGUAGES.get(suffix.lower()) if dot else None


@cache
def grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def parse(language: str, source: bytes) -> "Tree":
    from tree_sitter import Parser

    return Parser(grammar(language)).parse(source)


def as_source(text: str) -> bytes:
    """The bytes to parse. tree-sitter counts rows by LF alone."""
    return text.replace("\r\n", "\n").replace("\r", "\n").encode("utf-8", "replace")
