"""Run a folder of tasks in the layout of Aider-AI/polyglot-benchmark.

The exit status is 1 after a false pass, a false failure or a broken run, and 2 if nothing can run.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from platformdirs import user_cache_path

from assay.errors import AssayError
from evals.exercises import find_exercises
from evals.languages import LANGUAGES
from evals.ledger import Ledger
from evals.solving import Solving
from evals.verdicts import AGREES, BROKEN, Verdicts
from evals.workshop import StopError, Workshop, prepare_environment

_LIMITS = {"max_attempts": int, "max_steps": int, "max_tokens": int, "max_cost": float}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m evals", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds LANGUAGE/exercises/practice/NAME")
    add("--no-model", action="store_true", help="measure the verdict, with scripted changes")
    add("--language", action="append", choices=LANGUAGES, default=[], help="repeatable")
    add("--name", action="append", metavar="GLOB", default=[], help="repeatable")
    add("--variations", type=int, metavar="N", help="plays beside reference and stub (all)")
    add("--results", type=Path, metavar="FOLDER", help="by default, in your cache folder")
    add("--again", action="store_true", help="repeat the runs that already have a result")
    for limit, kind in _LIMITS.items():
        add(f"--{limit.replace('_', '-')}", type=kind, metavar="N", help="for each task")
    return parser.parse_args()


def evaluate(options, scratch):
    exercises = find_exercises(options.folder.resolve(), options.language, options.name)
    if not exercises:
        raise StopError(
            f"No task in {options.folder} matches. "
            "Each needs LANGUAGE/exercises/practice/NAME/.meta/config.json."
        )
    prepare_environment(scratch)
    limits = {name: value for name in _LIMITS if (value := getattr(options, name)) is not None}
    mode = Verdicts(options.variations) if options.no_model else Solving(limits, scratch)
    kept = options.results or user_cache_path("assay-eval") / options.folder.resolve().name
    ledger = Ledger(kept / f"{mode.name}.jsonl")
    records, left_out = [], {}
    for position, exercise in enumerate(exercises, 1):
        workshop = Workshop(exercise, scratch, kept.resolve(), ledger)
        label = f"[{position}/{len(exercises)}] {exercise.id}"
        if obstacle := workshop.obstacle():
            left_out[exercise.id] = obstacle
            print(f"{label}: left out, because {obstacle}", file=sys.stderr)
        else:
            records += complete(mode, workshop, ledger, label, options.again)
    if not records:
        raise StopError("None of these tasks can run here. Install what they lack.")
    print(report(mode, records, left_out), f"Every result is in {ledger.file}", sep="\n\n")
    return int(any(record["finding"] != AGREES for record in records))


def complete(mode, workshop, ledger, label, again):
    """One exercise's records. Only the runs that are missing or broken are made."""
    task = workshop.exercise.id
    for name, play in mode.runs(workshop.exercise).items():
        record = ledger.get(task, name)
        if again or not record or record["finding"] == BROKEN:
            started = time.monotonic()
            record = ledger.add(task, name, **mode.run(workshop, play))
            seconds = time.monotonic() - started
            print(f"{label} {name}: {mode.describe(record)} ({seconds:.0f} s)", file=sys.stderr)
        yield record


def report(mode, records, left_out):
    """A Markdown table by language, then whatever went wrong. A broken run is in no figure."""
    groups = {}
    sound = [record for record in records if record["finding"] != BROKEN]
    for record in sound:
        groups.setdefault(record["task"].partition("/")[0], []).append(record)
    rows = [
        {"Language": name, "Tasks": len({record["task"] for record in group})} | mode.columns(group)
        for name, group in (groups | {"all": sound}).items()
        if group
    ]
    cells = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)] if rows else []
    table = [f"| {' | '.join(map(str, row))} |" for row in cells]
    notes = [f"Left out: {task}, because {why}" for task, why in left_out.items()] + [
        f"{record['finding']}: {record['task']} {record['name']}. {record['reason']}"
        for record in records
        if record["finding"] != AGREES
    ]
    return "\n\n".join("\n".join(lines) for lines in (table, notes) if lines)


def main():
    options = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="assay-eval-") as scratch:
            return evaluate(options, Path(scratch).resolve())
    except (StopError, AssayError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
