"""Assay: a coding agent whose edits are tested before they touch your files.

The names in `__all__` are the public API, which `docs/api.md` describes. Every submodule is
internal, and may change in any release.
"""

from assay.version import __version__

# Importing `typing` for its constant would cost more than the rest of this module.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.api.events import Action, Event
    from assay.api.results import Attempt, CheckResult, Failure, Result, Usage
    from assay.api.running import run
    from assay.api.session import Session
    from assay.api.toolbox import Toolbox, ToolResult
    from assay.errors import AssayError, SetupError
    from assay.verify.evaluator import DraftFiles, Evaluation
else:

    def __getattr__(name: str) -> object:
        """Import a name when it is first used, since every `assay` command imports this module."""
        from importlib import import_module

        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"assay.{module}"), name)
        raise AttributeError(f"module 'assay' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)


_HOMES = {
    "api.events": ("Action", "Event"),
    "api.results": ("Attempt", "CheckResult", "Failure", "Result", "Usage"),
    "api.running": ("run",),
    "api.session": ("Session",),
    "api.toolbox": ("Toolbox", "ToolResult"),
    "verify.evaluator": ("DraftFiles", "Evaluation"),
    "errors": ("AssayError", "SetupError"),
}

__all__ = [
    "Action",
    "AssayError",
    "Attempt",
    "CheckResult",
    "DraftFiles",
    "Evaluation",
    "Event",
    "Failure",
    "Result",
    "Session",
    "SetupError",
    "ToolResult",
    "Toolbox",
    "Usage",
    "__version__",
    "run",
]
