"""A workspace with its isolation, for tests to run drafts on."""

import asyncio
import secrets
import subprocess
import sys
from contextlib import suppress

import psutil

from assay.sandbox.command import Command
from assay.sandbox.isolation import Isolation
from assay.workspace.snapshot import Content, Snapshots
from tests.support import programs, projects


class Bench:
    def __init__(self, root, method):
        self.root = root
        self.method = method
        self.isolation = Isolation(root, method)

    def at(self, root):
        return Bench(root, self.method)

    def snapshot(self, draft=None):
        snapshots = Snapshots(self.root)
        changes = {
            path: Content(new.encode()) if isinstance(new, str) else new
            for path, new in (draft or {}).items()
        }
        return snapshots.take(changes, snapshots.scan())

    async def run(self, line, draft=None, timeout=120, **options):
        return await self.isolation.run(self.snapshot(draft), Command(line, timeout, **options))

    async def says(self, line, draft=None, guarding=None, **options):
        """The output of a command that must pass, beyond doubt, and change none of `guarding`."""
        before = projects.tree(guarding or self.root)
        done = await self.run(line, draft, **options)
        assert (done.exit_code, done.doubt, done.method) == (0, None, self.method), done.output
        assert projects.tree(guarding or self.root) == before
        return done.output.strip()


async def need_overlay(root):
    programs.need("bwrap")
    if await Isolation(root, "auto").method() != "overlay":
        programs.missing("a bubblewrap that can mount overlays")


def directly(folder, line):
    """Run a command as the user would, with no isolation."""
    done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def virtualenv(folder):
    """Make a virtualenv, and return its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


class Sleepers:
    """`sleep` commands that can be told from every other process on the machine."""

    def __init__(self):
        self._seconds = f"280.{secrets.randbelow(10**9)}"
        self.command = f"sleep {self._seconds}"

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cmdline() == ["sleep", self._seconds]:
                    found.append(process)
        return found


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)
