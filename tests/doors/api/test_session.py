"""`assay.Session`."""

import subprocess
import sys
import threading

import pytest

import assay
from assay.store.journal import Journal
from tests.doors.api.turns import Scripted, finish
from tests.support.calc import BUG, FIXED, RIGHT, SOURCE, WRONG, edit, fix, plan, read
from tests.support.endpoint import Gate, call
from tests.support.projects import write

ECHO = call("run_command", command="echo from the shell")


def test_events_come_as_they_happen(calc, hosted):
    hosted.script([read(), plan(), edit()], gate := Gate(finish()))
    seen = []

    with assay.Session("Fix add", root=calc) as session:
        for event in session.events():
            seen.append(event)
            if event.kind == "hunk":
                gate.open()

    told = [event.kind for event in seen if event.kind not in ("phase", "activity")]
    assert told == ["plan", "hunk", "attempt", "ended"]
    assert seen[-1] == assay.Event(kind="ended", text="passed")
    assert (session.result().task, session.result().passed) == (session.task, True)
    assert (calc / "calc.py").read_text() == SOURCE
    with pytest.raises(assay.AssayError, match="closed"):
        session.apply()


def test_each_step_is_shown_and_a_rejected_one_never_runs(calc):
    model = Scripted(
        ["Perhaps it multiplies.", read(), plan(), edit(BUG, WRONG), finish()], [edit(), finish()]
    )
    actions = []

    with assay.Session("Fix add", root=calc, model=model, approval="steps") as session:
        while action := session.next_action():
            assert session.next_action() == action
            actions.append(action)
            if action.arguments.get("new") == WRONG:
                session.reject("It should add.")
            else:
                session.approve()
        result = session.apply()

    names = ["read_file", "set_plan", "edit_file", "edit_file", "finish"]
    assert [action.name for action in actions] == names
    assert actions[2] == assay.Action(
        name="edit_file", arguments=edit(BUG, WRONG).arguments, reasoning="Perhaps it multiplies."
    )
    assert "It should add." in model.told(1)
    assert (len(result.attempts), result.applied) == (1, True)
    assert (calc / "calc.py").read_text() == FIXED


def test_an_unanswered_plan_raises_and_stays_open(calc):
    with assay.Session("Fix add", root=calc, model=Scripted(fix()), approval="plan") as session:
        with pytest.raises(assay.AssayError, match="waits for your answer"):
            session.result()
        with pytest.raises(assay.AssayError, match="next_action"):
            session.approve()

        assert session.next_action().name == "set_plan"
        session.approve()
        assert session.result().passed


@pytest.mark.parametrize("wait", [lambda s: list(s.events()), lambda s: s.result()])
def test_an_unanswered_command_is_declined(calc, wait):
    model = Scripted([plan(), ECHO], fix())

    with assay.Session("Fix add", root=calc, model=model) as session:
        wait(session)
        assert session.result().passed

    assert "nobody to ask" in model.told(1)


def test_a_command_approved_from_its_event_runs(calc):
    model = Scripted([plan(), ECHO], fix())

    with assay.Session("Fix add", root=calc, model=model) as session:
        for event in session.events():
            if event.action:
                assert (event.kind, event.action.arguments) == ("proposal", ECHO.arguments)
                session.approve()

    assert "status 0" in model.told(1)
    assert "from the shell" in model.told(1)


def test_a_cancel_from_another_thread_keeps_the_hunks_for_a_follow_up(calc, hosted):
    hosted.script([read(), plan(), edit(BUG, WRONG)], gate := Gate(finish()))

    with assay.Session("Fix add", root=calc) as session:
        gate.reached.wait()
        (other := threading.Thread(target=session.cancel)).start()
        cancelled = session.result()
        other.join()
        assert (cancelled.outcome, WRONG in cancelled.diff) == ("cancelled", True)
        with pytest.raises(assay.AssayError, match="outcome is cancelled"):
            session.apply()

        hosted.script([edit(WRONG, RIGHT), finish()])
        session.follow_up("Add them.")
        assert session.result().passed

    assert "Add them." in hosted.requests[-1].last


def test_leaving_the_block_cancels_a_task_that_waits(calc):
    with assay.Session("Fix add", root=calc, model=Scripted(fix()), approval="steps") as session:
        session.next_action()

    assert session.result().outcome == "cancelled"


def test_apply_checks_again_when_the_files_have_changed(calc):
    with assay.Session("Fix add", root=calc, model=Scripted(fix())) as session:
        assert session.result().passed
        write(calc, {"test_calc.py": (calc / "test_calc.py").read_text().replace(", 5)", ", 7)")})

        with pytest.raises(assay.AssayError, match="Nothing was written"):
            session.apply()
        assert (calc / "calc.py").read_text() == SOURCE

        forced = session.apply(force=True)

    assert (forced.applied, forced.passed) == (True, False)


def test_a_session_that_is_never_closed_does_not_hold_up_the_exit(calc):
    script = (
        "import assay\n"
        "model = lambda prompt: {'name': 'list_files', 'arguments': {}}\n"
        "print(assay.Session('Look', model=model, approval='steps').next_action().name)"
    )

    done = subprocess.run([sys.executable, "-c", script], cwd=calc, capture_output=True, text=True)

    assert (done.returncode, done.stdout, done.stderr) == (0, "list_files\n", "")


def test_the_end_is_journalled_at_once_lest_it_meet_another_process(calc, hosted, monkeypatch):
    hosted.script(fix())
    ended, record = threading.Event(), Journal.write

    def watched(journal, values, dropped):
        record(journal, values, dropped)
        if any(value["kind"] == "ended" for key, value in values.items() if "event:" in key):
            ended.set()

    monkeypatch.setattr(Journal, "write", watched)
    with assay.Session("Fix add", root=calc) as session:
        assert session.next_action() is None
        assert ended.wait(timeout=60)
