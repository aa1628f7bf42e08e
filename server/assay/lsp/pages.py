"""The plan, the diff, the report and the checks' output, as files that any editor can open."""

import asyncio
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.core.errors import AssayError
from assay.core.text import fenced, from_markdown, markdown_text, one_line, printable
from assay.engine.checking.own_changes import VerifiedChange
from assay.engine.questions import Question
from assay.engine.reports.report import MODELS_WORDS, change_report, report
from assay.engine.reports.state import TaskState
from assay.lsp.client import Client
from assay.system.folders import cache_folder, make_private
from assay.task.events import QuestionKind
from assay.task.plan import Step, checklist, parse_checklist
from assay.verdicts.verdict import Verdict

_VIEWABLE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".pdf", ".html", ".webm", ".mp4")
"""The files that are safe to open in the system's viewer, which might run any other kind."""


class Pages:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._folder = (cache_folder() / "pages").resolve()
        self._written: dict[Path, int] = {}
        """The hash of each page as it was shown."""

    def holds(self, file: Path) -> bool:
        return file.parent == self._folder

    async def show(self, name: str, text: str, *, focus: bool) -> dict[str, str]:
        file, text = self._folder / name, printable(text)

        def write() -> None:
            make_private(self._folder)
            file.write_text(text, "utf-8")

        try:
            await asyncio.to_thread(write)
        except OSError as error:
            raise AssayError(
                f"The page could not be written in {self._folder}: {error.strerror}. Make room "
                "there, or set XDG_CACHE_HOME."
            ) from error
        self._written[file] = hash(text)
        if focus:
            self._client.later(self._open(file))
        return {"uri": file.as_uri(), "text": text}

    async def show_artifact(self, file: Path, *, focus: bool) -> dict[str, str]:
        if not await asyncio.to_thread(file.is_file):
            raise AssayError(f"{file.name} is no longer kept. Run the checks again.")
        if focus:
            self._client.later(self._open(file, external=file.suffix.lower() in _VIEWABLE))
        return {"uri": file.as_uri()}

    async def edited(self, name: str) -> str | None:
        """A Markdown page without its escapes, if the user has changed it since it was shown."""
        file = self._folder / name
        text = None
        if (lines := self._client.documents.buffers.get(file)) is not None:
            text = "".join(lines)
        elif file in self._written:
            with suppress(OSError):
                text = await asyncio.to_thread(file.read_text, "utf-8-sig", "replace")
        if text is None or hash(text) == self._written.get(file):
            return None
        return from_markdown(text)

    def close(self) -> None:
        for file in self._written:
            with suppress(OSError):
                file.unlink()

    async def _open(self, file: Path, *, external: bool = False) -> None:
        # Helix does this without advertising it, so every client is asked.
        with suppress(JsonRpcException):
            params = types.ShowDocumentParams(file.as_uri(), external or None, take_focus=True)
            if (await self._client.server.window_show_document_async(params)).success:
                return
        self._client.say(f"Open {file} to read it.")


def file_name(what: str, subject: str, unique: str) -> str:
    """The name of a Markdown page, which editors show as its title."""
    words = " ".join(re.findall(r"[\w']+", subject[:200]))[:40].rstrip()
    return f"{what} - {words} ({unique}).md"


def question_file(question: Question) -> str:
    """The file name of a question's page: Markdown for a plan, and otherwise plain text."""
    suffix = "md" if question.kind is QuestionKind.PLAN else "txt"
    return f"{question.kind}-{os.getpid()}-{question.id}.{suffix}"


def plan_page(task: TaskState) -> str:
    return f"{_title(task)}\n{_checklist(task.plan) or 'There is no plan yet.'}\n"


def _title(task: TaskState) -> str:
    return f"# {markdown_text(one_line(task.description.objective))}\n"


def question_page(question: Question) -> str:
    if question.kind is QuestionKind.PLAN:
        return f"{_checklist(parse_checklist(question.detail))}\n"
    return f"{question.detail}\n"


def _checklist(plan: Iterable[Step]) -> str:
    return checklist(Step(markdown_text(step.text), step.done) for step in plan)


def report_page(task: TaskState) -> str:
    return _sections(_title(task), report(task, in_editor=True))


def change_page(change: VerifiedChange) -> str:
    return _sections("# Your changes\n", change_report(change, in_editor=True))


def _sections(title: str, sections: dict[str, list[str]]) -> str:
    parts = [title]
    for heading, lines in sections.items():
        parts.append(f"## {heading}\n\n{_section(heading, lines)}\n")
    return "\n".join(parts)


def _section(heading: str, lines: list[str]) -> str:
    """Assay's own lines are a list. The model's words stay in a block, where they are only text."""
    if heading in MODELS_WORDS:
        return fenced("\n".join(lines))
    if heading == "Attempts":
        # These are a numbered list already.
        return "\n".join(markdown_text(one_line(line, 400)) for line in lines)
    return "\n".join(
        f"{'  ' if line.startswith(' ') else ''}- {markdown_text(line.strip())}"
        for line in "\n".join(lines).splitlines()
        if line.strip()
    )


def output_page(verdict: Verdict | None) -> str:
    if verdict is None:
        return "The checks have not run yet.\n"
    outputs = (f"── {c.name}: {c.summary or c.status} ──\n{c.output}\n" for c in verdict.checks)
    return "\n".join(outputs) or f"{verdict.reason}\n"
