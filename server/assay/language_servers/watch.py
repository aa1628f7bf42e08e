"""Working out in the background which errors a task's edits have caused.

A server can take many seconds over the large files that use what was edited. Those are checked in
a second pass, which gives way to any other work, so that a typo is still reported at once.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from assay.language_servers.answers import Problem, caused
from assay.language_servers.known import Server
from assay.language_servers.session import Session
from assay.workspace.view import View

Errors = dict[str, list[Problem]]
_KEPT_DRAFTS = 4
_SLOW_SECONDS = 0.5
_LARGE_CHARS = 200_000
"""A second pass over this much text is expected to be slow, if the first pass was."""
_PAUSE_SECONDS = 1
"""A slow second pass waits this long for more edits, since a server cannot be interrupted."""


class Affected(NamedTuple):
    """The files in which an edit may have caused errors, by the pass that checks them."""

    first: list[str]
    second: list[str]
    second_chars: int


class Edit(NamedTuple):
    before: View
    after: View
    hidden: frozenset[str]
    files: "asyncio.Task[Affected]"
    moves: dict[str, str]
    """The path that each moved file had before."""


class Watch:
    """One task's edits, as one server sees them. Edits that outrun it are judged as one."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.unreported: list[Edit] = []
        self.job: asyncio.Task[None] | None = None
        self.first_pass_done = asyncio.Event()
        self._found: Errors | None = None
        """What the unreported edits caused, as far as that is known."""
        self._is_complete = False
        self._told: Errors = {}
        self._told_edits = 0
        """Of how many unreported edits the first pass has been taken, as `_told`."""
        self._original: Errors = {}
        """Each file's errors before the task touched it. A syntax error can hide them a while."""
        self._broken: set[str] = set()
        """The files that had errors of the task's making when they were last checked."""
        self._has_told = False
        self.is_slow = False
        """The next second pass is expected to take too long to be worth waiting for."""
        self._edited = asyncio.Event()
        self._answers: dict[tuple[str, frozenset[str]], Errors] = {}
        """The server's answers on the latest few drafts, by fingerprint and hidden files."""

    def add(self, edit: Edit) -> None:
        self.unreported.append(edit)
        self._found, self._is_complete = None, False
        self.first_pass_done.clear()
        self._edited.set()

    def take(self) -> Errors | None:
        """The errors not taken before. Empty if all earlier ones are gone, and None if no news."""
        found, self._found = self._found, None
        if found is None:
            return None
        news = {path: caused(found[path], self._told.get(path, ())) for path in found}
        if self._is_complete:
            self.forget()
        else:
            self._told |= {path: self._told.get(path, []) + news[path] for path in news}
            self._told_edits = len(self.unreported)
        if any(news.values()):
            self._has_told = True
            return {path: errors for path, errors in news.items() if errors}
        if self._has_told and self._is_complete and not self._broken:
            self._has_told = False
            return {}
        return None

    def forget(self) -> None:
        self.unreported, self._told, self._told_edits = [], {}, 0

    async def catch_up(self) -> None:
        """Raises ServerError."""
        while not self._is_complete:
            if self.is_slow and self.first_pass_done.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._edited.wait(), _PAUSE_SECONDS)
            self._edited.clear()
            edits = list(self.unreported)
            await (self._second_pass if self.first_pass_done.is_set() else self._first_pass)(edits)

    async def _first_pass(self, edits: list[Edit]) -> None:
        new = edits[self._told_edits :]
        files = [await edit.files for edit in new]
        async with self.session.turn():
            began = time.monotonic()
            found = await self._caused_by(new, [path for each in files for path in each.first])
        if sum(each.second_chars for each in files) > _LARGE_CHARS:
            self.is_slow |= time.monotonic() - began > _SLOW_SECONDS
        if len(edits) == len(self.unreported):
            self._found = found
            self._is_complete = len(new) == len(edits) and not any(each.second for each in files)
            self.first_pass_done.set()

    async def _second_pass(self, edits: list[Edit]) -> None:
        def must_stop() -> bool:
            return self.session.is_wanted or len(edits) != len(self.unreported)

        files = [await edit.files for edit in edits]
        paths = [path for each in files for path in (*each.first, *each.second)]
        async with self.session.turn(gives_way=True):
            began = time.monotonic()
            found = await self._caused_by(edits, paths, must_stop)
            if not must_stop():
                self._found, self._is_complete = found, True
                self.is_slow = time.monotonic() - began > _SLOW_SECONDS

    async def _caused_by(
        self, edits: list[Edit], paths: Sequence[str], must_stop: Callable[[], bool] = bool
    ) -> Errors:
        """Once `must_stop` is true, the result is of no use."""
        paths, hidden = list(dict.fromkeys(paths)), edits[-1].hidden
        moves = {new: old for edit in edits for new, old in edit.moves.items()}
        states = []
        for view in (edits[0].before, edits[-1].after):
            states.append(await self._errors(view, hidden, paths, must_stop))
            if must_stop():
                return {}
        (before, after), found = states, {}
        for path, errors in after.items():
            old = before.get(moves.get(path, path), [])
            if new := caused(errors, old, self._original.setdefault(path, old)):
                found[path] = new
            is_broken = caused(errors, self._original[path])
            (self._broken.add if is_broken else self._broken.discard)(path)
        return found

    async def _errors(
        self, view: View, hidden: frozenset[str], paths: list[str], must_stop: Callable[[], bool]
    ) -> Errors:
        """Answers are cached, because the draft after one edit is the draft before the next."""
        key = (await asyncio.to_thread(view.snapshot)).fingerprint, hidden
        known = self._answers.pop(key, {})
        self._answers = dict([*self._answers.items(), (key, known)][-_KEPT_DRAFTS:])
        if not known.keys() >= set(paths):
            documents = await self.session.show(view, hidden, paths)
            known |= await documents.errors(paths, must_stop)
        return {path: known[path] for path in paths if path in known}


@dataclass
class ServersInUse:
    """What one task knows of the servers."""

    found: list[Server] | None = None
    """None until they have been looked for."""
    failed: set[str] = field(default_factory=set)
    """The names of those that the task goes on without."""
    watches: dict[str, Watch] = field(default_factory=dict)
