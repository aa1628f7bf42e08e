"""Changing a check's settings to allow what the sandbox denied it, at the user's request."""

import asyncio
from dataclasses import replace

from assay.config.load import project_file
from assay.config.settings import Check
from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.draft.lines import split_lines, unified
from assay.engine.project import Project
from assay.sandbox.denials import Denial
from assay.verdicts.verdict import Verdict
from assay.workspace.content import load, read_bytes
from assay.workspace.disk import write_to_disk


async def allow(project: Project, verdict: Verdict | None, name: str, value: str | None) -> str:
    """Write down the remedy that `verdict` gives for a check, and trust it. Returns what was done.

    `value` is the path or size that the user was shown, in case the verdict has changed since.
    """
    denial = next((c.denial for c in verdict.checks if c.name == name), None) if verdict else None
    if not (denial and denial.setting and value in (None, denial.value)):
        raise AssayError(f"The sandbox no longer denies {name} that, so nothing was changed.")
    checks = (await project.settings()).settings.checks
    old = next((check for check in checks if check.name == name), None)
    if old is None:
        raise AssayError(f"The project's settings have no check {name}. {denial.line(name)}")
    # The user has allowed this one setting, not a command that has changed meanwhile.
    await project.require_trust([old])
    new, file = _granted(old, denial), project_file(project.root)
    buffer = project.workspace.buffer(file.name)

    def write() -> None:
        from assay.config.editing import with_check_changed

        data = read_bytes(file, file.name)
        lines = None if data is None else load(data)[0]
        if buffer is not None and unified(buffer) != unified(lines or ()):
            raise AssayError(f"{file.name} has unsaved changes. Save it, and try again.")
        text = with_check_changed(project.root, "".join(lines or ()), old, new, checks)
        write_to_disk(project.root, Draft().write(file.name, lines, split_lines(text)), {})

    await asyncio.to_thread(write)
    project.trust([new])
    return f"Set `{denial.setting}` for {name} in {file.name}."


def _granted(check: Check, denial: Denial) -> Check:
    match denial.setting:
        case "network":
            return replace(check, network=True)
        case "readable":
            return replace(check, readable=(*check.readable, denial.value))
        case "writable":
            return replace(check, writable=(*check.writable, denial.value))
        case "memory":
            return replace(check, memory=denial.value)
        case _:
            return replace(check, disk=denial.value)
