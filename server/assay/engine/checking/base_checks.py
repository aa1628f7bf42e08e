"""Choosing the checks for a change that may itself have edited the project's settings."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from assay.config.load import LoadedSettings
from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.core.text import listed
from assay.engine.project import Project
from assay.store.trust import Trust
from assay.vcs import tree
from assay.verdicts.tree_settings import may_define_checks, missing_from, settings_of
from assay.workspace.git import GitError
from assay.workspace.two_trees import TwoTrees

_DEFAULT_BRANCHES = ("origin/main", "origin/master", "main", "master")


async def with_base_checks(
    project: Project, view: TwoTrees, loaded: LoadedSettings, flags: Mapping[str, Any]
) -> LoadedSettings:
    """`loaded`, with the trusted checks of the base that the change drops or alters.

    One that is not trusted never runs, and the judge then doubts the change for dropping it.
    """
    if not any(map(may_define_checks, view.differences)):
        return loaded
    root, own = project.root, loaded.settings.checks
    try:
        base = await asyncio.to_thread(
            settings_of, root, view.base, project.editor_settings(), flags
        )
    except SetupError:
        # The change may be the repair of those settings.
        return loaded
    dropped = missing_from(own, base.settings.checks)
    with suppress(SetupError):
        await project.require_trust(dropped)
    untrusted, warnings = Trust(root).untrusted(dropped), loaded.warnings
    if untrusted:
        warnings += (
            f"These checks of the base are not trusted, so they did not run: "
            f"{listed(check.name for check in untrusted)}. "
            "Run `assay trust` with the base checked out.",
        )
    taken = {check.name for check in own}
    restored = tuple(
        replace(check, name=f"{check.name} (base)") if check.name in taken else check
        for check in dropped
        if check not in untrusted
    )
    if restored:
        warnings += (
            f"The change is also judged by the base's {listed(check.name for check in restored)}, "
            "unless changes to tests are allowed.",
        )
    settings = replace(loaded.settings, checks=(*restored, *own))
    return loaded._replace(settings=settings, warnings=warnings)


def checks_where_branched(project: Project, own: Sequence[Check]) -> tuple[Check, ...]:
    """The checks that this branch has dropped or altered since it left the default one. It blocks.

    They judge the branch, so `assay trust` offers them with its `own`.
    """
    root = project.root
    names = (f"origin/{os.environ.get('GITHUB_BASE_REF') or 'HEAD'}", *_DEFAULT_BRANCHES)
    for name in names:
        # A partial clone may lack the files of the default branch.
        with suppress(SetupError, GitError):
            if (start := tree.base_commit(root, name)) == tree.base_commit(root):
                break
            base = settings_of(root, tree.committed(root, start)[0], project.editor_settings())
            return missing_from(own, base.settings.checks)
    return ()
