"""Which checks a monorepo gets, and which of them a change reaches."""

import json

import pytest

from assay.ecosystems.detect import detect, detect_by_package
from assay.ecosystems.monorepo import Monorepo
from assay.ecosystems.selection import select
from assay.workspace.patterns import matcher
from tests.support import projects

TEST = "def test_it(): pass\n"


def node(name, *needs, test="jest", **more):
    manifest = {"name": name, "scripts": {"test": test}, "dependencies": dict.fromkeys(needs, "*")}
    return json.dumps(manifest | more)


def crate(name, needs=""):
    return f'[package]\nname = "{name}"\n[target.x.dev-dependencies]\n{needs}'


def distribution(name, *needs):
    return f'[project]\nname = "{name}"\ndependencies = {json.dumps(needs)}\n'


NODE = {
    "p/core/package.json": node("@x/core"),
    "p/app/package.json": node("app", "@x/core"),
    "p/tool/package.json": node("tool"),
}
TESTS = {f"p/{name}/tests/test_it.py": TEST for name in ("core", "app", "tool")}
WORKSPACES = {
    "npm": NODE | {"package.json": node("top", test="npm test -ws", workspaces=["p/*"])},
    "yarn": NODE | {"package.json": '{"workspaces": {"packages": ["p/**"]}}', "yarn.lock": ""},
    "pnpm": NODE
    | {
        "package.json": node("top", test="pnpm -r --filter '!skipped' run test"),
        "pnpm-workspace.yaml": "packages:\r\n  - 'p/*' # all\r\n".encode("utf-8-sig"),
        "p/skipped/package.json": node("skipped"),
    },
    "an import that no manifest lists": NODE
    | {
        "package.json": '{"workspaces": ["p/*"]}',
        "p/app/package.json": node("app"),
        "p/app/index.ts": "import { a } from '@x/core/math';",
    },
    "a relative path": NODE
    | {"p/app/package.json": node("app"), "p/app/src/a.js": "require('../../core/b.js')"},
    "uv": TESTS
    | {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["p/*"]',
        "p/core/pyproject.toml": distribution("x_core"),
        "p/app/pyproject.toml": distribution("app", "X-Core[fast]>=1"),
        "p/tool/pyproject.toml": distribution("tool"),
    },
    "cargo": {
        "Cargo.toml": '[workspace]\nmembers = ["p/*"]',
        "p/core/Cargo.toml": crate("x-core"),
        "p/app/Cargo.toml": crate("app", 'base = { package = "x-core", path = "../core" }'),
        "p/tool/Cargo.toml": crate("tool"),
    },
    "go": {
        "go.work": "go 1.22\n\nuse (\n\t./p/core\n\t./p/app // main\n)\nuse ./p/tool\n",
        **{f"p/{name}/go.mod": f"module x.test/{name}\n" for name in ("core", "app", "tool")},
        "p/app/main.go": 'package main\n\nimport (\n\tm "x.test/core/math"\n)\n',
    },
}


def by_package(root, files):
    return detect_by_package(Monorepo(projects.write(root, files)))


def reached(checks, path):
    return {check.name for check in checks if not check.paths or matcher(check.paths)(path)}


@pytest.mark.parametrize("kind", WORKSPACES)
def test_a_change_reaches_its_package_and_those_that_depend_on_it(root, kind):
    checks = by_package(root, WORKSPACES[kind])

    assert [check.cwd for check in checks] == ["p/app", "p/core", "p/tool"]
    assert reached(checks, "p/core/src/a.txt") == {"core", "app"}
    assert reached(checks, "p/app/a.txt") == {"app"}
    for outside in ("shared.lock", ".config/a", "p/new/a.txt"):
        assert reached(checks, outside) == {"core", "app", "tool"}


def test_many_packages_do_not_make_long_paths(root):
    many = {f"p/n{n}/package.json": node(f"n{n}") for n in range(20)}
    checks = by_package(root, WORKSPACES["npm"] | many | {"p/data/a.json": "{}"})

    assert max(len(check.paths) for check in checks) == 5
    assert reached(checks, "p/core/a.js") == {"core", "app"}
    assert len(reached(checks, "p/data/a.json")) == 23


@pytest.mark.parametrize("script", ["vitest run", "pnpm build && pnpm -r test", "turbo lint test"])
def test_a_root_script_that_does_more_than_call_the_packages_stays_whole(root, script):
    top = {"package.json": node("top", test=script, workspaces=["p/*"])}
    assert [(each.cwd, each.run) for each in by_package(root, NODE | top)] == [(".", "npm test")]


def test_a_dependency_that_is_used_as_built_is_built_first(root):
    built = {"name": "@x/core", "main": "dist/a.js", "scripts": {"build": "tsc"}}
    files = WORKSPACES["npm"] | {"p/core/package.json": json.dumps(built), ".gitignore": "dist"}
    app, _ = by_package(root, files)
    assert (app.run, app.setup) == ("npm test", "npm run --prefix ../core build")

    app, _ = by_package(root, {"turbo.json": '{"tasks": {"test": {"dependsOn": ["^build"]}}}'})
    assert (app.run, app.setup) == ("turbo run test", None)


def test_without_settings_tests_run_from_their_own_folder(root):
    files = {"backend/requirements.txt": "", "backend/tests/test_it.py": TEST}
    files |= {"frontend/package.json": node("web"), "examples/a/package.json": node("a")}
    assert [check.cwd for check in detect(projects.write(root, files))] == ["backend", "frontend"]

    # A project with tests of its own is not made to install what its other folders need.
    assert [check.cwd for check in detect(projects.write(root, {"test_top.py": TEST}))] == ["."]


def test_a_root_that_is_set_up_for_its_members_tests_runs_them(root):
    settings = '[tool.uv.workspace]\nmembers = ["p/*"]\n[tool.pytest.ini_options]\n'
    [check] = by_package(root, WORKSPACES["uv"] | {"pyproject.toml": settings})
    assert (check.cwd, check.paths) == (".", ())


@pytest.mark.parametrize(
    "files",
    [
        {"pnpm-workspace.yaml": "packages: [", "package.json": '{"workspaces": 3}'},
        {"package.json": '{"workspaces": ["../*", "/etc", "", "a**b", 1]}', "a/package.json": "["},
        {"pyproject.toml": "[tool.uv]\nworkspace = 1", "a/pyproject.toml": "project = [1]"},
    ],
)
def test_broken_manifests_give_no_checks(root, files):
    assert by_package(root, files) == ()


def test_a_single_test_starts_only_its_own_package_s_check(root):
    checks = by_package(root, WORKSPACES["npm"] | {"p/app/a.test.js": ""})
    assert [c.name for c in checks if select(c, ["p/app/a.test.js > adds"], root)] == ["app"]
