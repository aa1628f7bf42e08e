"""Edits from a model that is too small for tools: it writes the functions that it changes.

Such a model breaks the JSON around code, and reasons only in prose. Its blocks become ordinary
calls, so every rule of an edit holds for them.
"""

import asyncio
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from assay.agent.workbench import Workbench
from assay.context.symbols import symbols_in
from assay.core.errors import AssayError
from assay.draft.indentation import indent
from assay.draft.lines import split_lines, unified
from assay.models.calls import new_call_id
from assay.models.conversation import ToolCall
from assay.system.parsing import language_of

_BLOCK = re.compile(r"^( *)(`{3,})[^`\n]*\n(.*?)^ *\2", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r"^(?:import|from|use|#include) .*[^({,\s]$", re.MULTILINE)
_Edit = dict[str, str]
"""The arguments of `edit_file`."""


class _Function(NamedTuple):
    name: str
    scope: str
    text: str


async def calls_for(bench: Workbench, reply: str) -> list[ToolCall]:
    """The calls that put the reply's functions into the files that the model has been shown."""
    files, verdict = {}, bench.task.verdict
    failing = {failure.path for failure in (verdict.failures if verdict else ())}
    for path in sorted(bench.task.work.shown, key=lambda path: path not in failing):
        with suppress(AssayError):
            files[path] = "".join(unified(await bench.task.live.read(path) or ()))
    edits = await asyncio.to_thread(edits_for, reply, files)
    calls = [ToolCall(new_call_id(), "edit_file", edit) for edit in edits]
    if calls and not bench.task.work.plan:
        steps = [f"Change {path}" for path in dict.fromkeys(edit["path"] for edit in edits)]
        calls.insert(0, ToolCall(new_call_id(), "set_plan", {"steps": steps}))
    return calls


def edits_for(reply: str, files: Mapping[str, str]) -> list[_Edit]:
    """A model quotes the old code and tries things out, so the last change to a function counts.

    A name that several of `files` have means the function in the first of them.
    """
    blocks = [textwrap.dedent(match[3]) for match in _BLOCK.finditer(reply.replace("\r\n", "\n"))]
    known = [(path, each) for path, text in files.items() for each in _functions(path, text)]
    changes: dict[tuple[str, str], tuple[str, str]] = {}
    languages = {language_of(path): path for path in files}
    for block in blocks:
        parsed = {each: list(_functions(path, block)) for each, path in languages.items()}
        for path in files:
            written = parsed[language_of(path)]
            added = [new.text for new in written if all(new.name != old.name for _, old in known)]
            for new in written:
                meant = [(at, old) for at, old in known if _stands_for(new, old)]
                if [at for at, _ in meant].count(path) == 1 and meant[0][0] == path:
                    old = meant[0][1].text
                    text = "\n\n".join(_indented(each, old) for each in [new.text, *added])
                    if _shape(text) != _shape(old):
                        changes[path, old], added = (text, block), []
    edits = [{"path": path, "old": old, "new": new} for (path, old), (new, _) in changes.items()]
    for path, text in files.items():
        wanted = "\n".join(block for (at, _), (_, block) in changes.items() if at == path)
        _add_imports(edits, path, _IMPORT.findall(text), _IMPORT.findall(wanted))
    return edits


def _add_imports(edits: list[_Edit], path: str, there: list[str], wanted: list[str]) -> None:
    missing = "".join(f"{line}\n" for line in dict.fromkeys(wanted) if line not in there)
    if missing and there:
        edits.append({"path": path, "old": f"{there[-1]}\n", "new": f"{there[-1]}\n{missing}"})
    elif missing:
        first = next(edit for edit in edits if edit["path"] == path)
        first["new"] = _indented(f"{missing}\n", first["old"]) + first["new"]


def _functions(path: str, text: str) -> Iterator[_Function]:
    """A class only holds them, since a model leaves out the methods that it does not change."""
    symbols, lines = symbols_in(path, text), split_lines(text)
    scopes = {symbol.parent for symbol in symbols}
    for number, symbol in enumerate(symbols):
        if number not in scopes and not symbol.is_value:
            scope = symbols[symbol.parent].name if symbol.parent >= 0 else ""
            yield _Function(symbol.name, scope, "".join(lines[symbol.line - 1 : symbol.last_line]))


def _stands_for(new: _Function, old: _Function) -> bool:
    return new.name == old.name and new.scope in ("", old.scope)


def _indented(text: str, like: str) -> str:
    return textwrap.indent(textwrap.dedent(text), indent(like))


def _shape(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
