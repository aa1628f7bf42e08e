"""What `assay check` adds to a project's bare commands.

    python -m tests.evals.overhead [--runs N] PROJECT...

Each project has a trusted assay.toml whose checks pass. Their setups, commands and teardowns run
one after another with no isolation, so use only projects that you trust, and expect a server that a
setup starts to stay. That alternates with `assay check`, after one unmeasured run of it, and with
`assay check --check true`. The last is Assay's fixed cost: starting Python, listing the files and
making a sandbox. The figures are medians, in seconds. CPU time includes child processes.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from assay.config.load import EditorSettings, load_settings
from assay.config.settings import format_command


def timed(command, **options):
    """The wall time and the CPU time."""
    cpu, start = sum(os.times()[2:4]), time.monotonic()
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, **options)
    return time.monotonic() - start, sum(os.times()[2:4]) - cpu


def bare(root, checks):
    times, path = [], f"{root}/.venv/bin:{root}/node_modules/.bin:{os.environ['PATH']}"
    for check in checks:
        own = {name: text.replace("${ASSAY_RUN}", "bare") for name, text in check.env.items()}
        env = os.environ | {"PATH": path, "CI": "1", "ASSAY_RUN": "bare"} | own
        for step in filter(None, (check.setup, check.run, check.teardown)):
            times.append(timed(format_command(step), shell=True, cwd=root / check.cwd, env=env))
    return map(sum, zip(*times, strict=True))


def assay(root, *flags):
    return timed([sys.executable, "-m", "assay", "check", *flags], cwd=root)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print("| Project | Bare | CPU | Assay | CPU | Fixed | CPU |")
    for root in map(Path.resolve, options.projects):
        checks = load_settings(root, EditorSettings()).settings.checks
        assay(root)
        runs = [
            (*bare(root, checks), *assay(root), *assay(root, "--check", "true"))
            for _ in range(options.runs)
        ]
        figures = " | ".join(f"{median(column):.2f}" for column in zip(*runs, strict=True))
        print(f"| {root.name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
