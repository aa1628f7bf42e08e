"""Whether a change relaxes the settings of its base. It blocks.

A task's checks are fixed before its first edit. Anyone else's change may have edited them.
"""

from assay.core.errors import SetupError
from assay.verdicts.requirements import Requirements
from assay.verdicts.tree_settings import may_define_checks, missing_from, settings_of
from assay.workspace.two_trees import TwoTrees
from assay.workspace.view import View


def lowered(view: View, requirements: Requirements) -> str | None:
    if not isinstance(view, TwoTrees) or not any(map(may_define_checks, view.differences)):
        return None
    try:
        before, after = settings_of(view.root, view.base), settings_of(view.root, view.head)
    except SetupError:
        return None
    old, new = before.settings, after.settings
    # Nobody chose a detected check, so it may be replaced once it has judged this change.
    kept = new.checks if before.checks_configured else (*new.checks, *requirements.checks)
    if requirements.from_settings and (lost := missing_from(kept, old.checks)):
        return f"The change drops or alters the check {lost[0].name}."
    if old.require_tests > new.require_tests or set(old.test_files) - set(new.test_files):
        return "The change relaxes `require_tests` or `test_files`, and was judged without them."
    return None
