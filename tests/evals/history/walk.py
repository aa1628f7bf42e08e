"""Taking one measure through the latest commits of some repositories.

They are the commits that change source code, merges aside, from the clone's HEAD back. All get the
checks in the clone's assay.toml, or else those that `assay init` finds at the newest. Install a
project's dependencies in its clone first, in ignored folders. They are copied to a scratch
checkout, and the clone is left alone. Runs by hand are kept by tree, in by-hand.jsonl, and are not
repeated.
"""

import math
import os
import sys
import time
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice

from assay.core.errors import AssayError
from tests.evals.history.accuracy import Accuracy
from tests.evals.history.by_hand import ByHand
from tests.evals.history.checkout import Checkout
from tests.evals.history.evidence import Evidence
from tests.evals.history.replay import Replay
from tests.evals.history.speed import Speed
from tests.evals.history.timing import Timing
from tests.evals.ledger import Ledger
from tests.evals.workshop import StopError

MEASURES = (Accuracy.name, Replay.name, Evidence.name, Timing.name, Speed.name)
COMMITS = 20


def walk(options, kept):
    """A table's rows, the notes below it, whether anything is wrong, and the file of results."""
    deadline = time.monotonic() + (options.stop_after or math.inf)
    os.environ["ASSAY_ISOLATION"] = isolation = options.isolation or "auto"
    title = f"{options.history}-{isolation}"
    ledger, runs = Ledger(kept / f"{title}.jsonl"), Ledger(kept / "by-hand.jsonl")
    measures = (
        Accuracy(options.flaky_runs),
        Replay(),
        Evidence(options.max_reverts),
        Timing(options.before),
        Speed(options, ledger),
    )
    measure = next(each for each in measures if each.name == options.history)
    projects, notes = {}, []
    for repository in _repositories(options.folder, options.name):
        name = repository.name
        if options.table:
            projects[name] = ledger.of(name)
            continue
        checkout = Checkout(repository, kept / title / name)
        print(f"{name}: its checks are {checkout.checks}", file=sys.stderr)
        if checkout.checks:
            by_hand = ByHand(checkout, runs)
            projects[name] = [*_records(measure, checkout, by_hand, ledger, options, deadline)]
        else:
            notes.append(f"Left out: {name}, because assay init finds no check.")
    records = [record for group in projects.values() for record in group]
    if not (records or options.by_hand):
        raise StopError("\n".join([*notes, f"{ledger.file} has no result for these repositories."]))
    rows = [
        {"Project": name} | measure.columns(group)
        for name, group in (projects | {"all": records}).items()
    ]
    for record in records:
        doubt = record.get("outcome") == "unverified" and not record["faults"]
        said = [*record["faults"], *[f"Doubted. {record.get('reason')}"] * doubt]
        notes += [f"{_title(record)}: {' '.join(s.split())}" for s in said]
    return rows, notes, any(record["faults"] for record in records), ledger.file


def _repositories(folder, globs):
    candidates = [folder] if (folder / ".git").exists() else sorted(folder.glob("*"))
    found = [
        each.resolve()
        for each in candidates
        if (each / ".git").exists() and any(fnmatchcase(each.name, g) for g in globs or ["*"])
    ]
    if not found:
        raise StopError(f"{folder} is no git clone, and holds none that matches.")
    return found


def _records(measure, checkout, by_hand, ledger, options, deadline):
    project, trust = checkout.root.name, cache(checkout.trust)
    commits = islice(checkout.commits(), options.commits or COMMITS)
    for commit, label, trial in measure.trials(checkout, by_hand, commits):
        if time.monotonic() > deadline:
            raise KeyboardInterrupt
        record = ledger.get(project, commit.id + label)
        again = options.again or (options.again_faults and record and record["faults"])
        if not options.by_hand and (again or not record or "broken" in record):
            trust()
            started = time.monotonic()
            try:
                facts = trial()
            except AssayError as error:
                facts = {"broken": True, "faults": [f"BROKEN: {error}"]}
            seconds = round(time.monotonic() - started, 1)
            record = ledger.add(
                project, commit.id + label, subject=commit.subject, seconds=seconds, **facts
            )
            gist = record.get("gist") or record.get("outcome", "no outcome")
            said = f"{gist}, faults: {len(record['faults'])}"
            print(f"{_title(record)}: {said} ({seconds:.0f} s)", file=sys.stderr)
        if record:
            yield record


def _title(record):
    commit, space, label = record["name"].partition(" ")
    return f"{record['task']} {commit[:8]}{space}{label}"
