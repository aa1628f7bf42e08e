"""Orders of events that a seeded session finds only rarely, each as a script on simulated time."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

from tests.simulation.desk import Desk
from tests.simulation.properties import draft_of
from tests.simulation.simulation import play

MOVE = ("move_file", {"path": "a.txt", "to": "b.txt"})
EDIT = ("edit_file", {"path": "a.txt", "old": "x", "new": "ab"})
FINISH = ("finish", {"summary": "Done."})
TEXT = "x\nb\n"
SETTLE_SECONDS = 5


class Steady:
    """In place of chance: one of `choices` where it is offered, and else the longest delay."""

    def __init__(self, *choices):
        self._choices = choices

    def choice(self, offered):
        return next((each for each in self._choices if each in offered), offered[-1])

    def random(self):
        return 1


@asynccontextmanager
async def at_work(root, model, chance):
    """An editor with `a.txt` open, in which a task has planned and read that file."""
    desk = Desk(root, chance, Counter())
    desk.honest = True
    desk.write("a.txt", TEXT)
    desk.open("a.txt")
    try:
        await begin(desk, model)
        yield desk
    finally:
        await desk.server.close()


async def begin(desk, model):
    model.turns = asyncio.Queue()
    await desk.command("start", task="Revise")
    await turns(
        model, ("set_plan", {"steps": [{"text": "Revise"}]}), ("read_file", {"path": "a.txt"})
    )


async def turns(model, *calls):
    for call in calls:
        model.turns.put_nowait(lambda call=call: [call])
    await asyncio.sleep(SETTLE_SECONDS)


def statuses(desk):
    return [hunk["status"] for hunk in desk.state["tasks"][0]["hunks"]]


def test_the_user_begins_a_file_just_as_the_agent_moves_one_there(root):
    def typing_after(seconds):
        async def story(root, model):
            async with at_work(root, model, Steady()) as desk:
                asyncio.get_running_loop().call_later(seconds, desk.type, "b.txt", 0, 0, "mine\n")
                await turns(model, MOVE)
                assert draft_of(desk, desk.state["tasks"][0]) == {"a.txt": TEXT, "b.txt": "mine\n"}
                return tuple(statuses(desk))

        return play(root / str(seconds), Steady(), story)

    # Every wait takes at least 8 ms, so the keystroke falls within each of the move's in turn.
    assert {typing_after(step * 0.008 + 0.001) for step in range(30)} == {(), ("stale",)}


def test_typing_where_a_file_is_to_be_moved_makes_the_move_stale_before_any_pause(root):
    async def story(root, model):
        async with at_work(root, model, Steady()) as desk:
            desk.open("b.txt")
            await turns(model, MOVE)
            assert statuses(desk) == ["pending"]

            desk.type("b.txt", 0, 0, "mine\n")
            await asyncio.sleep(0.3)

            assert statuses(desk) == ["stale"]

    play(root, Steady(), story)


def test_half_of_an_accept_that_looks_like_all_of_it_and_a_keystroke_is_waited_out(root):
    async def story(root, model):
        # The editor first puts `a` in the line's place, which joins the `b` below to make `ab`.
        async with at_work(root, model, Steady("split", 1)) as desk:
            await turns(model, EDIT, FINISH, FINISH)
            (hunk,) = desk.state["tasks"][0]["hunks"]

            assert await desk.command("accept", hunks=[hunk["id"]]) is None
            await asyncio.sleep(SETTLE_SECONDS)
            assert (desk.live(), statuses(desk)) == ({"a.txt": "ab\nb\n"}, [])

            assert await desk.command("undo") is None
            await asyncio.sleep(SETTLE_SECONDS)
            assert (desk.live(), statuses(desk)) == ({"a.txt": TEXT}, ["pending"])

    play(root, Steady(), story)


def test_a_stale_verdict_is_renewed_when_the_user_turns_back_to_its_task(root):
    async def story(root, model):
        async with at_work(root, model, Steady()) as desk:
            await turns(model, EDIT, FINISH, FINISH)
            # Only the four that were dealt with last are checked again at once.
            for _ in range(4):
                await begin(desk, model)
                await turns(model, EDIT, FINISH, FINISH)
            desk.type("a.txt", len(TEXT), len(TEXT), "\nmine\n")
            await asyncio.sleep(SETTLE_SECONDS)
            first = desk.state["tasks"][0]
            assert first["verdict"]["stale"]

            assert "nothing to undo" in await desk.command("undo", task=first["id"])
            await asyncio.sleep(SETTLE_SECONDS)

            assert not desk.state["tasks"][0]["verdict"]["stale"]

    play(root, Steady(), story)
