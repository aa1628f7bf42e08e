import subprocess
import sys
from pathlib import Path

from assay.context.repomap import Excerpt
from tests.evals.first_request import Commit, git, score
from tests.support.projects import commit_all, write


def test_a_line_counts_only_inside_an_excerpt():
    commit, excerpt = Commit("", "", {"a.py": {12}}), "x\ny\n"
    found = [score(commit, [Excerpt("a.py", line, excerpt, False)]) for line in (10, 11, 12, 13)]
    assert [each.line for each in found] == [False, True, True, False]


def test_commits_that_modify_source_are_tasks(root):
    commit_all(write(root, {f"{name}.py": f"{name} = 1\n" for name in ("tax", "fee", "test_a")}))
    for path, message in [("tax", "Raise tax"), ("fee", "Held out"), ("fee", "Raise tax")]:
        for name in (path, "test_a"):
            write(root, {f"{name}.py": (root / f"{name}.py").read_text() + "pass\n"})
            git(
                root,
                "-c",
                "user.name=a",
                "-c",
                "user.email=a@example.com",
                "commit",
                "-am",
                message,
            )
    command = [sys.executable, "-m", "tests.evals.first_request", root]
    table = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True)
    assert table.splitlines()[-1].startswith("| All | 2 | 50% | 50% | 50% | 50% | 1.0 |")
