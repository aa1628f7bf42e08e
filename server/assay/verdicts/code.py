"""Which hunks change code, as against prose, data and settings."""

import re
from functools import lru_cache

from assay.draft.hunk import Hunk
from assay.ecosystems.registry import SUFFIXES

_HASH_COMMENTS = ".py .pyi .pyx .pxd .rb .sh .bash .zsh .pl .pm .r .jl .ex .exs .nim .ps1 .tcl"
_OTHERS = """
    .cs .fs .swift .m .mm .scala .groovy .kts .dart .php .lua .zig .hs .ml .erl .clj .elm .vue
    .svelte .astro .cu .f .f90 .s .asm .sol
"""
_CODE = (*SUFFIXES, *_HASH_COMMENTS.split(), *_OTHERS.split())
_HASH_COMMENT = re.compile(r"\s*(#(?!!)|$)")
_SLASH_COMMENT = re.compile(r"\s*(//|/\*|\*(\s|/|$)|$)")
DECLARATIONS = (".pyi", ".d.ts", ".d.mts", ".d.cts")
"""These hold only types, so no test can be expected to read them."""


@lru_cache
def is_code(path: str) -> bool:
    """The project's `setup.py` is a manifest, which no test can be expected to read."""
    return path.lower().endswith(_CODE) and path != "setup.py"


def is_comment(path: str, line: str) -> bool:
    """A blank line counts as one."""
    return _comment_in(path).match(line) is not None


@lru_cache
def _comment_in(path: str) -> re.Pattern[str]:
    has_hashes = not is_code(path) or path.lower().endswith(tuple(_HASH_COMMENTS.split()))
    return _HASH_COMMENT if has_hashes else _SLASH_COMMENT


def only_comments(hunk: Hunk) -> bool:
    return all(is_comment(hunk.path, line) for line in hunk.old + hunk.new)
