"""Sample projects, what real tools printed for them, and ways to put both through a Reader."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.reader import ResultReader
from assay.sandbox.isolation import Isolation
from assay.sandbox.output import Output
from assay.sandbox.result import Execution
from assay.verdicts.check_job import check_job
from assay.verdicts.scheduler import Scheduler
from assay.workspace.snapshot import Content, Snapshots
from tests.support import projects

DATA = Path(__file__).parent / "data"


def sample(root, name):
    return projects.write(root, (DATA / "projects" / f"{name}.txt").read_text("utf-8"))


def recorded(name):
    """What a tool printed for a sample project at /project."""
    return (DATA / "output" / f"{name}.txt").read_text("utf-8")


def reader_for(root, command, only=None, **settings):
    # The space is there to catch a path that goes unquoted.
    scratch = Path(tempfile.mkdtemp(prefix="a scratch", dir=root.parent))
    return ResultReader(Check("check", command, **settings), root, scratch, only or {})


def spelt(results):
    """With each test under its id as users see it."""
    return replace(results, tests={str(test): status for test, status in results.tests.items()})


def read(root, output, exit_code=1, command="make test", collected=None, **settings):
    reader = reader_for(root, command, **settings)
    on_line = reader.command().on_line
    for line in output.split("\n"):
        on_line(line)
    return spelt(
        reader.read(Execution(exit_code, output, 1, "mirror", Path("/project"), collected or {}))
    )


def run(root, command, **settings):
    """The exit status and results of really running `command` in `root`."""
    reader = reader_for(root, command, **settings)
    command = reader.command()
    env = {**os.environ, "CI": "1", **command.env}
    for name, value in command.env_additions.items():
        between = os.pathsep if name.endswith("PATH") else " "
        env[name] = between.join(filter(None, [env.get(name), value]))
    folder = root / command.cwd
    done = subprocess.run(
        command.run,
        shell=isinstance(command.run, str),
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output = Output(command.on_line)
    output.feed(done.stdout)
    print(printed := output.finish())
    files = folder.glob(command.collect) if command.collect else ()
    collected = {file.name: file.read_bytes() for file in files}
    execution = Execution(done.returncode, printed, 1, "mirror", root, collected)
    return done.returncode, spelt(reader.read(execution))


async def run_in_sandbox(root, check, draft, traced=None, isolation="auto", only=None):
    """The `Run` of `check` on the files in `root`, with the texts of `draft` over them."""
    snapshots = Snapshots(root)
    changes = {path: Content(text.encode()) for path, text in draft.items()}
    job = check_job(Isolation(root, isolation), check, Scheduler(), only, traced)
    return await job.execute(snapshots.take(changes, snapshots.scan()), lambda: None)


def places(results):
    return {failure.id: (failure.path, failure.line) for failure in results.failures}


def named(results, status):
    return {str(name) for name, found in results.tests.items() if found == status}


def failure(results, name):
    return next(failure for failure in results.failures if failure.id == name)
