"""Running commands on a workspace's drafts, by the best method that works there."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path

from assay.config.settings import IsolationPolicy
from assay.core.errors import SetupError
from assay.sandbox import advice, probe
from assay.sandbox.command import Command
from assay.sandbox.execution import Method, execute
from assay.sandbox.mirror import cache as mirror_cache
from assay.sandbox.mirror.mirror import Mirror
from assay.sandbox.mirror.protection import UNPROTECTED
from assay.sandbox.overlay import Overlay, leaves_sockets_in_reach
from assay.sandbox.policy.policy import Enforcement, Gap, Policy, Sharing
from assay.sandbox.process import ConfinementError, to_the_end
from assay.sandbox.result import Execution
from assay.sandbox.turns import turn
from assay.system.background import BackgroundTasks
from assay.system.programs import find_program
from assay.workspace.snapshot import Snapshot

_CHOSEN = "`isolation` is set to `{}`. Set it to `auto` to get the overlay where it works."
_BUBBLEWRAP = Enforcement("bubblewrap", namespaces=True, layered=True, seccomp=True)


class Isolation:
    """One workspace's isolation. Runs overlap where that is safe, in one process or several."""

    def __init__(
        self, root: Path, choice: IsolationPolicy, on_progress: Callable[[str], object] = str
    ) -> None:
        """`on_progress` is told, on the event loop, of preparations that take long."""
        self._root, self._choice, self._on_progress = root, choice, on_progress
        self._probing = asyncio.Lock()
        self._found: Method | None = None
        self._no_overlay = _CHOSEN.format(choice)
        """The reason, with the remedy."""
        self._runs = BackgroundTasks()

    async def method(self) -> str:
        return (await self._method()).name

    async def require(self) -> None:
        """Raises SetupError if the settings insist on an overlay that does not work."""
        if self._choice == "overlay":
            await self._method()

    async def enforcement(self) -> Enforcement:
        return (await self._method()).enforcement

    async def sharing(self, policy: Policy) -> Sharing:
        method = await self._method()
        sharing = method.enforcement.sharing(policy)
        if sharing is Sharing.NOTHING and isinstance(method, Mirror):
            return Sharing.SCRATCH if mirror_cache.is_large(self._root.resolve()) else sharing
        return sharing

    async def explain(self) -> str:
        """Why this method is used, and what to do to get the overlay. It raises no SetupError."""
        found = await self._probe()
        if isinstance(found, Overlay):
            return "Commands see the draft at the workspace's own path, through bubblewrap."
        if self._choice == "overlay":
            return (
                f"`isolation` is set to `overlay`, but {self._no_overlay} "
                "Or set ASSAY_ISOLATION=auto to run commands in a copy."
            )
        return (
            f"Commands run in a copy of the workspace, because {self._no_overlay} "
            f"Protection: {found.enforcement.protection}."
        )

    async def confines(self) -> bool:
        """Whether a command with the default policy can leave no trace outside its draft."""
        found = await self._probe()
        return isinstance(found, Overlay) and not found.enforcement.gaps

    async def run(self, snapshot: Snapshot, command: Command) -> Execution:
        """Cancelling this ends every descendant of the command."""
        return await self._runs.start(self._run(snapshot, command))

    async def close(self) -> None:
        """Cancel the runs in flight, and wait until they have left nothing behind."""
        await to_the_end(self._runs.stop())

    async def _run(self, snapshot: Snapshot, command: Command) -> Execution:
        method = await self._method()
        alone = method.enforcement.sharing(command.policy) is not Sharing.NOTHING
        try:
            async with turn() if alone and not command.dialogue else nullcontext():
                return await execute(method, snapshot, command, self._on_progress)
        except ConfinementError:
            self._found = None
            raise

    async def _method(self) -> Method:
        found = await self._probe()
        if self._choice == "overlay" and not isinstance(found, Overlay):
            raise SetupError(await self.explain())
        return found

    async def _probe(self) -> Method:
        async with self._probing:
            if self._found is None and self._choice in ("auto", "overlay"):
                overlay = await _working_overlay(self._root)
                if isinstance(overlay, Overlay):
                    self._found = overlay
                else:
                    self._no_overlay = overlay
            if self._found is None:
                unprotected = self._choice == "unprotected"
                self._found = Mirror(UNPROTECTED if unprotected else await probe.for_mirror())
            return self._found


async def _working_overlay(root: Path) -> Overlay | str:
    """A way to mount the overlay, or else the reason that there is none, with the remedy."""
    if obstacle := await asyncio.to_thread(probe.obstacle, root):
        return obstacle
    cause, enforcement = "there is no temporary folder outside the workspace", _BUBBLEWRAP
    places = await asyncio.to_thread(probe.layer_places, root)
    # The first way nearly always works, so nothing else is asked before it is tried.
    ways = [*product([True], places[:1]), *product((True, False), places)]
    for number, (layered, place) in enumerate(ways):
        if number == 1 and not await probe.seccomp_works():
            enforcement = replace(enforcement, seccomp=False)
        overlay = Overlay(
            find_program("bwrap") or "bwrap", place, replace(enforcement, layered=layered)
        )
        try:
            done = await execute(overlay, *probe.trial(root))
        except SetupError as error:
            cause = error.cause if isinstance(error, ConfinementError) else str(error)
            continue
        if done.exit_code == 0 and done.collected:
            if not enforcement.seccomp and await asyncio.to_thread(
                leaves_sockets_in_reach, overlay, root
            ):
                return replace(
                    overlay, enforcement=replace(overlay.enforcement, gaps=frozenset({Gap.NETWORK}))
                )
            return overlay
        cause = done.output.strip().partition("\n")[0] or "the overlay did not show the draft"
    return advice.on_failure(cause)
