"""A script that takes a runner's place on PATH, to add options wherever a check starts it."""

import os
import shlex

from assay.ecosystems.base.runner import RunnerLaunch
from assay.sandbox.environment import is_installed

_PREAMBLE = """\
#!/bin/sh
own={own} reports={reports} given_path=$PATH PATH=":$PATH:"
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
selected() {{ "$@" {selection}; }}
"""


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
        selection=shlex.join(launch.selection.get(program, ())),
    )
    (folder / program).write_text(preamble + script, "utf-8")
    (folder / program).chmod(0o755)
    others = launch.env_additions.get("PATH")
    launch.env_additions["PATH"] = os.pathsep.join(filter(None, [str(folder), others]))
