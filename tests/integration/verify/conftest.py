import shutil
import textwrap
from importlib.metadata import entry_points

import pytest

from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.draft.draft import Draft
from assay.draft.hunk import Kind
from assay.draft.lines import split_lines
from assay.sandbox.isolation import Isolation
from assay.verdicts.baseline_cache import BaselineCache
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.requirements import Requirements
from assay.verdicts.scheduler import Scheduler
from assay.verdicts.verifier import Verifier
from assay.workspace.live import Workspace, read_saved
from assay.workspace.secrets import Secrets
from assay.workspace.view import View
from tests.support import programs, projects

_PLUGINS = entry_points(group="pytest11")


class CountingIsolation(Isolation):
    def __init__(self, root, policy):
        super().__init__(root, policy)
        self.fingerprints = []

    async def run(self, snapshot, command):
        self.fingerprints.append(snapshot.fingerprint)
        return await super().run(snapshot, command)


class Task:
    """A project, a draft of it and a verifier, as the agent would hold them."""

    def __init__(self, root, policy):
        self.root = root
        self.workspace = Workspace(root)
        self.isolation = CountingIsolation(root, policy)
        self.draft, self.undo = Draft(), Draft()
        self.verifier = self.agreement = None

    def start(self, files, *checks, **requirements):
        projects.write(self.root, files)
        checks = tuple(Check("tests", run) if isinstance(run, str) else run for run in checks)
        # These stories are about what the checks say, also of no change.
        requirements.setdefault("needs_change", False)
        self.verifier = Verifier(
            self.root,
            Requirements(checks, **requirements),
            self.isolation,
            Scheduler(),
            BaselineCache(self.root),
            FunctionMap(self.root, Secrets(self.root)),
        )
        return self

    @property
    def view(self):
        return View(self.workspace, self.draft, self.undo)

    def write(self, path, text):
        new = None if text is None else split_lines(textwrap.dedent(text))
        self.draft = self.draft.write(path, read_saved(self.root, path), new)

    def edit(self, path, old, new):
        text = self.view.text(path)
        assert old in text
        self.write(path, text.replace(old, new))

    def append(self, path, text):
        self.write(path, self.view.text(path) + text)

    def move(self, path, to):
        self.draft = self.draft.move(path, to, {path: read_saved(self.root, path), to: None})

    def hunks(self, *paths):
        return tuple(hunk.id for hunk in self.draft.hunks if not paths or hunk.path in paths)

    def paths(self):
        return tuple(sorted(self.draft.files))

    def accept(self, ids):
        """Write these hunks to disk, as the user's accepting them does."""
        chosen = self.draft.only(ids)
        assert not any(hunk.kind is Kind.MOVE for hunk in chosen.hunks)
        for path, text in chosen.texts.items():
            before = self.undo.texts.get(path, read_saved(self.root, path))
            if text is None:
                (self.root / path).unlink()
            else:
                projects.write(self.root, {path: "".join(text)})
            self.undo = self.undo.without([h.id for h in self.undo.hunks if h.path == path])
            self.undo = self.undo.write(path, text, before)
            self.draft, _ = self.draft.follow(path, {path: text})

    def start_baseline(self):
        self.verifier.start_baseline(self.view, Secrets(self.root))

    def flagged(self):
        return self.verifier.flagged(self.view)

    async def verify(self, **options):
        return await self.verifier.verify(self.view, self.agreement, **options)

    async def agree(self, verdict):
        self.agreement = verdict.to_agree
        return await self.verify()


@pytest.fixture(autouse=True)
def lean_pytest(monkeypatch):
    """The projects borrow this environment's pytest, which starts sooner without our plugins."""
    plugins = (plugin.name for plugin in _PLUGINS)
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in plugins))


async def _task(root, policy):
    task = Task(root, policy)
    yield task
    if task.verifier:
        await task.verifier.close()
    await task.isolation.close()


@pytest.fixture
async def task(root):
    """A task under whichever isolation method is best on this machine."""
    async for made in _task(root, "auto"):
        yield made


@pytest.fixture(params=["overlay", "mirror"])
async def each_method(request, root):
    """A task under each isolation method in turn."""
    async for made in _task(root, request.param):
        try:
            await made.isolation.method()
        except SetupError:
            programs.missing(f"a working {shutil.which('bwrap') or 'bwrap'}")
        yield made
