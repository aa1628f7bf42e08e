"""`make bench`. It needs Linux, and a machine that is doing nothing else."""

import argparse
import fcntl
import os
import shutil
import socket
import struct
import sys

from tests.bench import features, stage
from tests.bench.rows import GROUPS

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=GROUPS, help="a group of measures")
    parser.add_argument("--runs", type=int, default=3, help="warm runs for each median")
    parser.add_argument(
        "--python", default=sys.executable, help="the Python for Assay and mini-swe-agent"
    )
    parser.add_argument("--confined", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.confined:
        if not shutil.which("bwrap"):
            parser.error("the overlay is measured, so bubblewrap 0.11 or later must be on PATH")
        stage.prepare(options.python)
        if "tools" in (options.only or GROUPS):
            features.prepare()
        # Both peers contact outside hosts if they can, so everything runs with loopback alone.
        as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        again = [sys.executable, "-m", "tests.bench", "--confined", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--net", *as_user, *again])
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    print(f"Assay runs on {stage.python_version(stage.program('assay', 'python'))}.\n")
    print("| Measure | Assay | Against | Ratio | Target |\n|---|---|---|---|---|")
    for name in options.only or GROUPS:
        for row in GROUPS[name](options.runs):
            target = row.target + ("" if row.met else " (**missed**)")
            print(
                f"| {row.measure} | {row.ours} | {row.against} | {row.ratio} | {target} |",
                flush=True,
            )


main()
