"""JavaScript's linters, formatters and type checkers, and the package scripts that run them."""

from collections.abc import Iterator
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.ecosystem import Linter, Offer
from assay.ecosystems.languages.javascript.node import package_manager
from assay.sandbox.environment import is_installed, project_folders
from assay.sandbox.files import setting

_NPM = "run `npm install`"
LINTERS = (
    Linter("eslint", "eslint .", "eslint --fix .", _NPM, "eslint.config.* .eslintrc*",
          r'"eslintConfig":'),
    Linter("prettier", "prettier --check .", "prettier --write .", _NPM,
          ".prettierrc* prettier.config.*", r'"prettier": *\{'),
    Linter("biome", "biome check .", "biome check --write .", _NPM, "biome.json biome.jsonc"),
    Linter("tsc", "tsc --noEmit", None, _NPM, "tsconfig.json"),
)  # fmt: skip
_SCRIPTS = {
    "lint": ("lint:fix", "lint-fix", "fix"),
    **dict.fromkeys(("format:check", "fmt:check", "check:format"), ("format", "fmt")),
    **dict.fromkeys(("typecheck", "type-check", "check-types", "test:types"), ()),
}
"""Maps the name of a checking script in package.json to the names of its fixing script."""


def fit_linter(root: Path, offer: Offer) -> Offer:
    return offer._replace(lacks=offer.lacks and f"run `{package_manager(root)} install`")


def linter_scripts(root: Path) -> Iterator[Offer]:
    scripts, manager = setting(root / "package.json", "scripts"), package_manager(root)
    for name in filter(scripts.__contains__, _SCRIPTS) if isinstance(scripts, dict) else ():
        fix = next((f"{manager} run {each}" for each in _SCRIPTS[name] if each in scripts), None)
        check = Check(name.replace(":", "-"), f"{manager} run {name}", fix=fix)
        lacks = None
        if not is_installed(root, manager):
            lacks = f"install {manager}"
        elif not any(
            (folder / each).exists()
            for folder in project_folders(root, root)
            for each in ("node_modules", ".pnp.cjs")
        ):
            lacks = f"run `{manager} install`"
        yield Offer(check, lacks)
