"""Measure the second opinion on patches to sympy that SWE-bench has ruled right or wrong."""

import argparse
import json
from collections import Counter
from pathlib import Path

from tests.evals.opinions.cases import choose, lay_out, verify
from tests.evals.opinions.relay import play, serve


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.evals.opinions", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the cases and their transcripts are kept")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("prepare", help="lay out the cases, and verify each").add_argument
    for name in ("patches", "tasks", "sympy", "python"):
        add(f"--{name}", type=Path, required=True)
    add("names", nargs="*", help="by default, all that are not ready")
    add = commands.add_parser("play", help="show a request, or send a turn").add_argument
    add("case")
    add("step", nargs="?", default="", help="`reply`, with the turn on stdin, or a page's number")
    add("--called", help="the command by which the player gets here")
    commands.add_parser("serve", help="used by play").add_argument("case")
    commands.add_parser("results", help="print the table")
    return parser.parse_args()


def prepare(folder, options):
    for name, case in choose(options.patches, options.tasks).items():
        ready = folder / name / "verified.json"
        if name in options.names or not (options.names or ready.exists()):
            lay_out(case, folder / name, options.sympy, options.python.absolute())
            ready.write_text(json.dumps(done := verify(folder / name)))
            print(name, done["outcome"], done["reason"], flush=True)


def results(folder):
    rows = [
        ("Case", "Task", "Ruling", "Verify", "Status", "Disagreeing", "Turns", "Seconds", "CPU")
    ]
    totals = {}
    names = [file.parent.name for file in folder.glob("*/case.json")]
    for name in sorted(names, key=lambda name: (name[0], int(name[1:]))):
        case, ended = json.loads((folder / name / "case.json").read_text()), folder / name / "play"
        status, cells = "under way" if ended.exists() else "not played", ("", "", "", "")
        outcome = ""
        if (ended := ended / "ended.json").exists():
            run = json.loads(ended.read_text())
            outcome, opinion = run["result"].get("outcome"), run["result"].get("second_opinion")
            status = opinion["status"] if opinion else "broken"
            tests = [each["id"].rpartition("::")[2] for each in (opinion or {}).get("failures", ())]
            cells = (", ".join(tests), run["turns"], round(run["seconds"]), round(run["cpu"]))
        rows.append((name, case["id"], case["ruling"], outcome, status, *cells))
        group = f"{'Tuning' if name[0] == 't' else 'Measuring'}, ruled {case['ruling']}"
        totals.setdefault(group, Counter())[status] += 1
    rows.insert(1, ["---"] * len(rows[0]))
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), "", sep="\n")
    for group, counts in sorted(totals.items()):
        each = ", ".join(f"{number} {status}" for status, number in sorted(counts.items()))
        print(f"{group}: flagged {counts['disagrees']} of {counts.total()} ({each})")


def main():
    options = parse_arguments()
    folder = options.folder.resolve()
    if options.command == "prepare":
        prepare(folder, options)
    elif options.command == "results":
        results(folder)
    elif not (folder / options.case / "verified.json").exists():
        raise SystemExit(f"There is no case called {options.case}.")
    elif options.command == "serve":
        serve(folder / options.case)
    else:
        called = options.called or f"python -m {__package__} {folder} play"
        print(play(folder / options.case, options.step, f"{called} {options.case}"))


if __name__ == "__main__":
    main()
