import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.evals.history import evidence, reasons
from tests.evals.history.by_hand import ByHand
from tests.evals.history.checkout import Checkout
from tests.evals.history.outcomes import compare
from tests.evals.ledger import Ledger
from tests.evals.lookups import sides
from tests.support.projects import commit_all, git, write

LOOKUPS = Path(__file__).parents[3] / "tests/evals" / "lookups.toml"
CALC = "# Sums\n\n\nLIMIT = 1\n\n\ndef add(a, b):\n    return a - b\n"
FIXED = CALC.replace("Sums", "Adding\n# up").replace("a - b", "a + b")
TEST = """\
import unittest
from calc import add
class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""


def commit(root, subject, files):
    write(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-qm", subject)


@pytest.fixture
def fixed(root):
    commit_all(write(root, {"calc.py": CALC, "test_calc.py": TEST, ".gitignore": "__pycache__\n"}))
    commit(root, "Fix", {"calc.py": FIXED})
    commit(root, "Document", {"README": "Adds.\n"})
    return root


def records(tmp_path, name):
    lines = (tmp_path / "results" / f"{name}.jsonl").read_text().split("\n")[1:]
    return {record["subject"]: record for record in map(json.loads, lines)}


def test_replay_names_what_it_cannot_express_and_goes_on_where_it_stopped(
    fixed, evaluate, tmp_path
):
    commit(
        fixed,
        "Rename",
        {"calc.py": FIXED.replace("add", "plus"), "test_calc.py": TEST.replace("add", "plus")},
    )
    git(fixed, "mv", "README", "NOTES")
    (fixed / "calc.py").chmod(0o755)
    commit(fixed, "Break", {"calc.py": CALC.replace("add", "plus").rstrip()})
    (fixed / "logo.png").write_bytes(b"\x89PNG\0")
    commit(fixed, "Draw", {"calc.py": CALC})
    (fixed / "link.py").symlink_to("calc.py")
    commit(fixed, "Link", {})

    done = evaluate("--history", "replay", "--isolation", "mirror")

    found = records(tmp_path, "replay-mirror")
    outcomes = {subject: record.get("outcome") for subject, record in found.items()}
    assert outcomes.pop("Link") is None
    assert outcomes == {
        "Draw": "failed",
        "Break": "failed",
        "Rename": "unverified",
        "Fix": "passed",
    }
    assert "| all | 5 | 2 | 4 of 4 | 0 of 3 | 1 of 1 | 4 of 4 | 1 |" in done.stdout
    assert "INEXPRESSIBLE: link.py is a link or a submodule." in done.stdout
    assert done.returncode == 1
    assert git(fixed, "status", "--porcelain", "--ignored") == ""
    again = evaluate("--history", "replay", "--isolation", "mirror")
    assert again.stdout == done.stdout
    assert "faults" not in again.stderr


def test_evidence_agrees_with_reverting_each_hunk(fixed, evaluate, tmp_path):
    done = evaluate("--history", "evidence")

    hunks = records(tmp_path, "evidence-auto")["Fix"]["hunks"]
    assert [hunk["by_hand"] for hunk in hunks] == ["untested", "needed"]
    assert "| 0 | 0 of 2 | 2 of 2 | 0 | 0 of 1 |" in done.stdout
    assert done.returncode == 0


def test_verdicts_are_measured_as_they_are_broken_and_beside_a_flaky_test(root, evaluate, tmp_path):
    calc = "def add(a, b):\n    if a == 0:\n        return 0\n    return a + b\n"
    commit_all(write(root, {"calc.py": calc, "test_calc.py": TEST, ".gitignore": "__pycache__\n"}))
    commit(root, "Fix", {"calc.py": calc.replace("return 0", "return b")})
    commit(root, "Add a script", {"script.py": "print(1)\n"})
    options = "--history", "verdicts", "--flaky-runs", "2"

    assert "passed" not in evaluate(*options, "--by-hand").stderr
    by_hand = (tmp_path / "results" / "by-hand.jsonl").read_text()
    done = evaluate(*options)

    assert (tmp_path / "results" / "by-hand.jsonl").read_text().startswith(by_hand)
    assert "| all | 0 | 2 of 2 | 1 | 0 of 2 | 0 of 2 | 0 of 2 | " in done.stdout
    assert "flaky 1: failed" in done.stderr


@pytest.mark.parametrize(
    ("reason", "is_true"),
    [
        ("No check read script.py, so", True),
        ("No check read calc.py, so", False),
        ("The result depends on changes to tests or their configuration in test_calc.py", True),
        ("They leave tests missing or skipped: test_calc.Add.test_add.", True),
        ("They leave tests missing or skipped: test_calc.Add.test_kept.", False),
        ("An old failure of tests could hide a new one", False),
        ("Something else.", False),
    ],
)
def test_a_reason_is_tried_by_hand(root, tmp_path, reason, is_true):
    tests = TEST + "    def test_kept(self):\n        pass\n"
    settings = '[[checks]]\nname = "tests"\nrun = "python -m unittest"\n'
    commit_all(write(root, {"calc.py": FIXED, "test_calc.py": tests, "assay.toml": settings}))
    renamed = {"calc.py": FIXED, "test_calc.py": tests, "script.py": "print(1)\n"}
    commit(root, "Rename", {name: text.replace("add", "plus") for name, text in renamed.items()})
    checkout = Checkout(root, tmp_path / "checkout")
    by_hand, rename = ByHand(checkout, Ledger(tmp_path / "runs")), next(checkout.commits())
    result = {"reason": reason, "unread": re.findall(r"read (\S+),", reason)}

    assert reasons.is_true(checkout, by_hand, rename, result) == is_true


def test_timing_gives_both_versions_for_each_door(fixed, evaluate):
    done = evaluate("--history", "timing", "--before", Path(__file__).parents[3])

    assert (
        "| verify, sound, before | verify, sound, now | stop hook, sound, before |" in done.stdout
    )
    assert done.returncode == 0


def test_speed_is_timed_through_each_door_and_compared_with_the_truth(root, evaluate, tmp_path):
    calc = FIXED.replace("    return", "    if a == 0:\n        return b\n    return")
    settings = '[[checks]]\nname = "tests"\nrun = "python3 -m unittest"\n'
    files = {"calc.py": CALC, "test_calc.py": TEST, ".gitignore": "__pycache__\n"}
    commit_all(write(root, files | {"assay.toml": settings}))
    commit(root, "Fix", {"calc.py": calc})
    entry = '{ id = "FETCH_HEAD", reverts = 2, also = ["server", "hook", "edit", "save"] }'
    plan = write(tmp_path, {"plan.toml": f"[{root.name}]\ncommits = [{entry}]\n"}) / "plan.toml"

    done = evaluate("--history", "speed", "--plan", plan)

    titles, _, _, cells = (line.split("|") for line in done.stdout.split("\n")[:4])
    row = {title.strip(): cell.strip() for title, cell in zip(titles, cells, strict=True)}
    assert (row["Support agrees"], row["Unknown"]) == ("2 of 2", "0 of 2")
    for title in ("Evidence", "Whole command", "Server, evidence", "Hook", "Edit", "Save"):
        assert re.fullmatch(r"[\d.]+ \(of 1\)", row[title]), done.stdout
    assert done.returncode == 0


def test_wrong_claims_are_faults(fixed, tmp_path, monkeypatch):
    checkout = Checkout(fixed, tmp_path / "checkout")
    by_hand, fix = ByHand(checkout, Ledger(tmp_path / "runs")), next(checkout.commits())
    claim = {"path": "calc.py", "kind": "edit", "support": "needed", "tests": [], "old": "x\n"}
    hunks = [
        claim | {"line": 1, "start": 0, "new": "x\ny\n", "special_cased": False},
        claim | {"line": 9, "start": 7, "new": "x\n", "special_cased": True},
    ]
    said = {"outcome": "passed", "reason": "", "hunks": hunks}
    monkeypatch.setattr(evidence, "verify", lambda *_: said)

    def faults():
        return evidence.Evidence(None).run(checkout, by_hand, fix)["faults"]

    assert faults() == [
        "SUPPORT: calc.py:1 is needed, but untested by hand. ",
        "SPECIAL_CASED: calc.py:9",
    ]
    hunks.pop()
    assert faults() == ["HUNKS do not add up to the change in calc.py"]
    assert compare(checkout, by_hand, fix, "failed", "")["faults"][0].startswith("OUTCOME")
    assert compare(checkout, by_hand, fix, "unverified", "")["faults"][0].startswith("DOUBTED")


def test_every_lookup_changes_something_and_the_halves_take_turns():
    fixes = tomllib.loads(LOOKUPS.read_text("utf-8"))["fix"]
    assert [fix["half"] for fix in fixes] == ["tune", "held"] * (len(fixes) // 2)
    assert len({(fix["language"], fix["name"]) for fix in fixes}) == len(fixes)
    assert all(before != after for before, after in (sides(fix["files"]) for fix in fixes))


def test_a_lookup_counts_only_if_it_turns_a_failure_into_a_pass(root, evaluate):
    text = LOOKUPS.read_text("utf-8")
    head, first = text.split("[[fix]]")[:2]
    idle = first.replace("if on the input", "idle").replace("return 14", "return 15")
    file = write(root, {"fixes.toml": "[[fix]]".join([head, first, idle])}) / "fixes.toml"

    done = evaluate(folder=file)

    assert "| tune | 1 of 1 | 1 of 1 |" in done.stdout
    assert "python idle: BROKEN: its tests fail after the fix." in done.stdout
    assert done.returncode == 1
