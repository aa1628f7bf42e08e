"""One seeded session: a user, an editor and two agents, all at work on the same few files."""

import asyncio
from functools import partial

from tests.simulation import properties
from tests.simulation.desk import Desk
from tests.simulation.going_back import GoingBack
from tests.simulation.properties import draft_of, on_offer
from tests.simulation.stand_ins import Puppet
from tests.simulation.texts import PATHS, Writer, cuts, lines_of, marks, with_lf

_WEIGHTS = {
    "type": 40,
    "editor_undo": 3,
    "format": 2,
    "save": 6,
    "visit": 2,
    "close": 3,
    "disk": 3,
    "agent_edit": 14,
    "agent_write": 8,
    "agent_delete": 2,
    "agent_move": 3,
    "agent_finish": 4,
    "accept": 12,
    "apply_itself": 2,
    "reject": 3,
    "undo": 1,
    "new_task": 0.5,
    "other_task": 12,
    "inspect": 3,
    "pause": 2,
    "accept_everything": 3,
    "undo_and_redo": 3,
    "switch_branch": 2,
    "rewind": 2,
    "unreject": 1.5,
}
_PAUSES = (0, 0, 0.001, 0.004, 0.015, 0.05, 0.2, 0.2, 1)


class Session(GoingBack):
    def __init__(self, root, random, model, tally, log):
        self.log = log
        self._random, self._models, self._tally = random, model.others, tally
        self._at_work = []
        """The ids of two tasks. The user is dealing with the last."""
        self._writer = Writer(random)
        self._desk = Desk(root, random, tally)
        self._engine = self._desk.server._engine
        self._commands = []
        self._accepted, self._replaced, self._known = set(), set(), {}
        self._removals = {}
        """By task, the files that it is deleting or moving, whatever they hold by then."""

    @property
    def _removing(self):
        return set().union(*self._removals.values())

    def _task(self, task=None):
        return self._engine.find(task or self._at_work[-1]).state

    def _shown(self):
        return next(each for each in self._desk.state["tasks"] if each["id"] == self._at_work[-1])

    def _model(self, task):
        return self._models[self._task(task).description.objective]

    async def run(self, steps):
        random, desk = self._random, self._desk
        for path in PATHS[:3]:
            desk.write(path, self._writer.file("u"))
        self.log.append(f"{desk.encoding}, plain={desk.plain}, {desk.disk}")
        weights = [weight * random.choice((0.3, 1, 1, 2)) for weight in _WEIGHTS.values()]
        try:
            for _ in range(2):
                await self.new_task(None)
                self.agent_write(PATHS[0])
            for _ in range(steps):
                name, path = self._next(weights)
                self._tally.update(["operations", name])
                self.log.append(f"{asyncio.get_running_loop().time():.3f} {name} {path}")
                one, other = (self._task(each).draft.files.keys() for each in self._at_work)
                self._tally["with two drafts of one file"] += bool(one & other)
                desk.notice_disk()
                properties.no_unaccepted_text(desk, self._accepted)
                if name in ("save", "editor_undo") and path not in desk.buffers:
                    continue  # The server has just deleted the file.
                if waiting := getattr(self, name)(path):
                    await waiting
                self.log.append(f"      {desk.live().get(path)!r}")
                await asyncio.sleep(random.choice(_PAUSES))
            await self.inspect(None)
        finally:
            await desk.server.close()

    async def type(self, path):
        """Any change at any place, and perhaps a run of keystrokes after it."""
        random, text = self._random, self._desk.open(path).text
        places = cuts(text)
        at = random.randrange(len(places))
        end = places[min(at + random.choice((0, 0, 0, 1, 2, 6)), len(places) - 1)]
        mark = self._mark(path)
        typed = random.choice((mark, mark, f"{mark}\n", "", "\n", "x\n", "\r\n", "\r", "😀"))
        self._desk.type(path, places[at], end, typed)
        cursor, text = places[at] + len(typed), self._desk.buffers[path].text
        for _ in range(random.choice((0, 0, 4, 12, 24))):
            await asyncio.sleep(random.choice((0, 0, 0.001, 0.004)))
            buffer = self._desk.buffers.get(path)
            if not buffer or buffer.text != text or text[:cursor].endswith("\r"):
                return
            key = random.choice("xxy }é😀\n")
            start = cursor - (random.random() < 0.7 and text[:cursor].endswith(tuple("xy }é😀")))
            key = "" if start < cursor else key
            self._desk.type(path, start, cursor, key)
            self._tally.update(["operations", "further keystrokes"])
            cursor, text = start + len(key), buffer.text

    def editor_undo(self, path):
        self._replace_all(path, self._desk.buffers[path].history.pop())

    def format(self, path):
        text = self._desk.open(path).text
        choices = (
            with_lf(text),
            with_lf(text).replace("\n", "\r\n"),
            self._writer.revised("u", text),
        )
        self._replace_all(path, self._random.choice(choices))

    def save(self, path):
        self._desk.save(path)

    def visit(self, path):
        self._desk.open(path)

    def close(self, path):
        self._desk.close(path)
        self._note(path)

    def disk(self, path):
        text = self._writer.revised("u", self._desk.disk.get(path, ""))
        self._desk.write(
            path, self._random.choice((text, text, text, None, self._writer.file("u")))
        )
        self._note(path)

    def agent_edit(self, path):
        def turn(task):
            lines = lines_of(self._draft(task).get(path) or "")
            at = self._random.randint(0, max(len(lines) - 1, 0))
            old = with_lf("".join(lines[at : at + self._random.randint(1, 5)]))
            self._replaced |= marks("u", old)
            edit = {"path": path, "old": old, "new": self._writer.revised("a", old)}
            return [("read_file", {"path": path}), ("edit_file", edit)]

        self._tell(turn)

    def agent_write(self, path):
        def write(task):
            text = self._draft(task).get(path)
            content = self._writer.revised("a", text) if text else self._writer.file("a")
            self._replaced |= marks("u", text)
            return [("write_file", {"path": path, "content": content})]

        self._tell(lambda _: [("read_file", {"path": path})], write)

    def agent_delete(self, path):
        self._tell(partial(self._removal, "delete_file", path=path))

    def agent_move(self, path):
        self._tell(partial(self._removal, "move_file", path=path, to=self._random.choice(PATHS)))

    def agent_finish(self, _):
        self._tell(*[lambda _: [("finish", {"summary": "Done."})]] * 2)

    def accept(self, _):
        self._accept(self._some_hunks())

    def apply_itself(self, _):
        """The user types a hunk's change by hand, if its old text is still in its place."""
        desk = self._desk
        for hunk in self._some_hunks()[:1]:
            if hunk["kind"] == "edit" and hunk["status"] == "pending":
                buffer = desk.buffers.get(hunk["path"])
                if buffer and self._fits(hunk, buffer):
                    self._agree_to([hunk])
                    self._tally["applied by the client"] += 1
                    desk.type(hunk["path"], *properties.span_of(desk, hunk), hunk["new"])

    def _fits(self, hunk, buffer):
        try:
            start, end = properties.span_of(self._desk, hunk)
        except UnicodeDecodeError:
            return False  # The text has changed, and the hunk's range now splits a character.
        return buffer.text[start:end] == hunk["old"]

    def reject(self, _):
        self._send("reject", hunks=[hunk["id"] for hunk in self._some_hunks()])

    def undo(self, _):
        self._send("undo", task=self._at_work[-1])

    def other_task(self, _):
        self._at_work.reverse()

    async def new_task(self, _):
        if self._at_work[1:]:
            await self._stop_agents([self._at_work.pop()])
        model = self._models[objective := f"Revise, take {len(self._models)}."] = Puppet()
        await self._desk.command("start", task=objective)
        self._at_work.append(task := self._engine.tasks[-1].id)
        model.on_request = self._removals.setdefault(task, set()).clear
        steps = [{"text": "Revise", "done": False}]
        model.turns.put_nowait(lambda: [("set_plan", {"steps": steps})])

    async def inspect(self, _):
        """Hold every property, sooner after the last operation than any recheck could mend it."""
        desk = self._desk
        await self._rest()
        properties.server_has_the_editors_text(desk)
        for task, state in zip(desk.state["tasks"], self._engine.tasks, strict=True):
            properties.hunks_never_change(task, self._known)
            draft = draft_of(desk, task)
            properties.agent_sees(state, draft)
            properties.draft_keeps_keystrokes(desk, draft, self._replaced)
            self._tally["drafts compared"] += 1
            if state.fresh and (self._is_current(state) or on_offer(task)):
                properties.verdict_belongs_to(state.fresh, draft)
                self._tally["fresh verdicts compared"] += 1
            if state.files:
                properties.verdict_belongs_to(state.files, desk.live())
                self._tally["verdicts on the files compared"] += 1

    async def pause(self, _):
        """Left alone, a draft under review gets a fresh verdict."""
        await self._rest()
        await asyncio.sleep(4)
        await self.inspect(None)
        for task in filter(self._is_current, self._engine.tasks):
            if task.outcome and task.verdict and task.draft.hunks:
                assert not task.stale, "The checks did not run again"
                assert task.files or not task.accepted, "The user's files have no verdict"

    def _is_current(self, task):
        return self._engine._open[task.id].tracker.current

    async def accept_everything(self, _):
        desk = self._desk
        await self._rest()
        await self._stop_agents(self._at_work)
        await self.inspect(None)
        task = self._shown()
        original, draft, hunks = desk.live(), draft_of(desk, task), on_offer(task)
        paths = {hunk["path"] for hunk in hunks}
        if not hunks or paths & (original.keys() - desk.disk.keys()):
            return
        desk.honest = True
        self._random.shuffle(hunks)
        half = self._random.randint(0, len(hunks))
        for part in filter(None, (hunks[:half], hunks[half:])):
            await self._delivered(partial(self._accept, part))
        # A stale hunk may fit again, where repeated lines now align as they once did.
        offered = on_offer(self._shown())
        left = [hunk for hunk in offered if hunk["id"] not in {h["id"] for h in task["hunks"]}]
        left += [hunk for hunk in offered if hunk["id"] in {h["id"] for h in hunks}]
        assert (desk.live(), left) == (draft, []), f"{desk.live()}, {left} is not the draft {draft}"
        self._tally["whole drafts accepted"] += 1
        # A file that is open and empty counts as one that the editor has begun to create.
        begun = any(hunk["kind"] == "create" and hunk["path"] in original for hunk in hunks)
        if (
            not (task["accepted"] or offered or begun or self._task().undo.stale)
            and self._random.random() < 0.7
        ):
            await self._delivered(partial(self._send, "undo", task=task["id"]))
            assert desk.live() == original, f"Undo gave {desk.live()}, not {original}"
            self._tally["originals restored"] += 1
            again = draft_of(desk, self._shown())
            assert again == draft, f"After the undo, the draft is {again}, not {draft}"
        desk.honest = False
        await self.new_task(None)

    def _next(self, weights):
        """An operation that can be done now, and the file to do it on."""
        desk = self._desk
        while True:
            (name,) = self._random.choices(list(_WEIGHTS), weights)
            path = self._random.choice(PATHS[:1] * 3 + PATHS)
            buffer, tasks = desk.buffers.get(path), desk.state["tasks"]
            needs = dict.fromkeys(("accept", "apply_itself", "reject"), any(map(on_offer, tasks)))
            needs |= {"save": buffer, "close": buffer, "editor_undo": buffer and buffer.history}
            offered = self._at_work[-1] in [each["id"] for each in tasks if on_offer(each)]
            needs |= dict.fromkeys(("accept_everything", "undo_and_redo"), offered)
            if needs.get(name, True):
                return name, path

    async def _delivered(self, send):
        """Send a command. An editor with no file operations may have to save before it works."""
        desk = self._desk
        for path in [p for p, buffer in desk.buffers.items() if buffer.dirty and desk.plain]:
            desk.save(path)
        await self._rest()
        refusal = await send()
        assert refusal is None, refusal
        await self._rest()

    async def _rest(self):
        """Let commands and accepts finish, and visit the buffers that the editor has kept quiet."""
        desk = self._desk
        await asyncio.gather(*self._commands)
        self._commands.clear()
        while True:
            before = desk.live()
            desk.notice_disk()
            for path in PATHS:
                if path in desk.buffers or f"Open or save {path}" in "".join(desk.messages):
                    desk.open(path)
            desk.messages.clear()
            await asyncio.sleep(0.35)
            drafts = [each.worker.task.live for each in self._engine._open.values()]
            flying = any(live.in_flight(path) for live in drafts for path in PATHS)
            busy = any(self._task(t).running and not self._model(t).waiting for t in self._at_work)
            if not (flying or busy or desk.messages) and before == desk.live():
                await asyncio.sleep(0.1)
                return

    async def _stop_agents(self, tasks):
        await asyncio.gather(*self._commands)
        for task in tasks:
            await self._desk.command("cancel", task=task)
            await self._engine.find(task).wait()
            self._model(task).turns = asyncio.Queue()

    def _tell(self, *turns):
        task = self._at_work[-1]
        if not self._task().running:
            self._send("followUp", text="Go on", task=task)
        for turn in turns:
            self._model(task).turns.put_nowait(partial(turn, task))

    def _removal(self, tool, task, **arguments):
        path = arguments["path"]
        self._removals[task] |= {path, self._task(task).draft.source(path)}
        self._replaced |= marks("u", self._draft(task).get(path))
        for each in self._removing:
            self._note(each)
        return [("read_file", {"path": path}), (tool, arguments)]

    def _draft(self, task):
        texts = self._task(task).draft.texts
        return self._desk.live() | {path: "".join(lines or ()) for path, lines in texts.items()}

    def _mark(self, path):
        mark = self._writer.mark("u")
        self._replaced |= {mark} if path in self._removing else set()
        return mark

    def _replace_all(self, path, text):
        self._desk.replace_all(path, text)
        self._note(path)

    def _note(self, path):
        if path in self._removing:
            self._replaced |= marks("u", self._desk.live().get(path))

    def _some_hunks(self):
        tasks = [task for task in self._desk.state["tasks"] if task["hunks"]]
        hunks = self._random.choice(tasks + tasks[-2:] * 3)["hunks"]
        return self._random.sample(hunks, min(len(hunks), self._random.choice((1, 1, 2, 9))))

    def _agree_to(self, hunks):
        self.log.append(
            f"      {[{k: h[k] for k in ('id', 'kind', 'path', 'old', 'new')} for h in hunks]}"
        )
        for hunk in hunks:
            self._accepted |= marks("a", hunk["new"])
            # Undo takes the new text out again, and the user's marks that were copied into it.
            self._desk.expendable |= marks("u", hunk["old"], hunk["new"])

    def _accept(self, hunks):
        self._agree_to(hunks)
        return self._send("accept", hunks=[hunk["id"] for hunk in hunks])

    def _send(self, command, **argument):
        self._commands.append(reply := self._desk.command(command, **argument))
        return reply
