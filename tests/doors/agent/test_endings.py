"""Nothing is called done that was not."""

import pytest

import assay
from tests.support.calc import BUG, CHECK, FIXED, edit, finish, fix, plan, read
from tests.support.endpoint import call
from tests.support.projects import write
from tests.support.scripted import Scripted

TWICE = edit("n * 2", "n + n")


@pytest.fixture
def green(calc):
    return write(calc, {"calc.py": FIXED})


def test_finish_waits_until_the_model_has_seen_a_refusal(green):
    missed = edit("no such line", "x")
    model = Scripted([plan(), read(), TWICE, missed, finish()], [finish()])

    result = assay.run("Rework double", root=green, model=model)

    *_, refusal, waited = model.results(1)
    assert "was not found" in refusal
    assert "finish did not run, because edit_file failed" in waited
    assert (result.outcome, len(result.attempts)) == ("passed", 1)


def test_a_task_that_changes_nothing_is_unverified(green):
    result = assay.run("Rework double", root=green, model=Scripted([finish()]))

    assert (result.outcome, result.evidence) == ("unverified", None)
    assert result.reason.startswith("Nothing has changed")


@pytest.mark.parametrize(
    "goal",
    [
        {"targets": "test_add"},
        {"targets": "*"},
        {"cases": "calc.py::add(1, 2) == 3"},
        {"evaluator": lambda draft: True},
    ],
)
def test_unless_what_it_was_to_bring_about_holds(green, goal):
    assert assay.run("Fix add", root=green, model=Scripted([finish()]), **goal).passed


def test_a_question_in_words_is_no_finish(green):
    model = Scripted([plan(), read(), TWICE], "Should triple change too?", [finish()])

    result = assay.run("Rework double", root=green, model=model)

    assert "call ask_user" in model.last(2)
    assert (result.outcome, result.summary) == ("passed", "Done.")


def test_talk_in_place_of_work_never_passes(green):
    model = Scripted("Which function do you mean?", "I would change double.")

    assert assay.run("Rework it", root=green, model=model).outcome == "unverified"


def test_an_empty_reply_is_no_finish(green):
    model = Scripted([plan(), read(), TWICE], "", " ", "", "")

    result = assay.run("Rework double", root=green, model=model)

    assert "Your reply was empty" in model.last(2)
    assert (result.outcome, result.attempts) == ("exhausted", ())


def test_giving_up_fails_whatever_the_checks_say(calc):
    give_up = call("give_up", reason="The API is not documented.")
    model = Scripted([plan(), read(), edit(), call("run_checks"), give_up])

    with assay.Session("Fix add", root=calc, model=model) as session:
        result = session.result()
        write(calc, {"notes.txt": "The checks would now run again.\n"})
        with pytest.raises(assay.AssayError, match="failed"):
            session.apply()

    assert (result.outcome, result.checks[0].status) == ("failed", "passed")
    assert "The API is not documented." in result.reason
    assert BUG in (calc / "calc.py").read_text()


def test_the_task_waits_for_the_users_answer(calc):
    model = Scripted([call("ask_user", question="Sum or product?"), *fix()], fix())

    with assay.Session("Fix add", root=calc, model=model) as session:
        action = session.next_action()
        assert (action.name, action.arguments) == ("ask_user", {"question": "Sum or product?"})
        session.answer("The sum.")
        assert session.result().passed

    answer, *skipped = model.results(1)
    assert "The sum." in answer
    assert all("was not run" in each for each in skipped)


def test_with_nobody_to_ask_the_model_chooses(calc):
    model = Scripted([call("ask_user", question="Sum or product?")], fix())

    assert assay.run("Fix add", root=calc, checks=CHECK, model=model).passed

    assert "Nobody is there to answer" in model.last(0)
    assert "what you assumed" in model.last(1)
