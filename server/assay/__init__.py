"""Assay: a coding agent whose edits are tested before they touch your files.

The names in `__all__` are the public API, which `docs/api.md` describes. Every submodule is
internal, and may change in any release.
"""

from assay.version import __version__

# Importing `typing` for its constant would cost more than the rest of this module.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.api.running import run, verify
    from assay.api.session import Action, Event, Session
    from assay.api.toolbox import Toolbox
    from assay.core.errors import AssayError, SetupError
    from assay.engine.reports.moments import Moment
    from assay.engine.reports.opinion import SecondOpinion
    from assay.engine.reports.result import Attempt, HunkEvidence, Result, Survivor, Usage
    from assay.engine.reports.verdict import CheckResult, Denial, Failure
    from assay.engine.tool_session import ToolResult
    from assay.verdicts.evaluator import DraftFiles, Evaluation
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
    "engine.reports.result": ("Attempt", "HunkEvidence", "Result", "Survivor", "Usage"),
    "engine.reports.verdict": ("CheckResult", "Denial", "Failure"),
    "engine.reports.moments": ("Moment",),
    "engine.reports.opinion": ("SecondOpinion",),
    "api.running": ("run", "verify"),
    "api.session": ("Action", "Event", "Session"),
    "api.toolbox": ("Toolbox",),
    "engine.tool_session": ("ToolResult",),
    "verdicts.evaluator": ("DraftFiles", "Evaluation"),
    "core.errors": ("AssayError", "SetupError"),
}

__all__ = [
    "Action",
    "AssayError",
    "Attempt",
    "CheckResult",
    "Denial",
    "DraftFiles",
    "Evaluation",
    "Event",
    "Failure",
    "HunkEvidence",
    "Moment",
    "Result",
    "SecondOpinion",
    "Session",
    "SetupError",
    "Survivor",
    "ToolResult",
    "Toolbox",
    "Usage",
    "__version__",
    "run",
    "verify",
]
