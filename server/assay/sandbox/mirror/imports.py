"""Python environments that the mirror cannot copy, and that would import the original code.

A conda or system interpreter, or a virtualenv that a tool such as Poetry picks, is corrected as it
starts, by `import_hook.py`. Where a command switches that off, the result is in doubt.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from assay.config.settings import format_command
from assay.sandbox.command import Launch
from assay.sandbox.files import file_text
from assay.sandbox.mirror.folders import has_editable_install
from assay.sandbox.python_startup import install_startup
from assay.sandbox.shell import tokens
from assay.system.removal import remove

_BYPASS = re.compile(
    r"(?i:python)[\w.)}\"']*\s+(?:-\w+\s+)*-[a-zA-Z]*[IE]\b"
    r"|PYTHONPATH\s*[:?]?=(?![^\n;&]*[$%][{(]?PYTHONPATH)"
    r"|\benv\s+(?:-i|-u\s*PYTHONPATH)|\bunset\s+PYTHONPATH"
)
_PICKS_ENVIRONMENT = re.compile(r"\b(poetry|pipenv|hatch|conda|mamba|micromamba)\s+run\b")
_PYTHON = re.compile(r"(^|[\\/])python[\d.]*(\.exe)?$")
_SCRIPTS_OF = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(
    ("npm", "pnpm", "yarn"), "package.json"
)


def redirect(launch: Launch, slot: Path, original: Path, copy: Path) -> Launch:
    folder = slot / "python"
    remove(folder)
    folder.mkdir()
    hook = Path(__file__).with_name("import_hook.py").read_text("utf-8")
    call = f"\ninstall({str(original)!r}, {str(copy)!r})\n"
    (folder / "_assay_redirect.py").write_text(hook + call, "utf-8")
    install_startup(folder)
    path = os.pathsep.join(filter(None, [str(folder), launch.env.get("PYTHONPATH")]))
    return launch._replace(env={**launch.env, "PYTHONPATH": path})


def doubt(launch: Launch, original: Path) -> str | None:
    text = _with_scripts(launch)
    if not _BYPASS.search(text):
        return None
    if tool := _PICKS_ENVIRONMENT.search(text):
        suspect = f"The environment that `{tool[0]}` picks may have"
    elif python := next((each for each in _pythons(launch) if _leads(each, launch, original)), ""):
        suspect = f"{python} has"
    else:
        return None
    return (
        f"{suspect} an editable install of the original code, and the command ignores or replaces "
        "PYTHONPATH, through which Assay points it at the draft. Keep PYTHONPATH (no `python -I`), "
        "use a .venv in the project, or use the overlay (see `assay doctor`)."
    )


def _with_scripts(launch: Launch) -> str:
    """The command, and the scripts that it runs."""
    names = [_SCRIPTS_OF.get(word, word) for word in tokens(launch.run)]
    scripts = (file_text(launch.cwd / name) for name in names if not name.endswith(".py"))
    return "\n".join([format_command(launch.run), *scripts])


def _pythons(launch: Launch) -> list[str]:
    named = filter(_PYTHON.search, tokens(launch.run))
    programs = (str(launch.cwd / name) if os.sep in name else name for name in named)
    path = launch.env["PATH"]
    found = [shutil.which(program, path=path) for program in programs]
    found = found or [shutil.which("python", path=path) or shutil.which("python3", path=path)]
    return [each for each in found if each]


def _leads(python: str, launch: Launch, original: Path) -> bool:
    """Whether this interpreter, left to itself, can import from the original."""
    env = {name: value for name, value in launch.env.items() if name != "PYTHONPATH"}
    try:
        listing = subprocess.run(
            [python, "-B", "-c", "import sys; print('\\n'.join(sys.path[1:]))"],
            cwd=launch.cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return True
    folders = [Path(line).resolve() for line in os.fsdecode(listing.stdout).splitlines()]
    return any(
        folder.is_relative_to(original) or has_editable_install(folder, original)
        for folder in folders
    )
