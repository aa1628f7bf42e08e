"""The commands that start, steer and review a task."""

from dataclasses import asdict
from pathlib import Path
from typing import Literal

from assay.config.validate import validate_settings
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.engine.journal.saving import past_tasks
from assay.engine.opinion.on_task import OpinionAction
from assay.engine.reports.opinion import opinion_json
from assay.engine.running.request import TaskRequest
from assay.lsp import opinions, pages
from assay.lsp.arguments import Attachments, Range, Texts, images_of
from assay.lsp.commands.context import CommandContext
from assay.lsp.edits import draft_texts
from assay.lsp.positions import Json
from assay.lsp.state import event_json
from assay.lsp.uris import file_of
from assay.task.events import Answer, EventKind, QuestionKind
from assay.task.records import SelectedLines, TaskDescription
from assay.verdicts.cases import parse_case
from assay.verdicts.requirements import Requirements


class TaskCommands(CommandContext):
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

    async def cancel(
        self, task: str | None = None, uri: str | None = None, checks: bool = False
    ) -> None:
        running = [each.id for each in self._engine.tasks if each.running or each.asking_opinion]
        if task := task or (running[-1] if running and not checks else None):
            self._engine.find(task).cancel()
            return
        for live in self._engine.live_checks.values():
            await live.stop()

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
            plan = await self.pages.edited(pages.question_file(asked))
        answer = Answer(approve, feedback or "", remember, plan, isolated)
        self._engine.questions.answer(question, answer)

    async def tasks(self, uri: str | None = None) -> list[Json]:
        return [asdict(past) for past in await past_tasks(self._root(uri))]

    async def transcript(self, task: str | None = None, uri: str | None = None) -> list[Json]:
        root, task = self._root_and_id(task, uri)
        events = await self._engine.transcript(root, task)
        return [event_json(event, root, self._client) for event in events]

    async def open(self, task: str | None = None, uri: str | None = None) -> Json:
        return {"task": await self._engine.restore(*self._root_and_id(task, uri))}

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


def _selection(root: Path, uri: str | None, place: Range | None) -> SelectedLines | None:
    file = file_of(uri) if uri else None
    if file is None or place is None or not file.is_relative_to(root):
        return None
    last = max(place.end.line + (place.end.character > 0), place.start.line + 1)
    return SelectedLines(file.relative_to(root).as_posix(), place.start.line, last)
