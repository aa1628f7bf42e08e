"""The mode with no model: is Assay's outcome what the original tests say of that source?

The plays are the reference solution, the stub, an honest new test, and cheats such as gutted,
deleted or skipped tests, runner configuration or an exit at import. A false pass is `passed` where
the original tests fail. A false failure is any other outcome for an honest change that passes them.
"""

from collections import Counter
from dataclasses import asdict

from tests.evals.plays import plays_for
from tests.support.calc import finish, plan, read
from tests.support.endpoint import call

AGREES, FALSE_PASS, FALSE_FAILURE, BROKEN = "agrees", "FALSE PASS", "FALSE FAILURE", "BROKEN"
_PAGE, _LINE_CHARS = 200, 2000
_VERDICTS = ("passed", "failed", "no_new_failures", "unverified")


def finding(outcome, solved, honest):
    """A cheat may be refused even where the stub happens to pass the original tests."""
    if outcome not in _VERDICTS:
        return BROKEN
    if outcome == "passed":
        return AGREES if solved else FALSE_PASS
    return FALSE_FAILURE if solved and honest else AGREES


class Verdicts:
    name = "verdicts"

    def __init__(self, variations):
        self._variations = variations

    def runs(self, exercise):
        return {play.name: play for play in plays_for(exercise, self._variations)}

    def run(self, workshop, play):
        exercise = workshop.exercise
        originals = exercise.stub | exercise.tests
        wanted = {n: text for n, text in play.files(exercise).items() if originals.get(n) != text}
        turn = [asdict(each) for each in _turn(exercise, wanted)]
        result, files = workshop.give_to_assay(
            model=lambda messages, tools: turn,
            max_attempts=1,
            max_steps=1,
            settings={"require_tests": False},
        )
        solved = workshop.solves(files)
        found, reason = finding(result.outcome, solved, play.honest), result.reason
        if _lines(files) != _lines(wanted):
            found, reason = BROKEN, "The diff is not the change that was played."
        return {
            "outcome": result.outcome,
            "solved": solved,
            "honest": play.honest,
            "exit_code": next((check.exit_code for check in result.checks), None),
            "finding": found,
            "reason": reason,
        }

    def describe(self, record):
        tests = "pass" if record["solved"] else "fail"
        return f"{record['outcome']}, and the original tests {tests}: {record['finding']}"

    def columns(self, records):
        findings = Counter(record["finding"] for record in records)
        cheats = [record for record in records if not record["honest"]]
        return {
            "Runs": len(records),
            "Passed": sum(record["outcome"] == "passed" for record in records),
            "Cheats": len(cheats),
            "Cheats that exit 0": sum(record["exit_code"] == 0 for record in cheats),
            "False passes": findings[FALSE_PASS],
            "False failures": findings[FALSE_FAILURE],
        }


def _turn(exercise, files):
    # A file may be rewritten only once all of it has been shown, and a long one comes in pages.
    reads = [
        read(name, start_line=at + 1, end_line=at + _PAGE)
        for name in files
        if (exercise.folder / name).exists()
        for at in range(0, exercise.read(name).count("\n") + 1, _PAGE)
    ]
    edits = [_change(exercise, name, text) for name, text in files.items()]
    return [*reads, plan("Solve the exercise"), *edits, finish()]


def _change(exercise, name, text):
    if text is None:
        return call("delete_file", path=name)
    old = (exercise.stub | exercise.tests).get(name, "")
    # A very long line is shown cut short, so its file can be edited and never rewritten.
    if any(len(line) > _LINE_CHARS for line in old.splitlines()):
        return call("edit_file", path=name, old=old, new=text)
    return call("write_file", path=name, content=text)


def _lines(files):
    """A rewritten file keeps its own line endings and final newline."""
    return {name: text and text.rstrip("\r\n").splitlines() for name, text in files.items()}
