"""Whether a change relaxes the settings that it is judged by. It blocks.

A task's checks are fixed before its first edit. Those of anyone else's change are read from files
that the change may have edited.
"""

from dataclasses import replace

from assay.config.load import load_settings
from assay.config.settings import Check, Settings
from assay.core.errors import SetupError
from assay.ecosystems.detect import detect
from assay.system.temporary import temporary_folder
from assay.workspace.snapshot import Content
from assay.workspace.two_trees import TwoTrees, on_disk
from assay.workspace.view import View


def lowered(view: View, *, with_checks: bool) -> str | None:
    if not isinstance(view, TwoTrees):
        return None
    before = {path: old for path, old, _ in view.contents() if "/" not in path}
    if not before:
        return None
    now = {entry.name: on_disk(view.root, entry.name) for entry in view.root.iterdir()}
    try:
        (old, was_configured), (new, is_configured) = _settings(now | before), _settings(now)
    except SetupError:
        return None
    lost = []
    if with_checks and (was_configured or is_configured):
        lost = [
            c.name
            for c in old.checks
            if _defining_fields(c) not in map(_defining_fields, new.checks)
        ]
    elif with_checks:
        lost = [c.name for c in old.checks if c.name not in [each.name for each in new.checks]]
    if lost:
        return f"The change drops or alters the check {lost[0]}, so it was judged by other checks."
    if old.require_tests > new.require_tests or set(old.test_files) - set(new.test_files):
        return "The change relaxes `require_tests` or `test_files`, and was judged without them."
    return None


def _settings(files: dict[str, Content | None]) -> tuple[Settings, bool]:
    """Those of a project with these files at its top, and whether they name the checks."""
    with temporary_folder() as root:
        for path, content in files.items():
            if content is not None:
                (root / path).write_bytes(content.data)
        loaded = load_settings(root)
        checks = loaded.settings.checks if loaded.checks_configured else detect(root)
        return replace(loaded.settings, checks=checks), loaded.checks_configured


def _defining_fields(check: Check) -> object:
    return check.run, check.cwd, check.env, check.paths, check.junit
