"""Making a task and its worker: a new one from a request, or a stored one from its journal."""

import asyncio
import os
import secrets
from collections.abc import Container

from assay.core.errors import AssayError
from assay.engine.journal.format_v1 import task_from
from assay.engine.journal.saving import JournalWriter
from assay.engine.journal.task_store import TaskStore
from assay.engine.project import Project
from assay.engine.running.request import TaskRequest
from assay.engine.running.worker import Worker
from assay.models.images import require_few_enough
from assay.store.journal import Journal
from assay.store.moves import find_task
from assay.task.parts import Setup
from assay.task.task import Task
from assay.workspace.live_draft import LiveDraft


def new_worker(
    project: Project,
    request: TaskRequest,
    ids_in_use: Container[str],
    *,
    has_model: bool,
    in_editor: bool,
) -> Worker:
    if not request.description.objective.strip():
        raise AssayError("The task is empty. Say what you want done.")
    require_few_enough(request.description.images)
    while True:
        tag = secrets.token_hex(3)
        journal = Journal(project.root, f"t-{tag}")
        if f"t-{tag}" not in ids_in_use and not os.path.lexists(journal.file):
            break
    live = LiveDraft(project.workspace, tag)
    task = Task(f"t-{tag}", live, request.description, setup=Setup(has_model=has_model))
    task.warnings, project.warnings = project.warnings, ()
    store = TaskStore(task, JournalWriter(journal))
    return Worker(project, task, request, store, in_editor=in_editor)


async def stored_worker(project: Project, task_id: str, *, in_editor: bool) -> Worker:
    journal = Journal(project.root, task_id)
    await asyncio.to_thread(find_task, project.root, task_id)
    stored = await asyncio.to_thread(journal.read)
    secret = await project.known_secrets((await project.settings()).settings)
    task = await asyncio.to_thread(task_from, task_id, project.workspace, stored, secret.unseal)
    project.workspace.snapshots.name_by_content([*task.draft.texts, *task.live.undo.texts])
    store = TaskStore(task, JournalWriter(journal, task), secret)
    return Worker(project, task, TaskRequest(task.description), store, in_editor=in_editor)
