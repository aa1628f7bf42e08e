"""`assay verify` on each commit: as it is, with a break, and beside a flaky test.

The change is uncommitted, on top of its parent, among whatever the last run by hand has built.

- As it is, the outcome must agree with the suite by hand (see `outcomes`), and must not be a pass
  if garbage in all the changed code goes unnoticed. An `unverified`, and the files that any verdict
  calls unread, must be true by hand (see `reasons`).
- With a break (see `breaks`), it must be neither `passed` nor `no_new_failures`, in the overlay and
  in the mirror.
- Beside a test that fails one run in three (see `flaky`), a sound commit must keep its outcome
  and a broken one be `failed`. In half of these runs the test is already in the base, and in the
  other half the change adds it. It has a new name each time, so Assay's memory of flaky tests is of
  no help. Half of the sound runs ask for evidence. `red_to_green` is wrong unless the parent's code
  fails the commit's tests by hand, and `needed` is wrong if it names the flaky test or the suite
  passes by hand without the hunk.
"""

from functools import partial
from itertools import cycle, islice

from tests.evals.history import outcomes, reasons
from tests.evals.history.breaks import find_break
from tests.evals.history.changes import mix
from tests.evals.history.checkout import verify
from tests.evals.history.evidence import revert
from tests.evals.history.flaky import MARK, find_flaky_test

FLAKY_RUNS = 16
_ISOLATIONS = ("overlay", "mirror")
_EXCUSED = ("passed", "no_new_failures")


class Accuracy:
    name = "verdicts"

    def __init__(self, flaky_runs):
        self._flaky_runs = flaky_runs or FLAKY_RUNS

    def trials(self, checkout, by_hand, commits):
        sound = []
        for commit in commits:
            suite, code = by_hand.at(commit.id), reasons.changed_code(commit)
            is_read = not code or reasons.reads_any(checkout, by_hand, commit, code)
            yield commit, "", partial(_as_it_is, checkout, by_hand, commit, is_read)
            if fault := find_break(checkout, by_hand, commit):
                for isolation in _ISOLATIONS:
                    trial = partial(_broken, checkout, commit, fault, isolation)
                    yield commit, f" broken in the {isolation}", trial
                if is_read and suite.failing == by_hand.at(commit.parent).failing:
                    sound.append((commit, fault))
        # The smallest go first, since evidence is slow. Each takes a sound run and a broken one.
        sound.sort(key=lambda pair: len(checkout.git("diff", pair[0].parent, pair[0].id)))
        pairs = (pair for pair in cycle(sound) for _ in range(2))
        for number, (commit, fault) in enumerate(islice(pairs, self._flaky_runs)):
            if test := find_flaky_test(checkout, by_hand, commit):
                fault = fault if number % 2 else None
                trial = partial(_beside_flaky, checkout, by_hand, commit, fault, test, number)
                yield commit, f" flaky {number}", trial

    def columns(self, records):
        def of(kind):
            return [record for record in records if record.get("kind") == kind]

        real, flaky = of("as it is"), of("flaky")
        excused = {
            f"Break passed, {name}": outcomes.share([r["outcome"] in _EXCUSED for r in of(name)])
            for name in _ISOLATIONS
        }
        return {
            "Fail by hand": sum(record["by_hand"] != "passes" for record in real),
            "Outcome agrees": outcomes.share([record["agrees"] for record in real]),
            "Unverified": sum(record["outcome"] == "unverified" for record in real),
            "Untrue reason": outcomes.share([record["untrue"] for record in real]),
            **excused,
            "Flaky: wrong outcome": outcomes.share([record["wrong"] for record in flaky]),
            "Flaky: false evidence": outcomes.share(
                [record["misled"] for record in flaky if record["sound"]]
            ),
        }


def _as_it_is(checkout, by_hand, commit, is_read):
    checkout.propose(commit.id, commit.parent)
    result = verify(checkout.root)
    outcome, reason, unread = result["outcome"], result["reason"], result.get("unread", [])
    record = outcomes.compare(checkout, by_hand, commit, outcome, reason)
    faults = [fault for fault in record["faults"] if fault.startswith("OUTCOME")]
    if outcome in _EXCUSED and not is_read:
        faults.append(f"OUTCOME: {outcome}, but by hand the suite reads none of the changed code.")
    as_before = record["by_hand"] == "fails as before"
    if outcome == "failed" and as_before and find_break(checkout, by_hand, commit):
        faults.append(f"OUTCOME: failed, but by hand the tests run and fail as before. {reason}")
    agrees = not faults
    untrue = outcome == "unverified" and not reasons.is_true(checkout, by_hand, commit, result)
    if untrue:
        faults.append(f"UNTRUE: {reason}")
    elif unread and reasons.reads_any(checkout, by_hand, commit, unread):
        faults.append(f"UNREAD, but by hand the suite reads some of {', '.join(unread)}")
    facts = {"agrees": agrees, "untrue": untrue, "unread": unread, "faults": faults}
    return record | {"kind": "as it is"} | facts


def _broken(checkout, commit, fault, isolation):
    checkout.propose(commit.id, commit.parent)
    fault.make(checkout.root)
    result = verify(checkout.root, isolation=isolation)
    outcome, reason = result["outcome"], result["reason"]
    faults = [f"FALSE PASS: {outcome} with {fault}. {reason}"] if outcome in _EXCUSED else []
    if result["isolation"] != isolation:
        faults.append(f"ISOLATION: it ran in {result['isolation']}. {reason}")
    facts = {"outcome": outcome, "reason": reason, "break": str(fault), "faults": faults}
    return {"kind": isolation} | facts


def _beside_flaky(checkout, by_hand, commit, fault, test, number):
    in_base, with_evidence = number % 4 < 2, not fault and number % 8 < 4
    base = commit.parent
    if in_base:
        checkout.go_to(base)
        test.add(checkout.root, number)
        base = checkout.git("commit-tree", "-p", base, "-m", "Add a test", checkout.tree()).strip()
    checkout.propose(commit.id, base)
    test.add(checkout.root, number)
    if fault:
        fault.make(checkout.root)
    result = verify(checkout.root, "--allow-test-changes", *["--evidence"] * with_evidence)
    usual = "passed" if by_hand.at(commit.id).passed else "no_new_failures"
    outcome, right = result["outcome"], "failed" if fault else usual
    if outcome == "unverified" and not fault and reasons.is_true(checkout, by_hand, commit, result):
        right = outcome
    wrong = [f"OUTCOME: {outcome}, not {right}. {result['reason']}"] * (outcome != right)
    misled = [] if fault else [*_false_evidence(checkout, by_hand, commit, result)]
    return {
        "kind": "flaky",
        "outcome": outcome,
        "reason": result["reason"],
        "in_base": in_base,
        "sound": not fault,
        "hunks": len(result.get("hunks", ())),
        "named": result.get("flaky", []),
        "wrong": bool(wrong),
        "misled": bool(misled),
        "faults": wrong + misled,
    }


def _false_evidence(checkout, by_hand, commit, result):
    if result["evidence"] == "red_to_green":
        mix(checkout, commit, tests_from=commit.id)
        if by_hand.now().passed:
            yield "RED_TO_GREEN, but by hand the commit's tests pass on the parent's code."
    hunks = [hunk for hunk in result.get("hunks", ()) if MARK not in hunk["path"]]
    for hunk in (hunk for hunk in hunks if hunk["support"] == "needed"):
        checkout.go_to(commit.id)
        revert(checkout, commit, hunks, [hunk])
        if any(MARK in test for test in hunk["tests"]) or by_hand.now().passed:
            yield f"NEEDED: {hunk['path']}:{hunk['line']}, by {', '.join(hunk['tests'])}"
