"""Installing the tools and building the projects, once, outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import platformdirs

from tests.support import calc
from tests.support.projects import commit_all, write

HOME = platformdirs.user_cache_path("assay-bench")
CHECKOUT = Path(__file__).parents[2]
PACKAGES = {
    "aider": ["aider-chat==0.86.2"],
    "mini": ["mini-swe-agent==2.4.6"],
    "servers": ["basedpyright==1.40.2"],
    "projects": ["pytest", "asgiref", "sqlparse", "wcag-contrast-ratio"],
}
LARGE_FILES = 70_000


@dataclass(frozen=True)
class Project:
    name: str
    file: str
    bug: str
    fix: str
    check: str

    @property
    def root(self):
        return HOME / self.name


_ADD = ("calc.py", f"    {calc.BUG}", f"    {calc.RIGHT}", "python -m pytest -q test_calc.py")
TINY, LARGE = Project("tiny", *_ADD), Project("large", *_ADD)
DJANGO = Project(
    "django",
    "django/utils/text.py",
    '    if s in {"", "."}:',
    '    if s in {"", ".", ".."}:',
    "PYTHONPATH=. python tests/runtests.py --parallel 1 utils_tests.test_text",
)
PYGMENTS = Project(
    "pygments",
    "pygments/util.py",
    "    elif string.lower() in ('0', 'false', 'off'):",
    "    elif string.lower() in ('0', 'no', 'false', 'off'):",
    "python -m pytest -q",
)


def program(tool, name):
    return str(HOME / "envs" / tool / "bin" / name)


def installed_bytes(tool):
    files = (file for file in (HOME / "envs" / tool).rglob("*") if file.suffix != ".pyc")
    return sum(file.lstat().st_size for file in files if not file.is_dir())


def environment(**extra):
    """Nothing of the developer's: no keys, no settings, and bytecode kept as it is for users."""
    (HOME / "user").mkdir(exist_ok=True)
    path = f"{HOME / 'envs/projects/bin'}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "HOME": str(HOME / "user"), "LANG": "C.UTF-8", "TERM": "dumb", **extra}


def install(tool):
    _once(HOME / "envs" / tool, lambda env: _install(env, PACKAGES[tool]))


def python_version(python):
    return subprocess.check_output([python, "--version"], text=True).strip()


def prepare(python):
    """Install Assay and mini-swe-agent on `python`.

    aider does not run on Python 3.13, so it stays on the benchmark's own Python, as do the checks.
    """
    for tool in ("aider", "projects"):
        install(tool)
    _install(HOME / "envs" / "mini", PACKAGES["mini"], python)
    _install(HOME / "envs" / "assay", ["--reinstall-package", "assay-lsp", str(CHECKOUT)], python)
    _once(TINY.root, lambda root: commit_all(write(root, _calc_files())))
    _once(DJANGO.root, partial(_released, DJANGO, "5.2"))
    _once(PYGMENTS.root, partial(_released, PYGMENTS, "2.19.2"))
    _once(LARGE.root, _large)


def _once(folder, build):
    done = folder.with_name(f"{folder.name}.done")
    if not done.exists():
        print(f"Preparing {folder.name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        build(folder)
        done.touch()


def _install(env, packages, python=sys.executable):
    if (env / "bin/python").exists() and python_version(env / "bin/python") != python_version(
        python
    ):
        shutil.rmtree(env)
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", python, env], check=True)
    subprocess.run([*uv, "pip", "install", "--python", env, *packages], check=True)


def _calc_files():
    return {
        "calc.py": calc.SOURCE,
        "test_calc.py": calc.TESTS,
        ".gitignore": "__pycache__/\n.aider*\n",
    }


def unpack_once(name, version):
    """A release's source, as a git repository."""
    _once(HOME / name, lambda root: commit_all(_unpack(name, version, root)))


def _unpack(name, version, root):
    download = ["download", "--quiet", "--no-deps", "--no-binary", name, f"{name}=={version}"]
    subprocess.run([sys.executable, "-m", "pip", *download, "--dest", HOME], check=True)
    with tarfile.open(next(HOME.glob(f"?{name[1:]}-{version}.tar.gz"))) as archive:
        archive.extractall(HOME / "unpacked", filter="data")
    return next((HOME / "unpacked").iterdir()).rename(root)


def _released(project, version, root):
    """A release's source, with one line broken."""
    source = _unpack(project.name, version, root) / project.file
    source.write_text(source.read_text().replace(project.fix, project.bug))
    if project is PYGMENTS:
        # About one shuffle in 70 sends a lexer into backtracking, which can take minutes.
        tests = root / "tests/test_basic_api.py"
        tests.write_text(tests.read_text().replace("random.shuffle(", "random.Random(0).shuffle("))
    commit_all(write(root, {".gitignore": "__pycache__/\n.pytest_cache/\n.aider*\n"}))


def _large(root):
    modules = {
        f"src/area{n // 2000}/part{n // 50 % 40}/module{n}.py": f"def step{n}(x):\n    return {n}\n"
        for n in range(LARGE_FILES)
    }
    commit_all(write(root, modules | _calc_files()))
