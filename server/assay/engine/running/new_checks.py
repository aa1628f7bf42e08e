"""Giving a task that began with no checks those that its draft creates, once they are trusted."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from assay.agent.workbench import Workbench
from assay.config.secrets import secrets_of_checks
from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.core.text import listed, one_line, printable
from assay.ecosystems.commands import CheckCommands
from assay.engine.project import Project, describe_checks
from assay.store.trust import Trust
from assay.task.events import QuestionKind
from assay.verdicts.change import Change
from assay.verdicts.guards.changed_checks import Role
from assay.verdicts.requirements import Requirements
from assay.verdicts.tree_settings import may_define_checks, settings_of
from assay.verdicts.verdict import Agreement
from assay.workspace.view import View


async def checks_of(project: Project, view: View) -> tuple[Check, ...]:
    """The checks that the project would have with this draft."""
    editor = project.editor_settings()

    def find() -> tuple[Check, ...]:
        files = view.snapshot().changes
        return settings_of(project.root, files, editor, with_tests=True).settings.checks

    # Settings that the draft breaks offer nothing.
    with suppress(SetupError):
        return await asyncio.to_thread(find)
    return ()


async def adopt_checks(project: Project, bench: Workbench, may_ask: bool) -> str | None:
    """From now on, judge the task by its draft's checks. Returns why not, if it has untrusted ones.

    Like any others, they are then fixed.
    """
    task, old = bench.task, bench.task.setup.requirements
    if old is None or old.has_checks or not old.from_settings:
        return None
    view = await task.live.view()
    if not (checks := await checks_of(project, view)):
        return None
    bench.secrets.add(secrets_of_checks(checks))
    names = listed(f"`{line}`" for line in describe_checks(checks))
    untrusted = Trust(project.root).untrusted(checks)
    if untrusted and not (may_ask and await _is_trusted(project, bench, view, untrusted)):
        return (
            f"The draft adds a check, {names}, which is not trusted, so nothing ran. Allow it when "
            "the checks next run or with `assay trust`, and then resume the task."
        )
    new = replace(old, checks=checks)
    task.review.agreement = await asyncio.to_thread(
        _with_definitions, new, view, task.review.agreement
    )
    await bench.verifier.close()
    task.setup.requirements, bench.verifier = new, project.verifier(new, bench.settings)
    task.warn(bench.secrets.redact(f"The task began with no checks, and is judged by {names}."))
    return None


async def _is_trusted(
    project: Project, bench: Workbench, view: View, checks: tuple[Check, ...]
) -> bool:
    commands = await asyncio.to_thread(CheckCommands, project.root, checks, view.text)
    scripts = [f"`{one_line(step.line, 60)}`" for step in commands.steps[len(checks) :]]
    runs = printable(f" It runs {listed(scripts)}.") if scripts and len(checks) == 1 else ""
    title = f"The draft adds a check.{runs} Trust it, and judge the task by it?"
    answer = await bench.ask(QuestionKind.TRUST, title, "\n".join(describe_checks(checks)))
    if answer and answer.approve:
        project.trust(checks)
    return bool(answer and answer.approve)


def _with_definitions(requirements: Requirements, view: View, agreement: Agreement) -> Agreement:
    """To trust a new check is to agree to the files that define it, as they are now. It blocks.

    Tests that were there before stay guarded, and so does any further configuration of theirs.
    """
    change = Change(requirements, view, agreement)
    had_tests = any(map(change.guard.is_test, set(change.base.files) - change.paths))
    hunks = (hunk for hunk, role in change.facts.roles.items() if role is Role.CONFIGURATION)
    paths = [
        p for p in change.facts.paths_of(tuple(hunks)) if may_define_checks(p) or not had_tests
    ]
    return replace(change.agreed, files={**change.agreed.files, **change.digests(paths)})
