"""Finding a project's checks when its settings name none. Nothing here runs a command."""

import re
from pathlib import Path

from assay.config.settings import Check
from assay.runners.adapters import RUNNERS
from assay.runners.manifests import MAKEFILES, file_text, make_rules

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
    found = [check for runner in RUNNERS if (check := runner.detect(root))]
    rules = make_rules(next(filter(None, (file_text(root / name) for name in MAKEFILES)), ""))
    target = next((name for name in ("test", "tests", "check") if name in rules), None)
    reached = _reached(rules, target or "")
    suites = (_SUITES.get(check.name, rf"\b{check.name}\b") for check in found)
    if not target or any(re.search(words, reached, re.IGNORECASE) for words in suites):
        return tuple(found)
    return (*found, Check("make", f"make {target}"))


def _reached(rules: dict[str, list[str]], target: str) -> str:
    """The text of `target` and of every rule and variable that it mentions."""
    texts: dict[str, str] = {}
    waiting = [target]
    while waiting:
        name = waiting.pop()
        if name in rules and name not in texts:
            texts[name] = "\n".join(rules[name])
            waiting += re.findall(r"\$?[\w./-]+", re.sub(r"\$[({]", " $", texts[name]))
    return "\n".join(texts.values())
