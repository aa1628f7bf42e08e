"""Finding what matters in a Python traceback."""

import re

from assay.ecosystems.base.project_paths import SOURCE_FILE, Cause, Places

_PYTHON = re.compile(
    r'^(?:E)?[ |]{0,40}File "([^"\n]{1,500})", line (\d{1,9})'
    r"|^(?!E  )([^\s>:][^:\n]{0,500}|[A-Za-z]:[^:\n]{1,500}):(\d{1,9})(?::(?: |$)|$)",
    re.MULTILINE,
)


def python_cause(text: str, places: Places, base: str | None = None) -> Cause:
    """In Python's own style or one of pytest's."""
    text = re.split(r"(?m)^-+ Captured ", text, maxsplit=1)[0]
    frames = [(found[1] or found[3], found[2] or found[4]) for found in _PYTHON.finditer(text)]
    return _exception(text), places.first(
        (f for f in frames[::-1] if SOURCE_FILE.search(f[0])), base
    )


def _exception(text: str) -> str:
    lines = text.strip().splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
    if marked:
        raised = [line for line in marked if re.match(r"[\w.]{1,200}(Error|Exception)\b", line)]
        return raised[-1] if raised else marked[0]
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    rest = lines[frames[-1] :] if frames else lines
    return next((line for line in rest if line[:1].strip()), "")
