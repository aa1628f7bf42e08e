"""One proposed change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from assay.draft.lines import Lines


class Kind(StrEnum):
    EDIT = "edit"
    CREATE = "create"
    DELETE = "delete"
    MOVE = "move"
    MODE = "mode"


class Status(StrEnum):
    PENDING = "pending"
    APPLYING = "applying"
    """Sent to the editor and not yet seen in live. It is still part of the draft."""
    STALE = "stale"
    """The user changed its lines. It is no longer part of the draft."""


@dataclass(frozen=True)
class Hunk:
    """`old`, which begins at line `start` (from 0) of the live file, becomes `new`.

    A file that is created has no `old`, one that is deleted no `new`, and one that moves `to`
    another path has neither: edits to a moved file stay hunks of its live path. Nor has a
    change of mode.
    """

    id: str
    path: str
    kind: Kind = Kind.EDIT
    start: int = 0
    old: Lines = ()
    new: Lines = ()
    to: str | None = None
    status: Status = Status.PENDING
    executable: bool | None = None
    """The executable bit that a mode change or a creation sets. None leaves it at its default."""

    @property
    def end(self) -> int:
        return self.start + len(self.old)

    @property
    def title(self) -> str:
        mode = "executable" if self.executable else "not executable"
        new = f"new, {mode}" if self.executable else "new"
        return {
            Kind.EDIT: f"{self.path}:{self.start + 1} (+{len(self.new)} -{len(self.old)})",
            Kind.CREATE: f"{self.path} ({new}, +{len(self.new)})",
            Kind.DELETE: f"{self.path} (deleted, -{len(self.old)})",
            Kind.MOVE: f"{self.path} (moved to {self.to})",
            Kind.MODE: f"{self.path} (made {mode})",
        }[self.kind]

    @property
    def growth(self) -> int:
        return len(self.new) - len(self.old)


def applied(live: Lines | None, hunks: Iterable[Hunk]) -> Lines | None:
    """A file's text with its `hunks`, which are in order. None stands for no file."""
    result: list[str] = []
    done = 0
    for hunk in hunks:
        if hunk.kind is Kind.CREATE:
            return hunk.new
        if hunk.kind is Kind.DELETE:
            return None
        if hunk.kind is Kind.EDIT and live is not None:
            result += live[done : hunk.start] + hunk.new
            done = hunk.end
    return None if live is None else (*result, *live[done:])


def placed(hunks: Sequence[Hunk]) -> Iterator[tuple[Hunk, int]]:
    """Each of a draft's hunks, with its first line once they are all applied."""
    shifts: dict[str, int] = {}
    for hunk in hunks:
        shift = shifts.get(hunk.path, 0)
        yield hunk, 1 if hunk.to else hunk.start + shift + 1
        shifts[hunk.path] = shift + hunk.growth
