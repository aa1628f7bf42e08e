"""Checking that new text can be saved in a file. It blocks, so call it off the event loop."""

import json

from assay.agent import prompts
from assay.core.errors import AssayError
from assay.core.limits import MAX_FILE_BYTES, MAX_LINE_CHARS
from assay.draft.lines import Lines
from assay.workspace.content import Encoding, decode
from assay.workspace.secrets import MARK


def require_storable(path: str, old: str, lines: Lines, encoding: Encoding) -> None:
    text = "".join(lines)
    if text.count(MARK) > old.count(MARK):
        raise AssayError(prompts.HAS_REDACTION)
    if len(_encoded(path, old, text, encoding)) > MAX_FILE_BYTES:
        raise AssayError(prompts.TOO_LARGE.format(path=path, limit=f"{MAX_FILE_BYTES:,} bytes"))
    if any(len(line) > MAX_LINE_CHARS and line not in old for line in lines):
        limit = f"{MAX_LINE_CHARS:,} characters in a changed line"
        raise AssayError(prompts.TOO_LARGE.format(path=path, limit=limit))
    require_valid_notebook(path, old, text)


def require_valid_notebook(path: str, old: str, text: str) -> None:
    """Refuse an edit that breaks a notebook's JSON. One that is already broken may be edited."""
    if path.endswith(".ipynb") and not _is_json(text) and (not old.strip() or _is_json(old)):
        raise AssayError(prompts.NOT_JSON.format(path=path))


def _encoded(path: str, old: str, text: str, encoding: Encoding) -> bytes:
    if "\0" in text:
        raise _lacking(path, "text", "\0")
    try:
        data = encoding.encode(text)
    except UnicodeEncodeError:
        if "\ufffd" in old and encoding.is_legacy:
            raise AssayError(prompts.MISREAD.format(path=path, encoding=encoding.name)) from None
        # What the buffer holds already is for the editor to save: it may know the real encoding.
        for character in sorted(set(text) - set(old)):
            try:
                encoding.encode(character)
            except UnicodeEncodeError:
                raise _lacking(path, f"{encoding.name} text", character) from None
        return text.encode("utf-8", "replace")
    if encoding.is_legacy and not data.isascii() and not decode(data, path)[1].is_legacy:
        raise AssayError(prompts.WOULD_BE_RECODED.format(path=path, encoding=encoding.name))
    return data


def _lacking(path: str, encoding: str, character: str) -> AssayError:
    return AssayError(
        prompts.NOT_ENCODABLE.format(path=path, encoding=encoding, character=character)
    )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
