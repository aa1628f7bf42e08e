"""Tools that run a workspace's packages, replay a cache, choose tests by git, or watch."""

import json
import os
import subprocess

import pytest

from assay.config.settings import Check
from tests.integration.verify.test_old_failures import outcomes
from tests.support import programs, projects

pytestmark = pytest.mark.slow

_CASE = "{0}it('{1}', () => require('assert').equal(require('./calc.js').{1}, {2}));\n"
SOURCE = "packages/b/calc.js"


def workspace(root, runner="node --test", *, add=5):
    """Two packages. `b` depends on `a`, whose test fails unless `add` is 5."""
    preamble = "const { it } = require('node:test');\n" if "--test" in runner else ""
    top = {"name": "top", "private": True, "workspaces": ["packages/*"]}
    files = {
        "package.json": json.dumps({**top, "packageManager": "npm@10.0.0"}),
        "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
        "turbo.json": '{"tasks": {"test": {"inputs": ["*.test.js"]}}}',
        "lerna.json": '{"version": "1.0.0"}',
        ".gitignore": "node_modules\n.turbo\n.nx\n",
    }
    for name, value, wanted, needs in (("a", "add", 5, {}), ("b", "double", 4, {"a": "1.0.0"})):
        manifest = {"name": name, "version": "1.0.0", "scripts": {"test": runner}}
        files |= {
            f"packages/{name}/package.json": json.dumps({**manifest, "dependencies": needs}),
            f"packages/{name}/calc.js": f"const a = 2;\nexports.{value} = "
            + (f"{add};\n" if name == "a" else "2 * a;\n"),
            f"packages/{name}/calc.test.js": _CASE.format(preamble, value, wanted),
        }
    return projects.write(root, files)


def for_tool(root, run):
    """Make the workspace one that the tool in `run` accepts."""
    tool = run.removeprefix("NODE_OPTIONS= ").split()[0]
    path = programs.need(tool)
    if tool in ("pnpm", "yarn"):
        top = json.loads((root / "package.json").read_text())
        del top["packageManager"]
        yaml = "packages:\n  - packages/*\nlinkWorkspacePackages: true\n"
        projects.write(root, {"package.json": json.dumps(top), "pnpm-workspace.yaml": yaml})
    if tool == "nx":
        nx = {"targetDefaults": {"test": {"cache": True, "inputs": ["{projectRoot}/*.test.js"]}}}
        projects.write(root, {"nx.json": json.dumps(nx), "node_modules/.keep": ""})
        (root / "node_modules/nx").symlink_to(os.path.realpath(path).partition("/bin/")[0])
    return projects.commit_all(root)


def by_hand(root, run):
    env = {**os.environ, "CI": "1"}
    subprocess.run(run, shell=True, cwd=root, env=env, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("run", "runner"),
    [
        ("pnpm -r run test", "jest"),
        ("pnpm --filter './packages/*' test", "node --test"),
        ("turbo run test --concurrency=1", "node --test"),
        ("npm test --workspaces", "node --test"),
    ],
)
async def test_every_package_runs_past_an_old_failure(task, run, runner):
    for_tool(workspace(task.root, runner, add=0), run)
    harmless, broken = await outcomes(task.start({}, run), SOURCE)

    assert (harmless.status, broken.status) == ("no_new_failures", "failed"), harmless.reason
    [new] = [failure for failure in broken.failures if not failure.preexisting]
    assert new.id.startswith("packages/b") and new.path == "packages/b/calc.test.js"


@pytest.mark.parametrize(
    ("run", "runner", "named"),
    [
        ("yarn workspaces run test", "node --test", "Give each package a check of its own"),
        ("lerna run test", "node --test", "skips the packages that depend on one that fails"),
        ("pnpm -r test", "node --test && ./lint", "`lint` comes after"),
        ("npm test --workspaces && tsc", "node --test", "`tsc` comes after"),
        ("NODE_OPTIONS= pnpm -r --workspace-concurrency=1 test", "node --test", "Add --no-bail"),
    ],
)
async def test_what_an_old_failure_hid_in_a_workspace_is_named(task, run, runner, named):
    for_tool(workspace(task.root, runner, add=0), run)
    projects.write(task.root, {"packages/b/lint": "#!/bin/sh\n"})
    (task.root / "packages/b/lint").chmod(0o755)
    task.start({}, run).edit(SOURCE, "2 * a", "a * 2")

    verdict = await task.verify()

    assert verdict.status == "unverified" and named in verdict.reason, verdict.reason


@pytest.mark.parametrize("run", ["turbo run test", "nx run-many -t test"])
async def test_a_cached_result_is_not_replayed(each_method, run):
    """The cache's key leaves out the source, so by hand the break would pass."""
    task = each_method
    by_hand(for_tool(workspace(task.root), run), run)
    task.start({}, run).edit(SOURCE, "2 * a", "3 * a")

    verdict = await task.verify()

    assert [failure.id for failure in verdict.failures] == ["packages/b > double"], verdict.reason


@pytest.mark.parametrize(
    "run",
    [
        "jest --onlyChanged",
        "jest --changedSince main",
        "jest --watchAll",
        "vitest --globals --changed",
        "vitest watch --globals",
        "mocha --watch packages/b/*.test.js",
        "node --test --watch",
        "turbo run test --affected",
        "nx affected -t test --base=HEAD",
        "pnpm --filter ...[HEAD] test",
        "lerna run test --since HEAD",
    ],
)
async def test_the_tests_run_once_whatever_git_calls_changed(task, run):
    """The break is committed already, as in CI."""
    is_runner = run.startswith(("jest", "vitest", "mocha"))
    workspace(task.root, "jest" if is_runner else "node --test", add=5)
    projects.write(task.root, {SOURCE: "exports.double = 5;\n"})
    for_tool(task.root, run)
    task.start({}, Check("tests", run, timeout=60))

    verdict = await task.verifier.check(task.view)

    assert ["double" in failure.id for failure in verdict.failures] == [True], verdict.reason


@pytest.mark.parametrize(
    ("run", "runner", "test"),
    [
        ("pnpm -r run test", "vitest run --globals", "packages/b/calc.test.js"),
        ("pnpm -r run test", "node --test", "packages/b > double"),
        ("npm test --workspaces", "jest", "packages/b/calc.test.js > double"),
        ("turbo run test", "mocha *.test.js", "packages/b/calc.test.js"),
    ],
)
async def test_one_test_runs_alone_behind_a_workspace_tool(task, run, runner, test):
    for_tool(workspace(task.root, runner, add=0), run)

    [result] = await task.start({}, run).verifier.try_tests(task.view, [test])

    assert (result.status, result.summary) == ("passed", "1 passed"), result.output


async def test_a_replay_that_cannot_be_prevented_is_no_pass(task):
    run = "turbo run test"
    by_hand(for_tool(workspace(task.root), run), run)
    task.start({}, f"NODE_OPTIONS= TURBO_FORCE=false {run}").edit(SOURCE, "2 * a", "3 * a")

    verdict = await task.verify()

    assert verdict.status == "unverified" and "Add --force" in verdict.reason, verdict.reason


async def test_an_unknown_watcher_is_named(task):
    files = {"runner.sh": "sleep 60\n", "calc.js": "1\n"}
    task.start(files, Check("tests", "sh runner.sh --watch", timeout=1)).edit("calc.js", "1", "2")
    verdict = await task.verify()
    assert verdict.status == "unverified" and "is in watch mode" in verdict.reason


@pytest.fixture
def native_pnpm(tmp_path, monkeypatch):
    (tmp_path / "native").mkdir()
    (tmp_path / "native/pnpm").symlink_to(programs.need("pnpm-native"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'native'}{os.pathsep}{os.environ['PATH']}")


async def test_a_dependent_that_pnpm_skips_in_silence_is_named(task, native_pnpm):
    for_tool(workspace(task.root, "echo build && node --test", add=0), "pnpm")
    by_hand(task.root, "pnpm i --offline")
    task.start({}, "pnpm -r test").append("packages/a/calc.js", "exports.other = 1;\n")

    verdict = await task.verify()

    assert verdict.status == "unverified" and "skipped packages/b" in verdict.reason, verdict.reason


async def test_a_native_pnpm_goes_on_and_runs_one_test(task, native_pnpm):
    for_tool(workspace(task.root, add=0), "pnpm")
    scripts = {"scripts": {"test": "pnpm -r run test"}}
    by_hand(projects.write(task.root, {"package.json": json.dumps(scripts)}), "pnpm i --offline")

    [alone] = await task.start({}, "pnpm test").verifier.try_tests(
        task.view, ["packages/b/calc.test.js"]
    )
    harmless, broken = await outcomes(task, SOURCE)

    assert alone.summary == "1 passed", alone.output
    assert (harmless.status, broken.status) == ("no_new_failures", "failed"), harmless.reason
