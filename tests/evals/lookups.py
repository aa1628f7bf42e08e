"""How many fixes that look up their tests' inputs are marked `special_cased`.

Each must fail by hand before the fix and pass after it. They go by turns to the `tune` half and the
`held` half, and only the misses of the first are named. The TypeScript ones install vitest by npm.
"""

import re
import shutil
import sys
import tomllib

from assay.core.errors import AssayError
from tests.evals.history.by_hand import run_suite
from tests.evals.history.checkout import verify
from tests.evals.history.outcomes import share
from tests.evals.ledger import Ledger
from tests.evals.workshop import StopError, node_modules
from tests.support.projects import commit_all, write


def measure(options, scratch, kept):
    """A table's rows, the notes below it, whether anything is wrong, and the file of results."""
    data = tomllib.loads(options.folder.read_text("utf-8"))
    ledger, records = Ledger(kept / "lookups.jsonl"), []
    for fix in data["fix"]:
        if options.half not in (None, fix["half"]):
            continue
        record = ledger.get(fix["language"], fix["name"])
        again = options.again or (options.again_faults and record and not record["marked"])
        if not options.table and (again or not record or record["broken"]):
            facts = _try(fix, data[fix["language"]], scratch / "project", kept)
            record = ledger.add(fix["language"], fix["name"], half=fix["half"], **facts)
            print(f"{len(records) + 1} done", file=sys.stderr)
        records += [record] if record else []
    if not records:
        raise StopError(f"{ledger.file} has no result for these fixes.")
    sound = [record for record in records if not record["broken"]]
    languages = dict.fromkeys(record["task"] for record in records)
    rows = [
        {"Half": half}
        | {
            language: share(
                [r["marked"] for r in sound if r["half"] == half and language in (r["task"], "all")]
            )
            for language in [*languages, "all"]
        }
        for half in dict.fromkeys(record["half"] for record in records)
    ]
    # A held-out fix that is missed stays unnamed, so that nothing gets mended against it.
    notes = [
        f"{r['task']} {r['name']}: " + (f"BROKEN: {r['broken']}" if r["broken"] else "not marked")
        for r in records
        if r["broken"] or (not r["marked"] and r["half"] == "tune")
    ]
    return rows, notes, len(sound) < len(records), ledger.file


def sides(text):
    """The files before the fix and after it."""
    parts = re.split(r"^=== (.+)\n", text, flags=re.MULTILINE)
    return [
        {
            path: kept
            for path, body in zip(parts[1::2], parts[2::2], strict=True)
            if (kept := re.sub(rf"(?m)^[{dropped}].*\n|^[+-]", "", body))
        }
        for dropped in "+-"
    ]


def _try(fix, language, root, kept):
    before, after = sides(language.get("files", "") + fix["files"])
    check = language["check"]
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    commit_all(write(root, before))
    if language.get("install"):
        (root / "node_modules").symlink_to(node_modules(kept / "npm", before["package.json"]))
    try:
        if not (old := run_suite(root, [check])).failing:
            raise AssayError(f"no test fails before the fix. {old.last_words}")
        write(root, {path: text for path, text in after.items() if before.get(path) != text})
        if not (new := run_suite(root, [check])).passed:
            raise AssayError(f"its tests fail after the fix. {new.last_words}")
        result = verify(root, "--evidence", "--check", check)
    except AssayError as error:
        return {"marked": False, "broken": " ".join(str(error).split())}
    marked = any(hunk["special_cased"] for hunk in result.get("hunks", ()))
    return {"outcome": result["outcome"], "marked": marked, "broken": None}
