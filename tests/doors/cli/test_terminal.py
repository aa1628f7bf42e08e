"""Reviewing hunks and answering questions on a real terminal."""

import os
import select
import subprocess

import pytest

from tests.doors.verify.test_second_opinion import NARROW_FIX, TASK, writes
from tests.support.calc import (
    BUG,
    FIXED,
    SOURCE,
    calc_project,
    edit,
    finish,
    fix,
    plan,
    read,
    rename,
)
from tests.support.cli import COMMAND
from tests.support.endpoint import call

pytestmark = pytest.mark.slow

pty = pytest.importorskip("pty")
END = ("Anything more?", "")


@pytest.fixture
def terminal(root, endpoint):
    """Runs Assay on a pseudo-terminal, typing each answer once its prompt has appeared."""

    def converse(arguments, *dialogue, env=None):
        ours, theirs = pty.openpty()
        variables = {**os.environ, **endpoint.env("openai"), "TERM": "xterm", **(env or {})}
        variables.pop("NO_COLOR", None)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = subprocess.Popen([*COMMAND, *arguments], cwd=root, env=variables, **streams)
        os.close(theirs)
        screen, answered, waiting = "", 0, list(dialogue)
        while select.select([ours], [], [], 120)[0] and (chunk := _read(ours)):
            screen += chunk
            if waiting and waiting[0][0] in screen[answered:]:
                answered = len(screen)
                os.write(ours, f"{waiting.pop(0)[1]}\n".encode())
        os.close(ours)
        assert not waiting, screen
        return process.wait(), screen

    return converse


def _read(stream):
    try:
        return os.read(stream, 65536).decode(errors="replace")
    except OSError:
        return ""


def test_hunks_are_reviewed_one_by_one_in_colour(root, endpoint, terminal):
    calc_project(root)
    endpoint.script([read(), plan(), edit(), edit("n * 2", "n + n"), finish()])

    status, screen = terminal(
        ["run", "Fix add"], ("Trust these", "y"), ("Accept?", "y"), ("Accept?", "n"), END
    )

    assert (status, (root / "calc.py").read_text()) == (0, FIXED)
    assert f"\x1b[31m-    {BUG}" in screen
    assert "The checks now say: passed" in screen


def test_the_review_shows_the_evidence_and_asks_for_the_missing_test(calc, endpoint, terminal):
    endpoint.script([read(), plan(), edit(), edit("n * 2", "n + n"), finish()], finish(), finish())

    _, screen = terminal(
        ["run", "Fix add", "--evidence"], ("Accept?", "y"), ("Accept?", "t"), ("Accept?", "q"), END
    )

    assert screen.index("Needed by test_add.") < screen.index("The tests pass without this change.")
    assert "missing test for the change at calc.py:6" in endpoint.requests[1].last


def test_what_no_longer_passes_is_not_written_unasked(calc, endpoint, terminal):
    endpoint.script([read(), plan(), edit(), edit("n * 2", "n + n"), finish()])

    status, _ = terminal(
        ["run", "Fix add"], ("Accept?", "n"), ("Accept?", "y"), ("anyway?", "n"), END
    )

    assert (status, (calc / "calc.py").read_text()) == (1, SOURCE)


def test_writing_part_of_a_draft_checks_the_files_as_they_then_are(calc, endpoint, terminal):
    endpoint.script([read(), plan(), edit(), edit("n * 2", "n + n"), finish()])

    _, screen = terminal(["run", "Fix add"], ("Accept?", "y"), ("Accept?", "q"), END)

    assert (calc / "calc.py").read_text() == FIXED
    assert "Your files, without the pending hunks: passed" in screen
    assert "1 pending hunk" in screen


def test_a_reason_sets_the_agent_to_work_again(calc, endpoint, terminal):
    endpoint.script([read(), plan(), edit(new="return b + a"), finish()], [edit(), finish()])

    status, _ = terminal(
        ["run", "Fix add"], ("Accept?", "r"), ("Why?", "a first"), ("Accept?", "a"), END
    )

    assert (status, (calc / "calc.py").read_text()) == (0, FIXED)
    assert "a first" in endpoint.requests[1].last


def test_the_plan_can_be_edited_in_the_users_editor(calc, endpoint, terminal):
    endpoint.script(fix(), [edit(), finish()])
    editor = {"VISUAL": "echo '- [ ] And nothing else' >>"}

    status, _ = terminal(
        ["run", "Fix add", "--approval", "plan", "--apply"], ("plan?", "e"), env=editor
    )

    assert (status, (calc / "calc.py").read_text()) == (0, FIXED)
    assert "- [ ] Fix add\n- [ ] And nothing else" in endpoint.requests[1].last


def test_a_comment_keeps_the_hunk_and_sets_the_agent_to_work(calc, endpoint, terminal):
    endpoint.script(fix(), [edit("n * 2", "n + n"), finish()])

    terminal(
        ["run", "Fix add"], ("Accept?", "c"), ("Comment:", "And double"), ("Accept?", "a"), END
    )

    assert (calc / "calc.py").read_text() == FIXED.replace("n * 2", "n + n")
    assert "And double" in endpoint.requests[1].last


def test_a_follow_up_after_the_review_goes_on_with_the_same_task(calc, endpoint, terminal, assay):
    endpoint.script(fix(), [edit("n * 2", "n + n"), finish()])
    more = ("Anything more?", "Now double by adding")

    status, _ = terminal(["run", "Fix add"], ("Accept?", "y"), more, ("Accept?", "y"), END)

    assert (status, (calc / "calc.py").read_text()) == (0, FIXED.replace("n * 2", "n + n"))
    assert "Now double by adding" in endpoint.requests[1].last
    assert len(assay.json("tasks")) == 1


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 1)])
def test_accepting_the_rest_shows_the_changed_tests_before_it_asks(
    calc, endpoint, terminal, answer, status
):
    endpoint.script(rename(), finish())

    ended, screen = terminal(["run", "Rename add"], ("Accept?", "a"), ("tests right?", answer), END)

    assert ended == status
    assert "plus(2, 3)" in screen[screen.index("Accept?") : screen.index("tests right?")]


def test_the_models_question_is_answered_in_place(calc, endpoint, terminal):
    endpoint.script(call("ask_user", question="Sum or product?"), fix())

    status, _ = terminal(["run", "Fix add", "--apply"], ("Your answer", "The sum"))

    assert (status, "The sum" in endpoint.requests[1].last) == (0, True)


def test_a_second_opinion_that_the_agent_declines_is_put_to_the_user(calc, endpoint, terminal):
    endpoint.script(NARROW_FIX, [*writes(), finish()], finish("Negatives are out of scope."))
    dialogue = [("The second opinion disagrees.", "d"), ("Accept?", "q"), END]

    status, screen = terminal(["run", TASK, "--second-opinion"], *dialogue)

    assert (status, len(endpoint.requests)) == (0, 3)
    assert "test_negative" in screen and "out of scope" in screen
