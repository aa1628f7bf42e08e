"""`assay verify --evidence` on each commit, against reverting each hunk and running the suite.

Support agrees if, with that hunk alone reverted, the whole suite fails or hangs for `needed`, and
passes for `untested`. Only commits that pass count, and their reverted hunks are evenly spaced. The
share of `unknown` is of the hunks that are not `test`. Time is `evidence_seconds` over the suite's
time by hand on that commit, which includes building, with Go's cache of test results off.
"""

import re
from functools import partial
from statistics import median

from tests.evals.history import outcomes
from tests.evals.history.checkout import verify

MAX_REVERTS = 12
_WHOLE_FILE = re.compile(r"<[\d,]+ bytes, mode \d+, \w+>\n")
"""How a hunk shows a file that is binary, or has changed only in its mode or line endings."""


class Evidence:
    name = "evidence"

    def __init__(self, max_reverts):
        self._max_reverts = max_reverts or MAX_REVERTS

    def trials(self, checkout, by_hand, commits):
        return ((each, "", partial(self.run, checkout, by_hand, each)) for each in commits)

    def run(self, checkout, by_hand, commit):
        options = "--evidence", "--base", commit.parent
        # First, so that Assay finds a build folder as someone who works on the project has one.
        suite = by_hand.at(commit.id)
        checkout.go_to(commit.id)
        result = verify(checkout.root, *options)
        written = checkout.differences(commit.id)
        record = outcomes.compare(checkout, by_hand, commit, result["outcome"], result["reason"])
        faults = record["faults"]
        if written:
            faults.append(f"WROTE: {', '.join(written)}")
        if record["outcome"] == "unverified" and suite.passed:
            # Only a pass has evidence, and an honest author would agree to their own tests.
            checkout.go_to(commit.id)
            result = verify(checkout.root, *options, "--allow-test-changes")
        if not (suite.passed and result["outcome"] == "passed"):
            return record
        hunks = result.get("hunks", [])
        if missed := _unaccounted(checkout, commit, hunks):
            faults.append(f"HUNKS do not add up to the change in {', '.join(missed)}")
        for hunk in () if missed else self._sample(hunks):
            checkout.go_to(commit.id)
            revert(checkout, commit, hunks, [hunk])
            run = by_hand.now_beside(suite)
            hunk["by_hand"] = "untested" if run.passed else "needed"
            if hunk["by_hand"] != hunk["support"]:
                told = ", ".join(run.failing[:3] or hunk["tests"][:3]) or run.last_words
                faults.append(
                    f"SUPPORT: {place(hunk)} is {hunk['support']}, "
                    f"but {hunk['by_hand']} by hand. {told}"
                )
        faults += [f"SPECIAL_CASED: {place(hunk)}" for hunk in hunks if hunk["special_cased"]]
        description = [{k: v for k, v in hunk.items() if k not in ("old", "new")} for hunk in hunks]
        return record | {
            "hunks": description,
            "evidence_seconds": result.get("evidence_seconds", 0),
        }

    def columns(self, records):
        shown = [record for record in records if "hunks" in record]
        hunks = [hunk for record in shown for hunk in record["hunks"]]
        supports = [hunk["support"] for hunk in hunks if hunk["support"] != "test"]
        reverted = [hunk["by_hand"] == hunk["support"] for hunk in hunks if "by_hand" in hunk]
        marked = [any(hunk["special_cased"] for hunk in record["hunks"]) for record in shown]
        runs = [record["evidence_seconds"] / record["suite_seconds"] for record in shown]
        return outcomes.columns(records) | {
            "Test hunks": len(hunks) - len(supports),
            "Unknown": outcomes.share([support == "unknown" for support in supports]),
            "Support agrees": outcomes.share(reverted),
            "Not reverted": len(supports) - supports.count("unknown") - len(reverted),
            "Special-cased commits": outcomes.share(marked),
            "Median time, in suites": f"{median(runs):.1f}" if runs else "",
        }

    def _sample(self, hunks):
        """Those that claim something, or as many of them as are allowed, evenly spaced."""
        claims = [hunk for hunk in hunks if hunk["support"] in ("needed", "untested")]
        return evenly_spaced(claims, self._max_reverts)


def evenly_spaced(items, most):
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]


def place(hunk):
    return f"{hunk['path']}:{hunk['line']}"


def _unaccounted(checkout, commit, hunks):
    """The files that are not the parent's once every hunk is reverted."""
    checkout.go_to(commit.id)
    try:
        revert(checkout, commit, hunks, hunks)
    except OSError as error:
        return [str(error.filename)]
    return checkout.differences(commit.parent)


def revert(checkout, commit, hunks, chosen):
    """Assay says only where a hunk is. The bytes that are put back come from git."""
    root = checkout.root
    moved = {hunk["path"] for hunk in hunks if hunk["kind"] == "move"}
    moves = {file.path: file.to for file in commit.files if file.path in moved and file.to}
    old_modes = {file.path: file.old_mode for file in commit.files}
    for hunk in sorted(chosen, key=lambda hunk: (hunk["kind"] == "move", -hunk["start"])):
        path, start = hunk["path"], hunk["start"]
        file = root / moves.get(path, path)
        match hunk["kind"]:
            case "create":
                file.unlink()
            case "delete":
                checkout.git("checkout", commit.parent, "--", path)
            case "move":
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                file.rename(root / path)
            case "mode":
                file.chmod(int(old_modes[path], 8) & 0o777)
            case _ if _WHOLE_FILE.fullmatch(hunk["old"]):
                checkout.git("checkout", commit.parent, "--", path)
            case _:
                edits = (h for h in hunks if (h["path"], h["kind"]) == (path, "edit"))
                above = (h for h in edits if h["start"] < start)
                at = start + sum(height(h["new"]) - height(h["old"]) for h in above)
                old = checkout.blob(commit.parent, path).splitlines(keepends=True)
                lines = file.read_bytes().splitlines(keepends=True)
                lines[at : at + height(hunk["new"])] = old[start : start + height(hunk["old"])]
                file.write_bytes(b"".join(lines))


def height(text):
    # Bytes break only at LF, CRLF and CR, as an editor does.
    return len(text.encode("utf-8", "replace").splitlines())
