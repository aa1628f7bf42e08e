"""Checking a task's settings, API key, trust and programs before it starts."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from functools import partial

from assay.agent.external import known
from assay.agent.workbench import Workbench
from assay.config.secrets import secrets_of_checks
from assay.config.settings import Settings
from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.engine.project import Project
from assay.engine.running.model_choice import require_price, with_chosen_model
from assay.engine.running.new_checks import adopt_checks
from assay.engine.running.request import TaskRequest
from assay.models.connect import check_credentials
from assay.redaction.redactor import MARK
from assay.store.trust import Trust
from assay.task.budget import LIMITS, Budget
from assay.task.task import Task
from assay.verdicts.requirements import Requirements
from assay.verdicts.verifier import Verifier


async def prepare(
    project: Project,
    task: Task,
    request: TaskRequest,
    save: Callable[[], Awaitable[None]],
    *,
    for_model: bool,
    verifier: Verifier | None,
) -> Workbench:
    """Raises SetupError. A task's checks are fixed the first time, and kept ever after.

    Only what the sandbox allows them follows the settings, so that a denial can be remedied.
    """
    loaded = await project.settings(
        request.settings, needs_checks=not request.requirements.has_checks
    )
    # A task keeps its agent unless the settings name another, or none.
    agent = task.work.agent if loaded.settings.agent is None else loaded.settings.agent
    settings = replace(
        with_chosen_model(task, loaded.settings), agent=None if request.model else agent
    )
    for warning in loaded.warnings:
        task.warn(warning)
    if (requirements := task.setup.requirements) is None:
        requirements = (
            Requirements() if task.description.ask else request.requirements.completed_by(settings)
        )
        task.setup.needs_trust = not request.requirements.has_checks
        task.limits.allowance = task.limits.left = Budget.of(settings)
        verifier = None
    else:
        _change_limits(task, settings, request.settings)
        requirements = (
            requirements.with_policies_of(settings.checks)
            if task.setup.needs_trust
            else requirements
        )
        verifier = verifier if requirements == task.setup.requirements else None
    secrets = project.secrets(settings)
    secrets.add(secrets_of_checks(requirements.checks))
    _require_variables(requirements)
    if for_model:
        await require_model(project, task, request, settings)
    is_unused = "install" in request.settings or request.description.ask
    install = () if is_unused else settings.install_to_trust
    if task.setup.needs_trust:
        await project.require_trust((*requirements.checks, *install), task.id)
    elif Trust(project.root).untrusted(install):
        task.warn("The `install` command is not trusted, so it is not used. Run `assay trust`.")
        settings = replace(settings, install="")
    isolation = project.isolation(settings)
    verifier = verifier or project.verifier(requirements, settings)
    await verifier.preflight()
    if not for_model:
        await isolation.require()
    task.setup.requirements = requirements
    ask = partial(project.questions.ask, project.root, task.id)
    if not task.setup.has_model:
        # Whoever drives the tools from outside answers to the user for each step.
        settings = replace(settings, approval="hunks")
    askable = project.questions.askable
    adopt = partial(adopt_checks, project)
    return Workbench(
        task,
        settings,
        secrets,
        isolation,
        verifier,
        ask,
        askable,
        save,
        project.sessions,
        adopt_checks=adopt,
    )


def _require_variables(requirements: Requirements) -> None:
    """The journal keeps no secret, so a resumed task's check may have lost one from its `env`."""
    for check in requirements.checks:
        for name in (name for name, value in check.env.items() if MARK in value):
            raise SetupError(
                f"The check {check.name} had a secret in {name}, which Assay does not store. "
                f"Set {name} to the same value in the environment, then resume."
            )


def _change_limits(task: Task, settings: Settings, given: Collection[str]) -> None:
    """Apply the limits that were given on resuming. They count from now."""
    limits = {key.removeprefix("max_"): getattr(settings, key) for key in LIMITS if key in given}
    if (allowance := replace(task.limits.allowance, **limits)) != task.limits.allowance:
        task.limits.allowance, task.limits.left = allowance, replace(task.limits.left, **limits)


async def require_model(
    project: Project, task: Task, request: TaskRequest, settings: Settings
) -> None:
    if settings.agent:
        await asyncio.to_thread(known.find, settings.agent)
    elif request.model is None:
        try:
            check_credentials(settings)
        except SetupError as error:
            offers = (Remedy(RemedyKind.MODEL, offer) for offer in known.offers())
            raise SetupError(str(error), *error.remedies, *offers) from error
    await require_price(task, settings, request.model)
    if settings.approval != "hunks" and not project.questions.askable:
        raise SetupError(
            f"`approval` is {settings.approval!r}, and there is nobody to ask. Run this on a "
            'terminal or in an editor, or set `approval` to "hunks".'
        )
