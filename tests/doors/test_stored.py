"""What earlier versions stored opens whole: journals, trust, settings and hook sessions.

Each folder in `tests/data/stored` was written by running one commit. Add samples, but never
change one.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from assay.system.folders import workspace_key
from tests.support.calc import FIXED, RIGHT, WRONG, edit, finish
from tests.support.endpoint import call
from tests.support.projects import git

STORED = Path(__file__).parents[1] / "data" / "stored"
SAMPLES = {"52952f9": STORED / "v1", "50e4a6b": STORED / "50e4a6b"}


def install(sample, root):
    """Put a sample's files where its version would have stored them for `root`."""
    state, cache, config = (
        Path(os.environ[f"XDG_{kind}_HOME"], "assay") for kind in ("STATE", "CACHE", "CONFIG")
    )
    shutil.copytree(sample / "project", root, dirs_exist_ok=True)
    shutil.copytree(sample / "config", config)
    for kind in ("tasks", "trust"):
        shutil.copytree(sample / kind, state / kind / workspace_key(root))
    for file in sample.glob("sessions/*"):
        (cache / "sessions").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, cache / "sessions" / f"{workspace_key(root)}-{file.name}")


@pytest.fixture(params=SAMPLES)
def sample(request, root):
    install(SAMPLES[request.param], root)
    return SAMPLES[request.param]


def as_in(old, new):
    """`new`, without the keys that `old` lacks, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_in(old[key], new[key]) for key in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [*map(as_in, old, new)]
    return new


def test_a_task_shows_all_that_it_showed_then(sample, assay):
    then = json.loads((sample / "shown.json").read_text("utf-8"))

    assert as_in(then, assay.json("show")) == then


def test_a_trusted_check_still_runs_until_its_command_changes(sample, root, assay):
    assert [check["summary"] for check in assay.json("check")["checks"]] == ["1 failed, 1 passed"]

    settings = root / "assay.toml"
    settings.write_text(settings.read_text().replace("unittest", "unittest -v"))

    refused = assay("check")
    assert "assay trust" in refused.stdout + refused.stderr


def test_a_task_resumes_with_its_conversation_draft_and_settings(sample, root, endpoint, assay):
    still_wrong = WRONG in json.loads((sample / "shown.json").read_text("utf-8"))["diff"]
    denied = call("run_command", command="curl --version")
    endpoint.script([denied, *([edit(WRONG, RIGHT)] if still_wrong else [])], finish())

    result = assay.json("resume", "--follow-up", "Go on", "--apply", env=endpoint.env("anthropic"))

    assert "6 != 5" in endpoint.requests[0].text
    assert "`curl` is on the denylist" in endpoint.requests[1].last
    assert (result["outcome"], (root / "calc.py").read_text()) == ("passed", FIXED)
    assert result["usage"]["cost"] > 0
    left = {path.relative_to(root).as_posix() for path in root.rglob("*.txt")}
    assert left == {"new.txt", "docs/notes.txt"}


def test_a_hook_session_remembers_the_users_uncommitted_test(root, assay):
    """When the session began there was a `test_mine.py`, which the agent has since deleted."""
    install(sample := SAMPLES["50e4a6b"], root)
    git(root, "init", "-q", "--object-format=sha1")
    git(root, "add", "-A")
    git(root, "write-tree")
    store = ["git", "hash-object", "-w", "-t", "commit", sample / "commit.txt"]
    git(root, "update-ref", "HEAD", subprocess.check_output(store, cwd=root, text=True).strip())
    (root / "calc.py").write_bytes(FIXED.encode())

    def stop(session):
        event = {"session_id": session, "cwd": str(root), "hook_event_name": "Stop"}
        return assay("verify", "--hook", "claude", stdin=json.dumps(event)).stdout

    assert "test_mine" in stop("sample")
    assert "Assay: passed" in stop("another")
