"""Finding a project's checks when its settings name none. Nothing here runs a command."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from assay.config.settings import Check

_NOT_SOURCE = frozenset({"node_modules", "target", "vendor", "build", "dist", "venv", "env"})
_FOLDERS_SEARCHED = 300
_TESTS_SAMPLED = 40

_TEST_FILE = re.compile(r"(test_.*|.*_test|tests?)\.py")
_PYTEST_FILES = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "Pipfile"),
    *("requirements*.txt", "requirements/*.txt"),
)
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_SUITES = {
    "pytest": r"\b(py\.?test|unittest|tox|nox)\b",
    "unittest": r"\b(py\.?test|unittest|tox|nox)\b",
    "django": r"\b(py\.?test|manage\.py|tox|nox)\b",
    "node": r"\b(npm|pnpm|yarn|bun|npx|node|jest|vitest|mocha)\b",
    "cargo": r"\bcargo\b",
    "go": r"\b(go\W{1,3}test|gotest|gotestsum|ginkgo)\b",
}
"""By check: the words in a Makefile's recipe which show that it runs the same tests."""


def detect(root: Path) -> tuple[Check, ...]:
    """The checks that the files at `root` call for."""
    found = [check for find in (_python, _node, _rust, _go) if (check := find(root))]
    make = _make(root, found)
    return (*found, make) if make else tuple(found)


def file_text(file: Path) -> str:
    try:
        # A named pipe would never open.
        data = file.read_bytes() if file.is_file() else b""
    except OSError:
        return ""
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def _setting(file: Path, parse: Callable[[str], Any], *keys: str) -> Any:
    try:
        value = parse(file_text(file))
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def _python_tests(root: Path) -> Iterator[Path]:
    for folder, folders, files in islice(os.walk(root), _FOLDERS_SEARCHED):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        kept = (name for name in folders if name[0] not in "._" and name not in _NOT_SOURCE)
        folders[:] = sorted(kept, key=lambda name: (not name.startswith("test"), name))
        yield from (Path(folder, name) for name in sorted(files) if _TEST_FILE.fullmatch(name))


def _python(root: Path) -> Check | None:
    tests = list(islice(_python_tests(root), _TESTS_SAMPLED))
    sources = [file_text(file) for file in tests]
    python = _interpreter(root)
    if not _wants_pytest(root, sources):
        if tests and (root / "manage.py").is_file():
            return Check("django", f"{python} manage.py test")
        cases = [file for file, text in zip(tests, sources, strict=True) if "TestCase" in text]
        if not cases:
            return None
        if (arguments := _discovery(root, cases)) is not None:
            return Check("unittest", f"{python} -m unittest{arguments}")
    # `-m` puts the root on the import path, which a project with no packaging needs.
    return Check("pytest", f"{python} -m pytest --continue-on-collection-errors")


def _wants_pytest(root: Path, sources: list[str]) -> bool:
    own = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py")
    if any((root / name).is_file() for name in (*own, "tests/conftest.py")):
        return True
    manifests = (file for pattern in _PYTEST_FILES for file in root.glob(pattern))
    if any("pytest" in file_text(file) for file in manifests):
        return True
    style = re.compile(r"^((import|from) pytest|(async )?def test|class Test\w*:)", re.MULTILINE)
    return any(style.search(text) for text in sources)


def _discovery(root: Path, tests: list[Path]) -> str | None:
    """The arguments with which unittest finds all of `tests`, or None if there are none."""

    def reaches(start: Path, file: Path) -> bool:
        between = file.relative_to(start).parents[:-1]
        return all((start / folder / "__init__.py").is_file() for folder in between)

    pattern = "" if all(file.name.startswith("test") for file in tests) else ' -p "*test*.py"'
    if all(reaches(root, file) for file in tests):
        return pattern and f" discover{pattern}"
    shared = Path(os.path.commonpath([file.parent for file in tests]))
    name = shared.relative_to(root).as_posix()
    if re.fullmatch(r"\w[\w./-]*", name) and all(reaches(shared, file) for file in tests):
        return f" discover -s {name}{pattern}"
    return None


def _interpreter(root: Path) -> str:
    # Checks run with the project's virtualenv first on PATH, and with no network to sync one.
    if any((root / name / "pyvenv.cfg").is_file() for name in (".venv", "venv")):
        return "uv run --no-sync python" if _uses(root, "uv") else "python"
    for tool in ("uv", "poetry"):
        if _uses(root, tool):
            return f"{tool} run python"
    return "python3" if shutil.which("python3") and not shutil.which("python") else "python"


def _uses(root: Path, tool: str) -> bool:
    section = _setting(root / "pyproject.toml", tomllib.loads, "tool", tool)
    return bool((section is not None or (root / f"{tool}.lock").is_file()) and shutil.which(tool))


def _node(root: Path) -> Check | None:
    manifest = root / "package.json"
    named = str(_setting(manifest, json.loads, "packageManager")).partition("@")[0]
    locked = (tool for name, tool in _NODE_LOCKS.items() if (root / name).is_file())
    tool = named if named in ("npm", *_NODE_LOCKS.values()) else next(locked, "npm")
    if _has_test_script(manifest):
        # `bun test` is bun's own runner, not the script.
        return Check("node", "bun run test" if tool == "bun" else f"{tool} test")
    return None


def _has_test_script(manifest: Path) -> bool:
    script = _setting(manifest, json.loads, "scripts", "test")
    return isinstance(script, str) and bool(script.strip()) and "no test specified" not in script


def _rust(root: Path) -> Check | None:
    manifest = root / "Cargo.toml"
    if not manifest.is_file():
        return None
    workspace = re.search(r"^\[workspace[\].]", file_text(manifest), re.MULTILINE)
    return Check("cargo", f"cargo test{' --workspace' if workspace else ''} --no-fail-fast")


def _go(root: Path) -> Check | None:
    if (root / "go.mod").is_file():
        return Check("go", "go test ./...")
    used = re.findall(r"^(?:use)?[ \t]+(\./[\w./-]+)", file_text(root / "go.work"), re.MULTILINE)
    modules = " ".join(f"{folder.rstrip('/')}/..." for folder in used)
    return Check("go", f"go test {modules}") if used else None


def _make(root: Path, found: list[Check]) -> Check | None:
    text = next(
        filter(None, (file_text(root / n) for n in ("GNUmakefile", "makefile", "Makefile"))), ""
    )
    rules = _rules(text.replace("\\\n", " "))
    target = next((name for name in ("test", "tests", "check") if name in rules), None)
    if target is None:
        return None
    reached = _reached(rules, target)
    if any(re.search(_SUITES[check.name], reached, re.IGNORECASE) for check in found):
        return None
    return Check("make", f"make {target}")


def _rules(text: str) -> dict[str, list[str]]:
    """By target or variable: the lines that say what it needs, runs or stands for."""
    rules: dict[str, list[str]] = {}
    targets: list[str] = []
    for line in text.splitlines():
        names, colon, rest = line.partition("#")[0].partition(":")
        if line.startswith("\t"):
            rest = line
        elif variable := re.match(r"(\w+) *[:?+]{0,2}=(.*)", line):
            targets, rest = [f"${variable[1]}"], variable[2]
        elif colon:
            targets = names.split()
        else:
            continue
        for target in targets:
            rules.setdefault(target, []).append(rest)
    return rules


def _reached(rules: dict[str, list[str]], target: str) -> str:
    """The text of `target` and of every rule and variable that it mentions."""
    texts: dict[str, str] = {}
    waiting = [target]
    while waiting:
        name = waiting.pop()
        if name in rules and name not in texts:
            texts[name] = "\n".join(rules[name])
            waiting += re.findall(r"\$?[\w./-]+", re.sub(r"\$[({]", " $", texts[name]))
    return "\n".join(texts.values())
