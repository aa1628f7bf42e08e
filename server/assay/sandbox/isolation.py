"""Running commands on a workspace's drafts, by the best method that works there."""

import asyncio
import os
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from assay.chores import Chores
from assay.config.settings import IsolationPolicy, spell
from assay.errors import SetupError
from assay.sandbox import installs, probe, protection
from assay.sandbox.command import Command, Execution, Launch, Stage
from assay.sandbox.environment import environment
from assay.sandbox.missing import require_found, require_well_formed, working_folder
from assay.sandbox.mounts import reachable_sockets
from assay.sandbox.output import Output
from assay.sandbox.overlay import Overlay, OverlayError, stage, unwrapped
from assay.sandbox.process import Ending, run_process, to_the_end
from assay.sandbox.written_files import artifacts, reports
from assay.workspace.snapshot import Snapshot

_CHOSEN = "`isolation` is set to `{}`. Set it to `auto` to get the overlay where it works."
_BUBBLEWRAP = "bubblewrap"


class Isolation:
    """One workspace's isolation. Runs may overlap, in one process or several."""

    def __init__(self, root: Path, policy: IsolationPolicy) -> None:
        self._root = root
        self._policy = policy
        self._probing = asyncio.Lock()
        chosen = policy not in ("auto", "overlay")
        self._probed: Overlay | str | None = _CHOSEN.format(policy) if chosen else None
        self._protection = protection.NONE if chosen and policy != "mirror" else None
        self._runs = Chores()

    async def method(self) -> str:
        return "overlay" if await self._overlay() else "mirror"

    async def require(self) -> None:
        """Raises SetupError if the settings insist on an overlay that does not work."""
        if self._policy == "overlay":
            await self._overlay()

    async def protection(self) -> str:
        """What keeps a command from writing to the real workspace."""
        if await self._overlay():
            return _BUBBLEWRAP
        self._protection = self._protection or await asyncio.to_thread(protection.available)
        return self._protection

    async def explain(self) -> str:
        """Why this method is used, and what to do to get the overlay. It raises no SetupError."""
        found = await self._probe()
        if isinstance(found, Overlay):
            return "Commands see the draft at the workspace's own path, through bubblewrap."
        if self._policy == "overlay":
            return (
                f"`isolation` is set to `overlay`, but {found} "
                "Or set ASSAY_ISOLATION=auto to run commands in a copy."
            )
        name = await self.protection()
        effect = "so nothing stops" if name == protection.NONE else "which denies"
        return (
            f"Commands run in a copy of the workspace, because {found} "
            f"Protection: {name}, {effect} a write to the real workspace by its absolute path."
        )

    async def confines(self) -> bool:
        """Whether a command without `network` can reach neither the network nor a service of the
        user's, and can change none of their files. It can still read them.

        Services come and go, so ask before each command.
        """
        found = await self._probe()
        if not isinstance(found, Overlay):
            return False
        root, layered = self._root.resolve(), found.layered
        return not await asyncio.to_thread(reachable_sockets, root, layered=layered)

    async def run(self, snapshot: Snapshot, command: Command) -> Execution:
        """Cancelling this ends every descendant of the command."""
        return await self._runs.start(self._run(snapshot, command))

    async def close(self) -> None:
        """Cancel the runs in flight, and wait until they have left nothing behind."""
        await to_the_end(self._runs.stop())

    async def _run(self, snapshot: Snapshot, command: Command) -> Execution:
        try:
            return await _execute(await self._overlay(), await self.protection(), snapshot, command)
        except OverlayError:
            self._probed = None
            raise

    async def _overlay(self) -> Overlay | None:
        found = await self._probe()
        if isinstance(found, Overlay):
            return found
        if self._policy == "overlay":
            raise SetupError(await self.explain())
        return None

    async def _probe(self) -> Overlay | str:
        async with self._probing:
            if self._probed is None:
                self._probed = await _working_overlay(self._root)
            return self._probed


async def _working_overlay(root: Path) -> Overlay | str:
    """A way to mount the overlay, or else the reason that there is none, with the remedy."""
    if obstacle := await asyncio.to_thread(probe.obstacle, root):
        return obstacle
    cause = "there is no temporary folder outside the workspace"
    for overlay in await asyncio.to_thread(probe.candidates, root):
        try:
            done = await _execute(overlay, _BUBBLEWRAP, *probe.trial(root))
        except OverlayError as error:
            cause = error.cause
        except SetupError as error:
            cause = str(error)
        else:
            if done.exit_code == 0 and done.collected:
                return overlay
            cause = done.output.strip().partition("\n")[0] or "the overlay did not show the draft"
    return probe.remedy(cause)


async def _execute(
    overlay: Overlay | None, protected_by: str, snapshot: Snapshot, command: Command
) -> Execution:
    require_well_formed(command)
    snapshot, command, launch = await asyncio.to_thread(_resolve, snapshot, command)
    held, abandoned = ExitStack(), threading.Event()

    def prepare() -> Stage:
        if overlay:
            return stage(overlay, snapshot, command, launch, held)
        from assay.sandbox import mirror

        return mirror.stage(protected_by, snapshot, command, launch, held, abandoned)

    def conclude(staged: Stage, ending: Ending) -> Execution:
        ending = unwrapped(overlay, command, ending) if overlay else ending
        require_found(launch, ending)
        refusal = f"{spell(command.run)}: {os.strerror(ending.errno)}\n" if ending.errno else ""
        return Execution(
            exit_code=ending.exit_code,
            output=ending.output + refusal,
            seconds=ending.seconds,
            method="overlay" if overlay else "mirror",
            folder=staged.folder,
            collected=reports(staged.written(command.reports)),
            artifacts=artifacts(staged.written(command.artifacts)),
            changed=staged.changed() if command.capture_changes else {},
            doubt=staged.doubt or installs.doubt(snapshot, launch),
            protection=protected_by,
        )

    preparing = asyncio.get_running_loop().run_in_executor(None, prepare)
    try:
        staged = await asyncio.shield(preparing)
        output = Output(command.on_line, staged.to_workspace)
        ending = await run_process(staged.launch, command.timeout, output)
        return await to_the_end(asyncio.to_thread(conclude, staged, ending))
    finally:
        abandoned.set()
        await to_the_end(_release(held, preparing))


def _resolve(snapshot: Snapshot, command: Command) -> tuple[Snapshot, Command, Launch]:
    snapshot = replace(snapshot, root=snapshot.root.resolve())
    cwd = working_folder(snapshot, command)
    command = replace(command, cwd=cwd.relative_to(snapshot.root).as_posix())
    return snapshot, command, Launch(command.run, cwd, environment(snapshot.root, cwd, command))


async def _release(held: ExitStack, preparing: asyncio.Future[Stage]) -> None:
    await asyncio.gather(preparing, return_exceptions=True)
    await asyncio.to_thread(held.close)
