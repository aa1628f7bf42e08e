"""Python's linters, formatters and type checkers."""

import re
from dataclasses import replace
from pathlib import Path

from assay.config.settings import format_command
from assay.ecosystems.base.ecosystem import Linter, Offer
from assay.ecosystems.languages.python.suite import interpreter
from assay.sandbox.files import file_text

_PIP = "install {program} in the project's virtualenv"
LINTERS = (
    # A project may have told ruff to fix what it finds, and then to exit with 0.
    Linter("ruff", "ruff check --no-fix", "ruff check --fix", _PIP, "ruff.toml .ruff.toml",
          r"^\[tool\.ruff\b|\bruff[ -]check\b|id: ruff$"),
    Linter("ruff-format", "ruff format --check", "ruff format", _PIP, "",
          r"^\[(tool\.ruff\.)?format\]|\bruff[ -]format\b"),
    Linter("black", "black --check .", "black .", _PIP, "",
          r"^\[tool\.black\]|id: black\b|\bblack (--check|\.)"),
    Linter("flake8", "flake8 --extend-exclude=.venv,venv", None, _PIP, ".flake8",
          r"^\[flake8\]|id: flake8$|^\s+flake8( |$)"),
    Linter("mypy", "mypy --no-pretty .", None, _PIP, "mypy.ini .mypy.ini",
          r"^\[(tool\.)?mypy\]|id: mypy$|^\s+mypy [\w.-]"),
    Linter("pyright", "pyright", None, _PIP, "pyrightconfig.json", r"^\[tool\.pyright\]"),
)  # fmt: skip


def fit_linter(root: Path, offer: Offer) -> Offer:
    check, run = offer.check, format_command(offer.check.run)
    if check.name == "mypy" and _mypy_knows_its_files(root):
        run = run.removesuffix(" .")
    # With no virtualenv in the root, uv or Poetry knows where the project's tools are.
    manager = re.fullmatch(r"(uv|poetry) run python", interpreter(root))
    if manager and f'name = "{run.split()[0]}"' in file_text(root / f"{manager[1]}.lock"):
        launcher = f"{manager[1]} run "
        fix = check.fix and launcher + format_command(check.fix)
        return offer._replace(check=replace(check, run=launcher + run, fix=fix), lacks=None)
    return offer._replace(check=replace(check, run=run))


def _mypy_knows_its_files(root: Path) -> bool:
    names = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
    section = r"^\[(?:tool\.)?mypy\]\s*\n(?:[^\[\n].*\n|\n)*?(?:files|packages|modules) *="
    return any(re.search(section, file_text(root / name), re.MULTILINE) for name in names)
