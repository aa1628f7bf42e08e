"""The variables that a command gets."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from assay.config.settings import Check
from assay.sandbox.command import Command
from assay.sandbox.repository import find_repository, project_top
from assay.workspace.git import unbound_environment
from assay.workspace.installed import Installed

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
VIRTUALENV_NAMES = (".venv", "venv")

_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")
_WITHHELD = re.compile(
    r"""
    (ASSAY|ANTHROPIC|OPENAI|AZURE_OPENAI)_.*
    | (CLAUDE|CODEX|GEMINI|OPENROUTER|MISTRAL|GROQ|DEEPSEEK|XAI|COHERE|TOGETHER|FIREWORKS|CEREBRAS
       |PERPLEXITY|MOONSHOT|DASHSCOPE|OLLAMA|LITELLM)_(.*_)?(KEY|TOKEN)
    | GOOGLE_API_KEY | AWS_BEARER_TOKEN_BEDROCK
    # These describe the interpreter that runs Assay, or whatever started it.
    | PYTHON(HOME|EXECUTABLE|PLATLIBDIR|INSPECT|STARTUP) | __PYVENV_LAUNCHER__
    | PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER.*|XDIST_TESTRUNUID) | NODE_TEST_CONTEXT
    | ELECTRON_RUN_AS_NODE | OLDPWD
    # These would ask the user in a window of their own.
    | (GIT|SSH|SUDO)_ASKPASS
    # Hook managers and task runners set these for what they start, and there is no terminal.
    | FORCE_COLOR | CLICOLOR_FORCE | PY_COLORS | COLORTERM
    """,
    re.VERBOSE | re.IGNORECASE,
)
_UNATTENDED = {
    "CI": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
}
"""A project's tests see these too, so add only what keeps a command from waiting for the user."""
NO_EDITOR = dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true")
"""A check gets only those that the user has set, since they override a test's own editor."""
_BARE = Command("", 0)


def environment(
    root: Path, cwd: Path, command: Command = _BARE, layer: Installed | None = None
) -> dict[str, str]:
    """The user's environment, adapted to the project. Paths are those of the real workspace."""
    env = {k: v for k, v in unbound_environment().items() if not _WITHHELD.fullmatch(k)}
    _drop_own_package(env, root)
    folders = project_folders(root, cwd)
    tools = [tool for folder in folders if _has(tool := folder / "node_modules/.bin", layer)]
    if virtualenv := find_virtualenv(root, cwd, layer):
        tools.insert(0, virtualenv / SCRIPTS)
        env["VIRTUAL_ENV"] = str(virtualenv)
    env["PATH"] = os.pathsep.join([*map(str, tools), env.get("PATH", os.defpath)])
    env |= dict.fromkeys(env.keys() & {*NO_EDITOR, "BROWSER"}, "true")
    # So that what was printed before a timeout is not lost. By this value, the probe in a test
    # runner knows to keep it from the programs that the tests start.
    env.setdefault("PYTHONUNBUFFERED", "assay")
    if env.get("TERM") == "dumb":
        # That describes what started Assay, such as Emacs, and changes how some libraries behave.
        del env["TERM"]
    env |= {**_UNATTENDED, "PWD": str(cwd), **command.env}
    for name, addition in command.env_additions.items():
        separator = os.pathsep if name.endswith("PATH") else " "
        # A program that stands in for another must be found first.
        parts = [addition, env[name]] if name == "PATH" else [env.get(name, ""), addition]
        env[name] = separator.join(filter(None, parts))
    return env


def installed(root: Path, checks: Iterable[Check]) -> frozenset[tuple[Path, int]]:
    """A value that changes when a program or a package is installed for these checks. It blocks."""
    folders = set()
    for cwd in {root / check.cwd for check in checks}:
        for tools in map(Path, environment(root, cwd)["PATH"].split(os.pathsep)):
            folders.update([tools, *site_folders(tools.parent)])
            folders.update([tools.parent] if tools.name == ".bin" else [])
    return frozenset((each, each.stat().st_mtime_ns) for each in folders if os.path.isdir(each))  # noqa: PTH112


def is_installed(root: Path, program: str) -> bool:
    return bool(shutil.which(program, path=environment(root, root)["PATH"]))


def upward(folder: Path, top: Path) -> Iterator[Path]:
    """`folder` and its parents, as far as `top`."""
    return (each for each in (folder, *folder.parents) if each.is_relative_to(top))


def site_folders(virtualenv: Path) -> list[Path]:
    folders = [*virtualenv.glob("lib/py*/site-packages"), virtualenv / "Lib" / "site-packages"]
    return [folder for folder in folders if folder.is_dir()]


def project_folders(root: Path, cwd: Path) -> list[Path]:
    """Where a project's tools look for its environment: from `cwd` up to the repository's top."""
    return list(upward(cwd, project_top(root, find_repository(root))))


def find_virtualenv(root: Path, cwd: Path, layer: Installed | None = None) -> Path | None:
    for folder in project_folders(root, cwd):
        for name in VIRTUALENV_NAMES:
            if _has(folder / name / SCRIPTS, layer):
                return folder / name
        # A package that locks its own dependencies does not share the monorepo's.
        if root.is_relative_to(folder) and any((folder / name).exists() for name in _PYTHON_LOCKS):
            break
    return None


def _has(folder: Path, layer: Installed | None) -> bool:
    return folder.is_dir() or bool(layer and layer.stored(folder))


def _drop_own_package(env: dict[str, str], root: Path) -> None:
    """A launcher may have put Assay and its dependencies on PYTHONPATH."""
    own = Path(__file__).resolve().parents[2]
    if "PYTHONPATH" in env and not own.is_relative_to(root):
        entries = env.pop("PYTHONPATH").split(os.pathsep)
        if kept := [each for each in entries if not each or Path(each).resolve() != own]:
            env["PYTHONPATH"] = os.pathsep.join(kept)
