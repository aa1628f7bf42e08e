"""A script that takes a runner's place on PATH, to add options wherever a check starts it."""

import os
import shlex
from collections.abc import Iterator

from assay.ecosystems.base.runner import RunnerLaunch
from assay.sandbox.environment import is_installed

_PREAMBLE = """\
#!/bin/sh
report= own={own} reports={reports} given_path=$PATH PATH=":$PATH:"
while case $PATH in *":$own:"*) true ;; *) false ;; esac; do
  PATH="${{PATH%%":$own:"*}}:${{PATH#*":$own:"}}"
done
PATH=${{PATH#:}}; PATH=${{PATH%:}}
real=$(command -v {program}) || exec {program}

open_report() {{
  number=1000
  until report="$reports/{program}-$number.xml"; (set -C; : >"$report") 2>/dev/null; do
    [ -e "$report" ] || break
    number=$((number + 1))
  done
  pwd -P >"$own/$number"
}}
selected() {{
  case $(pwd -P) in
{selection}
  esac
}}
"""


def _branches(launch: RunnerLaunch, program: str) -> Iterator[str]:
    """Each package of a workspace has its own selection, and may have no test to run."""
    for key in sorted(launch.selection, key=len, reverse=True):
        if key.startswith(f"{program} /"):
            words, folder = launch.selection[key], key.partition(" ")[2]
            run = f'"$@" {shlex.join(words)}' if words else 'rm -f "$report"; exit 0'
            yield f"    *{shlex.quote(folder)}) {run} ;;"
    yield f'    *) "$@" {shlex.join(launch.selection.get(program, ()))} ;;'


def stand_in(launch: RunnerLaunch, program: str, script: str) -> None:
    """Have the shell `script` run in the place of `program`. Windows has no such shell.

    It is given the `$real` program, and a PATH without itself, so that a runner which a test starts
    is left alone. `open_report` makes an empty `$report`. `selected` runs a command with the
    runner's selection appended.
    """
    if os.name == "nt" or not is_installed(launch.root, program):
        return
    folder = launch.scratch / program
    folder.mkdir()
    preamble = _PREAMBLE.format(
        own=shlex.quote(str(folder)),
        reports=shlex.quote(str(launch.scratch / "reports")),
        program=program,
        selection="\n".join(_branches(launch, program)),
    )
    (folder / program).write_text(preamble + script, "utf-8")
    (folder / program).chmod(0o755)
    others = launch.env_additions.get("PATH")
    launch.env_additions["PATH"] = os.pathsep.join(filter(None, [str(folder), others]))
