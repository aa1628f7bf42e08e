"""`assay verify` as the gate of a commit or of a CI job."""

import json
from pathlib import Path

import pytest

from tests.doors.verify.conftest import CART, TESTS
from tests.support.projects import commit_all, git, write

pytestmark = pytest.mark.slow

BROKEN = CART.replace("sum(prices)", "max(prices)")


def test_the_user_chooses_which_outcomes_stop_a_commit(cart, assay):
    git(write(cart, {"cart.py": BROKEN}), "add", "-A")
    assert assay("verify", "--staged", "--allow", "no_new_failures,unverified").returncode == 1
    assert assay("verify", "--staged", "--allow", "failed").returncode == 2

    git(write(commit_all(cart), {"cart.py": f"{BROKEN}# A comment.\n"}), "add", "-A")
    result = assay.json("verify", "--staged", "--allow", "no_new_failures")
    assert (result["outcome"], result["exit"]) == ("no_new_failures", 0)


def test_pre_commit_on_all_files_checks_a_broken_commit(cart, assay):
    manifest = (Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text()
    entry = manifest.partition("entry: assay ")[2].partition("\n")[0].split()
    assert assay(*entry).returncode == 0

    commit_all(write(cart, {"cart.py": BROKEN}))
    assert assay(*entry).returncode == 1
    assert assay(*entry, env={"GIT_INDEX_FILE": ".git/index"}).returncode == 0


@pytest.mark.parametrize("is_new_branch", [False, True])
def test_a_push_is_judged_and_no_failure_is_dropped(cart, assay, tmp_path, is_new_branch):
    more = (f"    def test_{n:02}(self):\n        assert total([1, 2]) == 3\n" for n in range(14))
    commit_all(write(cart, {"test_cart.py": TESTS + "".join(more)}))
    git(cart, "update-ref", "refs/remotes/origin/main", "HEAD")
    before = "0" * 40 if is_new_branch else git(cart, "rev-parse", "HEAD").strip()
    commit_all(commit_all(write(cart, {"cart.py": BROKEN})))
    event = {"before": before, "repository": {"default_branch": "main"}}
    write(tmp_path, {"event": json.dumps(event)})
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": str(tmp_path / "event"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }

    done = assay("verify", "--base", "origin/", env=env)

    assert (done.returncode, done.stdout.count("\n::error ")) == (1, 10)
    assert (tmp_path / "summary").read_text().count("\nerror: ") == 6
