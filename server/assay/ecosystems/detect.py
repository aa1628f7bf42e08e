"""Finding a project's checks when its settings name none. Nothing here runs a command."""

import re
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.commands import MAKEFILES, CheckCommands, make_rules
from assay.ecosystems.registry import RUNNERS
from assay.sandbox.files import file_text


def detect(root: Path) -> tuple[Check, ...]:
    """The checks that the files at `root` call for."""
    runners = [(runner, check) for runner in RUNNERS if (check := runner.detect(root))]
    found = tuple(check for _, check in runners)
    makefiles = {name: file_text(root / name) for name in MAKEFILES}
    rules = make_rules(next(filter(None, makefiles.values()), ""))
    target = next((name for name in ("test", "tests", "check") if name in rules), None)
    make = Check("make", f"make {target}")
    reached = " ".join(
        " ".join(call.words) for call in CheckCommands(root, [make], makefiles.get).calls
    )
    suites = (runner.in_makefile or rf"\b{check.name}\b" for runner, check in runners)
    if not target or any(re.search(words, reached, re.IGNORECASE) for words in suites):
        return found
    return (*found, make)
