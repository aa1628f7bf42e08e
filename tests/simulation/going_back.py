"""A session's operations that go back: undo and redo, a switch of branch, unreject and rewind."""

from functools import partial

from tests.simulation.properties import draft_of, on_offer
from tests.simulation.texts import PATHS, marks


def _stale(task):
    return {hunk["id"] for hunk in task["hunks"] if hunk["status"] == "stale"}


class GoingBack:
    """Part of `Session`."""

    def unreject(self, _):
        self._send("unreject", task=self._at_work[-1])

    async def rewind(self, _):
        """Go back to any moment, and perhaps take that back. The user's files never change."""
        desk, task = self._desk, self._at_work[-1]
        await self._settled()
        handle, original, draft = (
            self._engine.find(task),
            desk.live(),
            draft_of(desk, self._shown()),
        )
        # A message in place of the first would be a new objective, which names the model here.
        if not (points := [each.seq for each in handle.rewind_points if each.seq > 1]):
            return
        has_conflicts = bool(handle.state.undo.stale)
        # What was accepted since is proposed in reverse, with any keystrokes that it copied.
        self._replaced |= marks("u", *(line for h in handle.state.undo.hunks for line in h.old))
        await desk.command("rewind", task=task, seq=self._random.choice(points))
        await self.inspect(None)
        if self._random.random() < 0.7:
            await desk.command("rewind", task=task, seq=handle.rewind_points[-1].seq)
            await self.inspect(None)
            again = draft_of(desk, self._shown())
            assert has_conflicts or again == draft, f"After two rewinds, {again} is not {draft}"
            self._tally["rewinds taken back"] += 1
        assert desk.live() == original

    async def undo_and_redo(self, _):
        """Accept one hunk of any kind, undo it in the editor, redo it, and undo it again."""
        desk, before = self._desk, await self._settled()
        task = self._shown()
        original, draft, stale = desk.live(), draft_of(desk, task), _stale(task)
        conflicts = {hunk.path for hunk in self._task().undo.stale}
        if not (hunks := [hunk for hunk in on_offer(task) if hunk["path"] not in conflicts]):
            return
        hunk = self._random.choice([h for h in hunks if h["kind"] != "edit"] or hunks)
        if hunk["kind"] != "edit" and (hunk["old"] + hunk["new"]) in ("\n", "\r", "\r\n"):
            return  # Editors add a last newline to an empty file, so the two count as one.
        desk.honest = True
        await self._delivered(partial(self._accept, [hunk]))
        await self._settled()
        if stale & {each["id"] for each in on_offer(self._shown())}:
            # The accept has made room for a stale hunk, so the draft is rightly another now.
            desk.honest = False
            return
        after = dict(desk.disk)
        for files in (before, after, before):
            await self._step_to(files)
            now = draft_of(desk, self._shown())
            assert now == draft, f"With {desk.live()}, the draft is {now}, not {draft}"
        assert desk.live() == original
        lost = stale - {each["id"] for each in self._shown()["hunks"]}
        assert not lost, f"An undo dropped the stale hunks {lost}"
        self._tally[f"undone and redone: {hunk['kind']}"] += 1
        desk.honest = False

    async def _step_to(self, files):
        """An editor makes and unmakes a file in two steps, with an empty file between them."""
        desk = self._desk
        if len(odd := files.keys() ^ desk.disk.keys()) == 1:
            desk.write(*odd, "")
            await self._rest()
        desk.check_out(files)
        await self._rest()

    async def switch_branch(self, _):
        """Another branch has other text and other files. Back on this one, nothing has changed."""
        desk, random, here = self._desk, self._random, await self._settled()
        calm = [task for task in desk.state["tasks"] if self._is_plain(self._task(task["id"]))]
        drafts = {task["id"]: draft_of(desk, task) for task in calm}
        desk.check_out({p: self._writer.file("u") for p in PATHS if random.random() < 0.6})
        await self._rest()
        await self.inspect(None)
        desk.check_out(here)
        await self._rest()
        for task, draft in drafts.items():
            shown = next(each for each in desk.state["tasks"] if each["id"] == task)
            self._tally["drafts back after a switch"] += draft_of(desk, shown) == draft
            assert not _stale(shown), f"Back on the branch, {shown['hunks']} are still stale"

    def _is_plain(self, task):
        """With no git here, an accepted file that goes is undone, along with later edits to it."""
        new = {hunk.path for hunk in task.undo.hunks if hunk.kind == "delete"}
        return not (task.draft.stale or task.undo.stale or new & task.draft.files.keys())

    async def _settled(self):
        """Stop the agents and save every buffer. Returns the disk."""
        desk = self._desk
        await self._rest()
        await self._stop_agents(self._at_work)
        for path in [path for path, buffer in desk.buffers.items() if buffer.dirty]:
            desk.save(path)
        await self._rest()
        return dict(desk.disk)
