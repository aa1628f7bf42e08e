"""Working out in the background which errors a task's edits have caused."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from assay.language_servers.answers import Problem, caused
from assay.language_servers.known import Server
from assay.language_servers.session import Session
from assay.workspace.view import View

Errors = dict[str, list[Problem]]


class Edit(NamedTuple):
    before: View
    after: View
    hidden: frozenset[str]
    files: "asyncio.Task[list[str]]"
    """The files in which it may have caused errors."""
    moves: dict[str, str]
    """The path that each moved file had before."""


@dataclass
class Watch:
    """One task's edits, as one server sees them. Edits that outrun it are judged as one."""

    session: Session
    unreported: list[Edit] = field(default_factory=list)
    job: "asyncio.Task[None] | None" = None
    found: Errors | None = None
    """What the unreported edits caused, once that is known."""
    _first: Errors = field(default_factory=dict)
    """Each file's errors before the task touched it. A syntax error can hide them for a while."""

    def add(self, edit: Edit) -> None:
        self.unreported.append(edit)
        self.found = None

    def take(self) -> Errors:
        found, self.found = self.found, None
        if found is not None:
            self.unreported.clear()
        return found or {}

    async def catch_up(self) -> None:
        """Raises ServerError."""
        while self.found is None:
            edits = list(self.unreported)
            found = await self._caused_by(edits)
            self.found = found if len(edits) == len(self.unreported) else None

    async def _caused_by(self, edits: list[Edit]) -> Errors:
        paths = list(dict.fromkeys([path for edit in edits for path in await edit.files]))
        moves = {new: old for edit in edits for new, old in edit.moves.items()}
        hidden, session = edits[-1].hidden, self.session
        async with session.turn():
            before = await (await session.show(edits[0].before, hidden, paths)).errors(paths)
            after = await (await session.show(edits[-1].after, hidden, paths)).errors(paths)
        found = {}
        for path, errors in after.items():
            old = before.get(moves.get(path, path), [])
            if new := caused(errors, old, self._first.setdefault(path, old)):
                found[path] = new
        return found


@dataclass
class ServersInUse:
    """What one task knows of the servers."""

    found: list[Server] | None = None
    """None until they have been looked for."""
    failed: set[str] = field(default_factory=set)
    """The names of those that the task goes on without."""
    watches: dict[str, Watch] = field(default_factory=dict)
