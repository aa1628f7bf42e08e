"""Searching the draft with ripgrep, or else git grep. It blocks, so call it off the event loop."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from assay.context.confined import Confined
from assay.context.languages import as_source
from assay.errors import AssayError

MAX_MATCH_CHARS = 300
_TIMEOUT_SECONDS = 30
_BATCH_CHARS = 24_000 if sys.platform == "win32" else 100_000
_RECORD_BYTES = 16_384
_RECORD = re.compile(rb"([^\0]+)\0(\d+)[:\0](.*)", re.DOTALL)


@dataclass(frozen=True, order=True)
class Match:
    path: str
    line: int
    """Counted from 1."""
    text: str


def search(
    root: Path, files: Sequence[str], overlay: Mapping[str, str], pattern: str, limit: int
) -> list[Match]:
    """The first `limit` lines of `files` that match, by path and line. Symlinks are left out."""
    if not pattern or "\n" in pattern or "\0" in pattern:
        raise AssayError("The pattern must be a regular expression for text within one line.")
    paths = sorted(set(files))
    drafts = [path for path in paths if path in overlay]
    found = _in_drafts(drafts, overlay, pattern, limit) if drafts or not paths else []
    on_disk: list[Match] = []
    for batch in _batches([path for path in paths if path not in overlay], Confined(root)):
        if len(on_disk) >= limit:
            break
        on_disk += _run(root, batch, pattern, limit - len(on_disk))
    return sorted(found + on_disk)[:limit]


def _in_drafts(
    paths: Sequence[str], overlay: Mapping[str, str], pattern: str, limit: int
) -> list[Match]:
    """Drafts go through the same program as files, so that a pattern means one thing."""
    names = {f"{number:07}": path for number, path in enumerate(paths)}
    with tempfile.TemporaryDirectory(prefix="assay-search-") as folder:
        for name, path in names.items():
            Path(folder, name).write_bytes(as_source(overlay[path]))
        return [
            Match(names[match.path], match.line, match.text)
            for batch in _batches(list(names), Confined(Path(folder)))
            for match in _run(Path(folder), batch, pattern, limit)
        ]


def _batches(paths: Sequence[str], confined: Confined) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in paths:
        if confined.status(path):
            batch.append(path)
            size += len(path) + 6
        if size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _run(folder: Path, paths: Sequence[str], pattern: str, limit: int) -> list[Match]:
    """Both programs answer in the order of `paths`, so reading can stop at `limit`."""
    # Neither the repository nor the user's environment has a say in what git grep prints.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = [*_command(pattern), "--", *(f"./{path}" for path in paths)]
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            found, timed_out = _collect(process, limit)
        errors.seek(0)
        reason = errors.read(2_000).decode("utf-8", "replace").strip()
    if timed_out:
        raise AssayError("The search took too long. Use a simpler pattern or a narrower glob.")
    if not found and process.returncode not in (0, 1) and reason:
        raise AssayError(
            f"The search failed: {reason}\n"
            "The pattern is a regular expression: put a backslash before a literal ( [ { or *."
        )
    return found


def _collect(process: "subprocess.Popen[bytes]", limit: int) -> tuple[list[Match], bool]:
    late = threading.Event()

    def stop() -> None:
        late.set()
        process.kill()

    timer = threading.Timer(_TIMEOUT_SECONDS, stop)
    timer.start()
    found: list[Match] = []
    try:
        for match in _matches(process):
            found.append(match)
            if len(found) >= limit:
                process.kill()
                break
    finally:
        timer.cancel()
    return found, late.is_set()


def _matches(process: "subprocess.Popen[bytes]") -> Iterator[Match]:
    assert process.stdout is not None
    record = b""
    while chunk := process.stdout.readline(_RECORD_BYTES):
        record += chunk
        while chunk and not chunk.endswith(b"\n"):
            chunk = process.stdout.readline(_RECORD_BYTES)
        # A file's name may hold a line break, so a record goes on until its NUL.
        if parts := _RECORD.match(record):
            path = os.fsdecode(parts[1]).removeprefix("./")
            text = parts[3].decode("utf-8", "replace").rstrip("\r\n").removeprefix("\ufeff")
            cut = " [line cut]" if len(text) > MAX_MATCH_CHARS else ""
            yield Match(path, int(parts[2]), text[:MAX_MATCH_CHARS] + cut)
        if parts or b"\0" in record or b"binary file matches" in record:
            record = b""


def _command(pattern: str) -> list[str]:
    if ripgrep := _ripgrep():
        options = "--no-config --no-messages --threads=1 --no-mmap --crlf --color=never"
        layout = "--null --with-filename --line-number --no-heading"
        return [ripgrep, *options.split(), *layout.split(), f"--regexp={pattern}"]
    git = shutil.which("git")
    if git is None:
        raise AssayError("Searching needs ripgrep or git. Install one and put it on PATH.")
    options = "--no-index --no-color --no-column --no-full-name --no-textconv -I -z -n"
    dialect = "-P" if _has_perl_patterns(git) else "-E"
    return [git, "--literal-pathspecs", "grep", *options.split(), dialect, "-e", pattern]


def _ripgrep() -> str | None:
    beside = os.pathsep.join([sysconfig.get_path("scripts"), str(Path(sys.executable).parent)])
    found = shutil.which("rg") or shutil.which("rg", path=beside)
    return found and str(Path(found).absolute())


@cache
def _has_perl_patterns(git: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = [git, "grep", "--no-index", "-P", r"\d"]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    return done.returncode == 1
