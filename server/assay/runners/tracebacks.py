"""Finding what matters in a traceback."""

import re
import textwrap

from assay.runners.project_paths import NOWHERE, Place, Places

Cause = tuple[str, Place]
"""A failure's message, and its innermost frame in the project."""

_PYTHON = re.compile(
    r'^(?:E)?[ |]{0,40}File "([^"\n]{1,500})", line (\d{1,9})'
    r"|^(?!E  )([^\s>:][^:\n]{0,500}|[A-Za-z]:[^:\n]{1,500}):(\d{1,9})(?::(?: |$)|$)",
    re.MULTILINE,
)
_JAVASCRIPT = re.compile(
    r"^[ \t]{0,40}(?:at |❯ (?:[^\s/]{1,200} )?)?(?:async )?(?:[^(\n]{0,200}\()?"
    r"((?:file://)?/?(?:[A-Za-z]:)?[^:\n]{1,500}):(\d{1,9}):\d{1,9}\)?(?: \{)?$",
    re.MULTILINE,
)
_JAVA = re.compile(r"\bat (?:\S{1,100}/)?([\w.$<>]{1,300})\((\w{1,200})\.(java|kt):(\d{1,9})\)")
_SOURCE = re.compile(r"[^\s]\.\w{1,8}$")


def python_cause(text: str, places: Places, base: str | None = None) -> Cause:
    """In Python's own style or one of pytest's."""
    text = re.split(r"(?m)^-+ Captured ", text, maxsplit=1)[0]
    frames = [(found[1] or found[3], found[2] or found[4]) for found in _PYTHON.finditer(text)]
    return _exception(text), places.first((f for f in frames[::-1] if _SOURCE.search(f[0])), base)


def _exception(text: str) -> str:
    lines = text.strip().splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
    if marked:
        raised = [line for line in marked if re.match(r"[\w.]{1,200}(Error|Exception)\b", line)]
        return raised[-1] if raised else marked[0]
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    rest = lines[frames[-1] :] if frames else lines
    return next((line for line in rest if line[:1].strip()), "")


def javascript_cause(text: str, places: Places, base: str | None = None) -> Cause:
    """In V8's style or vitest's, where the message stands above a stack or a code frame."""
    text = textwrap.dedent(text)
    end = re.search(r"^ {0,12}(?:at |❯ |>? {0,8}\d{1,9} ?\|)", text, re.MULTILINE)
    frames = (frame for frame in _JAVASCRIPT.findall(text) if _SOURCE.search(frame[0]))
    return text[: end.start() if end else None].strip(), places.first(frames, base)


def java_place(text: str, places: Places) -> Place:
    """The innermost frame whose source lies where Maven and Gradle keep it."""
    for owner, file, kind, line in _JAVA.findall(text):
        package = "/".join(owner.split(".")[:-2])
        for part in ("main", "test"):
            language = "java" if kind == "java" else "kotlin"
            path = places.path(f"src/{part}/{language}/{package}/{file}.{kind}")
            if path and places.exists(path):
                return path, int(line)
    return NOWHERE
