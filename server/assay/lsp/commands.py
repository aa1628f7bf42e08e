"""The `assay.*` commands. Each is the method of its name, and takes that method's parameters."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic.alias_generators import to_snake

from assay.config.validate import validate_settings
from assay.context.skills import find_skills
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.engine.checking.doctor import agents, check_model, check_setup
from assay.engine.checking.own_changes import VerifyRequest
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.journal.saving import past_tasks
from assay.engine.opinion.on_task import OpinionAction
from assay.engine.project import describe_checks
from assay.engine.questions import Question
from assay.engine.reports.conversation import conversation
from assay.engine.reports.opinion import opinion_json
from assay.engine.reports.result import change_result
from assay.engine.review.allowing import allow
from assay.engine.running.request import TaskRequest
from assay.lsp import opinions, pages
from assay.lsp.arguments import Attachments, Range, Texts, images_of, parse
from assay.lsp.client import Client
from assay.lsp.command_names import COMMANDS
from assay.lsp.edits import draft_texts
from assay.lsp.positions import Json
from assay.lsp.state import State, changed_tests, event_json
from assay.lsp.uris import file_of
from assay.task.events import Answer, EventKind, QuestionKind
from assay.task.records import SelectedLines, TaskDescription
from assay.verdicts.artifacts import workspace_path
from assay.verdicts.cases import parse_case
from assay.verdicts.requirements import Requirements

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
_METHODS = {f"assay.{name}": to_snake(name) for name in COMMANDS}


class Commands:
    def __init__(self, client: Client, engine: Engine, state: State) -> None:
        self._client, self._engine, self._state = client, engine, state
        self._documents, self.pages = client.documents, pages.Pages(client)

    async def execute(self, command: str, arguments: Sequence[Any]) -> Any:
        if command not in _METHODS:
            raise AssayError(f"There is no command {command}. There are: {', '.join(_METHODS)}.")
        method = getattr(Commands, _METHODS[command])
        return await method(self, **parse(command, method, arguments))

    def root_of(self, arguments: Sequence[Any]) -> Path | None:
        """The root that a command was about, as far as its arguments tell."""
        uri = arguments[0].get("uri") if arguments and isinstance(arguments[0], dict) else None
        try:
            return self._root(uri if isinstance(uri, str) else None)
        except AssayError:
            return None

    async def start(
        self,
        task: str,
        uri: str | None = None,
        range: Range | None = None,
        criteria: Texts = (),
        cases: Texts = (),
        targets: Texts = (),
        diagnostics: Texts = (),
        comment: str | None = None,
        ask: bool = False,
        race: int | None = None,
        model: str | None = None,
        images: Attachments = (),
    ) -> Json:
        root = self._root(uri)
        at = _selection(root, uri, range)
        description = TaskDescription(
            task, criteria, (), at, diagnostics, ask, comment or None, images_of(images)
        )
        requirements = Requirements(cases=tuple(map(parse_case, cases)), targets=targets)
        request = TaskRequest(
            description,
            requirements,
            validate_settings({"race": race, "model": model}, "assay.start"),
        )
        return {"task": self._engine.start(root, request).id}

    async def accept(self, hunks: Texts, agree: Literal[False] = False) -> None:
        """Accepting never agrees to changed tests. Older plugins say so with `"agree": false`."""
        for handle, found in self._engine.hunks(hunks).items():
            await handle.accept([hunk.id for hunk in found])

    async def reject(self, hunks: Texts, feedback: str | None = None) -> None:
        for handle, found in self._engine.hunks(hunks).items():
            handle.reject(found, (feedback or "").strip())

    async def comment(self, hunks: Texts, text: str) -> None:
        for handle, found in self._engine.hunks(hunks).items():
            handle.comment(found, text)

    async def agree(self, task: str | None = None, uri: str | None = None) -> None:
        await self._engine.attend(self._task(task, uri)).agree()

    async def follow_up(
        self,
        text: str,
        task: str | None = None,
        uri: str | None = None,
        range: Range | None = None,
        images: Attachments = (),
        ask: bool = False,
        answer: bool = True,
    ) -> Json:
        if task:
            handle = await self._engine.open(*self._root_and_id(task, uri))
        else:
            handle = self._engine.attend(self._task(task, uri))
        at = _selection(handle.root, uri, range)
        if range and uri and at is None and not self.pages.holds(file_of(uri) or Path()):
            raise AssayError(
                f"The selection is outside {handle.root.name}, where this task works. Send the "
                "message without it, or start a new task there."
            )
        handle.follow_up(text, at, images_of(images), edit=not ask, answers=answer)
        return {"task": handle.id}

    async def set_model(self, model: str, task: str | None = None, uri: str | None = None) -> Json:
        handle = await self._engine.open(*self._root_and_id(task, uri))
        await handle.set_model(model)
        return {"task": handle.id}

    async def cancel(self, task: str | None = None, uri: str | None = None) -> None:
        running = [each.id for each in self._engine.tasks if each.running or each.asking_opinion]
        if task := task or (running[-1] if running else None):
            self._engine.find(task).cancel()
            return
        for checks in self._engine.live_checks.values():
            await checks.stop()

    async def resume(self, task: str | None = None, uri: str | None = None) -> Json:
        handle = await self._engine.open(*self._root_and_id(task, uri))
        await handle.resume({}, None)
        return {"task": handle.id}

    async def undo(self, task: str | None = None, uri: str | None = None) -> None:
        await (await self._engine.open(*self._root_and_id(task, uri))).undo()

    async def rewind(self, seq: int, task: str | None = None, uri: str | None = None) -> Json:
        handle = await self._engine.open(*self._root_and_id(task, uri))
        event = await handle.rewind(seq)
        return {"task": handle.id, "text": event.text if event.kind is EventKind.USER else ""}

    async def unreject(self, task: str | None = None, uri: str | None = None) -> Json:
        if task is None and (rejected := self._engine.last_rejected(self._root(uri))):
            task = rejected.id
        handle = await self._engine.open(*self._root_and_id(task, uri))
        return {"task": handle.id, "hunks": await handle.unreject()}

    async def check(self, task: str | None = None, uri: str | None = None) -> None:
        named = self._engine.attend(self._task(task, uri)) if task else None
        self._engine.check(named.root if named else self._root(uri))

    async def verify(
        self,
        base: str | None = None,
        uri: str | None = None,
        targets: Texts = (),
        allow_test_changes: bool = False,
    ) -> Json:
        root = self._engine.project(self._root(uri)).root
        requirements = Requirements(targets=targets, allow_test_changes=allow_test_changes)
        request = VerifyRequest((base or "").strip() or "HEAD", requirements=requirements)
        change = await self._engine.live_checks[root].verify(request)
        if not self._client.is_quiet:
            verdict = change.verdict
            self._client.say(f"{verdict.status.words}. {one_line(verdict.reason, 300)}")
        found = (await asyncio.to_thread(change_result, change)).as_dict()
        return found | {"needs_agreement": change.needs_agreement}

    async def second_opinion(
        self,
        text: str = "",
        action: OpinionAction = "ask",
        task: str | None = None,
        uri: str | None = None,
    ) -> Json:
        root = self._root(uri)
        if not task and opinions.is_about_change(self._engine, root, text, action):
            task, found = await opinions.on_change(self._engine, root, text, action)
        else:
            handle = await self._engine.open(*self._root_and_id(task, uri))
            task, root, found = (
                handle.id,
                handle.root,
                await handle.opinion.do(action, text.strip()),
            )
        if action == "ask" and not self._client.is_quiet:
            self._client.say(f"Second opinion: {found.status}. {one_line(found.reason, 300)}")
        wire = opinion_json(found, lambda path: self._documents.uri_of(root / path))
        return wire | {"task": task}

    async def fix(self, uri: str | None = None) -> Json:
        return {"task": self._engine.fix(self._root(uri)).id}

    async def trust(self, uri: str | None = None) -> Json:
        project = self._engine.project(self._root(uri))
        settings = (await project.settings()).settings
        project.trust(checks := (*settings.checks, *await project.others_to_trust(settings)))
        commands = describe_checks(checks)
        said = f"Trusted: {'; '.join(commands)}" if commands else "There are no checks to trust."
        self._client.say(said)
        return {"commands": commands}

    async def allow(
        self, check: str, value: str | None = None, task: str | None = None, uri: str | None = None
    ) -> None:
        if task:
            said = await self._engine.attend(self._task(task, uri)).allow(check, value)
        else:
            project = self._engine.project(self._root(uri))
            live = self._engine.live_checks[project.root]
            said = await allow(project, live.tracked.verdict, check, value)
            live.start()
        self._client.say(said)

    async def install(self, task: str | None = None, uri: str | None = None) -> None:
        self._client.say(await (await self._engine.open(*self._root_and_id(task, uri))).install())

    async def answer(
        self,
        question: str,
        approve: bool,
        feedback: str | None = None,
        remember: bool = False,
        isolated: bool = False,
        plan: str | None = None,
    ) -> None:
        asked = self._engine.questions.find(question)
        if plan is None and asked.kind is QuestionKind.PLAN:
            plan = await self.pages.edited(_page_of(asked))
        answer = Answer(approve, feedback or "", remember, plan, isolated)
        self._engine.questions.answer(question, answer)

    async def status(self, task: str | None = None, uri: str | None = None) -> Json:
        await self._engine.refresh()
        await self._state.roots.read()
        return self._state.now()

    async def tasks(self, uri: str | None = None) -> list[Json]:
        return [asdict(past) for past in await past_tasks(self._root(uri))]

    async def transcript(self, task: str | None = None, uri: str | None = None) -> list[Json]:
        root, task = self._root_and_id(task, uri)
        events = await self._engine.transcript(root, task)
        return [event_json(event, root, self._client) for event in events]

    async def open(self, task: str | None = None, uri: str | None = None) -> Json:
        return {"task": await self._engine.restore(*self._root_and_id(task, uri))}

    async def doctor(self, uri: str | None = None, request: bool = False) -> list[Json]:
        root = self._root(uri)
        return [
            {"subject": subject, "ok": ok, **self._client.problem(text, remedies, root)}
            async for subject, ok, text, remedies in check_setup(
                self._engine.project(root), request
            )
        ]

    async def test_model(self, uri: str | None = None) -> Json:
        project = self._engine.project(self._root(uri))
        found = await check_model((await project.settings(needs_checks=False)).settings, True)
        for handle in self._engine.handles:
            if found.ok and handle.root == project.root:
                handle.model_answers()
        return {"ok": found.ok, **self._client.problem(found.text, found.remedies, project.root)}

    async def agents(self) -> list[Json]:
        return await asyncio.to_thread(agents)

    async def files(self, uri: str | None = None) -> Json:
        project = self._engine.project(self._root(uri))
        secrets = await project.known_secrets((await project.settings()).settings)
        listed = await project.workspace.files()
        files = await asyncio.to_thread(lambda: [f for f in listed if not secrets.hides(f)])
        return {"root": self._documents.uri_of(project.root), "files": files}

    async def skills(self, uri: str | None = None) -> list[Json]:
        project, uri_of = self._engine.project(self._root(uri)), self._documents.uri_of
        secrets = project.secrets((await project.settings(needs_checks=False)).settings)
        return [
            {"name": s.name, "description": s.description, "hint": s.hint, "uri": uri_of(s.file)}
            for s in await asyncio.to_thread(find_skills, project.root, secrets.hides)
            if s.for_user
        ]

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

    async def draft(self, task: str | None = None, uri: str | None = None) -> Json:
        handle, uri_of = self._task(task, uri), self._documents.uri_of
        await handle.sync()
        files = [
            {
                "uri": uri_of(handle.root / path),
                "to": file.destination and uri_of(handle.root / file.destination),
                **draft_texts(path, file),
            }
            for path, file in sorted(handle.state.draft.files.items())
        ]
        return {"files": files}

    async def _page(self, what: _Page, task: str | None, uri: str | None) -> tuple[str, str]:
        """The file name and the text of a page of `assay.show`."""
        if what == "question":
            if not (questions := self._engine.questions.open):
                raise AssayError("No question is open.")
            return _page_of(questions[0]), pages.question_page(questions[0])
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

    def _task(self, task: str | None, uri: str | None) -> TaskHandle:
        return self._engine.find(task, self._root(uri) if uri and not task else None)

    def _root_and_id(self, task: str | None, uri: str | None) -> tuple[Path, str | None]:
        """The root and id of a task, which may be in memory or only in its journal."""
        try:
            handle = self._task(task, uri)
        except AssayError:
            return self._root(uri), task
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
        roots += [document.root for document in reversed(self._documents.by_uri.values())]
        if not roots:
            raise AssayError("No folder or file is open. Open your project first.")
        return roots[0]


def _selection(root: Path, uri: str | None, place: Range | None) -> SelectedLines | None:
    file = file_of(uri) if uri else None
    if file is None or place is None or not file.is_relative_to(root):
        return None
    last = max(place.end.line + (place.end.character > 0), place.start.line + 1)
    return SelectedLines(file.relative_to(root).as_posix(), place.start.line, last)


def _page_of(question: Question) -> str:
    """The file name of a question's page: Markdown for a plan, and otherwise plain text."""
    suffix = "md" if question.kind is QuestionKind.PLAN else "txt"
    return f"{question.kind}-{os.getpid()}-{question.id}.{suffix}"
