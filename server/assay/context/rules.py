"""The project's own instructions for coding agents."""

from collections.abc import Callable

from assay.workspace.content import UnreadableError

_NAMES = ("AGENTS.md", "CLAUDE.md")
MAX_RULES_CHARS = 20_000


def read_rules(read: Callable[[str], str | None]) -> tuple[str, str] | None:
    """The name and text of the first rules file that says anything. `read` gives a file's text."""
    for name in _NAMES:
        try:
            text = (read(name) or "").strip()
        except UnreadableError:
            continue
        if len(text) > MAX_RULES_CHARS:
            kept = text[:MAX_RULES_CHARS].rpartition("\n")[0] or text[:MAX_RULES_CHARS]
            return name, f"{kept}\n[{name} is cut here. Read the file for the rest.]"
        if text:
            return name, text
    return None
