"""Finding what matters in a JavaScript stack trace."""

import re
import textwrap

from assay.ecosystems.base.project_paths import SOURCE_FILE, Cause, Places

_JAVASCRIPT = re.compile(
    r"^[ \t]{0,40}(?:at |❯ (?:[^\s/]{1,200} )?)?(?:async )?(?:[^(\n]{0,200}\()?"
    r"((?:file://)?/?(?:[A-Za-z]:)?[^:\n]{1,500}):(\d{1,9}):\d{1,9}\)?(?: \{)?$",
    re.MULTILINE,
)


def javascript_cause(text: str, places: Places, base: str | None = None) -> Cause:
    """In V8's style or vitest's, where the message stands above a stack or a code frame."""
    text = textwrap.dedent(text)
    end = re.search(r"^ {0,12}(?:at |❯ |>? {0,8}\d{1,9} ?\|)", text, re.MULTILINE)
    frames = (frame for frame in _JAVASCRIPT.findall(text) if SOURCE_FILE.search(frame[0]))
    return text[: end.start() if end else None].strip(), places.first(frames, base)
