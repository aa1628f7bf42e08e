"""`assay.show`, which finds the page or the artifact that is asked for."""

import os
from pathlib import Path
from typing import Literal

from assay.core.errors import AssayError
from assay.engine.reports.conversation import conversation
from assay.lsp import opinions, pages
from assay.lsp.commands.context import CommandContext
from assay.lsp.positions import Json
from assay.lsp.state import changed_tests
from assay.verdicts.artifacts import workspace_path

_Page = Literal[
    "plan",
    "diff",
    "report",
    "output",
    "question",
    "tests",
    "transcript",
    "artifact",
    "change",
    "opinion",
]


class ShowCommand(CommandContext):
    async def show(
        self,
        what: _Page,
        task: str | None = None,
        uri: str | None = None,
        open: bool = True,
        path: str | None = None,
    ) -> Json:
        if what == "artifact":
            return await self.pages.show_artifact(self._artifact(path, task, uri), focus=open)
        shown = await self.pages.show(*await self._page(what, task, uri), focus=open)
        if what == "tests":
            return shown | changed_tests(self._task(task, uri).state, self._documents)
        return shown

    async def _page(self, what: _Page, task: str | None, uri: str | None) -> tuple[str, str]:
        """The file name and the text of a page of `assay.show`."""
        if what == "question":
            if not (questions := self._engine.questions.open):
                raise AssayError("No question is open.")
            return pages.question_file(questions[0]), pages.question_page(questions[0])
        if what == "output":
            live = None if task else self._engine.live_checks.get(self._root(uri))
            verdict = live.tracked.verdict if live else None
            if verdict is None and (live is None or self._engine.tasks):
                verdict = self._task(task, uri).state.verdict
            return f"output-{os.getpid()}.txt", pages.output_page(verdict)
        if what == "change":
            live = self._engine.live_checks.get(self._root(uri))
            if live is None or live.change is None:
                raise AssayError("Your changes have not been verified as they are now.")
            name = pages.file_name("Your changes", live.change.view.root.name, str(os.getpid()))
            return name, pages.change_page(live.change)
        if what == "opinion":
            live = None if task else self._engine.live_checks.get(self._root(uri))
            opinion = live.change.opinion if live and live.change else None
            page_name = f"second-opinion-{task or os.getpid()}.md"
            return page_name, opinions.page(opinion or self._task(task, uri).state.opinion)
        if what == "transcript":
            events = await self._engine.transcript(*self._root_and_id(task, uri))
            return f"{events[0].task}-conversation.txt", conversation(events)
        handle = self._task(task, uri)
        if what == "tests":
            patch = await self._engine.attend(handle).test_changes()
            return f"{handle.id}-tests.diff", f"{handle.state.reason}\n\n{patch}"
        if what == "diff":
            patch = handle.state.patch or "The task has changed nothing.\n"
            return f"{handle.id}-draft.diff", patch
        page = pages.plan_page if what == "plan" else pages.report_page
        name = pages.file_name(what.title(), handle.state.description.objective, handle.id)
        return name, page(handle.state)

    def _artifact(self, path: str | None, task: str | None, uri: str | None) -> Path:
        """Find an artifact that a current verdict lists, looking at the newest task first."""
        tasks = [self._task(task, uri).state] if task else reversed(self._engine.tasks)
        verdicts = [verdict for each in tasks for verdict in (each.verdict, each.files)]
        verdicts += [] if task else [c.tracked.verdict for c in self._engine.live_checks.values()]
        for file in (file for verdict in verdicts if verdict for file in verdict.artifacts):
            if path in (None, file, workspace_path(file)):
                return Path(file)
        raise AssayError("No check has kept such a file. Name it in the check's `artifacts`.")
