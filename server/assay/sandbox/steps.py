"""A command's setup and teardown, as seen from outside the sandbox.

`supervisor/steps.py` runs them inside it.
"""

import secrets
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from assay.sandbox import supervisor
from assay.sandbox.command import Command, Launch
from assay.sandbox.policy.access import Access, Level

RUN_NAME = "ASSAY_RUN"

_START = "import sys; sys.path.append(sys.argv[1]); from supervisor.steps import main; main()"
_PACKAGE = Path(supervisor.__file__).parent


def with_run_name(command: Command) -> Command:
    """`command` with a new name in `ASSAY_RUN`, which needs no quotes in a path, a URL or SQL."""
    name = f"assay_{secrets.token_hex(6)}"
    env = {key: value.replace(f"${{{RUN_NAME}}}", name) for key, value in command.env.items()}
    return replace(command, env={**env, RUN_NAME: name})


def psutil_folder() -> Path:
    found = find_spec("psutil")
    assert found and found.origin
    return Path(found.origin).parent


def in_steps(launch: Launch) -> Launch:
    """A launch that has steps, changed to start the program that takes them."""
    if launch.steps is None:
        return launch
    # Not the virtualenv's link to it, which the sandbox may hide.
    python = Path(sys.executable).resolve()
    run = (str(python), "-I", "-S", "-B", "-c", _START, str(_PACKAGE.parent))
    return launch._replace(run=run, steps=launch.steps._replace(run=launch.run))


def show_steps_program(access: Access) -> None:
    python = Path(sys.executable).resolve()
    installation = (Path(sys.base_prefix), python, Path(sys.prefix, "pyvenv.cfg"))
    for path in (*installation, _PACKAGE, psutil_folder()):
        if access.level(path.resolve()) is Level.HIDDEN or path != path.resolve():
            access.show(path, Level.READ)
