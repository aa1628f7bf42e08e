"""Which of a commit's changes are to tests. Nothing here comes from Assay."""

import re
from difflib import SequenceMatcher

_TEST_FILE = re.compile(
    r"(^|/)(tests?|testing|__tests__|__snapshots__|testdata|fixtures)/"
    r"|(^|/)(test_|conftest\.|tests?\.)|[._](test|spec)\."
)
_DOCUMENTATION = re.compile(rb"\s*//[/!]")


def is_test_file(path):
    return bool(_TEST_FILE.search(path))


def inline_test_rows(path, lines):
    """In Rust, those of doc examples, and all from the first test attribute on, imports aside."""
    fenced = testing = False
    for row, line in enumerate(lines if path.endswith(".rs") else ()):
        is_import = b"".join(lines[row + 1 : row + 2]).lstrip().startswith(b"use ")
        testing |= line.strip() in (b"#[cfg(test)]", b"#[test]") and not is_import
        fence = bool(_DOCUMENTATION.match(line)) and b"```" in line
        fenced ^= fence
        if testing or fenced or fence:
            yield row


def changed_rows(checkout, commit, file):
    """The parent's rows that go, and the commit's rows that come or that follow a removal."""
    _, _, edits = _edits(checkout, commit, file)
    removed = {row for old, _ in edits for row in range(old.start, old.stop)}
    added = {row for _, new in edits for row in range(new.start, max(new.stop, new.start + 1))}
    return removed, added


def alters_tests(checkout, commit, file):
    """Whether it moves a test file, or removes or rewrites a line of a test. Adding is neither,
    unless to a file of expected data, where one more line can change an old expectation."""
    if file.path is None:
        return False
    is_test = is_test_file(file.path)
    if is_test and (file.to != file.path or file.path.endswith(".json")):
        return True
    if not (is_test or file.path.endswith(".rs")):
        return False
    if file.old_mode == "160000":
        return True
    removed, _ = changed_rows(checkout, commit, file)
    lines = checkout.blob(commit.parent, file.path).split(b"\n")
    return bool(removed if is_test else removed.intersection(inline_test_rows(file.path, lines)))


def mix(checkout, commit, *, tests_from, also=()):
    """Lay out the tests of the commit or of its parent with the other one's code.

    `also` names more files to take with the tests, such as a runner's configuration.
    """
    old_tests = tests_from == commit.parent
    checkout.go_to(commit.id if old_tests else commit.parent)
    for file in commit.files:
        wanted, other = (file.path, file.to) if old_tests else (file.to, file.path)
        if any(path and (is_test_file(path) or path in also) for path in (wanted, other)):
            if other:
                checkout.git("rm", "--quiet", "--force", "--", other)
            if wanted:
                checkout.git("checkout", tests_from, "--", wanted)
        if wanted == other and wanted.endswith(".rs") and not is_test_file(wanted):
            text = _with_inline_tests(checkout, commit, file, old_tests)
            (checkout.root / wanted).write_bytes(text)


def _with_inline_tests(checkout, commit, file, old_tests):
    before, after, edits = _edits(checkout, commit, file)
    were, are = (set(inline_test_rows(file.to, lines)) for lines in (before, after))
    for old, new in reversed(edits):
        is_test = bool(were & {*range(old.start, old.stop)} or are & {*range(new.start, new.stop)})
        if is_test == old_tests:
            after[new] = before[old]
    return b"\n".join(after)


def _edits(checkout, commit, file):
    """The file's lines before and after, and the slices of each that differ."""
    before, after = (
        checkout.blob(id, path).split(b"\n") if path else []
        for id, path in ((commit.parent, file.path), (commit.id, file.to))
    )
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    edits = [(slice(a, b), slice(c, d)) for kind, a, b, c, d in steps if kind != "equal"]
    return before, after, edits
