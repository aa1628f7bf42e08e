"""The `assay.*` commands."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from assay.engine.conversation import conversation
from assay.engine.engine import Engine
from assay.engine.examination import examine
from assay.engine.handle import TaskHandle
from assay.engine.journaling import latest_task, past_tasks
from assay.engine.order import Order
from assay.engine.project import describe_checks
from assay.engine.questions import Question
from assay.errors import AssayError
from assay.lsp import arguments as args
from assay.lsp import pages
from assay.lsp.client import Client
from assay.lsp.documents import Documents
from assay.lsp.events import event_json
from assay.lsp.state import State
from assay.lsp.uris import file_of
from assay.task.events import Answer, QuestionKind
from assay.task.records import Brief, Selection
from assay.verify.cases import parse_case
from assay.verify.requirements import Standard


class Commands:
    def __init__(self, client: Client, engine: Engine, documents: Documents, state: State) -> None:
        self._client, self._engine, self._documents, self._state = client, engine, documents, state
        self.pages = pages.Pages(client, documents)
        self._table: dict[str, tuple[type[args.Arguments], Callable[[Any], Awaitable[Any]]]] = {
            "assay.start": (args.Start, self._start),
            "assay.accept": (args.Accept, self._accept),
            "assay.reject": (args.Reject, self._reject),
            "assay.comment": (args.Comment, self._comment),
            "assay.agree": (args.Which, self._agree),
            "assay.followUp": (args.FollowUp, self._follow_up),
            "assay.cancel": (args.Which, self._cancel),
            "assay.resume": (args.Which, self._resume),
            "assay.undo": (args.Which, self._undo),
            "assay.check": (args.Which, self._check),
            "assay.fix": (args.Where, self._fix),
            "assay.trust": (args.Where, self._trust),
            "assay.answer": (args.Reply, self._answer),
            "assay.status": (args.Which, self._status),
            "assay.tasks": (args.Where, self._tasks),
            "assay.show": (args.Show, self._show),
            "assay.draft": (args.Which, self._draft),
            "assay.transcript": (args.Which, self._transcript),
            "assay.open": (args.Which, self._open),
            "assay.doctor": (args.Doctor, self._doctor),
            "assay.files": (args.Where, self._files),
        }

    async def execute(self, command: str, arguments: Sequence[Any]) -> Any:
        if command not in self._table:
            raise AssayError(f"There is no command {command}. There are: {', '.join(self._table)}.")
        kind, handler = self._table[command]
        return await handler(kind.parse(command, arguments))

    async def _start(self, given: args.Start) -> dict[str, str]:
        root = self._root(given.uri)
        brief = Brief(
            given.task,
            given.criteria,
            selection=_selection(root, given.uri, given.range),
            diagnostics=given.diagnostics,
            ask=given.ask,
            comment=given.comment or None,
        )
        standard = Standard(cases=tuple(map(parse_case, given.cases)), targets=given.targets)
        return _named(self._engine.start(root, Order(brief, standard)))

    async def _accept(self, given: args.Accept) -> None:
        for handle, hunks in self._engine.hunks(given.hunks).items():
            await handle.accept([hunk.id for hunk in hunks], may_agree=given.agree)

    async def _reject(self, given: args.Reject) -> None:
        for handle, hunks in self._engine.hunks(given.hunks).items():
            handle.reject(hunks, (given.feedback or "").strip())

    async def _comment(self, given: args.Comment) -> None:
        for handle, hunks in self._engine.hunks(given.hunks).items():
            handle.comment(hunks, given.text)

    async def _agree(self, given: args.Which) -> None:
        await self._engine.attend(self._task(given)).agree()

    async def _follow_up(self, given: args.FollowUp) -> dict[str, str]:
        handle = await self._acted_on(given)
        handle.follow_up(given.text, _selection(handle.root, given.uri, given.range))
        return _named(handle)

    async def _cancel(self, given: args.Which) -> None:
        running = [handle for handle in self._engine.handles if handle.state.running]
        for handle in [self._engine.find(given.task)] if given.task else running[:1]:
            handle.cancel()
        if not given.task and not running:
            for checks in self._engine.live_checks.values():
                await checks.stop()

    async def _resume(self, given: args.Which) -> dict[str, str]:
        handle = await self._engine.open(*self._root_and_id(given))
        await handle.resume({}, None)
        return _named(handle)

    async def _undo(self, given: args.Which) -> None:
        await (await self._engine.open(*self._root_and_id(given))).undo()

    async def _check(self, given: args.Which) -> None:
        named = self._engine.attend(self._task(given)) if given.task else None
        self._engine.check(named.root if named else self._root(given.uri))

    async def _fix(self, given: args.Where) -> dict[str, str]:
        return _named(self._engine.fix(self._root(given.uri)))

    async def _trust(self, given: args.Where) -> dict[str, list[str]]:
        project = self._engine.project(self._root(given.uri))
        checks = (await project.settings()).settings.checks
        project.trust(checks)
        commands = describe_checks(checks)
        self._client.say(
            f"Trusted: {'; '.join(commands)}" if commands else "There are no checks to trust."
        )
        return {"commands": commands}

    async def _answer(self, given: args.Reply) -> None:
        await self.answer(self._engine.questions.find(given.question), given)

    async def answer(self, question: Question, given: args.Reply) -> None:
        plan = given.plan
        if plan is None and question.kind is QuestionKind.PLAN:
            plan = await self.pages.edited(_page_of(question))
        answer = Answer(given.approve, given.feedback or "", given.remember, plan, given.isolated)
        self._engine.questions.answer(question.id, answer)

    async def _status(self, _: args.Which) -> dict[str, Any]:
        await self._engine.refresh()
        return self._state.now()

    async def _tasks(self, given: args.Where) -> list[dict[str, Any]]:
        return [asdict(past) for past in await asyncio.to_thread(past_tasks, self._root(given.uri))]

    async def _transcript(self, given: args.Which) -> list[dict[str, Any]]:
        root, task = self._root_and_id(given)
        _, events = await self._engine.transcript(root, task)
        return [event_json(event, root, self._documents) for event in events]

    async def _open(self, given: args.Which) -> dict[str, str]:
        root, task = self._root_and_id(given)
        await self._engine.restore(root, task := task or await latest_task(root))
        return {"task": task}

    async def _doctor(self, given: args.Doctor) -> list[dict[str, Any]]:
        findings = examine(self._engine.project(self._root(given.uri)), given.request)
        return [{"subject": of, "ok": ok, "text": text} async for of, ok, text in findings]

    async def _files(self, given: args.Where) -> dict[str, Any]:
        project = self._engine.project(self._root(given.uri))
        secrets = project.secrets((await project.settings()).settings)
        listed = await project.workspace.files()
        files = await asyncio.to_thread(lambda: [f for f in listed if not secrets.hides(f)])
        return {"root": self._documents.uri_of(project.root), "files": files}

    async def _show(self, given: args.Show) -> dict[str, str]:
        if given.what == "question":
            question = next(iter(self._engine.questions.open), None)
            if question is None:
                raise AssayError("No question is open.")
            name, text = _page_of(question), pages.question_page(question)
        elif given.what == "output":
            live = self._engine.live_checks.get(self._root(given.uri)) if not given.task else None
            verdict = live.standing.verdict if live else None
            if verdict is None and (live is None or self._engine.tasks):
                verdict = self._task(given).state.verdict
            name, text = f"output-{os.getpid()}.txt", pages.output_page(verdict)
        elif given.what == "transcript":
            task_id, events = await self._engine.transcript(*self._root_and_id(given))
            name, text = f"{task_id}-conversation.txt", conversation(events)
        elif given.what == "tests":
            handle = self._engine.attend(self._task(given))
            text = await handle.test_changes()
            name, text = f"{handle.id}-tests.diff", f"{handle.state.reason}\n\n{text}"
        else:
            task = self._task(given).state
            name, page = {
                "plan": ("plan.md", pages.plan_page),
                "diff": ("draft.diff", pages.diff_page),
                "report": ("report.md", pages.report_page),
            }[given.what]
            name, text = f"{task.id}-{name}", page(task)
        return await self.pages.show(name, text, focus=given.open)

    async def _draft(self, given: args.Which) -> dict[str, Any]:
        handle = self._task(given)
        await handle.sync()
        root, uri = handle.root, self._documents.uri_of
        files = [
            {
                "uri": uri(root / path),
                "to": file.destination and uri(root / file.destination),
                "live": None if file.live is None else "".join(file.live),
                "draft": None if file.text is None else "".join(file.text),
            }
            for path, file in sorted(handle.state.draft.files.items())
        ]
        return {"files": files}

    async def _acted_on(self, given: args.Which) -> TaskHandle:
        if given.task:
            return await self._engine.open(*self._root_and_id(given))
        return self._engine.attend(self._task(given))

    def _task(self, given: args.Which) -> TaskHandle:
        root = self._root(given.uri) if given.uri and not given.task else None
        return self._engine.find(given.task, root)

    def _root_and_id(self, given: args.Which) -> tuple[Path, str | None]:
        """A task that may be in memory, or only in its journal."""
        try:
            handle = self._task(given)
        except AssayError:
            return self._root(given.uri), given.task
        return handle.root, handle.id

    def _root(self, uri: str | None) -> Path:
        file = file_of(uri) if uri else None
        if file is not None and not self.pages.holds(file):
            document = self._documents.at(file)
            return document.root if document else self._documents.uris.root_of(file)
        if uri and file is None:
            raise AssayError(f"{uri} is not a file on disk. Save it in your project first.")
        roots = [question.root for question in self._engine.questions.open]
        roots += [handle.root for handle in reversed(self._engine.handles)]
        roots += self._documents.uris.folders
        roots += [document.root for document in reversed(self._documents.all)]
        if not roots:
            raise AssayError("No folder or file is open. Open your project first.")
        return roots[0]


def _selection(root: Path, uri: str | None, place: args.Range | None) -> Selection | None:
    file = file_of(uri) if uri else None
    if file is None or place is None or not file.is_relative_to(root):
        return None
    last = max(place.end.line + (place.end.character > 0), place.start.line + 1)
    return Selection(file.relative_to(root).as_posix(), place.start.line, last)


def _named(handle: TaskHandle) -> dict[str, str]:
    return {"task": handle.id}


def _page_of(question: Question) -> str:
    """Only a plan is Markdown, for the user to edit. Any other question is plain text."""
    suffix = "md" if question.kind is QuestionKind.PLAN else "txt"
    return f"{question.kind}-{os.getpid()}-{question.id}.{suffix}"
