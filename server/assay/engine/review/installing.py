"""Installing for the user what a task installed for its draft."""

import asyncio
import os

from assay.config.settings import format_command
from assay.core.errors import AssayError
from assay.core.text import listed
from assay.draft.lines import unified
from assay.ecosystems.packages.registry import is_lock_file, is_manifest
from assay.engine.running.worker import Worker
from assay.sandbox.command import Launch
from assay.sandbox.environment import environment
from assay.sandbox.output import Output
from assay.sandbox.process import run_process
from assay.task.events import EventKind
from assay.task.task import Task
from assay.workspace.live import load_saved

_SECONDS = 1800
_SHOWN_CHARS = 1500


class UnsavedError(AssayError):
    """The install would read a manifest from disk, and the editor has a newer one."""


def install_due(task: Task) -> str | None:
    """The command to offer, once the user has accepted all that it reads."""
    layer, live = task.live.installed, task.live
    if layer is None or not live.undo.hunks or any(map(_is_read, live.draft.texts)):
        return None
    return format_command(layer.command) if set(layer.manifests) <= live.undo.texts.keys() else None


async def install(worker: Worker) -> str:
    """Run the install command in the user's own folder, with no sandbox. Returns the command."""
    task, live, root = worker.task, worker.task.live, worker.project.root
    worker.require_ended()
    await live.view()
    if (layer := live.installed) is None:
        raise AssayError(f"Task {task.id} has no packages that your environment lacks.")
    if not (command := install_due(task)):
        what = listed(sorted({*layer.manifests, *filter(_is_read, live.draft.texts)}))
        raise AssayError(f"First accept the task's changes{what and ' to '}{what}.")
    for path in filter(_is_read, live.undo.texts):
        if (lines := live.workspace.buffer(path)) is not None:
            saved = await asyncio.to_thread(load_saved, root, path)
            if unified(lines) != unified(saved or ()):
                raise UnsavedError(f"Save {path} first, since `{command}` reads it from disk.")
    env = await asyncio.to_thread(environment, root, root)
    if "CI" not in os.environ:
        # With it, pnpm and yarn refuse to bring a lock file up to date.
        del env["CI"]
    async with worker.checking() as bench:
        task.doing(f"Running {command}")
        ending = await run_process(Launch(layer.command, root, env), _SECONDS, Output())
    if ending.exit_code != 0:
        task.emit(EventKind.CHANGED)
        output = bench.secrets.redact(ending.output).strip()[-_SHOWN_CHARS:]
        raise AssayError(f"`{command}` failed. Run it yourself in {root}.\n{output}")
    await live.set_installed(None)
    task.emit(EventKind.USER, f"Installed the dependencies with `{command}`.")
    await worker.store.save()
    return command


def _is_read(path: str) -> bool:
    return is_manifest(path) or is_lock_file(path)
