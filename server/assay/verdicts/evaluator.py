"""A check written as a plain function."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Evaluation:
    """What an evaluator thinks of a draft. Only `passed` decides; the model is shown the rest."""

    passed: bool
    score: float | None = None
    feedback: str = ""


@dataclass(frozen=True)
class DraftFiles:
    """The draft, as an evaluator sees it. Paths are relative to `root`, with forward slashes."""

    root: Path
    """The workspace. The files there do not hold the draft, so use `read`."""
    paths: tuple[str, ...]
    """Every file in the draft that is not ignored, sorted."""
    changed: tuple[str, ...]
    """The files that the task created, edited, moved or deleted, sorted."""
    _read: Callable[[str], str] = field(repr=False)

    def read(self, path: str | Path) -> str:
        """A file's text in the draft. Raises FileNotFoundError if there is no such text file."""
        return self._read(str(path))


Answer = Evaluation | bool | tuple[bool, float | None, str] | Mapping[str, object]
Evaluator = Callable[[DraftFiles], Answer | Awaitable[Answer]]
"""A sync or async function. An exception, or an answer of any other shape, is never a pass."""


def as_evaluation(answer: object) -> Evaluation:
    """Raises TypeError for anything but an `Answer`: a value that is merely truthy is no pass."""
    parts = answer
    if isinstance(answer, bool):
        parts = (answer, None, "")
    elif isinstance(answer, Evaluation):
        parts = (answer.passed, answer.score, answer.feedback)
    elif isinstance(answer, Mapping):
        parts = (answer.get("passed"), answer.get("score"), answer.get("feedback"))
    match parts:
        case tuple((bool(passed), None | int() | float() as score, None | str() as feedback)):
            return Evaluation(passed, None if score is None else float(score), feedback or "")
    raise TypeError(
        f"it returned {repr(answer)[:200]}. Return a bool, an Evaluation, or passed (a bool), "
        "score (a number or None) and feedback (a string) as a tuple or a dict."
    )
