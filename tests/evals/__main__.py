"""Run the tasks in a checkout of Aider-AI/polyglot-benchmark or of jkoppel/QuixBugs,
the fixes in tests/evals/lookups.toml, or with --history the latest commits of git clones.

The exit status is 1 after a disagreement or a broken run, and 2 if nothing can run.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from assay.core.errors import AssayError
from tests.evals import lookups
from tests.evals.agents import AGENTS, COMPARED
from tests.evals.comparing import Comparing, Terms
from tests.evals.exercises import find_exercises
from tests.evals.history.accuracy import FLAKY_RUNS
from tests.evals.history.evidence import MAX_REVERTS
from tests.evals.history.speed import PARTS, PLAN
from tests.evals.history.walk import COMMITS, MEASURES, walk
from tests.evals.languages import LANGUAGES
from tests.evals.ledger import Ledger
from tests.evals.quixbugs import find_bugs
from tests.evals.solving import Solving
from tests.evals.verdicts import AGREES, BROKEN, Verdicts
from tests.evals.workshop import StopError, Workshop, prepare_environment

_LIMITS = {"max_attempts": int, "max_steps": int, "max_tokens": int, "max_cost": float}
_TERMS = ("max_steps", "max_reply_tokens", "max_seconds")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.evals", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="the checkout, a folder of clones, or the file of fixes")
    add("--no-model", action="store_true", help="measure the verdict, with scripted changes")
    add("--language", action="append", choices=LANGUAGES, default=[], help="repeatable")
    add("--name", action="append", metavar="GLOB", default=[], help="repeatable")
    add("--variations", type=int, metavar="N", help="plays beside reference and stub (all)")
    add("--results", type=Path, metavar="FOLDER", help="by default, in your cache folder")
    add("--again", action="store_true", help="repeat the runs that already have a result")
    for limit, kind in _LIMITS.items():
        add(f"--{limit.replace('_', '-')}", type=kind, metavar="N", help="for each task")
    add("--table", action="store_true", help="run nothing, and report the results so far")
    add = parser.add_argument_group("to compare agents").add_argument
    add("--model", metavar="NAME", help="the model that every agent uses")
    add("--base-url", metavar="URL", help="its OpenAI-compatible endpoint")
    add("--agent", action="append", choices=AGENTS, help="repeatable (assay and aider)")
    add("--max-reply-tokens", type=int, metavar="N", help=f"({Terms.max_reply_tokens})")
    add("--max-seconds", type=int, metavar="N", help=f"for each task ({Terms.max_seconds})")
    add = parser.add_argument_group("on real commits, and on fixes that cheat").add_argument
    add("--history", choices=MEASURES, help="what to measure on each commit")
    add("--commits", type=int, metavar="N", help=f"of each repository ({COMMITS})")
    add("--isolation", choices=("overlay", "mirror"), help="by default, Assay chooses")
    add("--max-reverts", type=int, metavar="N", help=f"hunks of a commit ({MAX_REVERTS})")
    add("--flaky-runs", type=int, metavar="N", help=f"in each repository ({FLAKY_RUNS})")
    add("--before", type=Path, metavar="FOLDER", help="an earlier checkout of Assay, to time too")
    add("--plan", type=Path, default=PLAN, metavar="FILE", help="the commits, for speed")
    add("--part", action="append", choices=PARTS, help="of speed, repeatable (all but confirm)")
    add("--by-hand", action="store_true", help="only prepare the runs by hand, without Assay")
    add("--stop-after", type=int, metavar="SECONDS", help="the same command goes on from there")
    add("--half", choices=("tune", "held"), help="of the fixes (both)")
    add("--again-faults", action="store_true", help="repeat the runs that found a fault")
    options = parser.parse_args()
    numbers = given(options, ("commits", "max_reverts", "flaky_runs", "stop_after"))
    if not options.history and (numbers or options.isolation or options.by_hand or options.before):
        parser.error("the options for real commits need --history")
    for name in (name for name, number in numbers.items() if number < 1):
        parser.error(f"--{name.replace('_', '-')} must be at least 1")
    if not options.model:
        if given(options, ("base_url", "agent", "max_reply_tokens", "max_seconds")):
            parser.error("to compare agents, name their model with --model")
    elif options.no_model or given(options, _LIMITS.keys() - _TERMS):
        parser.error("--model takes only --max-steps, --max-reply-tokens and --max-seconds")
    elif not options.table and urlsplit(options.base_url or "").scheme not in ("http", "https"):
        parser.error("--model needs a --base-url such as http://127.0.0.1:11434/v1")
    return options


def given(options, names):
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def mode_for(options, scratch, kept):
    if options.model:
        terms = Terms(options.model, **given(options, _TERMS))
        return Comparing(options.agent or COMPARED, options.base_url, terms, scratch, kept)
    if not options.no_model:
        return Solving(given(options, _LIMITS), scratch)
    if find_bugs(options.folder):
        raise StopError("--no-model has changes to play only for polyglot-benchmark's tasks.")
    return Verdicts(options.variations)


def evaluate(options, scratch):
    prepare_environment(scratch)
    kept = options.results or user_cache_path("assay-eval") / options.folder.resolve().name
    if options.history:
        rows, notes, wrong, file = walk(options, kept.resolve())
    elif options.folder.is_file():
        rows, notes, wrong, file = lookups.measure(options, scratch, kept.resolve())
    else:
        return run_exercises(options, scratch, kept)
    print(*markdown(rows), "", *notes, f"Every result is in {file}", sep="\n")
    return int(wrong)


def run_exercises(options, scratch, kept):
    exercises = find_exercises(options.folder.resolve(), options.language, options.name)
    if not exercises:
        raise StopError(
            f"No task in {options.folder} matches. "
            "Each needs LANGUAGE/exercises/practice/NAME/.meta/config.json, or QuixBugs' layout."
        )
    mode = mode_for(options, scratch, kept.resolve())
    ledger = Ledger(kept / f"{mode.name}.jsonl")
    records, left_out = [], {}
    for position, exercise in enumerate(exercises, 1):
        workshop = Workshop(exercise, scratch, kept.resolve(), ledger)
        label = f"[{position}/{len(exercises)}] {exercise.id}"
        if options.table:
            records += filter(None, (ledger.get(exercise.id, name) for name in mode.runs(exercise)))
        elif obstacle := workshop.obstacle():
            left_out[exercise.id] = obstacle
            print(f"{label}: left out, because {obstacle}", file=sys.stderr)
        else:
            records += complete(mode, workshop, ledger, label, options.again)
    if not records and options.table:
        raise StopError(f"{ledger.file} has no result for these tasks. Run them without --table.")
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
    """Markdown tables, then whatever went wrong. A broken run is in no figure."""
    sound = [record for record in records if record["finding"] != BROKEN]
    tables = mode.tables(sound) if isinstance(mode, Comparing) else [by_language(mode, sound)]
    notes = [f"Left out: {task}, because {why}" for task, why in left_out.items()] + [
        f"{record['finding']}: {record['task']} {record['name']}. {record['reason']}"
        for record in records
        if record["finding"] != AGREES
    ]
    return "\n\n".join("\n".join(lines) for lines in (*map(markdown, tables), notes) if lines)


def by_language(mode, records):
    groups = {}
    for record in records:
        groups.setdefault(record["task"].partition("/")[0], []).append(record)
    return [
        {"Language": name, "Tasks": len({record["task"] for record in group})} | mode.columns(group)
        for name, group in (groups | {"all": records}).items()
        if group
    ]


def markdown(rows):
    cells = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)] if rows else []
    return [f"| {' | '.join(map(str, row))} |" for row in cells]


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
