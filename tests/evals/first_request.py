"""How often a task's first request shows the code that has to change.

Each task is a real commit: its message is the task, and its parent is the tree. The commits are a
repository's latest, merges aside, that modify from one to ten source files. They go by turns to
the `tuning` half and the `held-out` half. Look only at the first while you change the map.

"File" means that an excerpt is from a source file that the commit modifies, and "Line" that it
holds a line which the commit changes or adds after. "Test" means that an excerpt is from a test
file that the commit modifies, among the commits that modify one. "No index" is a project's first
task, before the map has been indexed. Tests, documents, examples and benchmarks are not source, and
no commit is left out for its message. Give it full clones.
"""

import argparse
import asyncio
import os
import re
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from assay.config.settings import Settings
from assay.context import repomap
from assay.draft.lines import split_lines

HALVES = ("tuning", "held-out")
_MAX_FILES = 10
# Apart from the map's own idea of a source file, so that a change there cannot move the goal.
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|c|cc|cpp|h)$")
_NOT_SOURCE = re.compile(
    r"(^|[/-])(tests?|testing|__tests__|testdata|docs?|examples?|bench\w*)/"
    r"|(^|/)(test_|conftest\.|tests\.)|[._](test|spec)\."
)
_TEST = re.compile(r"(^|/)(tests?|testing|__tests__)/|(^|/)test_|[._](test|spec)\.")


class Commit(NamedTuple):
    id: str
    message: str
    rows: dict[str, set[int]]
    """For each source file, the parent's lines that are changed or are added to."""
    tests: tuple[str, ...] = ()


class Score(NamedTuple):
    file: bool
    line: bool
    test: bool | None
    excerpts: int
    tokens: int


def is_source(path):
    return bool(_SOURCE.search(path) and not _NOT_SOURCE.search(path))


def git(folder, *arguments):
    command = ["git", "-C", folder, *arguments]
    return subprocess.check_output(command).decode("utf-8", "replace")


def commits(repository):
    for id in git(repository, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split():
        diff = ["diff-tree", "-r", "--diff-filter=M", f"{id}^", id]
        names = git(repository, *diff, "--name-only", "-z").split("\0")
        paths = [name for name in names if is_source(name)]
        if 0 < len(paths) <= _MAX_FILES:
            rows = {path: _rows(git(repository, *diff, "-U0", "--", path)) for path in paths}
            tests = tuple(name for name in names if _SOURCE.search(name) and _TEST.search(name))
            yield Commit(id, git(repository, "log", "-1", "--format=%B", id).strip(), rows, tests)


def _rows(patch):
    return {
        row
        for start, count in re.findall(r"^@@ -(\d+)(?:,(\d+))?", patch, re.MULTILINE)
        for row in range(int(start), int(start) + max(int(count or 1), 1))
    }


def score(commit, excerpts):
    hits = [each for each in excerpts if each.path in commit.rows]
    line = any(
        0 <= row - each.start_line < len(split_lines(each.text))
        for each in hits
        for row in commit.rows[each.path]
    )
    test = any(each.path in commit.tests for each in excerpts) if commit.tests else None
    tokens = sum(len(each.text) for each in excerpts) // 4
    return Score(bool(hits), line, test, len(excerpts), tokens)


async def excerpts_sent(tree, task, cache, then_index=False):
    os.environ["XDG_CACHE_HOME"] = str(cache)
    repo_map = repomap.RepoMap(tree)
    files = git(tree, "ls-files", "-z").split("\0")[:-1]
    survey = await repo_map.survey(files, {}, task, [], Settings().map_tokens)
    if then_index:
        await repo_map.indexed()
    await repo_map.close()
    return survey.excerpts


async def measure(repository, options, scratch):
    """The scores with no index and with one, which is only brought up to date between commits."""
    tree, cold, warm = scratch / "tree", [], []
    git(scratch, "clone", "--quiet", "--shared", "--no-checkout", repository, tree)
    for commit in islice(commits(repository), HALVES.index(options.half), options.commits, 2):
        git(tree, "checkout", "--quiet", "--force", f"{commit.id}^")
        cold.append(score(commit, await excerpts_sent(tree, commit.message, scratch / commit.id)))
        await excerpts_sent(tree, commit.message, scratch / "cache", then_index=True)
        warm.append(score(commit, await excerpts_sent(tree, commit.message, scratch / "cache")))
    return cold, warm


def row(name, cold, warm):
    cells = [name, str(len(warm))]
    for scores in (warm, cold):
        cells += [f"{mean(each.file for each in scores):.0%}"]
        cells += [f"{mean(each.line for each in scores):.0%}"]
    cells += [f"{mean(each.excerpts for each in warm):.1f}"]
    cells += [f"{mean(each.tokens for each in warm):,.0f}"]
    tests = [each.test for each in warm if each.test is not None]
    cells += [f"{sum(tests)} of {len(tests)}"]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.evals.first_request", description=__doc__
    )
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPO", help="a git clone")
    parser.add_argument("--half", choices=HALVES, default="tuning", help="by default, tuning")
    parser.add_argument("--commits", type=int, default=40, metavar="N", help="in both halves (40)")
    options = parser.parse_args()
    repomap._HEAD_START_SECONDS = 0
    columns = "Project | Tasks | File | Line | File, no index | Line, no index | Excerpts | Tokens"
    print(f"| {columns} | Test |")
    print("|---" * 9 + "|")
    all_cold, all_warm = [], []
    for repository in map(Path.resolve, options.repositories):
        try:
            head = git(repository, "rev-parse", "--short=7", "HEAD").strip()
        except subprocess.CalledProcessError:
            parser.error(f"{repository} is not a git repository with a commit.")
        with tempfile.TemporaryDirectory() as scratch:
            cold, warm = asyncio.run(measure(repository, options, Path(scratch).resolve()))
        if not warm:
            parser.error(f"{repository} has too few commits that modify source. Clone all of it.")
        print(row(f"{repository.name} at {head}", cold, warm), flush=True)
        all_cold += cold
        all_warm += warm
    print(row("All", all_cold, all_warm))


if __name__ == "__main__":
    main()
