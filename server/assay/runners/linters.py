"""Finding a project's linters, formatters and type checkers. They run only once the user agrees."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from assay.config.settings import Check
from assay.runners.adapters.node import package_manager
from assay.runners.python_suite import interpreter
from assay.runners.reach import MAKEFILES, CheckCommands
from assay.sandbox.environment import environment, project_folders
from assay.sandbox.files import file_text, setting


@dataclass(frozen=True)
class Offer:
    check: Check
    lacks: str | None = None
    """What to install before it can run."""
    run_by: str | None = None
    """The check that runs it already."""


@dataclass(frozen=True)
class _Tool:
    name: str
    run: str
    fix: str | None
    install: str
    files: str = ""
    """Globs, one of which shows that the project uses it."""
    words: str = "(?!)"
    """So does this pattern, in the project's shared configuration or its scripts."""
    program: str = ""


_PIP, _NPM = "install {program} in the project's virtualenv", "run `{manager} install`"
_TOOLS = (
    # A project may have told ruff to fix what it finds, and then to exit with 0.
    _Tool("ruff", "ruff check --no-fix", "ruff check --fix", _PIP, "ruff.toml .ruff.toml",
          r"^\[tool\.ruff\b|\bruff[ -]check\b|id: ruff$"),
    _Tool("ruff-format", "ruff format --check", "ruff format", _PIP, "",
          r"^\[(tool\.ruff\.)?format\]|\bruff[ -]format\b"),
    _Tool("black", "black --check .", "black .", _PIP, "",
          r"^\[tool\.black\]|id: black\b|\bblack (--check|\.)"),
    _Tool("flake8", "flake8 --extend-exclude=.venv,venv", None, _PIP, ".flake8",
          r"^\[flake8\]|id: flake8$|^\s+flake8( |$)"),
    _Tool("mypy", "mypy --no-pretty{sources}", None, _PIP, "mypy.ini .mypy.ini",
          r"^\[(tool\.)?mypy\]|id: mypy$|^\s+mypy [\w.-]"),
    _Tool("pyright", "pyright", None, _PIP, "pyrightconfig.json", r"^\[tool\.pyright\]"),
    _Tool("eslint", "eslint .", "eslint --fix .", _NPM, "eslint.config.* .eslintrc*",
          r'"eslintConfig":'),
    _Tool("prettier", "prettier --check .", "prettier --write .", _NPM,
          ".prettierrc* prettier.config.*", r'"prettier": *\{'),
    _Tool("biome", "biome check .", "biome check --write .", _NPM, "biome.json biome.jsonc"),
    _Tool("tsc", "tsc --noEmit", None, _NPM, "tsconfig.json"),
    _Tool("go-vet", "go vet ./...", None, "install Go", "go.mod"),
    # Some versions of gofmt exit with 0 whatever they find. This line needs a POSIX shell.
    _Tool("gofmt", "! gofmt -d . 2>&1 | grep .", "gofmt -w .", "put Go's bin folder on PATH",
          "" if os.name == "nt" else "go.mod go.work", program="gofmt"),
    _Tool("cargo-fmt", "cargo fmt --all --check", "cargo fmt --all",
          "run `rustup component add rustfmt`", "Cargo.toml", program="cargo-fmt"),
    _Tool("clippy", "cargo clippy --all-targets -- -D warnings",
          "cargo clippy --all-targets --fix --allow-dirty --allow-no-vcs",
          "run `rustup component add clippy`", "Cargo.toml", program="cargo-clippy"),
)  # fmt: skip
_SHARED = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "ruff.toml", ".ruff.toml", "package.json"),
    *(".pre-commit-config.yaml", ".github/workflows/*.y*ml", "noxfile.py", "justfile", *MAKEFILES),
)
_SCRIPTS = {
    "lint": ("lint:fix", "lint-fix", "fix"),
    **dict.fromkeys(("format:check", "fmt:check", "check:format"), ("format", "fmt")),
    **dict.fromkeys(("typecheck", "type-check", "check-types", "test:types"), ()),
}
"""By the name of a script in package.json that checks, those of the script that fixes."""
_NO_VERDICT = frozenset({"--fix", "--write", "-w", "--apply", "--watch"})


def offers(root: Path, checks: Sequence[Check]) -> list[Offer]:
    """What the project at `root` is set up to use beside its tests. This runs no command."""
    reached = {check.name: CheckCommands(root, [check]) for check in checks}
    found = []
    for offer in _scripts(root):
        script = str(offer.check.run).split()[-1]
        run_by = next((name for name, by in reached.items() if script in by.npm_scripts), None)
        found.append(Offer(offer.check, offer.lacks, run_by))
    scripted = [CheckCommands(root, [offer.check]) for offer in found]
    shared = "\n".join(file_text(file) for glob in _SHARED for file in root.glob(glob))
    for tool in _TOOLS:
        own_file = any(any(root.glob(glob)) for glob in tool.files.split())
        used = own_file or re.search(tool.words, shared, re.MULTILINE)
        # The project's own script knows which files to give it.
        if used and not any(_runs(script, tool) for script in scripted):
            run_by = next((name for name, by in reached.items() if _runs(by, tool)), None)
            found.append(_offer(root, tool, run_by))
    return found


def _runs(reach: CheckCommands, tool: _Tool) -> bool:
    words = tool.run.removeprefix("! ").split()
    wanted = {words[0], *(word for word in words[1:2] if word.isalpha())}
    return any(wanted <= {call.program, *call.words} for call in reach.calls)


def _scripts(root: Path) -> Iterator[Offer]:
    scripts, manager = setting(root / "package.json", "scripts"), package_manager(root)
    for name in filter(scripts.__contains__, _SCRIPTS) if isinstance(scripts, dict) else ():
        fix = next((f"{manager} run {each}" for each in _SCRIPTS[name] if each in scripts), None)
        check = Check(name.replace(":", "-"), f"{manager} run {name}", fix=fix)
        lacks = None
        if not _is_installed(root, manager):
            lacks = f"install {manager}"
        elif not any(
            (folder / each).exists()
            for folder in project_folders(root, root)
            for each in ("node_modules", ".pnp.cjs")
        ):
            lacks = _NPM.format(manager=manager)
        if _NO_VERDICT.isdisjoint(CheckCommands(root, [check]).words):
            yield Offer(check, lacks)


def _offer(root: Path, tool: _Tool, run_by: str | None) -> Offer:
    program, launcher = tool.program or tool.run.split()[0], ""
    installed = _is_installed(root, program)
    # With no virtualenv in the root, uv or Poetry knows where the project's tools are.
    manager = re.fullmatch(r"(uv|poetry) run python", interpreter(root))
    if manager and f'name = "{program}"' in file_text(root / f"{manager[1]}.lock"):
        launcher, installed = f"{manager[1]} run ", True
    run = tool.run.format(sources="" if _mypy_knows_its_files(root) else " .")
    lacks = tool.install.format(program=program, manager=package_manager(root))
    check = Check(tool.name, launcher + run, fix=tool.fix and launcher + tool.fix)
    return Offer(check, None if installed else lacks, run_by)


def _mypy_knows_its_files(root: Path) -> bool:
    names = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
    section = r"^\[(?:tool\.)?mypy\]\s*\n(?:[^\[\n].*\n|\n)*?(?:files|packages|modules) *="
    return any(re.search(section, file_text(root / name), re.MULTILINE) for name in names)


def _is_installed(root: Path, program: str) -> bool:
    return bool(shutil.which(program, path=environment(root, root)["PATH"]))
