"""The code action menu: the actions that apply at the cursor or to the selection."""

from collections.abc import Iterator, Sequence

from lsprotocol import types
from lsprotocol.types import CodeAction

from assay.core.text import count, one_line
from assay.draft.hunk import Hunk, Kind, Status
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.questions import Question
from assay.engine.reports.state import TaskState
from assay.lsp import opinions
from assay.lsp.cursor import comment_in, function_at
from assay.lsp.decorations import (
    SOURCE,
    failures_at,
    findings_at,
    has_other_drafts,
    hunks_at,
    task_name,
)
from assay.lsp.documents import Document
from assay.lsp.positions import Json, span
from assay.task.events import EventKind, QuestionKind
from assay.task.records import Outcome
from assay.verdicts.artifacts import workspace_path

_MAX_OF_A_KIND = 3
_MAX_ARTIFACTS = 5
_WRITE_TEST = "write the missing test"
_AGREE = "agree to the changes to tests"
_Kind = types.CodeActionKind
_FIX, _REWRITE = _Kind.QuickFix, _Kind.RefactorRewrite


def code_actions(
    engine: Engine, document: Document, params: types.CodeActionParams, *, is_page: bool
) -> list[CodeAction]:
    questions = (each for each in engine.questions.open if is_page or each.root == document.root)
    offers = [offer for question in questions for offer in _answers_to(question)]
    if is_page:
        waiting = (handle.id for handle in engine.handles if handle.can_agree)
        offers += [_offer(_AGREE, "agree", {"task": task}) for task in waiting]
    else:
        menu = _Menu(engine, document, params)
        offers += menu.here()
        # These apply anywhere, so automatic requests would show a light bulb on every line.
        if params.context.trigger_kind is not types.CodeActionTriggerKind.Automatic:
            offers += menu.anywhere()
    only = tuple(kind + "." for kind in params.context.only or ())
    return [each for each in offers if each.kind and (each.kind + ".").startswith(only or "")]


def _offer(title: str, name: str, argument: Json, kind: _Kind = _FIX) -> CodeAction:
    title = f"Assay: {one_line(title, 100)}"
    command = types.Command(title, command=f"assay.{name}", arguments=[argument])
    return CodeAction(title=title, kind=kind, command=command)


class _Menu:
    def __init__(self, engine: Engine, document: Document, params: types.CodeActionParams) -> None:
        self._engine, self._document, self._params = engine, document, params
        start, end = params.range.start, params.range.end
        self._start = start.line
        self._end = max(end.line + (end.character > 0), start.line + 1)
        self._path = document.file.relative_to(document.root).as_posix()
        self._tasks = [task for task in engine.tasks if task.root == document.root]
        self._under_review = hunks_at(engine, document.file, self._start, self._end)

    def here(self) -> Iterator[CodeAction]:
        for task in reversed({task.id: task for task, _ in self._under_review}.values()):
            hunks = [hunk for each, hunk in self._under_review if each.id == task.id]
            what = "this hunk" if len(hunks) == 1 else "these hunks"
            yield from self._review(task, what, hunks)
            gaps = [(h.id, f) for h in hunks if (f := task.evidence.get(h.id)) and f.has_gap]
            for id_, found in gaps[:1]:
                yield _offer(_WRITE_TEST, "comment", {"hunks": [id_], "text": found.missing_test})
        own = findings_at(self._engine, self._document.file, self._start, self._end)
        for found in [each for each in own if each.has_gap][:1]:
            lines = found.line - 1, found.line - 1 + len(found.hunk.new)
            yield self._task(_WRITE_TEST, found.missing_test, lines)
        if comment := comment_in(self._document.lines, self._start, self._end):
            lines = comment.line, comment.line + 1
            yield self._task(comment.task, comment.task, lines, comment=comment.text)
        yield from self._problems()

    def anywhere(self) -> Iterator[CodeAction]:
        latest = self._tasks[::-1]
        here = [task for task, _ in reversed(self._under_review)]
        for reviewed in [task for task in here + latest if task.draft.hunks][:1]:
            yield from self._review_beyond_the_cursor(reviewed)
        for task in (here + latest)[:1]:
            yield from _about(self._engine.find(task.id))
            for other in (each for each in latest if each.running and each.id != task.id):
                yield _offer(f"cancel {task_name(other)}", "cancel", {"task": other.id}, _REWRITE)
        for task in [each for each in latest if each.install][:1]:
            yield _offer(f"install the dependencies ({task.install})", "install", {"task": task.id})
        for title, command, argument in opinions.offers(
            self._engine, self._document, here + latest
        ):
            yield _offer(title, command, argument, _REWRITE)
        yield from self._remedies()
        yield from self._new_tasks()
        yield from self._artifacts()
        yield _offer("run the checks", "check", {"uri": self._document.uri}, _REWRITE)
        yield _offer("verify my changes", "verify", {"uri": self._document.uri}, _REWRITE)

    def _remedies(self) -> Iterator[CodeAction]:
        """Actions that allow what the sandbox blocked, in the latest task or the last check."""
        live = self._engine.live_checks.get(self._document.root)
        owners = [(t.verdict, {"task": t.id}) for t in self._tasks[-1:] if not t.running]
        owners += [(live.tracked.verdict, {"uri": self._document.uri})] if live else []
        offers: dict[str, CodeAction] = {}
        for verdict, owner in owners:
            for check in verdict.checks if verdict else ():
                if check.denial and (title := check.denial.action(check.name)):
                    argument = {"check": check.name, "value": check.denial.value, **owner}
                    offers.setdefault(
                        title, _offer(title[0].lower() + title[1:], "allow", argument)
                    )
        yield from offers.values()

    def _artifacts(self) -> Iterator[CodeAction]:
        """Actions that open the first few artifacts of each verdict. The report lists all."""
        live = self._engine.live_checks.get(self._document.root)
        verdicts = {"the": live.tracked.verdict if live else None}
        verdicts["the draft's"] = self._tasks[-1].verdict if self._tasks else None
        for owner, verdict in verdicts.items():
            for file in verdict.artifacts[:_MAX_ARTIFACTS] if verdict else ():
                title = f"open {owner} artifact {workspace_path(file)}"
                yield _offer(title, "show", {"what": "artifact", "path": file}, _REWRITE)

    def _problems(self) -> Iterator[CodeAction]:
        lines, uri = (self._start, self._end), self._document.uri
        failures = failures_at(self._engine, self._document.file, *lines)
        for failure in failures[:_MAX_OF_A_KIND]:
            title, task = f"fix this failure: {failure.id}", f"Fix this failure: {failure.id}"
            said = [f"{failure.message}\n{failure.detail}"]
            yield self._task(title, task, lines, targets=[failure.id], diagnostics=said)
        if failures:
            yield _offer("show the checks' output", "show", {"what": "output", "uri": uri})
            if self._engine.live_checks[self._document.root].fixable:
                yield _offer("run the checks' fix command", "fix", {"uri": uri})
        others = [each for each in self._params.context.diagnostics if each.source != SOURCE]
        for each in others[:_MAX_OF_A_KIND]:
            lines = each.range.start.line, each.range.end.line + 1
            place = f"{self._path}:{lines[0] + 1}"
            origin = " ".join(str(part) for part in (each.source, each.code) if part)
            said = [f"{place}: {each.message}" + (f" ({origin})" if origin else "")]
            title, task = f"fix this diagnostic: {each.message}", f"Fix the diagnostic at {place}."
            yield self._task(title, task, lines, diagnostics=said)

    def _review_beyond_the_cursor(self, task: TaskState) -> Iterator[CodeAction]:
        hunks, here = task.draft.hunks, {hunk.id for _, hunk in self._under_review}
        in_file = [hunk for hunk in hunks if hunk.path == self._path]
        elsewhere = any(hunk.id not in here for hunk in in_file)
        if 1 < len(in_file) < len(hunks) or (elsewhere and len(hunks) > 1):
            yield from self._review(task, f"this file ({count(len(in_file), 'hunk')})", in_file)
        # A file that does not exist yet has no buffer to put the cursor in.
        new_files = [hunk for hunk in hunks if hunk.kind is Kind.CREATE and hunk.path != self._path]
        for hunk in new_files[:1]:
            yield from self._review(task, f"the new file {hunk.path}", [hunk])
        yield from self._review(task, f"all ({count(len(hunks), 'hunk')})", hunks)

    def _review(self, task: TaskState, what: str, hunks: Sequence[Hunk]) -> Iterator[CodeAction]:
        what += f" of {task_name(task)}" if has_other_drafts(self._tasks, task) else ""
        if pending := [hunk.id for hunk in hunks if hunk.status is Status.PENDING]:
            yield _offer(f"accept {what}", "accept", {"hunks": pending})
        if rest := [hunk.id for hunk in hunks if hunk.status is not Status.APPLYING]:
            yield _offer(f"reject {what}", "reject", {"hunks": rest})

    def _new_tasks(self) -> Iterator[CodeAction]:
        function = None if self._under_review else function_at(self._document.lines, self._start)
        if function is not None:
            name, lines = f"{function.name} in {self._path}", (function.start, function.end)
            if function.is_stub:
                title = f"implement this function ({function.name})"
                yield self._task(title, f"Implement the function {name}.", lines, _REWRITE)
            if not function.name.lower().startswith("test"):
                title = f"write tests for this ({function.name})"
                yield self._task(title, f"Write tests for {name}.", lines, _REWRITE)
        elif self._end - self._start > 1 and not self._under_review:
            task = f"Write tests for the selected code in {self._path}."
            yield self._task("write tests for this", task, (self._start, self._end), _REWRITE)
        argument = {"task": "Make the checks pass.", "targets": ["*"], "uri": self._document.uri}
        yield _offer("make the checks pass", "start", argument, _REWRITE)

    def _task(
        self, title: str, task: str, lines: tuple[int, int], kind: _Kind = _FIX, **more: object
    ) -> CodeAction:
        place = {"uri": self._document.uri, "range": span(*lines)}
        return _offer(title, "start", {"task": task, **more, **place}, kind)


def _answers_to(question: Question) -> Iterator[CodeAction]:
    def answer(title: str, **argument: bool) -> CodeAction:
        return _offer(title, "answer", {"question": question.id, **argument})

    subject = one_line(question.detail, 70)
    match question.kind:
        case QuestionKind.TRUST:
            yield answer(f"trust and run: {subject}", approve=True)
        case QuestionKind.PLAN:
            yield answer("approve the plan", approve=True)
        case QuestionKind.STEP:
            yield answer(f"approve: {question.title}", approve=True)
        case QuestionKind.COMMAND:
            yield answer(f"run once: {subject}", approve=True)
            yield answer(f"always run: {subject}", approve=True, remember=True)
            if question.isolated:
                yield answer("allow all isolated commands here", approve=True, isolated=True)
        case QuestionKind.ASK:
            yield answer("let the agent choose", approve=True)
    yield answer("decline", approve=False)
    if question.kind is not QuestionKind.TRUST or subject != question.detail:
        yield _offer("show what is being asked", "show", {"what": "question"})


def _about(handle: TaskHandle) -> Iterator[CodeAction]:
    task = handle.state

    def offer(title: str, command: str, **argument: object) -> CodeAction:
        return _offer(title, command, {"task": task.id, **argument}, _REWRITE)

    if task.outcome is None:
        yield offer("cancel the task", "cancel")
    elif task.outcome in (Outcome.CANCELLED, Outcome.ERROR, Outcome.EXHAUSTED):
        yield offer("resume the task", "resume")
    if task.needs_agreement:
        yield offer("review the changes to tests", "show", what="tests")
        yield from [offer(_AGREE, "agree")] if handle.can_agree else ()
    if task.plan and (task.outcome is None or task.draft.hunks):
        yield offer("show the plan", "show", what="plan")
    if task.draft.hunks:
        yield offer("show the whole diff", "show", what="diff")
    if task.can_unreject:
        yield offer("bring back the rejected hunks", "unreject")
    # The first message is left out, since only a plugin can ask for one in its place.
    points = [each for each in handle.rewind_points if each.seq > 1]
    for point in [each for each in points if each.kind is not EventKind.ATTEMPT][-1:]:
        is_rewind = point.kind is EventKind.REWIND
        title = (
            "take the rewind back"
            if is_rewind
            else f"rewind to before “{one_line(point.text, 40)}”"
        )
        yield offer(title, "rewind", seq=point.seq)
    yield offer("show the conversation", "show", what="transcript")
    for other in task.other_drafts[:_MAX_OF_A_KIND]:
        yield _offer(f"open another draft of the race ({other})", "open", {"task": other}, _REWRITE)
    if task.outcome is not None:
        yield offer("show the report", "show", what="report")
        if task.undo.hunks:
            yield offer("undo the task's changes", "undo")
