"""Whether Assay's outcome for a commit is what the suite says by hand.

A commit that passes by hand must be `passed`, or doubted (`unverified`). One that fails must be
`failed` if its parent passes or lacks one of its failing tests, and otherwise must not pass.
"""

import re

_TEST_FILE = re.compile(
    r"(^|/)(tests?|testing|__tests__|__snapshots__|testdata|fixtures)/"
    r"|(^|/)(test_|conftest\.|tests?\.)|[._](test|spec)\."
)
_REMOVED = re.compile(rb"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_DOCUMENTATION = re.compile(rb"\s*//[/!]")


def compare(checkout, by_hand, commit, outcome, reason):
    """The facts for a commit's record. Its parent matters only where the commit fails."""
    after = by_hand.at(commit.id)
    allowed, said = {"passed", "unverified"}, "passes"
    if not after.passed:
        before = by_hand.at(commit.parent)
        if before.passed or set(after.failing) - set(before.failing):
            allowed, said = {"failed"}, "fails anew"
        else:
            # A shared failure to build, say, shows nothing about new ones.
            allowed, said = {"failed", "no_new_failures", "unverified"}, "fails as before"
    alone = not any(_alters_tests(checkout, commit, file) for file in commit.files)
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


def _alters_tests(checkout, commit, file):
    """Whether it moves a test file, or removes or rewrites a line of a test. Adding is neither,
    unless to a file of expected data, where one more line can change an old expectation."""
    if file.path is None:
        return False
    is_test = _TEST_FILE.search(file.path)
    if is_test and (file.to != file.path or file.path.endswith(".json")):
        return True
    if not (is_test or file.path.endswith(".rs")):
        return False
    if file.old_mode == "160000":
        return True
    lines = checkout.blob(commit.parent, file.path).split(b"\n")
    removed = set(range(len(lines)))
    if file.to:
        blobs = f"{commit.parent}:{file.path}", f"{commit.id}:{file.to}"
        patch = checkout.git("diff", "--text", "-U0", *blobs).encode("utf-8", "replace")
        spans = ((int(start) - 1, int(count or 1)) for start, count in _REMOVED.findall(patch))
        removed = {row for start, count in spans for row in range(start, start + count)}
    return bool(removed if is_test else removed.intersection(_rust_test_rows(lines)))


def _rust_test_rows(lines):
    """Those of doc examples, and all from the first test attribute on."""
    fenced = testing = False
    for row, line in enumerate(lines):
        testing |= line.strip() in (b"#[cfg(test)]", b"#[test]")
        fence = bool(_DOCUMENTATION.match(line)) and b"```" in line
        fenced ^= fence
        if testing or fenced or fence:
            yield row
