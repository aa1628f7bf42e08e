"""A verified change for GitHub Actions: annotations on its lines, and a summary of the job."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.core.errors import AssayError
from assay.core.text import fenced, printable
from assay.engine.checking.own_changes import VerifiedChange
from assay.engine.reports.report import change_report
from assay.verdicts.verdict import VerdictStatus
from assay.workspace.git import repository_prefix

_MAX_ANNOTATIONS = 50
_MAX_SECTION_CHARS = 100_000


@contextmanager
def as_plain_text(write: Callable[[str], None]) -> Iterator[None]:
    """A test's output could otherwise give the runner commands of its own."""
    write(f"::stop-commands::{(token := secrets.token_hex(16))}")
    try:
        yield
    finally:
        write(f"::{token}::")


def annotations(change: VerifiedChange) -> list[str]:
    verdict, prefix = change.verdict, repository_prefix(change.view.root)

    def one(level: str, title: str, text: str, path: str | None, line: int | None = None) -> str:
        place = {"file": prefix + path, "line": str(line or 1)} if path else {}
        fields = {**place, "title": title[:200]}.items()
        spelt = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in fields)
        return f"::{level} {spelt}::{_escaped(text[:4000])}"

    found = []
    if verdict.status is not VerdictStatus.PASSED:
        files = list(verdict.to_agree.files) if verdict.to_agree else []
        title = f"Assay: {verdict.status.words}"
        found += [one("error", title, verdict.reason, path) for path in files or [""]]
    for each in sorted(verdict.failures, key=lambda failure: failure.preexisting):
        level, age = ("notice", " (failed before too)") if each.preexisting else ("error", "")
        found.append(one(level, each.id + age, each.message, each.path, each.line))
    for hunk in change.findings.hunks if change.findings else ():
        if hunk.has_gap:
            text = "\n".join([f"{hunk.summary}.", *hunk.details])
            found.append(one("warning", "Assay: a test is missing", text, hunk.path, hunk.line))
    return found[:_MAX_ANNOTATIONS]


def write_summary(change: VerifiedChange) -> None:
    if not (file := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    sections = change_report(change)
    parts = [f"## Assay: {change.verdict.status.words}"]
    for heading in sorted(sections, key=lambda heading: heading != "Outcome"):
        parts += [f"### {heading}", fenced("\n".join(sections[heading])[:_MAX_SECTION_CHARS])]
    try:
        with Path(file).open("a", encoding="utf-8") as summary:
            summary.write("\n\n".join(parts) + "\n")
    except OSError as error:
        raise AssayError(f"GITHUB_STEP_SUMMARY cannot be written: {error.strerror}.") from error


def _escaped(text: str, more: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\n{more}" else c for c in printable(text))
