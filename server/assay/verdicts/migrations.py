"""Keeping a migration that the user has not accepted away from their own database.

A check with `network` and nothing made for each run uses whatever database the project is set up
for. On a draft that adds a migration it therefore runs offline. That is a true result if it tries
to reach no server, and no result otherwise.
"""

import os
import re

from assay.config.settings import Check, format_command
from assay.core.ids import TestId
from assay.core.text import listed
from assay.ecosystems.base.results import Failure
from assay.sandbox.result import Execution
from assay.sandbox.steps import RUN_NAME
from assay.vcs.tree import stored_versions
from assay.verdicts.runs import Run
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot

_MIGRATION = re.compile(
    r"(?i)(?:^|/)(?:[\w-]*migrations?|db/(?:migrate|changelog)|alembic|evolutions|drizzle)/"
    r".*(?<!__init__)\.(?:sql|py|rb|[cm]?[jt]s|go|rs|php|java|kt|exs|cs|xml|ya?ml)$"
)
_DECLARES_ONE = re.compile(
    rb"(?m)^down_revision\b|\bMigrationInterface\b|^-- *(?:\+goose|migrate:)"
)
_HAS_TEST_DATABASE = re.compile(rb"(?m)^from django\.db import|ActiveRecord::Migration")
"""These frameworks run their tests on a database that is there for nothing else."""


def unsafe_migrations(check: Check, snapshot: Snapshot) -> list[str]:
    """The draft's new migrations, if `check` could apply them to a lasting database. It blocks."""
    texts = [format_command(check.run), *check.env.values()]
    if not check.network or check.setup or any(RUN_NAME in text for text in texts):
        return []
    found = [
        path
        for path, content in snapshot.changes.items()
        if content and not os.path.lexists(snapshot.root / path)
        if _MIGRATION.search(path) or _DECLARES_ONE.search(content.data)
        if not _HAS_TEST_DATABASE.search(content.data)
    ]
    # A baseline brings back one that the user has deleted or renamed.
    stored = stored_versions(snapshot.root, found) if found else {}
    return [path for path in found if not any(stored.get(path, ()))]


def needed_network(execution: Execution, run: Run) -> bool:
    """Whether an offline run tried to reach a server. It may have passed by skipping that part."""
    refused = execution.observed.ending.refused if execution.observed else {}
    denial = run.result.denial
    return "local" in refused or "remote" in refused or bool(denial and denial.setting == "network")


def held_back(check: Check, migrations: list[str]) -> Run:
    doubt = (
        f"{check.name} was kept from the network, since it could apply {listed(migrations)} to "
        "your own database before you accept it. Give the check a `setup` that makes a database "
        'for each run, or `setup = "true"` if its tests already do.'
    )
    failures = (Failure(TestId(check.name), doubt),)
    result = CheckResult(check.name, CheckStatus.FAILED, failures=failures, summary="held back")
    return Run(result, opaque=True, doubt=doubt)
