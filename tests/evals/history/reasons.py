"""Whether the reason for an `unverified` is true, decided by runs by hand.

| The reason | It is true if |
|---|---|
| No check read these files | The suite gives the same result with garbage in them |
| The pass depends on changed tests | The parent's tests newly fail on the commit's code |
| Tests are missing or skipped | The first one named is run less often than on the parent |
| An old failure could hide a new one | The suite fails, and garbage in a test file goes unnoticed |
| A manifest asks for another package | The version named is the one installed, or none is |

Any other reason counts as untrue, until a rule is added here.
"""

import json
import re
from importlib.metadata import distributions

from tests.evals.history.changes import is_test_file, mix

_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|c|cc|cpp|h)$")
_GARBAGE = b"\n)]} this is not code\n"
_MISSING = re.compile(r"[Mm]issing or skipped: (.+?)(?:, | and \d+ more|\.$|\. )")
_UNMET = re.compile(
    r"(\S+) requires (.+?), but the checks ran with (?:no (\S+)|(\S+) (\S+)) installed"
)
_SKIPPED = re.compile(r"SKIP|\bskipped\b|\.\.\. ignored|^\s*[-↓] ")


def is_true(checkout, by_hand, commit, result) -> bool:
    reason = result["reason"]
    if result.get("unread") and any(path in reason for path in result["unread"]):
        return not reads_any(checkout, by_hand, commit, result["unread"])
    if unmet := _UNMET.findall(reason):
        return all(
            _installed(checkout.root, manifest, absent or name) == version
            and not (version and wanted.endswith(version))
            for manifest, wanted, absent, name, version in unmet
        )
    if "depends on changes to tests" in reason:
        named = re.split(r"[\s,:]+", reason)
        mix(checkout, commit, tests_from=commit.parent, also=named)
        return by_hand.now().fails_beyond(by_hand.at(commit.id))
    if missing := _MISSING.search(reason):
        name = re.split(r"::| > |/", missing[1])[-1]
        after, before = map(by_hand.verbose_at, (commit.id, commit.parent))
        return _times_run(after, name) < _times_run(before, name)
    if "could hide a new one" in reason and not by_hand.at(commit.id).passed:
        paths = checkout.git("ls-files", "-z").split("\0")
        tests = [path for path in paths if is_test_file(path) and _CODE.search(path)]
        return any(not reads_any(checkout, by_hand, commit, [path]) for path in tests)
    return False


def changed_code(commit):
    """setup.py is a manifest, which needs no reader."""
    paths = (file.to for file in commit.files if file.to and file.to != "setup.py")
    return [path for path in paths if _CODE.search(path)]


def reads_any(checkout, by_hand, commit, paths) -> bool:
    """Whether the suite notices garbage at the end of these files."""
    checkout.go_to(commit.id)
    for file in (checkout.root / path for path in paths):
        if file.is_file():
            file.write_bytes(file.read_bytes() + _GARBAGE)
    run, usual = by_hand.now(), by_hand.at(commit.id)
    # A crash may name no test, and so show only in the old failures that it hides.
    return (run.passed, run.failing) != (usual.passed, usual.failing)


def _installed(root, manifest, name):
    """The version that the manifest's code would get, or an empty string."""
    folders = (root / manifest).parent, root
    for file in (folder / "node_modules" / name / "package.json" for folder in folders):
        if file.exists():
            return json.loads(file.read_bytes())["version"]
    sites = [str(site) for site in root.glob(".venv/lib/*/site-packages")]
    return next((each.version for each in distributions(name=name, path=sites)), "")


def _times_run(run, name):
    lines = (line for line in run.output.split("\n") if not _SKIPPED.search(line))
    return sum(bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line)) for line in lines)
