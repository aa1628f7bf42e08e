"""A verified change for GitHub Actions: annotations on its lines, and a summary of the job."""

import json
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from assay.core.errors import AssayError
from assay.core.text import fenced, printable
from assay.engine.checking.own_changes import VerifiedChange
from assay.engine.reports.report import change_report
from assay.verdicts.verdict import VerdictStatus
from assay.workspace.git import object_id, repository_prefix

_MAX_OF_A_LEVEL = 10
"""GitHub drops a step's further errors, warnings or notices."""
_MAX_SECTION_CHARS = 100_000


def base_for_event(root: Path, base: str) -> str:
    """Replace a base such as `origin/$GITHUB_BASE_REF`, whose variable only a pull request sets."""
    if base and not base.endswith("/"):
        return base
    event = {}
    with suppress(OSError, ValueError):
        event = json.loads(Path(os.environ.get("GITHUB_EVENT_PATH", "")).read_bytes())
    # It is all zeros for a new branch, and may be gone after a forced push.
    before = str(event.get("before") or event.get("merge_group", {}).get("base_sha") or "")
    if before.isalnum() and object_id(root, f"{before}^{{commit}}"):
        return before
    if branch := event.get("repository", {}).get("default_branch"):
        return f"{base or 'origin/'}{branch}"
    if object_id(root, "HEAD^"):
        return "HEAD^"
    raise AssayError(
        "GITHUB_BASE_REF is set only for a pull request, and this event names no earlier commit. "
        "Name one with --base."
    )


@contextmanager
def as_plain_text(write: Callable[[str], None]) -> Iterator[None]:
    """A test's output could otherwise give the runner commands of its own."""
    write(f"::stop-commands::{(token := secrets.token_hex(16))}")
    try:
        yield
    finally:
        write(f"::{token}::")


def annotations(change: VerifiedChange) -> tuple[list[str], list[str]]:
    """The commands for those that GitHub will show, and a line of text for each of the rest."""
    shown: list[str] = []
    rest: list[str] = []
    seen: Counter[str] = Counter()
    verdict, prefix = change.verdict, repository_prefix(change.view.root)

    def one(
        level: str, title: str, text: str, path: str | None, line: int | None = None, last: int = 0
    ) -> None:
        seen[level] += 1
        if seen[level] > _MAX_OF_A_LEVEL:
            where = f"{prefix}{path}:{line or 1}: " if path else ""
            rest.append(printable(f"{level}: {where}{title}: {' '.join(text.split())[:300]}"))
            return
        place = {"file": prefix + path, "line": str(line or 1)} if path else {}
        place |= {"endLine": str(last)} if last > (line or 1) else {}
        fields = {**place, "title": title[:200]}.items()
        spelt = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in fields)
        shown.append(f"::{level} {spelt}::{_escaped(text[:4000])}")

    if verdict.status is not VerdictStatus.PASSED:
        files = list(verdict.to_agree.files) if verdict.to_agree else []
        title = f"Assay: {verdict.status.words}"
        for path in files or [""]:
            one("error", title, verdict.reason, path)
    for each in sorted(verdict.failures, key=lambda failure: failure.preexisting):
        level, age = ("notice", " (failed before too)") if each.preexisting else ("error", "")
        one(level, each.id + age, each.message, each.path, each.line)
    for each in change.opinion.failures if change.opinion else ():
        # Its test is in no file of the pull request.
        one("warning", f"Assay: the second opinion disagrees: {each.id}", each.message, None)
    for hunk in change.findings.hunks if change.findings else ():
        for gap in hunk.gaps(hunk.line):
            one("warning", "Assay: a test is missing", gap.text, hunk.path, gap.first, gap.last)
    return shown, rest


def write_summary(change: VerifiedChange, not_annotated: list[str]) -> None:
    if not (file := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    sections = dict(change_report(change))
    if not_annotated:
        sections["Over GitHub's limit on annotations"] = not_annotated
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
