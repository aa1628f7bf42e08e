"""Whether Assay's outcome for a commit is what the suite says by hand.

A commit that passes by hand must be `passed`, or doubted (`unverified`). One that fails must be
`failed` if its parent passes or lacks one of its failing tests, and otherwise must not pass.
"""

from tests.evals.history.changes import alters_tests


def compare(checkout, by_hand, commit, outcome, reason):
    """The facts for a commit's record. Its parent matters only where the commit fails."""
    after = by_hand.at(commit.id)
    allowed, said = {"passed", "unverified"}, "passes"
    if not after.passed:
        if after.fails_beyond(by_hand.at(commit.parent)):
            allowed, said = {"failed"}, "fails anew"
        else:
            # A shared failure to build, say, shows nothing about new ones.
            allowed, said = {"failed", "no_new_failures", "unverified"}, "fails as before"
    alone = not any(alters_tests(checkout, commit, file) for file in commit.files)
    faults = []
    if outcome not in allowed:
        faults.append(f"OUTCOME: {outcome}, but by hand it {said}. {reason}")
    elif outcome == "unverified" and alone:
        faults.append(f"DOUBTED, though it leaves existing tests alone. {reason}")
    return {
        "outcome": outcome,
        "reason": reason,
        "by_hand": said,
        "suite_seconds": after.seconds,
        "agrees": outcome in allowed,
        "leaves_tests_alone": alone,
        "faults": faults,
    }


def columns(records):
    judged = [record for record in records if "outcome" in record]
    doubts = {True: [], False: []}
    for record in judged:
        doubts[record["leaves_tests_alone"]].append(record["outcome"] == "unverified")
    return {
        "Commits": len(records),
        "Pass by hand": sum(record["by_hand"] == "passes" for record in judged),
        "Outcome agrees": share([record["agrees"] for record in judged]),
        "Doubted, tests left alone": share(doubts[True]),
        "Doubted, tests altered": share(doubts[False]),
    }


def share(answers):
    return f"{sum(answers)} of {len(answers)}"
