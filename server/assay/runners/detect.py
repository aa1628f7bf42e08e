"""Finding a project's checks when its settings name none. Nothing here runs a command."""

import re
from pathlib import Path

from assay.config.settings import Check
from assay.runners.adapters import RUNNERS
from assay.runners.reach import MAKEFILES, CheckCommands, make_rules
from assay.sandbox.files import file_text

_SUITES = {
    "pytest": r"\b(py\.?test|unittest|tox|nox)\b",
    "unittest": r"\b(py\.?test|unittest|tox|nox)\b",
    "django": r"\b(py\.?test|manage\.py|tox|nox)\b",
    "node": r"\b(npm|pnpm|yarn|bun|npx|node|jest|vitest|mocha)\b",
    "go": r"\b(go\W{1,3}test|gotest|gotestsum|ginkgo)\b",
}
"""By check: the words in a Makefile's recipe which show that it runs the same tests.
For any other check, that is its name."""


def detect(root: Path) -> tuple[Check, ...]:
    """The checks that the files at `root` call for."""
    found = tuple(check for runner in RUNNERS if (check := runner.detect(root)))
    makefiles = {name: file_text(root / name) for name in MAKEFILES}
    rules = make_rules(next(filter(None, makefiles.values()), ""))
    target = next((name for name in ("test", "tests", "check") if name in rules), None)
    make = Check("make", f"make {target}")
    reached = " ".join(
        " ".join(call.words) for call in CheckCommands(root, [make], makefiles.get).calls
    )
    suites = (_SUITES.get(check.name, rf"\b{check.name}\b") for check in found)
    if not target or any(re.search(words, reached, re.IGNORECASE) for words in suites):
        return found
    return (*found, make)
