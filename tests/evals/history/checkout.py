"""A scratch checkout of a repository, with a copy of what is installed in it."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from assay.core.errors import AssayError
from tests.evals.first_request import is_source
from tests.evals.workshop import StopError

ASSAY = [sys.executable, "-P", "-m", "assay"]
_AS_STORED = "* -text -filter -ident -working-tree-encoding\n"
_REBUILT = {"__pycache__", "target"}
_NAME_THE_PROJECT = (
    "bin/*",
    "lib/*/site-packages/*.pth",
    "lib/*/site-packages/__editable__*.py",
    "lib/*/site-packages/*.dist-info/direct_url.json",
)


class FileChange(NamedTuple):
    """`path` is None for a new file, and `to` for a deleted one."""

    path: str | None
    to: str | None
    old_mode: str
    new_mode: str


class Commit(NamedTuple):
    id: str
    parent: str
    subject: str
    files: list[FileChange]


class Checkout:
    def __init__(self, repository: Path, root: Path):
        self.root = root
        ready = root / ".git" / "ready"
        if not ready.exists():
            self._clone(repository)
            ready.touch()
        self.git("fetch", "--quiet", repository, "HEAD")
        self._newest = self.git("rev-parse", "FETCH_HEAD").strip()
        self.checks = self._find_checks(repository)

    def git(self, *arguments) -> str:
        return os.fsdecode(_git(self.root, *arguments))

    def blob(self, commit: str, path: str) -> bytes:
        return _git(self.root, "cat-file", "blob", f"{commit}:{path}")

    def commits(self):
        """Newest first: those with one parent that change a source file."""
        log = self.git(
            "log", "--min-parents=1", "--max-parents=1", "--format=%H %P %s", self._newest
        )
        for line in filter(None, log.split("\n")):
            id, parent, subject = line.split(" ", 2)
            files = list(self._files(parent, id))
            if any(is_source(file.to or file.path) for file in files):
                yield Commit(id, parent, subject, files)

    def commit(self, name: str) -> Commit:
        id, parent, subject = self.git("log", "-1", "--format=%H %P %s", name).split(" ", 2)
        return Commit(id, parent, subject.strip(), list(self._files(parent, id)))

    def go_to(self, commit: str):
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "--quiet", "--force", "-d")

    def propose(self, commit: str, base: str):
        """Put HEAD at the base, with the commit's files as an uncommitted change."""
        self.go_to(commit)
        self.git("reset", "--quiet", "--soft", base)

    def trust(self):
        self.go_to(self._newest)
        self._must("trust", "--yes")

    def tree(self) -> str:
        """The id of the files as they are now, less the ignored ones. It stages them."""
        self.git("add", "--all")
        return self.git("write-tree").strip()

    def differences(self, commit: str) -> list[str]:
        """The paths whose bytes or modes are not the commit's, and files that it lacks."""
        self.git("read-tree", commit)
        changed = self.git("diff", "--name-only", "--ignore-submodules", "-z")
        extra = self.git("ls-files", "--others", "--exclude-standard", "-z")
        self.git("reset", "--quiet")
        return (changed + extra).split("\0")[:-1]

    def _files(self, parent, id):
        fields = iter(self.git("diff-tree", "-r", "-M", "-z", parent, id).split("\0")[:-1])
        for head in fields:
            old_mode, new_mode, _, _, status = head[1:].split()
            path = next(fields)
            to = next(fields) if status[0] == "R" else None if status == "D" else path
            yield FileChange(None if status == "A" else path, to, old_mode, new_mode)

    def _clone(self, repository):
        shutil.rmtree(self.root, ignore_errors=True)
        self.root.mkdir(parents=True)
        self.git("clone", "--quiet", "--shared", "--no-checkout", repository, ".")
        ignored = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
        names = os.fsdecode(_git(repository, "ls-files", *ignored)).split("\0")[:-1]
        info = self.root / ".git" / "info"
        info.mkdir(exist_ok=True)
        (info / "attributes").write_text(_AS_STORED)
        # An older commit's .gitignore may not know what is installed.
        patterns = "".join(f"/{name}\n" for name in [*names, "assay.toml"])
        (info / "exclude").write_bytes(os.fsencode(patterns))
        for name in names:
            source, copy = repository / name, self.root / name
            if source.name in _REBUILT or os.path.lexists(copy):
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, copy, symlinks=True)
                _repoint(copy, repository, self.root)
            else:
                shutil.copy2(source, copy, follow_symlinks=False)

    def _find_checks(self, repository):
        """The clone's, or what `assay init` writes at the newest commit. All commits get these."""
        self.go_to(self._newest)
        settings = self.root / "assay.toml"
        settings.unlink(missing_ok=True)
        if (repository / settings.name).exists():
            shutil.copy(repository / settings.name, settings)
        else:
            self._must("init")
        return [
            check["run"] for check in tomllib.loads(settings.read_text("utf-8")).get("checks", ())
        ]

    def _must(self, *arguments):
        if (done := run_assay(self.root, *arguments)).returncode:
            raise StopError(f"assay {arguments[0]} failed in {self.root}: {done.stderr}")


def verify(root: Path, *options: str, isolation: str | None = None, env=None) -> dict:
    env = (env or {}) | ({"ASSAY_ISOLATION": isolation} if isolation else {})
    done = run_assay(root, "verify", "--json", *options, env=env)
    try:
        return json.loads(done.stdout)
    except json.JSONDecodeError:
        raise AssayError(f"assay verify printed no JSON: {done.stderr[-600:]}") from None


def run_assay(root: Path, *arguments: str, env=None, stdin="") -> subprocess.CompletedProcess:
    return subprocess.run(
        [*ASSAY, *arguments],
        cwd=root,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _git(folder, *arguments):
    done = subprocess.run(
        ["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True
    )
    if done.returncode:
        raise StopError(f"git {arguments[0]} failed in {folder}: {os.fsdecode(done.stderr)}")
    return done.stdout


def _repoint(folder, repository, root):
    """A copied virtualenv would go on importing the code of the repository that it came from."""
    if not (folder / "pyvenv.cfg").exists():
        return
    for pattern in _NAME_THE_PROJECT:
        for file in folder.glob(pattern):
            if (
                file.is_file()
                and not file.is_symlink()
                and b"\0" not in (data := file.read_bytes())
            ):
                file.write_bytes(data.replace(bytes(repository), bytes(root)))
