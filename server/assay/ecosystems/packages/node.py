"""Node's packages: npm and pnpm."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from assay.config.settings import Check, format_command
from assay.ecosystems.packages.base import CONSTRAINT, Packages, Probe, Requirement, table
from assay.sandbox.environment import is_installed, project_folders
from assay.sandbox.files import file_text, setting

_GROUPS = {"dependencies": "", "devDependencies": "", "optionalDependencies": CONSTRAINT}
_LOCKS = {"pnpm-lock.yaml": "pnpm", "package-lock.json": "npm", "npm-shrinkwrap.json": "npm"}
_LOCKS |= {"yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PROGRAMS = re.compile(r"\b(?:node|p?np[mx]|yarn|bunx?|jest|vitest|mocha|tsc|turbo|nx|lerna)\b")
_STORE = re.compile(r"""storeDir"?: *["']?(.+?)[\\/]+v\d+["']?,?$""", re.MULTILINE)
_PROBE = """
const fs = require("fs"), path = require("path"), file = process.argv.at(-1);
function version(folder, name) {
  try {
    const text = fs.readFileSync(path.join(folder, "node_modules", name, "package.json"), "utf8");
    return String(JSON.parse(text.trim()).version ?? "0.0.0");
  } catch {
    return path.dirname(folder) === folder ? null : version(path.dirname(folder), name);
  }
}
const asked = JSON.parse(fs.readFileSync(file, "utf8"));
const found = asked.map(([at, name]) => [at, name, version(path.resolve(at, ".."), name)]);
fs.writeFileSync(file, JSON.stringify(found));
"""


class _Environment:
    def __init__(self, answer: Any) -> None:
        self._versions: dict[tuple[str, str], str | None] = {
            (manifest, name): version for manifest, name, version in answer
        }

    def version(self, manifest: str, name: str) -> str | None:
        return self._versions.get((manifest, name))

    def applies(self, requirement: Requirement) -> bool:
        return True

    def satisfies(self, manifest: str, requirement: Requirement) -> bool:
        """Any version will do for what is not a range, such as a tag, a folder or an address."""
        from nodesemver import satisfies, valid_range  # type: ignore[import-untyped]

        wanted = requirement.text.removeprefix(f"{requirement.name}@")
        wanted = re.sub(r"^npm:.+@", "", wanted)
        if (found := self.version(manifest, requirement.name)) is None:
            return False
        try:
            is_range = valid_range(wanted, loose=False) not in (None, "*")
            return not is_range or bool(satisfies(found, wanted, include_prerelease=True))
        except ValueError:
            return True

    def is_imported(self, name: str, code: str) -> bool:
        imports = rf"""\b(?:from|import|require)\s*\(?\s*["'`]{re.escape(name)}["'`/]"""
        return bool(re.search(imports, code))


def _read(path: str, text: str) -> Iterator[Requirement]:
    document = json.loads(text)
    if posixpath.basename(path) == "package.json":
        for key, group in _GROUPS.items():
            for name, wanted in table(document, key).items():
                yield Requirement(name, f"{name}@{wanted}", group)
        return
    for place, locked in table(document, "packages").items():
        above, _, name = place.rpartition("node_modules/")
        if name != place and not above and (version := table(locked).get("version")):
            yield Requirement(name, f"{name}@{version}", CONSTRAINT)


def _probes(root: Path, checks: Sequence[Check]) -> list[Probe]:
    """Yarn's Plug'n'Play has no `node_modules` to look in, and refuses a stale install itself."""
    program = next((name for name in ("node", "bun") if is_installed(root, name)), None)
    if not (program and checks) or (root / ".pnp.cjs").exists():
        return []
    is_named = any(_PROGRAMS.search(format_command(check.run)) for check in checks)
    return [Probe((program, "-e", _PROBE), Check(program, program), is_named)]


def _manager(root: Path, folder: Path) -> str | None:
    """The one that the folder's own files name. At the root, those above it count too."""
    for each in project_folders(root, root) if folder == root else [folder]:
        named = str(setting(each / "package.json", "packageManager") or "").partition("@")[0]
        found = [manager for lock, manager in _LOCKS.items() if (each / lock).is_file()]
        found += ["pnpm"] if (each / "pnpm-workspace.yaml").is_file() else []
        if named or found:
            # A lock file above the root could not come back as a hunk.
            return (named or found[0]) if each == folder else None
    if (folder / "node_modules" / ".pnpm").is_dir():
        return "pnpm"
    return "npm" if folder == root else None


def _install(root: Path, folder: Path) -> str | None:
    manager = _manager(root, folder) if (folder / "package.json").is_file() else None
    if manager in ("npm", "pnpm") and is_installed(root, manager):
        return f"{manager} install"
    return None


def _install_env(root: Path) -> dict[str, str]:
    env = dict.fromkeys(("npm_config_audit", "npm_config_fund"), "false")
    env |= {"npm_config_update_notifier": "false", "YARN_ENABLE_IMMUTABLE_INSTALLS": "false"}
    records = [root / "node_modules/.modules.yaml", *root.glob("*/node_modules/.modules.yaml")]
    stores = (found[1] for record in records if (found := _STORE.search(file_text(record))))
    store = next(stores, "").replace("\\\\", "\\")
    if store or _manager(root, root) == "pnpm":
        # In CI it would refuse to change the lock file. On the draft's own file system it would
        # begin another store, and so install everything again.
        pnpm = {"frozen_lockfile": "false", "package_import_method": "copy"}
        pnpm["store_dir"] = store or "~/.cache/pnpm-store"
        env |= {f"{p}_config_{key}": value for p in ("npm", "pnpm") for key, value in pnpm.items()}
    return env


PACKAGES = Packages(
    manifests=r"(?:.*/)?(?:package|package-lock|npm-shrinkwrap)\.json",
    read=_read,
    probes=_probes,
    environment=_Environment,
    install=_install,
    install_env=_install_env,
)
